"""Least squares from sums: one factorisation serves any number of targets."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg
import scipy.sparse

from pixhop.arrays import Array, Integers
from pixhop.sources.statistics import Moments, damped

PENALTIES = np.logspace(-6, 3, 37)  # those that `best_penalty` tries, four to a decade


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

    With `damp`, columns that hardly vary are penalised more.
    """

    def __init__(self, moments: Moments, penalty: float, damp: bool = False, dtype: type = np.float64) -> None:
        self.mean = moments.mean
        self.gains, gram = _standardised(moments, damp, dtype)
        gram.flat[:: len(gram) + 1] += penalty
        self._factor = scipy.linalg.cholesky(gram.T, overwrite_a=True, check_finite=False)

    def solve(self, covariance: Array) -> Array:
        """Columns x targets weights, in the columns' own units, from the covariance of columns with targets."""
        return self.from_whitened(self.whitened(covariance))

    def whitened(self, covariance: Array) -> Array:
        """The targets' covariance with the whitened columns."""
        return self._triangular(covariance * self.gains[:, None], "T")

    def from_whitened(self, weights: Array) -> Array:
        """Weights of the whitened columns, as weights of the columns themselves."""
        return self._triangular(weights, "N") * self.gains[:, None]

    def _triangular(self, right: Array, trans: str) -> Array:
        return scipy.linalg.solve_triangular(self._factor, right.astype(self._factor.dtype), trans, check_finite=False)


def best_penalty(moments: Moments, covariance: Array, variances: Array) -> float:
    """The `Ridge` penalty that generalised cross-validation (Golub, Heath and Wahba, 1979) scores best.

    It needs only sums: the columns' covariance with the targets, and the targets' variances. Targets weigh the same.
    """
    gains, gram = _standardised(moments)
    varies = variances > 0
    correlations = covariance[:, varies] * gains[:, None] / np.sqrt(variances[varies])
    eigenvalues, explained = _spectrum(gram, correlations)
    shrinkage = PENALTIES[:, None] / (eigenvalues + PENALTIES[:, None])
    errors = max(varies.sum() - explained.sum(), 0) + shrinkage**2 @ explained
    spare = moments.count - 1 - (1 - shrinkage).sum(axis=1)  # degrees of freedom; the intercept takes one
    scores = np.divide(errors, spare**2, out=np.full_like(errors, np.inf), where=spare > 0)
    return float(PENALTIES[scores.argmin()])


def most_influential(weights: Array, gains: Array, count: int) -> Integers:
    """The columns that move the outputs most, by their weights times their deviation, in their own order."""
    influence = np.linalg.norm(weights, axis=1) / np.where(gains > 0, gains, 1)
    return np.sort(np.argsort(-influence, kind="stable")[:count])


def _standardised(moments: Moments, damp: bool = False, dtype: type = np.float64) -> tuple[Array, Array]:
    """Each column's gain, which is 0 for a constant one, and the covariance of the columns times their gains."""
    deviations = np.sqrt(moments.scatter.diagonal() / moments.count, dtype=np.float64)
    # Beside ordinary columns, one whose squares underflow float32 is rounding noise with an unsound covariance.
    varies = deviations > np.maximum(1e-12 * np.abs(moments.mean), 1e-15 * min(deviations.max(), 1))
    gains = np.divide(1, damped(deviations) if damp else deviations, out=np.zeros(len(varies)), where=varies)
    gram = np.multiply(moments.scatter, gains / moments.count, out=np.empty(moments.scatter.shape, dtype))
    gram *= gains[:, None]
    return gains, gram


def _spectrum(gram: Array, correlations: Array) -> tuple[Array, Array]:
    """The eigenvalues above zero, and the variance of the targets that each one's axis explains. Overwrites `gram`."""
    # Pivoted Cholesky stops at the rank, so a table with few rows has a small eigenproblem however wide it is.
    factor, pivots, rank, _ = scipy.linalg.lapack.dpstrf(gram.T, tol=1e-10, overwrite_a=True)
    if not rank:
        return np.zeros(0), np.zeros(0)
    root = np.triu(factor[:rank])
    whitened = scipy.linalg.solve_triangular(root[:, :rank], correlations[pivots[:rank] - 1], "T", check_finite=False)
    eigenvalues, axes = np.linalg.eigh(root @ root.T)
    return eigenvalues.clip(0), ((axes.T @ whitened) ** 2).sum(axis=1)
