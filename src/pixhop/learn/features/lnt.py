"""The least-squares normal transform: regress splits of the classes, or continuous targets, on the features.

A split's target is a sum of one-hot targets, so its filter is the same sum of the classes' filters. One regression
on the classes therefore serves every split, and the transform is kept as two thin factors.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.learn.ridge import GroupSums, Ridge, best_penalty, most_influential
from pixhop.model.affine import Affine
from pixhop.sources.source import Batch, Source
from pixhop.sources.statistics import Moments, principal_axes


@dataclass(frozen=True)
class Regression:
    """All that least squares needs to know of the columns and the targets."""

    moments: Moments  # of the columns
    covariance: Array  # columns x targets
    means: Array  # of the targets
    variances: Array
    rank: int  # the most dimensions that the targets span

    @classmethod
    def of(cls, joint: Moments, width: int) -> Self:
        """From the moments of rows that hold `width` columns and then the targets."""
        moments = Moments(joint.count, joint.mean[:width], joint.scatter[:width, :width])
        covariance, variances = joint.scatter[:width, width:] / joint.count, joint.scatter.diagonal() / joint.count
        return cls(moments, covariance, joint.mean[width:], variances[width:], len(joint.mean) - width)

    def narrowed(self, columns: Integers) -> Self:
        count, mean, scatter = self.moments.count, self.moments.mean, self.moments.scatter
        moments = Moments(count, mean[columns], scatter[np.ix_(columns, columns)])
        return replace(self, moments=moments, covariance=self.covariance[columns])


@dataclass
class NormalEquations:
    """The sums of labelled rows, which merge with `+`."""

    moments: Moments
    groups: GroupSums

    @classmethod
    def of(cls, classes: int, batch: Batch) -> Self:
        return cls(Moments.of(batch.x), GroupSums.of(batch.x, batch.y, classes))

    def __iadd__(self, other: Self) -> Self:
        self.moments += other.moments
        self.groups += other.groups
        return self

    def __add__(self, other: Self) -> Self:
        return type(self)(self.moments + other.moments, self.groups + other.groups)

    def regression(self) -> Regression:
        """With one-hot targets, which sum to 1 and so span one dimension fewer than there are groups."""
        shares = self.groups.shares
        return Regression(self.moments, self.groups.covariance, shares, shares * (1 - shares), len(shares) - 1)


class Factors(NamedTuple):
    """features = (table[:, columns] - mean) @ projection @ mixing + shares."""

    columns: Integers
    mean: Array
    projection: Array  # inputs x rank
    mixing: Array  # rank x splits
    shares: Array  # the targets' means: for a split, the share of the rows on its side that is marked 1

    def affines(self) -> tuple[Affine, Affine]:
        first = replace(Affine.centred(self.projection, self.mean), columns=self.columns)
        return first, Affine.centred(self.mixing, np.zeros(len(self.mixing)), self.shares)


@dataclass(frozen=True, kw_only=True)
class SplitLnt:
    """The paper's transform. It has one feature for each split of the classes in two."""

    penalty: float | None = 1e-3  # None chooses it by generalised cross-validation
    max_splits: int = 512
    rank: int | None = None  # of the truncated SVD; past classes - 1 there is nothing to cut
    inputs: int | None = None  # how many columns the filters may read

    def fit(self, train: Source, classes: int, seed: int) -> tuple[Affine, ...]:
        equations = train.reduce(partial(NormalEquations.of, classes))
        factors, _ = self.solve(equations.regression(), class_splits(classes, self.max_splits, seed))
        return factors.affines()

    def solve(self, regression: Regression, splits: Array) -> tuple[Factors, float]:
        """The transform, and its penalty. Each row of `splits` says which targets add up to a feature's."""
        columns: Integers = np.arange(len(regression.covariance))
        penalty = self.penalty or best_penalty(regression.moments, regression.covariance, regression.variances)
        gains, projection, mixing = self._factor(regression, splits, penalty)
        if self.inputs is None or self.inputs >= len(columns):
            return Factors(columns, regression.moments.mean, projection, mixing, splits @ regression.means), penalty
        columns = most_influential(projection, gains, self.inputs)
        factors, penalty = self.solve(regression.narrowed(columns), splits)  # again, to stand in for the rest
        return factors._replace(columns=columns), penalty

    def _factor(self, regression: Regression, splits: Array, penalty: float) -> tuple[Array, Array, Array]:
        """The columns' gains, and U Σ and Vᵀ of the paper's equation 9, found without forming the dense matrix."""
        ridge = Ridge(regression.moments, penalty)
        weights = ridge.solve(regression.covariance)
        basis, small = np.linalg.qr(splits.astype(np.float64))
        reduced = weights @ small.T
        _, axes = principal_axes(reduced.T @ reduced)
        axes = axes[:, : min(regression.rank, self.rank or len(axes))]
        return ridge.gains, reduced @ axes, (basis @ axes).T


def class_splits(classes: int, limit: int, seed: int) -> Array:
    """Splits x classes, true on the smaller side: "1 against the rest" first, then 2, and so on.

    Of more than `limit`, it gives a sample that takes the "1 against the rest" splits before any others.
    """
    if 2 ** (classes - 1) - 1 <= limit:
        sizes = range(1, classes // 2 + 1)
        chosen = {_smaller_side(side, classes) for size in sizes for side in combinations(range(classes), size)}
    else:
        random = np.random.default_rng(seed)
        chosen = {(int(label),) for label in random.permutation(classes)[:limit]}
        while len(chosen) < limit:
            side = np.sort(random.permutation(classes)[: random.integers(2, classes // 2 + 1)])
            chosen.add(_smaller_side(tuple(side.tolist()), classes))
    splits = np.zeros((len(chosen), classes), bool)
    for split, members in zip(splits, sorted(chosen, key=lambda side: (len(side), side)), strict=True):
        split[list(members)] = True
    return splits


def _smaller_side(side: tuple[int, ...], classes: int) -> tuple[int, ...]:
    """Two equal halves are one split, which goes by the half that holds class 0."""
    return side if 2 * len(side) < classes or side[0] == 0 else tuple(sorted(set(range(classes)) - set(side)))
