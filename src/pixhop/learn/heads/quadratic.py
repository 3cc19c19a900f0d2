"""Kernel discriminant analysis (Mika et al., 1999), with a kernel of the first or the second degree.

The kernel is the product of two rows, plus the square of that of their first principal components. The solution is a
linear map and a quadratic form for each class, so the model keeps none of the rows.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pixhop import threads
from pixhop.arrays import Array, Floats, Pixels, Scalar
from pixhop.kernels.integer import LARGEST
from pixhop.learn.heads.calibration import calibrated, inverse_temperature, laplace_doubt
from pixhop.learn.heads.dual import Solution, gram_matrix, leading_axes, row_blocks, solve_lda
from pixhop.learn.heads.fitted import Fitted
from pixhop.learn.heads.linear import LinearPlan, centred_across_classes, linear_head
from pixhop.learn.presets.trials import clearly_lower
from pixhop.learn.quantising import integer_affine, integer_hop
from pixhop.model.affine import Affine
from pixhop.model.heads.linear import MAX_SCORE, IntegerAffine, Linear
from pixhop.model.heads.quadratic import Quadratic, projected
from pixhop.model.stages.integer_hop import MAX_SHIFT, MIDDLE
from pixhop.sources.source import Source
from pixhop.sources.statistics import damped

MOST_ROWS = 6000  # where each kernel's matrix takes 137 MiB
_FEWEST_PICTURES = 1000  # for the second degree: it gains nothing on 500 photographs, and loses on 150
# Cross-validation on three sets of photographs chose these. All are for rows whose mean square length is 1.
_PENALTIES = 0.35, 0.15  # of the first degree and of the second
_SQUARE_WEIGHT = 0.7
_COMPONENTS, _COMPONENT_ROWS = 192, 1024
_FORM_WEIGHTS = 1 << 20  # of all classes together, at the most
_STEPS = 14  # that a component's bytes have for a standard deviation


class _Components(NamedTuple):
    """Principal components in bytes, which stand for `(values - MIDDLE) * steps`."""

    projection: IntegerAffine
    shifts: Array
    steps: Floats

    @classmethod
    def of(cls, axes: Floats, variances: Array, mean: Floats) -> Self:
        """Whitened half-way, or the first few would decide every product. `axes` are in the features' own units."""
        steps = np.maximum(np.sqrt(variances) / _STEPS, np.abs(axes).max(axis=0)) + 1e-12  # no weight passes 1
        weights = axes / steps
        rounded = integer_hop(weights, MIDDLE + 0.5 - mean @ weights, mean)
        steps = _SQUARE_WEIGHT**0.25 * np.sqrt(steps / steps.sum()) / _STEPS
        return cls(IntegerAffine(weights=rounded.weights, bias=rounded.bias), rounded.shifts, steps.astype(np.float32))

    def __call__(self, features: Pixels) -> Floats:
        return (projected(self.projection, self.shifts, features) - np.float32(MIDDLE)) * self.steps


@dataclass(frozen=True, kw_only=True)
class QuadraticPlan:
    """It stays linear on few pictures, and where that does clearly better on the held-out ones."""

    beyond: LinearPlan  # takes over past MOST_ROWS

    def fit(self, train: Source, held: Source | None, classes: tuple[Scalar, ...], seed: int) -> Fitted[Linear]:
        rows, count, pictures = train + held if held else train, len(train), len(np.unique(train.ids))
        if len(rows) > MOST_ROWS:
            return self.beyond.fit(train, held, classes, seed)
        features, labels, _ = rows.whole()
        table, mean, gains = _standardised(features)
        kernels = [gram_matrix(table)]
        if pictures >= _FEWEST_PICTURES:
            few = min(pictures, _COMPONENT_ROWS)
            width = min(_COMPONENTS, table.shape[1], math.isqrt(_FORM_WEIGHTS // len(classes)))
            axes, variances = leading_axes(table[:few], kernels[0][:few, :few], width)
            components = _Components.of(axes * gains[:, None], variances, mean)
            points = np.vstack(list(threads.each(lambda span: components(features[span]), row_blocks(len(rows)))))
            kernels.append(gram_matrix(points, squares_onto=kernels[0]))

        def solve(at: int) -> Solution:
            targets = np.eye(len(classes), dtype=np.float32)[labels]
            return solve_lda(kernels[at], targets, count, _PENALTIES[at] * count / pictures)

        solutions = list(threads.each(solve, range(len(kernels))))
        scored = held or train
        originals = scored.original_rows
        truth = scored.labels[originals]
        scores = [(each.unseen if held else each.fitted)[originals] for each in solutions]
        losses = [calibrated(each, truth)[1] for each in scores]
        best = 0 if clearly_lower(losses[0], losses[-1], errors=1) else len(solutions) - 1

        doubt = laplace_doubt(len(truth) if held else 0)
        factor = inverse_temperature(scores[best], truth, solutions[best].fitted, doubt)
        dual = centred_across_classes(solutions[best].dual)
        linear = Affine.centred(table.T @ dual.weights * gains[:, None], mean, dual.bias)
        if best:
            head: Linear = _quadratic_head(classes, linear, mean, components, points, dual.weights, factor)
        else:
            head = linear_head(classes, linear, mean, factor)
        return Fitted(head, loss=float(losses[best].mean())) if held else Fitted(head)


def _standardised(features: Pixels) -> tuple[Floats, Floats, Array]:
    """Rows whose mean square length is 1, and each column's mean and gain."""
    table = features.astype(np.float32)
    table -= (mean := table.mean(axis=0))
    deviations = np.sqrt(np.einsum("ij,ij->j", table, table) / len(table))
    gains = 1 / (damped(deviations) + 1e-6)
    gains /= np.linalg.norm(deviations * gains) or 1
    table *= gains
    return table, mean, gains


def _quadratic_head(
    classes: tuple[Scalar, ...],
    linear: Affine,
    mean: Floats,
    components: _Components,
    points: Floats,
    dual_weights: Floats,
    factor: float,
) -> Quadratic:
    """The head in integers, from each row's weight in each class's score."""
    count, scaled = len(components.steps), points * components.steps
    forms = np.stack(list(threads.each(lambda own: (scaled.T * own @ scaled).ravel(), dual_weights.T)), axis=1)
    # The shift brings the forms to the size of the linear weights, so that both fill their bytes under one scale.
    sizes = np.abs(forms) + 1e-30
    matching = np.abs(linear.weights).max() / sizes.max()
    # A weight grows by at most twice in rounding, and meets inputs of up to LARGEST + MIDDLE and MIDDLE.
    safe = 2 * LARGEST * sizes.sum(axis=0).max() / sizes.max() * (LARGEST + MIDDLE) * MIDDLE / (MAX_SCORE / 2)
    shift = min(math.ceil(math.log2(max(matching, safe, 2))), MAX_SHIFT)
    both = Affine(weights=np.vstack([linear.weights, forms * 2**shift]), bias=linear.bias)
    rounded, scale = integer_affine(both, np.r_[mean, np.zeros(len(forms))])
    weights = rounded.weights[len(mean) :].reshape(count, count, -1).transpose(0, 2, 1).reshape(count, -1)
    bias = (1 << shift - 1) - MIDDLE * weights.sum(axis=0, dtype=np.int32)  # the half rounds to the nearest
    return Quadratic(
        classes=classes,
        scores=IntegerAffine(weights=rounded.weights[: len(mean)], bias=rounded.bias),
        scale=scale * factor,
        projection=components.projection,
        shifts=components.shifts,
        forms=IntegerAffine(weights=weights, bias=bias),
        shift=shift,
    )
