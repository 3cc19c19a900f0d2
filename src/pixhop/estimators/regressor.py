"""The regressor, as scikit-learn expects one."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from pixhop.arrays import Array
from pixhop.data.values import MAX_VALUE
from pixhop.errors import require
from pixhop.estimators.base import PixHopEstimator
from pixhop.estimators.tables import measurements
from pixhop.inference import decisions
from pixhop.model.heads.regressor import differences
from pixhop.options import ChannelOrder, Preset, Pretrained, Roi


class PixHopRegressor(RegressorMixin, PixHopEstimator):
    """Read a number from each picture, such as a dial's value, a level or a count.

    X is as for `PixHopClassifier`, and so are all parameters but `period`. There is no "paper" preset.

    Parameters
    ----------
    period : float, optional
        For values that run round: 360 for degrees, or 10 for a dial whose 9.9 lies next to its 0.

    Attributes
    ----------
    model_ : the fitted `Model`, which is plain data
    """

    def __init__(
        self,
        preset: Preset = "default",
        *,
        period: float | None = None,
        pretrained: Pretrained = False,
        size: int | tuple[int, int] | None = None,
        crop: bool = False,
        roi: Roi | None = None,
        image_shape: tuple[int, ...] | None = None,
        max_flash: int | None = None,
        max_ram: int | None = None,
        max_instructions: int | None = None,
        vary: str | Sequence[str] | None = None,
        unknown: bool = True,
        channel_order: ChannelOrder = "rgb",
        memory: int | None = None,
        client: Any = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.preset = preset
        self.period = period
        self.pretrained = pretrained
        self.size = size
        self.crop = crop
        self.roi = roi
        self.image_shape = image_shape
        self.max_flash = max_flash
        self.max_ram = max_ram
        self.max_instructions = max_instructions
        self.vary = vary
        self.unknown = unknown
        self.channel_order = channel_order
        self.memory = memory
        self.client = client
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Pictures with the same entry in `groups`, such as one video's frames, are validated on together."""
        from pixhop.learn.pipeline import train

        options = self._options(task="regression", period=self.period, unknown=bool(self.unknown))
        with self._fitting() as cluster:
            values = _checked(self._target(y, cluster))
            self._keep(train(self._split(X, None, groups, cluster, values), (), options, cluster=cluster).model)
        return self

    def predict(self, X: Any) -> Array:
        """Always a number, even for a picture that `is_unknown`."""
        return self._outputs(X)

    def is_unknown(self, X: Any) -> Array:
        """Whether each picture is unlike any in training, so that its value means nothing."""
        return self._outputs(X, decisions)["unknown"]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R². With a period, errors and distances from the mean are taken the shorter way round."""
        answers, period = self.predict(X), self.model_.head.period
        if not period:
            return float(r2_score(y, answers, sample_weight=sample_weight))
        values = _checked(self._target(y, None))
        mean = np.angle(np.average(np.exp(2j * np.pi * values / period), weights=sample_weight)) * period / (2 * np.pi)
        centred = differences(values, mean, period)
        return float(r2_score(centred, centred + differences(answers, values, period), sample_weight=sample_weight))


def _checked(y: Array) -> Array:
    values = measurements(y)
    require(np.abs(values).max(initial=0) < MAX_VALUE, f"y holds a value past the limit of {MAX_VALUE:g}")
    return values
