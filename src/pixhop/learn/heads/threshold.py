"""A detector's threshold, from the scores that good pictures got from models that never saw them."""

import numpy as np

from pixhop.arrays import Integers
from pixhop.learn.heads.tail import upper_limit
from pixhop.model.heads.detector import HIGHEST_SCORE

USUAL_FALSE_ALARMS = 0.01
_MOST_FALSE_ALARMS = 0.03  # that the threshold may be lowered to, to catch known defects
_VARIED_FACTOR = 3  # times as many false alarms are allowed in other light
_TAIL = 0.04  # a larger share of false alarms is read off the scores, and a smaller one is extrapolated
_FENCE = 5.0  # in deviations; one in forty good pictures of a rough surface lies beyond 4
_MOST_SUSPECTS = 0.1


def fence(scores: Integers) -> int:
    """The score above which a picture lies so far from the rest that it is more likely defective than good.

    The deviation is that of the upper half, as good scores are skewed, and is judged where no defect reaches.
    """
    logs = np.log1p(scores)
    middle, upper, highest = np.quantile(logs, [0.5, 0.8, 1 - _MOST_SUSPECTS])
    deviation = max((upper - middle) / 0.8416, 0.02)
    return round(float(np.expm1(max(middle + _FENCE * deviation, highest))))


def threshold_for(good: Integers, varied: Integers, defective: Integers, false_alarm_rate: float | None) -> int:
    """Unless the rate is given, it moves down to catch the `defective` scores that cost few more false alarms.

    The `varied` scores are those of the good pictures in other light.
    """

    def limit(share: float) -> int:
        return max(_limit(good, share), _limit(varied, min(_VARIED_FACTOR * share, 1)))

    threshold = limit(false_alarm_rate or USUAL_FALSE_ALARMS)
    if false_alarm_rate is None:
        threshold = (defective[defective > limit(_MOST_FALSE_ALARMS)] - 1).min(initial=threshold)
    return int(threshold)


def _limit(scores: Integers, share: float) -> int:
    limit = float(np.quantile(scores, 1 - max(share, _TAIL)))
    if share < _TAIL:
        limit = max(limit, upper_limit(scores + 1.0, scores + 1.0, share))
    return int(min(np.ceil(limit), HIGHEST_SCORE - 1))
