"""Walking boosted trees."""

import numpy as np

from pixhop.arrays import Floats, Integers
from pixhop.kernels.jit import kernel

_TILE_ROWS = 64


@kernel
def add_leaves(
    table: Floats, roots: Integers, votes: Integers, columns: Integers, values: Floats, lefts: Integers, scores: Floats
) -> None:
    """Add each tree's leaf to the score of its class."""
    # Every tree visits every row. One tree over a few rows at a time keeps both in the cache.
    for start in range(0, len(table), _TILE_ROWS):
        for tree in range(len(roots)):
            for row in range(start, min(start + _TILE_ROWS, len(table))):
                node = np.intp(roots[tree])
                while columns[node] >= 0:
                    node = lefts[node] + (table[row, columns[node]] >= values[node])
                scores[row, votes[tree]] += values[node]
