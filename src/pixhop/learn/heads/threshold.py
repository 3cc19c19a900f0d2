"""A detector's threshold, from the scores that good pictures got from models that never saw them."""

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.learn.heads.tail import upper_limit
from pixhop.model.heads.detector import HIGHEST_SCORE

USUAL_FALSE_ALARMS = 0.01
_MOST_FALSE_ALARMS = 0.03  # that the threshold may be lowered to, to catch known defects
_TAIL = 0.04  # a larger share of false alarms is read off the scores, and a smaller one is extrapolated
_FENCE = 4.0  # in deviations
_MOST_SUSPECTS = 0.1


def suspects(scores: Integers) -> Array:
    """A mask of the pictures that score so far above the rest that they are more likely defective than good.

    The deviation is that of the upper half, as good scores are skewed, and is judged where no defect reaches.
    """
    logs = np.log1p(scores)
    middle, upper, highest = np.quantile(logs, [0.5, 0.8, 1 - _MOST_SUSPECTS])
    deviation = max((upper - middle) / 0.8416, 0.02)
    return logs > max(middle + _FENCE * deviation, highest)


def threshold_for(good: Integers, defective: Integers, false_alarm_rate: float | None) -> int:
    """Unless the rate is given, it moves down to catch the `defective` scores that cost few more false alarms."""
    threshold = _limit(good, false_alarm_rate or USUAL_FALSE_ALARMS)
    if false_alarm_rate is None:
        threshold = (defective[defective > _limit(good, _MOST_FALSE_ALARMS)] - 1).min(initial=threshold)
    return int(threshold)


def _limit(scores: Integers, share: float) -> int:
    limit = float(np.quantile(scores, 1 - max(share, _TAIL)))
    if share < _TAIL:
        limit = max(limit, upper_limit(scores + 1.0, scores + 1.0, share))
    return int(min(np.ceil(limit), HIGHEST_SCORE - 1))
