"""The presets' head: a linear classifier, fitted in floats and rounded to integers."""

from dataclasses import dataclass

from pixhop.arrays import Array, Scalar
from pixhop.learn.heads.calibration import calibrated, inverse_temperature, laplace_doubt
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
        labels, originals = scored.labels, scored.original_rows
        doubt = min(self.known_error, laplace_doubt(len(originals) if held else 0))
        factor = inverse_temperature(scores, labels, affine.by_blas(sample.x), doubt, originals)
        head = linear_head(classes, centred_across_classes(affine), sample.x.mean(axis=0), factor)
        if not held:
            return Fitted(head)
        return Fitted(head, loss=float(calibrated(scores[originals], labels[originals])[1].mean()))


def centred_across_classes(scores: Affine) -> Affine:
    """What all classes share changes no answer, and would take up the range of the bytes."""
    weights, bias = scores.weights, scores.bias
    return Affine(weights=weights - weights.mean(axis=1, keepdims=True), bias=bias - bias.mean())


def linear_head(classes: tuple[Scalar, ...], scores: Affine, mean: Array, factor: float) -> Linear:
    """These scores in integers, exact at the `mean` features. `factor` is the inverse temperature."""
    rounded, scale = integer_affine(scores, mean)
    return Linear(classes=classes, scores=rounded, scale=scale * factor)
