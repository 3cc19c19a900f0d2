"""Keeping the nearest points that a search has met."""

from pixhop.arrays import Floats, Integers
from pixhop.kernels.jit import kernel


@kernel
def keep_nearest(
    products: Floats,
    query_norms: Floats,
    point_norms: Floats,
    queries: Integers,
    points: Integers,
    squares: Floats,
    rows: Integers,
) -> None:
    """Merge a block of queries x points into each query's sorted `squares` of distances, and their `rows`.

    The norms are squared. `queries` and `points` number the block's rows and columns.
    """
    last = squares.shape[1] - 1
    for i, query in enumerate(queries):
        best, best_rows, own, norm = squares[query], rows[query], products[i], query_norms[i]
        worst = best[last]
        for j in range(len(points)):
            square = norm + point_norms[j] - (own[j] + own[j])
            if square < worst:
                at = last
                while at > 0 and best[at - 1] > square:
                    best[at], best_rows[at] = best[at - 1], best_rows[at - 1]
                    at -= 1
                best[at], best_rows[at] = square, points[j]
                worst = best[last]
