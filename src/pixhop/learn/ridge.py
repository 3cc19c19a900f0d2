"""Least squares from sums: one factorisation serves any number of targets."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg
import scipy.sparse

from pixhop.arrays import Array, Integers
from pixhop.learn.statistics import Moments
from pixhop.model.stages import Affine


@dataclass
class GroupSums:
    """How many rows each class or sub-class has, and their sum."""

    counts: Integers
    sums: Array  # groups x columns, float64

    @classmethod
    def of(cls, rows: Array, groups: Integers, count: int) -> Self:
        members = scipy.sparse.csr_array((np.ones(len(rows)), (groups, np.arange(len(rows)))), (count, len(rows)))
        return cls(np.bincount(groups, minlength=count), members @ rows)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.counts + other.counts, self.sums + other.sums)

    @property
    def shares(self) -> Array:
        """The mean of the groups' one-hot targets."""
        return self.counts / self.counts.sum()

    @property
    def covariance(self) -> Array:
        """Columns x groups: the covariance of the rows with those targets."""
        return (self.sums - np.outer(self.shares, self.sums.sum(axis=0))).T / self.counts.sum()


class Ridge:
    """Regression on standardised columns, so that `penalty` means the same on any table.

    `floor` adds that share of the mean deviation to each column's own, which damps columns that hardly vary.
    """

    def __init__(self, moments: Moments, penalty: float, floor: float = 0.0, dtype: type = np.float64) -> None:
        deviations = np.sqrt(moments.scatter.diagonal() / moments.count, dtype=np.float64)
        varies = deviations > 1e-12 * np.abs(moments.mean)
        self.mean = moments.mean
        self.gains = np.divide(1, deviations + floor * deviations.mean(), out=np.zeros(len(varies)), where=varies)
        gram = np.multiply(moments.scatter, self.gains / moments.count, out=np.empty(moments.scatter.shape, dtype))
        gram *= self.gains[:, None]
        gram.flat[:: len(gram) + 1] += penalty
        self._factor = scipy.linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)

    def solve(self, covariance: Array) -> Array:
        """Columns x targets weights, in the columns' own units, from the covariance of columns with targets."""
        standardised = (covariance * self.gains[:, None]).astype(self._factor[0].dtype)
        return scipy.linalg.cho_solve(self._factor, standardised, check_finite=False) * self.gains[:, None]

    def affine(self, weights: Array, means: Array | float = 0.0) -> Affine:
        """The map with these weights whose outputs have these means."""
        rounded = np.ascontiguousarray(weights, np.float32)
        return Affine(weights=rounded, bias=(means - self.mean @ rounded).astype(np.float32))
