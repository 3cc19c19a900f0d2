"""Linear discriminant analysis and principal components in the dual: from the products of each two rows.

That suits a few thousand rows of as many features or more. A matrix of products holds only its lower triangle.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from pixhop import threads
from pixhop.arrays import Array, Floats
from pixhop.learn.heads.lda import discriminants
from pixhop.model.affine import Affine
from pixhop.sources.statistics import principal_axes

_BLOCK_ROWS = 256
_SPARE_COMPONENTS = 16  # make the last of the wanted ones more exact


class Solution(NamedTuple):
    dual: Affine  # from a picture's kernel with every row to its scores
    fitted: Floats  # every row's scores
    unseen: Floats  # the held-out rows', from before it learned from them too


def gram_matrix(rows: Floats, squares_onto: Floats | None = None) -> Floats:
    """The lower triangle of `rows @ rows.T`, or of its squares added to another such matrix."""
    products = np.zeros((len(rows), len(rows)), np.float32)

    def fill(span: slice) -> None:
        block = np.matmul(rows[span], rows[: span.stop].T, out=products[span, : span.stop])
        if squares_onto is not None:
            block *= block
            block += squares_onto[span, : span.stop]

    list(threads.each(fill, row_blocks(len(rows))[::-1]))
    return products


def leading_axes(rows: Floats, products: Floats, count: int) -> tuple[Floats, Array]:
    """The first axes and their variances, by one step of subspace iteration (Halko et al., 2011) from some rows."""
    products = np.tril(products) + np.tril(products, -1).T
    basis = scipy.linalg.qr(products @ products[:, : count + _SPARE_COMPONENTS], mode="economic", check_finite=False)[0]
    squares, rotation = (each[..., :count] for each in principal_axes(basis.T @ products @ basis))
    return rows.T @ (basis @ (rotation / np.sqrt(squares + 1e-6)).astype(np.float32)), squares / len(rows)


def solve_lda(kernel: Floats, targets: Floats, count: int, penalty: float) -> Solution:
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
    return Solution(
        Affine(weights=dual @ final.weights, bias=final.bias + dual.sum(axis=0) @ final.weights),
        final.by_blas(targets - penalty * dual),
        scores(count).by_blas(factor[:count, count:].T @ whitened[:count]),
    )


def _cholesky(matrix: Floats) -> Floats:
    """Of the lower triangle, in place. SciPy's holds the GIL, so NumPy's products do most of the work here."""
    for span in row_blocks(len(matrix)):
        panel, size = matrix[span.start :, span], span.stop - span.start
        panel -= matrix[span.start :, : span.start] @ matrix[span, : span.start].T
        panel[:size] = scipy.linalg.cholesky(panel[:size], lower=True, check_finite=False)
        panel[size:] = panel[size:] @ scipy.linalg.lapack.strtri(panel[:size], lower=True)[0].T
    return matrix


def row_blocks(count: int) -> list[slice]:
    return threads.spans(count, _BLOCK_ROWS)
