"""Walking boosted trees."""

import numpy as np

from pixhop.arrays import Floats, Integers
from pixhop.kernels.jit import kernel


@kernel
def add_leaves(
    table: Floats, roots: Integers, votes: Integers, columns: Integers, values: Floats, lefts: Integers, scores: Floats
) -> None:
    """Add each tree's leaf to the score of its class. One tree at a time, so that it stays in the cache."""
    for tree in range(len(roots)):
        for row in range(len(table)):
            node = np.intp(roots[tree])
            while columns[node] >= 0:
                node = lefts[node] + (table[row, columns[node]] >= values[node])
            scores[row, votes[tree]] += values[node]
