"""The head that reads a number."""

from dataclasses import dataclass

import numpy as np

from pixhop.arrays import Array, Integers, Pixels
from pixhop.errors import require
from pixhop.model.heads.linear import MAX_SCORE, IntegerAffine
from pixhop.model.heads.novelty import Novelty
from pixhop.model.parts import Cost, Head

BIN_STEPS = 256  # positions from one bin to the next
WEIGHT_STEPS = 1024  # the most that a bin weighs
MAX_BINS, MAX_REACH = 256, 16  # so that the weighted sums fit int32


@dataclass(frozen=True, eq=False, kw_only=True)
class Regressor(Head):
    """Its output is `origin + step * position`, and everything up to the position is in integers.

    A single score is the position itself. Several are those of evenly spaced bins, and the position is their `peak`.
    """

    task = "regressor"
    integer = True

    scores: IntegerAffine
    reach: int  # bins on each side of the best one that have a say
    bounds: tuple[int, int]  # of the position
    origin: float
    step: float
    period: float | None = None  # if there is one, the first bin follows the last
    novelty: Novelty | None = None

    def __call__(self, features: Pixels) -> Array:
        return self.origin + self.step * self.positions(features)

    def decisions(self, features: Pixels) -> Array:
        """A record for each picture: its `value`, and whether it is `unknown`."""
        records = np.empty(len(features), [("value", float), ("unknown", bool)])
        records["value"] = self(features)
        records["unknown"] = self.novelty(features) > self.novelty.limits[0] if self.novelty else False
        return records

    def positions(self, features: Pixels) -> Integers:
        return positions(self.scores(features), self.reach, bool(self.period)).clip(*self.bounds)

    @property
    def bins(self) -> int:
        return len(self.scores.bias)

    @property
    def span(self) -> tuple[float, float]:
        """The lowest and the highest value that it gives."""
        return self.origin + self.step * self.bounds[0], self.origin + self.step * self.bounds[1]

    def check(self, width: int) -> None:
        self.scores.check(width)
        require(self.bins <= MAX_BINS and 0 <= self.reach <= min(MAX_REACH, self.bins // 2), "its bins are wrong")
        require(-MAX_SCORE <= self.bounds[0] <= self.bounds[1] <= MAX_SCORE, "its bounds are wrong")
        require(self.step > 0 and max(map(abs, (self.origin, *self.span))) < 1e37, "its scale is wrong")
        require(self.period is None or (self.period > 0 and self.bins > 1), "its period is wrong")
        if self.novelty:
            self.novelty.check(width, classes=1, integer=True)

    def costs(self) -> list[Cost]:
        return [self.scores.cost("linear"), *([self.novelty.cost()] if self.novelty else [])]


def positions(scores: Integers, reach: int, circular: bool) -> Integers:
    return scores[:, 0] if scores.shape[1] == 1 else peak(scores, reach, circular)


def peak(scores: Integers, reach: int, circular: bool) -> Integers:
    """The centroid of the bins near the best one, each weighed by how far it rises above a quarter of the best.

    A plain mean would be drawn toward a second peak, such as a needle's tail.
    """
    bins, window = scores.shape[1], np.arange(2 * reach + 1)
    first, top = scores.argmax(axis=1, keepdims=True) - reach, scores.max(axis=1, keepdims=True).astype(np.int64)
    height, near = top.clip(1), first + window
    rises = np.take_along_axis(scores, near % bins, axis=1) - top + height - height // 4
    weights = rises.clip(0) // (height // WEIGHT_STEPS + 1) * (circular | (near == near % bins))
    total = weights.sum(axis=1)
    position = BIN_STEPS * first[:, 0] + (BIN_STEPS * (weights @ window) + total // 2) // total
    return position % (BIN_STEPS * bins) if circular else position


def differences(answers: Array, values: Array, period: float | None) -> Array:
    """With a period, the shorter way round."""
    return (answers - values + period / 2) % period - period / 2 if period else answers - values
