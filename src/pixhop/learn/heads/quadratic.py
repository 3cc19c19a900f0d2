"""Kernel discriminant analysis (Mika et al., 1999), with a kernel of the first or the second degree.

The kernel is the product of two rows, plus the square of that of their first principal components. Solving in the dual
suits a few thousand rows of as many features or more. The solution is a linear map and a quadratic form for each class,
so the model keeps none of the rows.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy.linalg

from pixhop import threads
from pixhop.arrays import Array, Floats, Pixels, Scalar
from pixhop.kernels.integer import LARGEST
from pixhop.learn.heads.calibration import calibrated, inverse_temperature, laplace_doubt
from pixhop.learn.heads.fitted import Fitted
from pixhop.learn.heads.lda import discriminants
from pixhop.learn.heads.linear import LinearPlan, centred_across_classes, first_rows, linear_head
from pixhop.learn.presets.trials import clearly_lower
from pixhop.learn.quantising import integer_affine, integer_hop
from pixhop.model.affine import Affine
from pixhop.model.heads.linear import MAX_SCORE, IntegerAffine, Linear
from pixhop.model.heads.quadratic import Quadratic, projected
from pixhop.model.stages.integer_hop import MAX_SHIFT, MIDDLE
from pixhop.sources.source import Source
from pixhop.sources.statistics import damped, principal_axes

MOST_ROWS = 6000  # where each kernel's matrix takes 137 MiB
_FEWEST_PICTURES = 1000  # for the second degree: it gains nothing on 500 photographs, and loses on 150
# Cross-validation on three sets of photographs chose these. All are for rows whose mean square length is 1.
_PENALTIES = 0.35, 0.15  # of the first degree and of the second
_SQUARE_WEIGHT = 0.7
_COMPONENTS, _SPARE_COMPONENTS, _COMPONENT_ROWS = 192, 16, 1024
_FORM_WEIGHTS = 1 << 20  # of all classes together, at the most
_STEPS = 14  # that a component's bytes have for a standard deviation
_BLOCK_ROWS = 256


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


class _Solution(NamedTuple):
    dual: Affine  # from a picture's kernel with every row to its scores
    fitted: Floats  # every row's scores
    unseen: Floats  # the held-out rows', from before it learned from them too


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
        kernels = [_products(table)]
        if pictures >= _FEWEST_PICTURES:
            few = min(pictures, _COMPONENT_ROWS)
            wanted = min(_COMPONENTS, table.shape[1], math.isqrt(_FORM_WEIGHTS // len(classes)))
            axes, variances = _principal(table[:few], kernels[0][:few, :few], wanted)
            components = _Components.of(axes * gains[:, None], variances, mean)
            points = np.vstack(list(threads.each(lambda span: components(features[span]), _blocks(len(rows)))))
            kernels.append(_products(points, squares_onto=kernels[0]))

        def solve(at: int) -> _Solution:
            targets = np.eye(len(classes), dtype=np.float32)[labels]
            return _solved(kernels[at], targets, count, _PENALTIES[at] * count / pictures)

        solutions = list(threads.each(solve, range(len(kernels))))
        scored = held or train
        originals = first_rows(scored.ids)
        truth = scored.labels[originals]
        scores = [(each.unseen if held else each.fitted)[originals] for each in solutions]
        losses = [calibrated(each, truth)[1] for each in scores]
        best = 0 if clearly_lower(losses[0], losses[-1], errors=1) else len(solutions) - 1

        doubt = laplace_doubt(len(truth) if held else 0)
        factor = inverse_temperature(scores[best], truth, solutions[best].fitted, doubt)
        dual = centred_across_classes(solutions[best].dual)
        linear = Affine.centred(table.T @ dual.weights * gains[:, None], mean, dual.bias)
        if best:
            head: Linear = _quadratic(classes, linear, mean, components, points, dual.weights, factor)
        else:
            head = linear_head(classes, linear, mean, factor)
        return Fitted(head, loss=float(losses[best].mean())) if held else Fitted(head)


def _blocks(count: int) -> list[slice]:
    return threads.spans(count, _BLOCK_ROWS)


def _standardised(features: Pixels) -> tuple[Floats, Floats, Array]:
    """Rows whose mean square length is 1, and each column's mean and gain."""
    table = features.astype(np.float32)
    table -= (mean := table.mean(axis=0))
    deviations = np.sqrt(np.einsum("ij,ij->j", table, table) / len(table))
    gains = 1 / (damped(deviations) + 1e-6)
    gains /= np.linalg.norm(deviations * gains) or 1
    table *= gains
    return table, mean, gains


def _products(rows: Floats, squares_onto: Floats | None = None) -> Floats:
    """The lower triangle of `rows @ rows.T`, or of its squares added to another such matrix."""
    products = np.zeros((len(rows), len(rows)), np.float32)

    def fill(span: slice) -> None:
        block = np.matmul(rows[span], rows[: span.stop].T, out=products[span, : span.stop])
        if squares_onto is not None:
            block *= block
            block += squares_onto[span, : span.stop]

    list(threads.each(fill, _blocks(len(rows))[::-1]))
    return products


def _principal(rows: Floats, products: Floats, count: int) -> tuple[Floats, Array]:
    """The first axes and their variances, by one step of subspace iteration (Halko et al., 2011) from some rows."""
    products = np.tril(products) + np.tril(products, -1).T
    basis = scipy.linalg.qr(products @ products[:, : count + _SPARE_COMPONENTS], mode="economic", check_finite=False)[0]
    squares, rotation = (each[..., :count] for each in principal_axes(basis.T @ products @ basis))
    return rows.T @ (basis @ (rotation / np.sqrt(squares + 1e-6)).astype(np.float32)), squares / len(rows)


def _solved(kernel: Floats, targets: Floats, count: int, penalty: float) -> _Solution:
    """From the kernel's lower triangle, which it overwrites. The rows after the first `count` are held out.

    The start of a Cholesky factor is the factor of the first rows alone, so one serves both with and without the rest.
    """
    kernel += 1  # a constant feature, whose weight is the intercept
    kernel.flat[:: len(kernel) + 1] += penalty
    factor = _cholesky(kernel).T
    whitened = scipy.linalg.solve_triangular(factor, targets, "T", check_finite=False)
    dual = scipy.linalg.solve_triangular(factor, whitened, check_finite=False)

    def scores(rows: int) -> Affine:
        """From the fitted targets of a regression on so many rows."""
        shares, own = targets[:rows].mean(axis=0, dtype=float), whitened[:rows].astype(float)
        explained = np.diag(shares) - np.outer(shares, shares) - penalty * own.T @ own / rows
        weights, bias = discriminants(explained, shares)
        return Affine.centred(weights, shares, bias)

    final = scores(len(targets))
    return _Solution(
        Affine(weights=dual @ final.weights, bias=final.bias + dual.sum(axis=0) @ final.weights),
        final.by_blas(targets - penalty * dual),
        scores(count).by_blas(factor[:count, count:].T @ whitened[:count]),
    )


def _cholesky(matrix: Floats) -> Floats:
    """Of the lower triangle, in place. SciPy's holds the GIL, so NumPy's products do most of the work here."""
    for span in _blocks(len(matrix)):
        panel, size = matrix[span.start :, span], span.stop - span.start
        panel -= matrix[span.start :, : span.start] @ matrix[span, : span.start].T
        panel[:size] = scipy.linalg.cholesky(panel[:size], lower=True, check_finite=False)
        panel[size:] = panel[size:] @ scipy.linalg.lapack.strtri(panel[:size], lower=True)[0].T
    return matrix


def _quadratic(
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
