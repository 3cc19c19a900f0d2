"""Boosted trees as plain arrays."""

from dataclasses import dataclass

import numpy as np

from pixhop.arrays import Floats, Integers
from pixhop.errors import require
from pixhop.kernels.trees import add_leaves
from pixhop.model.parts import Cost, check_indices


@dataclass(frozen=True, eq=False, kw_only=True)
class Trees:
    """Boosted trees in flat int32 and float32 arrays. Each adds one leaf to the score of one class."""

    roots: Integers  # each tree's first node
    votes: Integers  # each tree's class
    columns: Integers  # each node's column, or -1 at a leaf
    values: Floats  # each node's threshold, or the leaf
    lefts: Integers  # the node to go to below the threshold; the right child is the one after it

    def add_to(self, scores: Floats, table: Floats) -> None:
        add_leaves(table, self.roots, self.votes, self.columns, self.values, self.lefts, scores)

    def check(self, width: int, classes: int) -> None:
        nodes = self.values.size
        require(self.values.shape == self.columns.shape == self.lefts.shape == (nodes,), "tree arrays differ in size")
        require(self.values.dtype == np.float32 and np.isfinite(self.values).all(), "tree values are not finite")
        require(self.columns.dtype == self.lefts.dtype == np.int32, "tree indices are not int32")
        check_indices(self.roots, self.roots.size, nodes, "tree roots")
        check_indices(self.votes, self.roots.size, classes, "tree classes")
        require(((self.columns >= -1) & (self.columns < width)).all(), "a tree reads a missing column")
        # Children that come after their parents make every walk end.
        forks = np.flatnonzero(self.columns >= 0)
        require(((self.lefts[forks] > forks) & (self.lefts[forks] < nodes - 1)).all(), "a tree's branches are wrong")

    def cost(self, name: str, classes: int) -> Cost:
        is_fork = self.columns >= 0
        depths, lefts = [0] * len(is_fork), self.lefts.tolist()
        for fork in np.flatnonzero(is_fork)[::-1].tolist():  # children come after their parents
            depths[fork] = 1 + max(depths[lefts[fork]], depths[lefts[fork] + 1])
        longest = [depths[root] for root in self.roots]
        detail = f"{len(longest):,} trees, depth {max(longest, default=0)}"
        # A fork stores a column and a threshold, and a leaf its value, which costs one addition.
        return Cost(name, detail, (classes,), len(is_fork) + int(is_fork.sum()), sum(longest) + len(longest))
