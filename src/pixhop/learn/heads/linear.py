"""The presets' head: a linear classifier, fitted in floats and rounded to integers."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pixhop.arrays import Array, Floats, Scalar
from pixhop.learn.heads.calibration import calibrated, inverse_temperature
from pixhop.learn.heads.fitted import Fitted
from pixhop.learn.heads.lda import Lda
from pixhop.learn.heads.logistic import Logistic
from pixhop.learn.quantising import integer_affine
from pixhop.model.affine import Affine
from pixhop.model.heads.linear import Linear
from pixhop.sources.source import Batch, Source

_SAMPLE_ROWS = 2000


@dataclass(frozen=True, kw_only=True)
class LinearPlan:
    method: Lda | Logistic
    grids: tuple[tuple[int, int], ...] = ()  # the cells and channels of each stage's features
    # Under 1, the penalty is harder on where in the grid a feature is than on how much of it the picture has.
    position_weight: float = 1.0
    known_error: float = 1.0  # that a weaker classifier was shown to have, on more pictures than are held out

    def fit(self, train: Source, held: Source | None, classes: tuple[Scalar, ...], seed: int) -> Fitted[Linear]:
        table = partial(_table, self)
        sources = (train.map(table), held and held.map(table)) if self.grids else (train, held)
        affine, scores = self.method.fit(*sources, len(classes), seed)
        scored, sample = held or train.originals(), train.sample(_SAMPLE_ROWS, seed)
        labels, originals = scored.labels, np.unique(scored.ids, return_index=True)[1]
        # Laplace's rule: n right answers leave a chance of 1 / (n + 2) of a wrong one.
        doubt = min(self.known_error, 1 / (2 + (len(originals) if held else 0)))
        factor = inverse_temperature(scores, labels, affine.by_blas(table(sample)), doubt, originals)
        # What all classes share changes no answer, and would take up the range of the bytes.
        weights = self.weighed(affine.weights.T).T
        shared = Affine(weights=weights - weights.mean(axis=1, keepdims=True), bias=affine.bias - affine.bias.mean())
        rounded, scale = integer_affine(shared, sample.x.mean(axis=0))
        head = Linear(classes=classes, scores=rounded, scale=scale * factor)
        if not held:
            return Fitted(head)
        return Fitted(head, loss=float(calibrated(scores[originals], labels[originals])[1].mean()))

    def weighed(self, rows: Array) -> Floats:
        """With each cell drawn toward the mean of its grid. The map is symmetric, so it serves weights too."""
        rows, start = np.array(rows, np.float32, order="C"), 0
        for cells, channels in self.grids if self.position_weight < 1 else ():
            grid = rows[:, start : start + cells * channels].reshape(len(rows), cells, channels)
            grid += (1 - self.position_weight) * (grid.mean(axis=1, keepdims=True) - grid)
            start += cells * channels
        return rows


def _table(plan: LinearPlan, batch: Batch) -> Floats:
    return plan.weighed(batch.x)
