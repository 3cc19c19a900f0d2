"""The least-squares normal transform: regress splits of the classes on the features.

A split's target is a sum of one-hot targets, so its filter is the same sum of the classes' filters. One regression
on the classes therefore serves every split, and the transform is kept as two thin factors.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.learn.ridge import GroupSums, Ridge, most_influential
from pixhop.model.affine import Affine
from pixhop.sources.source import Batch, Source
from pixhop.sources.statistics import Moments, principal_axes


@dataclass
class NormalEquations:
    """All that the transform needs to know of the rows."""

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

    def narrowed(self, columns: Integers) -> Self:
        count, mean, scatter = self.moments.count, self.moments.mean, self.moments.scatter
        moments = Moments(count, mean[columns], scatter[np.ix_(columns, columns)])
        return type(self)(moments, GroupSums(self.groups.counts, self.groups.sums[:, columns]))


class Factors(NamedTuple):
    """features = (table[:, columns] - mean) @ projection @ mixing + shares."""

    columns: Integers
    mean: Array
    projection: Array  # inputs x rank
    mixing: Array  # rank x splits
    shares: Array  # of the rows, on the side of each split that is marked 1

    def affines(self) -> tuple[Affine, Affine]:
        first = replace(Affine.centred(self.projection, self.mean), columns=self.columns)
        return first, Affine.centred(self.mixing, np.zeros(len(self.mixing)), self.shares)


@dataclass(frozen=True, kw_only=True)
class SplitLnt:
    """The paper's transform. It has one feature for each split of the classes in two."""

    penalty: float = 1e-3
    max_splits: int = 512
    rank: int | None = None  # of the truncated SVD; past classes - 1 there is nothing to cut
    inputs: int | None = None  # how many columns the filters may read

    def fit(self, train: Source, classes: int, seed: int) -> tuple[Affine, ...]:
        equations = train.reduce(partial(NormalEquations.of, classes))
        return self.solve(equations, class_splits(classes, self.max_splits, seed)).affines()

    def solve(self, equations: NormalEquations, splits: Array) -> Factors:
        columns: Integers = np.arange(len(equations.moments.mean))
        gains, projection, mixing = self._factor(equations, splits)
        if self.inputs is not None and self.inputs < len(columns):
            columns = most_influential(projection, gains, self.inputs)  # fitted again, to stand in for the rest
            equations = equations.narrowed(columns)
            _, projection, mixing = self._factor(equations, splits)
        return Factors(columns, equations.moments.mean, projection, mixing, splits @ equations.groups.shares)

    def _factor(self, equations: NormalEquations, splits: Array) -> tuple[Array, Array, Array]:
        """The columns' gains, and U Σ and Vᵀ of the paper's equation 9, found without forming the dense matrix."""
        ridge = Ridge(equations.moments, self.penalty)
        weights = ridge.solve(equations.groups.covariance)
        basis, small = np.linalg.qr(splits.astype(np.float64))
        reduced = weights @ small.T
        _, axes = principal_axes(reduced.T @ reduced)
        axes = axes[:, : min(splits.shape[1] - 1, self.rank or len(axes))]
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
