"""The presets' head: a linear classifier, fitted in floats and rounded to integers."""

from dataclasses import dataclass

import numpy as np

from pixhop.arrays import Scalar
from pixhop.learn.heads.calibration import calibrated, inverse_temperature
from pixhop.learn.heads.fitted import Fitted
from pixhop.learn.heads.lda import Lda
from pixhop.learn.heads.logistic import Logistic
from pixhop.learn.quantising import integer_affine
from pixhop.model.affine import Affine
from pixhop.model.heads.linear import Linear
from pixhop.sources.source import Source

_SAMPLE_ROWS = 2000


@dataclass(frozen=True, kw_only=True)
class LinearPlan:
    method: Lda | Logistic
    known_error: float = 1.0  # that a weaker classifier was shown to have, on more pictures than are held out

    def fit(self, train: Source, held: Source | None, classes: tuple[Scalar, ...], seed: int) -> Fitted[Linear]:
        affine, scores = self.method.fit(train, held, len(classes), seed)
        scored, sample = held or train.originals(), train.sample(_SAMPLE_ROWS, seed)
        labels, originals = scored.labels, np.unique(scored.ids, return_index=True)[1]
        # Laplace's rule: n right answers leave a chance of 1 / (n + 2) of a wrong one.
        doubt = min(self.known_error, 1 / (2 + (len(originals) if held else 0)))
        factor = inverse_temperature(scores, labels, affine.by_blas(sample.x), doubt, originals)
        # What all classes share changes no answer, and would take up the range of the bytes.
        weights = affine.weights
        shared = Affine(weights=weights - weights.mean(axis=1, keepdims=True), bias=affine.bias - affine.bias.mean())
        rounded, scale = integer_affine(shared, sample.x.mean(axis=0))
        head = Linear(classes=classes, scores=rounded, scale=scale * factor)
        if not held:
            return Fitted(head)
        return Fitted(head, loss=float(calibrated(scores[originals], labels[originals])[1].mean()))
