"""The presets' LNT for many pictures: least squares refined to the softmax fit, with sub-classes for the trees."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from pixhop import progress
from pixhop.arrays import Array
from pixhop.learn.balance import class_weights
from pixhop.learn.calibration import calibrated
from pixhop.learn.ridge import Ridge
from pixhop.learn.source import Batch, Source
from pixhop.learn.subclasses import Subclasses
from pixhop.model.stages import Affine

_GRAM_ROWS = 6000  # the factorisation only steers the steps, so a sample will do
_GRAM_PENALTY = 0.1
_PENALTY_STEP = 3.0


@dataclass(frozen=True, kw_only=True)
class SoftmaxLnt:
    penalty: float = 0.02  # where the search starts; it falls for as long as the held-out rows gain
    tries: int = 4
    steps: int = 6  # for each penalty
    subclasses: int = 0  # for each class

    linear, absorbs = True, False

    def fit(self, train: Source, held: Source | None, classes: int, seed: int) -> tuple[Affine, ...]:
        sample = Source.of(train.sample(_GRAM_ROWS, seed).x)  # gathered, as every batch costs a whole Gram matrix
        ridge = Ridge(sample.moments(), _GRAM_PENALTY, floor=0.3, dtype=np.float32)
        best = self._search(_Descent(ridge, classes), train, held)
        weights, means = best[:-1], best[-1]
        if self.subclasses:
            groups = train.reduce(Subclasses.fit(train, self.subclasses, seed, ridge.gains).sums)
            weights, means = np.hstack([weights, ridge.solve(groups.covariance)]), np.r_[means, groups.shares]
        return (ridge.affine(weights, means),)

    def _search(self, descent: "_Descent", train: Source, held: Source | None) -> Array:
        """The fit whose penalty suits the held-out rows."""
        fit = descent.run(train, descent.zeros(), self.penalty, self.steps)
        if not held:
            return descent.run(train, fit, self.penalty / _PENALTY_STEP, self.steps)
        least, best = np.inf, fit
        for attempt in progress.track(range(self.tries), "Fitting the LNT"):
            fit = descent.run(train, fit, self.penalty / _PENALTY_STEP**attempt, self.steps)
            loss = calibrated(held.through(descent.affine(fit)), held.labels)[1].mean()
            if loss >= least:
                break
            least, best = loss, fit
        return best


@dataclass
class _Misfit:
    """The log loss of some rows, and its slope for each feature and, last, for the bias."""

    loss: float
    slope: Array

    @classmethod
    def of(cls, affine: Affine, weights: Array, batch: Batch) -> Self:
        scores, rows, weights = affine(batch.x), np.arange(len(batch.y)), weights[batch.y].astype(np.float32)
        scores -= scores.max(axis=1, keepdims=True)
        errors = np.exp(scores)
        totals = errors.sum(axis=1)
        errors *= (weights / totals)[:, None]
        errors[rows, batch.y] -= weights
        loss = float(weights @ (np.log(totals, dtype=np.float64) - scores[rows, batch.y]))
        return cls(loss, np.vstack([batch.x.T @ errors, errors.sum(axis=0)], dtype=np.float64))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.loss + other.loss, self.slope + other.slope)


class _Descent:
    """L-BFGS whose first guess at each step is the least-squares one. A step is one pass over the rows.

    A fit is features x classes of weights, and a last row with the scores of the mean features.
    """

    def __init__(self, ridge: Ridge, classes: int) -> None:
        self.ridge, self.classes = ridge, classes
        self.variances = np.r_[np.divide(1, ridge.gains**2, out=np.zeros_like(ridge.gains), where=ridge.gains > 0), 0]
        self.memory: list[tuple[Array, Array]] = []  # recent moves, and how each changed the data's slope
        self.last: tuple[Source, Array, _Misfit] | None = None

    def zeros(self) -> Array:
        return np.zeros((len(self.variances), self.classes))

    def affine(self, fit: Array) -> Affine:
        return self.ridge.affine(fit[:-1], fit[-1])

    def run(self, rows: Source, fit: Array, penalty: float, steps: int) -> Array:
        stiffness, here, reach = penalty * self.variances[:, None], self._misfit(rows, fit), 1.0
        for _ in range(steps):
            move = -reach * self._direction(here.slope + stiffness * fit, stiffness)
            there = self._misfit(rows, fit + move)
            change = there.slope - here.slope
            if np.vdot(move, change) > 0:
                self.memory = [*self.memory[-5:], (move, change)]
            if there.loss + np.vdot(stiffness * move, fit + move / 2) < here.loss:
                fit, here, reach = fit + move, there, 1.0
            else:
                reach /= 2
        self.last = rows, fit, here
        return fit

    def _misfit(self, rows: Source, fit: Array) -> _Misfit:
        if self.last and self.last[0] is rows and self.last[1] is fit:
            return self.last[2]
        weights = class_weights(rows.labels, self.classes) / len(rows)
        misfit = rows.reduce(partial(_Misfit.of, self.affine(fit), weights))
        misfit.slope[:-1] -= np.outer(self.ridge.mean, misfit.slope[-1])
        return misfit

    def _direction(self, slope: Array, stiffness: Array) -> Array:
        pairs, shares = [(move, change + stiffness * move) for move, change in self.memory], []
        for move, change in reversed(pairs):
            shares.append(np.vdot(move, slope) / np.vdot(move, change))
            slope = slope - shares[-1] * change
        direction = self._solve(slope)
        # With nothing to go by, take the loss's curvature where all classes are equally likely.
        direction *= np.vdot(*pairs[-1]) / np.vdot(pairs[-1][1], self._solve(pairs[-1][1])) if pairs else 8
        for (move, change), share in zip(pairs, reversed(shares), strict=True):
            direction += (share - np.vdot(change, direction) / np.vdot(move, change)) * move
        return direction

    def _solve(self, slope: Array) -> Array:
        return np.vstack([self.ridge.solve(slope[:-1]), slope[-1]])
