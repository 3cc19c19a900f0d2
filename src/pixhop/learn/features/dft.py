"""The discriminant and relevant feature tests: how well one cut through a feature parts classes, or values."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.errors import require
from pixhop.kernels.dft import bin_numbers, extremes, histograms, least_entropies, target_sums
from pixhop.sources.source import Batch, Source


@dataclass(frozen=True)
class Extremes:
    low: Array
    high: Array

    @classmethod
    def of(cls, batch: Batch) -> Self:
        return cls(*extremes(np.ascontiguousarray(batch.x)))

    def __add__(self, other: Self) -> Self:
        return type(self)(np.minimum(self.low, other.low), np.maximum(self.high, other.high))


@dataclass(frozen=True)
class Binning:
    """Uniform bins over each column's range."""

    low: Array
    scale: Array  # bins per unit, and 0 for a constant column
    count: int

    @classmethod
    def of(cls, table: Source, count: int) -> Self:
        span = table.reduce(Extremes.of)
        width = span.high - span.low
        require(np.isfinite(width).all(), f"column {np.isfinite(width).argmin()} has NaN, infinity or too wide a range")
        varies = width > count * np.finfo(width.dtype).tiny
        return cls(span.low, np.divide(count, width, out=np.zeros_like(width), where=varies), count)

    def numbers(self, rows: Array) -> Integers:
        return bin_numbers(np.ascontiguousarray(rows), self.low, self.scale, self.count)


def dft_losses(table: Source, classes: int, bins: int = 16) -> Array:
    """Each column's least entropy after a cut, from 0 to 1 (no use). Classes weigh the same."""
    binning = Binning.of(table, bins)
    counts = table.reduce(partial(_histograms, binning, classes))
    sizes = np.bincount(table.labels, minlength=classes)
    present = int(np.count_nonzero(sizes))
    losses = least_entropies(counts, 1 / (present * np.maximum(sizes, 1))) / np.log(max(present, 2))
    return np.where(binning.scale > 0, losses.clip(0, 1), 1.0)


def rft_losses(table: Source, targets: Array, bins: int = 16) -> Array:
    """Each column's least size-weighted variance of the targets after a cut. A row's id is its place in `targets`."""
    own = targets[table.ids]
    sums = table.reduce(partial(_target_sums, Binning.of(table, bins), targets - own.mean()))
    left_rows, left_sum = sums.cumsum(axis=1)[:, :-1].transpose(2, 0, 1)
    # Centred targets sum to zero, so this is the variance between the two sides. The rest lies within them.
    pairs = left_rows * (len(own) - left_rows)
    between = np.divide(left_sum**2, pairs, out=np.zeros_like(pairs), where=pairs > 0)
    return (own.var() - between.max(axis=1)).clip(0)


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


def _histograms(bins: Binning, classes: int, batch: Batch) -> Integers:
    return histograms(bins.numbers(batch.x), batch.y, np.argsort(batch.y, kind="stable"), classes, bins.count)


def _target_sums(bins: Binning, targets: Array, batch: Batch) -> Array:
    return target_sums(bins.numbers(batch.x), targets[batch.ids], bins.count)
