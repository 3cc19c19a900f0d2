"""Nearest neighbours, from Faiss: exact in small sets, and through an inverted file in large ones."""

import math
from typing import Any

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from pixhop import threads
from pixhop.arrays import Array, Floats, Integers

EXACT_POINTS = 10_000

_PROBES = 8  # cells that a search looks in
_NARROW = 32  # up to this many columns, a byte a column would blur near neighbours together
_TASK_ROWS = 2048


def nearest(points: Array, queries: Array, count: int) -> tuple[Integers, Floats]:
    """For each query, the rows of its `count` nearest points and their distances, nearest first."""
    # Centred, as Faiss takes distances from products, which lose their digits far from zero.
    middle = points.mean(axis=0)
    points, queries = (np.ascontiguousarray(table - middle, np.float32) for table in (points, queries))

    def search(span: slice) -> tuple[Floats, Integers]:
        faiss.omp_set_num_threads(1)
        squares, rows = index.search(queries[span], count)
        if (short := rows[:, -1] < 0).any():  # the cells that were looked in held too few
            squares[short], rows[short] = faiss.knn(queries[span][short], points, count)
        return squares, rows

    # Our own threads share the queries, so the answer does not depend on how many there are.
    with threadpool_limits(1):
        index = _index(points)
        found = list(threads.each(search, threads.spans(len(queries), _TASK_ROWS)))
    squares, rows = map(np.concatenate, zip(*found, strict=True))
    return rows, np.sqrt(squares.clip(0))


def _index(points: Floats) -> faiss.Index:
    count, width = points.shape
    index: Any
    if count <= EXACT_POINTS:
        index = faiss.IndexFlatL2(width)
    else:
        index = faiss.index_factory(width, f"IVF{2 * math.isqrt(count)},{'Flat' if width <= _NARROW else 'SQ8'}")
        index.nprobe, index.cp.niter, index.cp.max_points_per_centroid = _PROBES, 5, 40
        index.train(points)
    index.add(points)
    return index
