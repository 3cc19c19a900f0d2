"""Sums over batches that merge with `+`."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg

from pixhop.arrays import Array

MAX_COLUMNS = 16_384  # where a covariance matrix takes 2 GiB


@dataclass
class Moments:
    """The mean of rows, and the sums of products of their deviations from it.

    Each batch is centred on its own mean and batches add up in float64, so a large offset costs no digits.
    """

    count: int
    mean: Array
    scatter: Array

    @classmethod
    def of(cls, rows: Array) -> Self:
        mean = rows.mean(axis=0, dtype=np.float64)
        centred = rows - mean.astype(np.result_type(rows, np.float32))
        return cls(len(rows), mean, centred.T @ centred)

    def __iadd__(self, other: Self) -> Self:
        count, gap = self.count + other.count, other.mean - self.mean
        self.scatter = self.scatter.astype(np.float64, copy=False)
        self.scatter += other.scatter
        weight = self.count * other.count / count
        self.scatter = scipy.linalg.blas.dger(weight, gap, gap, a=self.scatter.T, overwrite_a=True).T
        self.count, self.mean = count, self.mean + gap * (other.count / count)
        return self

    def __add__(self, other: Self) -> Self:
        return type(self)(self.count, self.mean, self.scatter.copy()).__iadd__(other)

    @property
    def covariance(self) -> Array:
        return self.scatter / self.count


def damped(deviations: Array) -> Array:
    """Deviations to standardise by. With a share of their mean added, a column that hardly varies stays small."""
    return deviations + 0.3 * deviations.mean()


def principal_axes(covariance: Array) -> tuple[Array, Array]:
    """Variances, largest first, and their axes as columns, signed the same way on every LAPACK."""
    variances, axes = np.linalg.eigh(covariance.astype(np.float64))
    variances, axes = variances[::-1].clip(0), axes[:, ::-1]
    return variances, axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])


def mahalanobis_map(covariance: Array, ridge: float) -> Array:
    """Upper triangular. After it, the length of a deviation from the mean is its Mahalanobis distance."""
    return np.triu(np.linalg.inv(np.linalg.cholesky(covariance + ridge * np.eye(len(covariance))).T))
