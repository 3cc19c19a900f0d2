"""Multinomial logistic regression, by SciPy's L-BFGS on whitened features. A step is one pass over the rows."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import scipy.optimize

from pixhop import progress, threads
from pixhop.arrays import Array, Floats
from pixhop.learn.heads.calibration import calibrated
from pixhop.learn.ridge import Ridge
from pixhop.model.affine import Affine
from pixhop.sources.sampling import class_weights
from pixhop.sources.source import Batch, Source

_WHITENING_ROWS = 4096  # whitening only speeds up the descent, so a sample will do
_WHITENING_PENALTY = 0.1
_CHUNK_ROWS = 128  # whose floats stay in the cache from the scores to the gradient
_PENALTY_STEP = 3.0
_SCALE = 8.0  # L-BFGS's first step has a length of one, and whitened weights end up about this long


@dataclass(frozen=True, kw_only=True)
class Logistic:
    penalty: float = 0.02  # where the search starts; it falls for as long as the held-out rows gain
    tries: int = 4
    steps: int = 6  # for each penalty

    def fit(self, train: Source, held: Source | None, classes: int, seed: int) -> tuple[Affine, Floats]:
        """The map to the scores, and the held-out rows' scores."""
        sample = Source.of(train.sample(_WHITENING_ROWS, seed).x)  # gathered, as every batch costs a Gram matrix
        ridge = Ridge(sample.moments(), _WHITENING_PENALTY, damp=True, dtype=np.float32)
        point, least, validation = np.zeros((len(ridge.mean) + 1) * classes), np.inf, (held or train).originals()
        for attempt in progress.track(range(self.tries if held else 1), "Fitting the head"):
            objective = partial(_objective, train, ridge, self.penalty / _PENALTY_STEP**attempt)
            limits = {"maxiter": self.steps * (1 if attempt else 2)}
            point = scipy.optimize.minimize(objective, point, jac=True, method="L-BFGS-B", options=limits).x
            affine = _affine(ridge, point)
            loss = calibrated(validation.through(affine.by_blas), validation.labels)[1].mean()
            if loss >= least:
                break
            least, best = loss, affine
        return best, (held or validation).through(best.by_blas)


def _affine(ridge: Ridge, point: Array) -> Affine:
    """A point holds the weights of the whitened features, and then the scores of the mean features."""
    rows = _SCALE * point.reshape(len(ridge.mean) + 1, -1)
    return Affine.centred(ridge.from_whitened(rows[:-1]), ridge.mean, rows[-1])


def _objective(train: Source, ridge: Ridge, penalty: float, point: Array) -> tuple[float, Array]:
    affine = _affine(ridge, point)
    fit = train.reduce(partial(_LogLoss.of, affine, class_weights(train.labels, affine.outputs) / len(train)))
    decay = penalty * affine.weights / np.where(ridge.gains > 0, ridge.gains, np.inf)[:, None] ** 2
    gradient = ridge.whitened(fit.gradient[:-1] - np.outer(ridge.mean, fit.gradient[-1]) + decay)
    return fit.loss + np.vdot(decay, affine.weights) / 2, _SCALE * np.vstack([gradient, fit.gradient[-1]]).ravel()


@dataclass
class _LogLoss:
    """The log loss of some rows, and its gradient for each feature and, last, for the bias."""

    loss: float
    gradient: Array

    @classmethod
    def of(cls, affine: Affine, weights: Array, batch: Batch) -> Self:
        loss, gradient = 0.0, np.zeros((len(affine.weights) + 1, affine.outputs), np.float32)
        for x, y, _ in map(batch.take, threads.spans(len(batch.y), _CHUNK_ROWS)):
            x, rows = x.astype(np.float32, copy=False), np.arange(len(y))
            scores = affine.by_blas(x)
            scores -= scores.max(axis=1, keepdims=True)
            errors = np.exp(scores)
            totals = errors.sum(axis=1)
            errors *= (weights[y] / totals)[:, None]
            errors[rows, y] -= weights[y]
            loss += weights[y] @ (np.log(totals, dtype=np.float64) - scores[rows, y])
            gradient[:-1] += x.T @ errors
            gradient[-1] += errors.sum(axis=0)
        return cls(loss, gradient.astype(np.float64))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.loss + other.loss, self.gradient + other.gradient)
