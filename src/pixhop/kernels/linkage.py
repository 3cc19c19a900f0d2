"""Thumbnails, and their single-linkage clustering in n log n time."""

from functools import lru_cache

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.kernels.jit import inlined, kernel

CONTRAST = 256  # a thumbnail's standard deviation: fine steps, yet squared distances fit an int32


def thumbnails(lines: Array, side: int) -> Array:
    """Grey int16 thumbnails of one brightness and contrast. `lines` is count x height x (width * channels)."""
    count, height, width = lines.shape
    output = np.zeros((count, side * side), np.int16)
    _fill_thumbnails(lines, _triangles(height, side), _triangles(width, side), output)
    return output


@kernel
def _fill_thumbnails(lines: Array, downs: Array, acrosses: Array, output: Array) -> None:
    (count, height, width), side = lines.shape, len(downs)
    rows, small = np.empty((side, width), np.float32), np.empty((side, side), np.float32)
    for picture in range(count):
        rows[:] = 0
        for row in range(side):
            for y in range(*_support(row, height, side)):
                weight = downs[row, y]
                for x in range(width):
                    rows[row, x] += weight * np.float32(lines[picture, y, x])
        small[:] = 0
        for column in range(side):
            for x in range(*_support(column, width, side)):
                for row in range(side):
                    small[row, column] += acrosses[column, x] * rows[row, x]
        mean = square = 0.0
        for value in small.flat:
            mean, square = mean + np.float64(value) / small.size, square + np.float64(value) * value / small.size
        if square - mean * mean > 1e-10 * square:  # below that, it is the rounding of a flat picture
            scale = CONTRAST / np.sqrt(square - mean * mean)
            for at in range(small.size):
                output[picture, at] = np.rint((small.flat[at] - mean) * scale)


@kernel
def projected(points: Array, order: Integers, width: int, draws: Integers) -> Integers:
    """place << 32 | row, for each row in `order`.

    Every `width` rows are placed along the line through two of them, which the random integers in `draws` pick.
    """
    keys = np.empty(len(order), np.int64)
    for start in range(0, len(order), width):
        size, draw = min(width, len(order) - start), draws[start // width]
        one, other = points[order[start + draw[0] % size]], points[order[start + draw[1] % size]]
        for at in range(start, start + size):
            point = points[order[at]]
            keys[at] = np.int64(_squared_distance(point, one) - _squared_distance(point, other)) << 32 | order[at]
    return keys


@kernel
def span_leaves(points: Array, order: Integers, leaf: int, ends: Array, lengths: Integers) -> None:
    """Fill in the n - 1 edges and squared lengths of each leaf's minimum spanning tree, by Prim's algorithm.

    A leaf also takes the first point of the next, so that the edges connect all points.
    """
    for start in range(0, len(order) - 1, leaf):
        waiting = order[start : start + leaf + 1].copy()
        nearest, gaps = waiting.copy(), np.full(len(waiting), 1 << 30)
        newest = waiting[-1]
        for left in range(len(waiting) - 1, 0, -1):
            best = 0
            for at in range(left):
                distance = _squared_distance(points[newest], points[waiting[at]])
                nearest[at] = newest if distance < gaps[at] else nearest[at]
                gaps[at] = min(gaps[at], distance)
                best = at if gaps[at] < gaps[best] else best
            newest, edge = waiting[best], start + left - 1
            ends[edge, 0], ends[edge, 1], lengths[edge] = nearest[best], newest, gaps[best]
            waiting[best], nearest[best], gaps[best] = waiting[left - 1], nearest[left - 1], gaps[left - 1]


@kernel
def dendrogram(count: int, ends: Array, keys: Integers) -> tuple[Array, Array]:
    """Each node's parent and height, by Kruskal's algorithm. `keys` are sorted, and hold length << 32 | edge.

    The first `count` nodes are the points. A parent comes after its children, and the root is its own parent.
    """
    parents, heights = np.arange(2 * count - 1).astype(np.int32), np.zeros(2 * count - 1, np.int32)
    tops, node = parents.copy(), count
    for key in keys:
        one, other = _top(tops, ends[key & 0xFFFFFFFF, 0]), _top(tops, ends[key & 0xFFFFFFFF, 1])
        if one != other:
            parents[one] = parents[other] = tops[one] = tops[other] = node
            heights[node] = key >> 32
            node += 1
    return parents, heights


@kernel
def totals(parents: Array, weights: Array) -> Array:
    """For each node, the sum of its points' weights."""
    sums = np.zeros(len(parents))
    for node in range(len(parents) - 1):
        sums[node] += weights[node] if node < len(weights) else 0
        sums[parents[node]] += sums[node]
    return sums


@kernel
def highest_marked(parents: Array, marked: Array) -> Integers:
    """For each node, its highest marked ancestor, or else itself."""
    found = np.arange(len(parents))
    for node in range(len(parents) - 2, -1, -1):
        if marked[found[parents[node]]]:
            found[node] = found[parents[node]]
    return found


@kernel
def joined(one: Integers, other: Integers) -> Integers:
    """The finest grouping that cuts neither of two. A grouping gives each row the first row of its group."""
    tops = one.copy()
    for row in range(len(tops)):
        ours, theirs = _top(tops, row), _top(tops, other[row])
        tops[max(ours, theirs)] = min(ours, theirs)
    for row in range(len(tops)):
        tops[row] = tops[tops[row]]
    return tops


@inlined
def _top(tops: Array, node: int) -> int:
    while tops[node] != node:
        tops[node] = tops[tops[node]]
        node = tops[node]
    return node


@inlined
def _squared_distance(one: Array, other: Array) -> int:
    total = np.int32(0)
    for at in range(len(one)):
        step = np.int16(np.int16(one[at]) - np.int16(other[at]))
        total = np.int32(total + np.int32(step) * np.int32(step))
    return total  # type: ignore[return-value]


@inlined
def _support(cell: int, length: int, side: int) -> tuple[int, int]:
    return max(0, (2 * cell - 1) * length // (2 * side)), min(length, (2 * cell + 3) * length // (2 * side) + 1)


@lru_cache(64)
def _triangles(length: int, side: int) -> Array:
    """Each cell's weights. Overlapping triangles change less under a shift than boxes do."""
    cells, places = np.arange(side)[:, None], np.arange(length)
    starts, stops = np.transpose([_support(cell, length, side) for cell in range(side)])[..., None]
    weights = (1 - abs((places + 0.5) * side / length - cells - 0.5)).clip(1e-6) * (starts <= places) * (places < stops)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
