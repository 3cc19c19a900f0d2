"""The nearest-neighbour graph that clustering, labelling and the `neighbour` auto-encoder share."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse
from sklearn.preprocessing import normalize

from pixhop.arrays import Array, Floats, Integers
from pixhop.reduce.neighbours import nearest


@dataclass(frozen=True, eq=False)
class Graph:
    """Equal rows are one point, or a row with many copies would have only them for neighbours."""

    points: Floats
    point_of: Integers  # each row's
    neighbours: Integers  # each point's, nearest first
    weights: Floats

    @classmethod
    def of(cls, rows: Floats) -> Self:
        firsts, point_of = distinct(rows)
        points = rows[firsts]
        count = min(len(points) - 1, max(2, int(math.log2(len(points)))))
        found, distances = nearest(points, points, count + 1)
        # A point nearly always finds itself first, but rounding may put a very close one before it.
        others = np.argsort(found == np.arange(len(points))[:, None], axis=1, kind="stable")[:, :count]
        neighbours, distances = np.take_along_axis(found, others, 1), np.take_along_axis(distances, others, 1)
        # Each point has a scale of its own, so sparse regions hold together as well as dense ones.
        beyond = distances - distances[:, :1]
        return cls(points, point_of, neighbours, np.exp(-2 * beyond / (beyond[:, -1:] + np.float32(1e-20))))

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def row_of(self) -> Integers:
        """Each point's first row."""
        return np.unique(self.point_of, return_index=True)[1]

    @cached_property
    def links(self) -> scipy.sparse.csr_array:
        """Points x points, symmetric."""
        starts = np.arange(len(self) + 1, dtype=np.int32) * self.neighbours.shape[1]
        entries = self.weights.ravel(), self.neighbours.astype(np.int32).ravel(), starts
        outward = scipy.sparse.csr_array(entries, (len(self), len(self)))
        return (outward + outward.T).tocsr()

    @cached_property
    def components(self) -> Integers:
        """Each point's connected component."""
        return scipy.sparse.csgraph.connected_components(self.links, directed=False)[1]

    @cached_property
    def walk(self) -> scipy.sparse.csr_array:
        """Multiplying by it gives each point the weighted mean of its neighbours' values."""
        return normalize(self.links, "l1")


def distinct(rows: Array) -> tuple[Integers, Integers]:
    """The first of each set of equal rows, and each row's set."""
    whole = np.ascontiguousarray(rows + 0).view(f"V{rows.shape[1] * rows.itemsize}")  # adding 0 turns -0 into 0
    _, firsts, sets = np.unique(whole.ravel(), return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return firsts[order], np.argsort(order)[sets]


def one_hot(numbers: Integers) -> scipy.sparse.csr_array:
    return scipy.sparse.csr_array((np.ones(len(numbers), np.float32), (np.arange(len(numbers)), numbers)))


def group_means(rows: Array, groups: Integers) -> Array:
    return one_hot(groups).T @ rows / np.bincount(groups).clip(1)[:, None]
