"""Nearest neighbours: exact in small sets, and through an inverted file in large ones.

An inverted file sorts the points into k-means cells, and a query looks only in the few cells nearest to it.
"""

import math
from collections.abc import Callable

import numpy as np

from pixhop import threads
from pixhop.arrays import Array, Floats, Integers
from pixhop.kernels.nearest import keep_nearest

EXACT_POINTS = 10_000

_PROBES = 12  # cells that a query looks in, which hold nearly all of its true neighbours
_LLOYD_STEPS, _FITTED_POINTS = 4, 32  # the points are for each cell; rough cells are good enough
_TASK_ROWS, _BLOCK_POINTS = 4096, 512


def nearest(points: Array, queries: Array, count: int) -> tuple[Integers, Floats]:
    """For each query, the rows of its `count` nearest points and their distances, nearest first."""
    middle = points.mean(axis=0)  # before float32 rounds away what varies
    points, queries = (np.ascontiguousarray(table - middle, np.float32) for table in (points, queries))
    with threads.serial_blas():
        squares, rows = (_exact if len(points) <= EXACT_POINTS else _approximate)(points, queries, count)
    return rows, np.sqrt(squares.clip(0))


class _Search:
    """Some queries, and the nearest points that each has been compared with so far."""

    def __init__(self, points: Floats, queries: Floats, count: int) -> None:
        self.points, self.queries = points, queries
        self.squares = np.full((len(queries), count), np.inf, np.float32)
        self.rows = np.full((len(queries), count), -1, np.intp)

    def compare(self, query_rows: Integers, members: Integers, origin: Floats | float = 0) -> None:
        """Distances come from products, which keep their digits only when taken from an `origin` nearby."""
        queries = self.queries[query_rows] - origin
        norms = np.einsum("ij,ij->i", queries, queries)
        for span in threads.spans(len(members), _BLOCK_POINTS):
            block = self.points[members[span]] - origin
            block_norms = np.einsum("ij,ij->i", block, block)
            keep_nearest(queries @ block.T, norms, block_norms, query_rows, members[span], self.squares, self.rows)


def _exact(points: Floats, queries: Floats, count: int) -> tuple[Floats, Integers]:
    def search(span: slice) -> _Search:
        found = _Search(points, queries[span], count)
        found.compare(np.arange(len(found.queries)), np.arange(len(points)))
        return found

    return _in_tasks(search, len(queries), _TASK_ROWS // 4)


def _approximate(points: Floats, queries: Floats, count: int) -> tuple[Floats, Integers]:
    centres = _centres(points, 2 * math.isqrt(len(points)))
    members = _members(_exact(centres, points, 1)[1].ravel(), len(centres))
    probes = _exact(centres, queries, min(_PROBES, len(centres)))[1]
    order = np.argsort(probes[:, 0], kind="stable")  # so that the queries of a task share their cells

    def search(span: slice) -> _Search:
        found, own = _Search(points, queries[order[span]], count), probes[order[span]]
        for cell, visits in enumerate(_members(own.ravel(), len(centres))):
            if len(visits):
                found.compare(visits // own.shape[1], members[cell], centres[cell])
        return found

    squares, rows = _in_tasks(search, len(queries), _TASK_ROWS)
    squares[order], rows[order] = squares.copy(), rows.copy()
    if (short := rows[:, -1] < 0).any():  # their cells held too few points
        squares[short], rows[short] = _exact(points, queries[short], count)
    return squares, rows


def _in_tasks(search: Callable[[slice], _Search], length: int, step: int) -> tuple[Floats, Integers]:
    searches = list(threads.each(search, threads.spans(length, step)))
    return np.concatenate([found.squares for found in searches]), np.concatenate([found.rows for found in searches])


def _centres(points: Floats, count: int) -> Floats:
    sample = points[np.random.default_rng(0).permutation(len(points))[: _FITTED_POINTS * count]]
    centres = sample[:count]
    for _ in range(_LLOYD_STEPS):
        cells = _members(_exact(centres, sample, 1)[1].ravel(), len(centres))
        centres = np.stack([sample[rows].mean(axis=0) for rows in cells if len(rows)])
    return centres


def _members(cells: Integers, count: int) -> list[Integers]:
    """For each cell, the places at which it occurs."""
    return np.split(np.argsort(cells, kind="stable"), np.bincount(cells, minlength=count).cumsum()[:-1])
