"""The detector, as scikit-learn expects an outlier detector."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from pixhop.arrays import Array, Integers
from pixhop.errors import require
from pixhop.estimators.base import PixHopEstimator
from pixhop.model.model import Model
from pixhop.options import ChannelOrder, Preset, Pretrained, Roi


class PixHopDetector(OutlierMixin, PixHopEstimator):
    """Find defects, after learning from good pictures alone.

    As in scikit-learn, `predict` gives 1 for a good picture and -1 for an anomaly, and `score_samples` is lower for a
    worse one. X and the parameters that are not listed here are those of `PixHopClassifier`.

    Parameters
    ----------
    false_alarm_rate : float, optional
        The share of good pictures that may be flagged. By default it is 0.01, or up to 0.03 to catch known defects.

    Attributes
    ----------
    offset_ : float
        `decision_function` is `score_samples` less this.
    model_ : the fitted `Model`, which is plain data
    """

    def __init__(
        self,
        preset: Preset = "default",
        *,
        false_alarm_rate: float | None = None,
        pretrained: Pretrained = False,
        size: int | tuple[int, int] | None = None,
        crop: bool = False,
        roi: Roi | None = None,
        image_shape: tuple[int, ...] | None = None,
        channel_order: ChannelOrder = "rgb",
        max_flash: int | None = None,
        max_ram: int | None = None,
        max_instructions: int | None = None,
        vary: str | Sequence[str] | None = None,
        memory: int | None = None,
        client: Any = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.preset = preset
        self.false_alarm_rate = false_alarm_rate
        self.pretrained = pretrained
        self.size = size
        self.crop = crop
        self.roi = roi
        self.image_shape = image_shape
        self.channel_order = channel_order
        self.max_flash = max_flash
        self.max_ram = max_ram
        self.max_instructions = max_instructions
        self.vary = vary
        self.memory = memory
        self.client = client
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """A -1 in `y` marks a known defect, which is not learned from. Every other picture is taken as good."""
        from pixhop.learn.detection import train_detector

        options = self._options(task="anomaly", false_alarm_rate=self.false_alarm_rate)
        with self._fitting() as cluster:
            split = self._split(X, None, groups, cluster)
            marks = np.ones(len(split)) if y is None else self._target(y, cluster)
            require(len(marks) == len(split), f"there are {len(split)} pictures and {len(marks)} labels")
            require(
                -1 in marks or len(np.unique(marks)) == 1, "y has several values and no -1, which marks a known defect"
            )
            split = replace(split, labels=(marks == -1).astype(np.intp))
            self._keep(train_detector(split, options, cluster=cluster))
        return self

    @property
    def offset_(self) -> float:
        return float(-self.model_.head.threshold)

    def score_samples(self, X: Any) -> Array:
        """The negative of the score that the command line and the exports give."""
        return -self._outputs(X)[:, 0].astype(float)

    def decision_function(self, X: Any) -> Array:
        """Negative for an anomaly."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Integers:
        return np.where(self.decision_function(X) < 0, -1, 1)

    def locate(self, X: Any) -> Integers:
        """For each picture, the x and y of its worst window's middle, in pixels of the working size."""
        return self._outputs(X)[:, 1:]

    def score_maps(self, X: Any) -> Integers:
        """Pictures x rows x columns: every window's score, which is higher where the picture is worse."""
        distances = self._outputs(X, Model.features)
        scores: Integers = self.model_.head.windows(distances)
        return scores
