"""The head that finds a defect."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pixhop.arrays import Array, Pixels, Shape
from pixhop.errors import require
from pixhop.kernels.integer import LARGEST
from pixhop.model import extraction
from pixhop.model.parts import Cost, Head, Stage
from pixhop.model.stages.integer_hop import IntegerHop
from pixhop.model.stages.mixture import USUAL_DISTANCE

LABELS = "good", "anomaly"
HIGHEST_SCORE = 16 * LARGEST
_MOST_REACH = 4  # which keeps a window's sum below 2 ** 24
_FINE_MAP = 26 * 26  # places, from which on a defect covers so many that a wider window finds it better


@dataclass(frozen=True, eq=False, kw_only=True)
class Detector(Head):
    """Its features are a map of distances, one a place. A picture's score is that of its worst window of places, and
    above the threshold it is an anomaly. A window's score is 16 times its weighted mean, rounded down.

    Its outputs are the score, and the x and y of the first worst window's middle in the prepared picture.
    """

    task = "detector"
    integer = True

    rows: int
    columns: int
    first: int  # the pixel in the middle of the first place, down and across
    step: int  # pixels from one place to the next
    reach: int  # places from a window's middle to its edge
    threshold: int

    @classmethod
    def after(cls, stages: Sequence[Stage], shape: Shape) -> Self:
        """The head for the places of these stages' last map, as yet without a threshold."""
        first, step = 0.0, 1
        for hop in (stage for stage in stages if isinstance(stage, IntegerHop)):
            first += step * ((hop.window - 1 + (hop.pool - 1) * hop.stride) / 2 - hop.pad)
            step *= hop.stride * hop.pool
        rows, columns, _ = extraction.specs(stages, shape)[-1].shape
        reach = 1 + (rows * columns >= _FINE_MAP)
        return cls(rows=rows, columns=columns, first=round(first), step=step, reach=reach, threshold=0)

    @property
    def weights(self) -> list[int]:
        """Of a window's rows, and of its columns."""
        return [math.comb(2 * self.reach, at) for at in range(2 * self.reach + 1)]

    @property
    def shift(self) -> int:
        return 4 * (self.reach - 1)

    def __call__(self, features: Pixels) -> Array:
        scores = self.windows(features).reshape(features.shape)
        y, x = np.divmod(scores.argmax(axis=1), self.columns)
        return np.stack([scores.max(axis=1), self.first + self.step * x, self.first + self.step * y], 1, dtype=np.int32)

    def windows(self, features: Pixels) -> Array:
        """Pictures x rows x columns. Places beyond the edge count as usual, or a good part's rim would weigh most."""
        distances, margin = features.reshape(-1, self.rows, self.columns).astype(np.int32), (self.reach, self.reach)
        sums = np.pad(distances, [(0, 0), margin, margin], constant_values=USUAL_DISTANCE)
        for _ in range(2 * self.reach):
            sums = sums[:, 1:] + sums[:, :-1]
            sums = sums[:, :, 1:] + sums[:, :, :-1]
        return sums >> self.shift

    def check(self, width: int) -> None:
        require(self.rows > 0 and self.rows * self.columns == width, "its map does not fit its features")
        require(0 <= self.first < 1 << 12 and 0 < self.step < 1 << 12, "its places are wrong")
        require(0 < self.reach <= _MOST_REACH, "its window is wrong")
        require(0 <= self.threshold < HIGHEST_SCORE, "its threshold is wrong")

    def costs(self) -> list[Cost]:
        macs = len(self.weights) ** 2 * self.rows * self.columns
        return [Cost("worst window", f"threshold {self.threshold}", (3,), 1, macs)]
