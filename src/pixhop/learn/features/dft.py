"""The discriminant feature test: how well one cut through a feature parts the classes."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.errors import require
from pixhop.kernels.dft import extremes, histograms, least_entropies
from pixhop.sources.source import Batch, Source


@dataclass(frozen=True)
class Range:
    low: Array
    high: Array

    @classmethod
    def of(cls, batch: Batch) -> Self:
        return cls(*extremes(np.ascontiguousarray(batch.x)))

    def __add__(self, other: Self) -> Self:
        return type(self)(np.minimum(self.low, other.low), np.maximum(self.high, other.high))


def dft_losses(table: Source, classes: int, bins: int = 16) -> Array:
    """Each column's loss, from 0 to 1 (no use). Bins are uniform over its range, and classes weigh the same."""
    span = table.reduce(Range.of)
    width = span.high - span.low
    require(np.isfinite(width).all(), f"column {np.isfinite(width).argmin()} has NaN, infinity or too wide a range")
    varies = width > bins * np.finfo(width.dtype).tiny
    scale = np.divide(bins, width, out=np.zeros_like(width), where=varies)
    counts = table.reduce(partial(_histograms, span.low, scale, classes, bins))
    sizes = np.bincount(table.labels, minlength=classes)
    present = int(np.count_nonzero(sizes))
    losses = least_entropies(counts, 1 / (present * np.maximum(sizes, 1))) / np.log(max(present, 2))
    return np.where(varies, losses.clip(0, 1), 1.0)


def lowest(losses: Array, count: int | None) -> Integers:
    """The `count` columns of least loss, or all of them, in their own order."""
    return np.sort(np.argsort(losses, kind="stable")[:count])


def elbow(losses: Array) -> int:
    """How many columns come before the bend of the sorted losses, where they lie furthest from their chord."""
    curve = np.sort(losses)
    rise = curve - np.linspace(curve[0], curve[-1], len(curve))
    bend = int(np.abs(rise).argmax())
    # Above the chord the bend is the first of the poor columns, and below it the last of the good ones.
    return len(curve) if abs(rise[bend]) < 1e-12 else bend if rise[bend] > 0 else bend + 1


def _histograms(low: Array, scale: Array, classes: int, bins: int, batch: Batch) -> Integers:
    order = np.argsort(batch.y, kind="stable")
    return histograms(np.ascontiguousarray(batch.x), batch.y, order, low, scale, classes, bins)
