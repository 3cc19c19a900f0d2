"""Near-duplicates: pictures that are much closer to each other than to any other, such as the frames of a clip.

No fixed distance would do, as two parts under a fixed camera differ less than two frames of a clip. So these are the
clusters of single linkage that a gap parts from the rest.
"""

import numpy as np

from pixhop import threads
from pixhop.arrays import Array, Integers, read_only

SIDE = 8  # of a thumbnail: 16 finds the same copies, and fewer of the frames that have moved

# A gap is the distance to the nearest other picture, over the cluster's longest link. At 2, chance pairs some of
# MNIST's digits and cuts pictures of a screw at any angle into arcs.
_GAP = 2.5
# Several pictures that are unlike all others are seldom chance, so they need less. That finds clips that move.
_SCENE_GAP, _SCENE_PICTURES, _SCENE_DISTANCE = 1.4, 5, 0.4
_LONGEST_LINK = 0.6  # in thumbnails' lengths, which is a correlation of 0.82
_MOST_OF_A_CLASS = 0.75  # a cluster with more is how the class looks, or how a camera's pictures do
_SMALL_CLASS = 10
_VALUE_BINS = 50  # one gauge looks much the same at any reading, so near-duplicates need like values too
_TREES = 4
_LEAF = 32
_PAIRS = 1 << 21  # that a tree may compare in a small set, which makes the search exact up to 1,448 pictures


def thumbnails(pictures: Array) -> Array:
    """A row for each picture, from count x height x width x channels in any range."""
    from pixhop.kernels import linkage

    values = np.ascontiguousarray(pictures, np.uint8 if pictures.dtype == np.uint8 else np.float32)
    lines = values.reshape(*values.shape[:2], values.shape[2] * values.shape[3])
    return linkage.thumbnails(read_only(lines), SIDE)


def groups(points: Array, labels: Integers | None, values: Array | None = None) -> Integers:
    """A number for each thumbnail, the same for near-duplicates."""
    from pixhop.kernels import linkage

    count = len(points)
    if count < 2:
        return np.arange(count)
    parents, heights = _single_linkage(np.ascontiguousarray(points))
    # Heights are squared. A step is added for each value, so that rounding makes no gap.
    links = np.sqrt(heights + SIDE**2, dtype=np.float32) / (linkage.CONTRAST * SIDE)
    is_scene = (linkage.totals(parents, np.ones(count)) >= _SCENE_PICTURES) & (links[parents] > _SCENE_DISTANCE)
    apart = (links[parents] > np.where(is_scene, _SCENE_GAP, _GAP) * links) & (links < _LONGEST_LINK)
    shares = linkage.totals(parents, _shares_of_class(np.zeros(count, np.intp) if labels is None else labels))
    numbers = linkage.highest_marked(parents, apart & (shares <= _MOST_OF_A_CLASS))[:count]
    if values is None:
        return numbers
    edges = np.quantile(values, np.arange(1, _VALUE_BINS) / _VALUE_BINS)
    return numbers.astype(np.int64) * _VALUE_BINS + np.searchsorted(edges, values)


def _shares_of_class(labels: Integers) -> Array:
    """Each picture's share of its class. It is 0 in a rare class, which may well be one picture saved twice."""
    sizes = np.bincount(labels)[labels]
    return np.where(sizes < min(_SMALL_CLASS, sizes.max() / 2), 0, 1 / sizes)


def _single_linkage(points: Array) -> tuple[Array, Array]:
    """The dendrogram, from the distances between points that share a leaf of a random projection tree."""
    from pixhop.kernels import linkage

    edges, leaf = len(points) - 1, max(_LEAF, _PAIRS // len(points))
    trees = _TREES if leaf < edges else 1
    ends, keys = np.empty((trees, edges, 2), np.int32), np.empty((trees, edges), np.int64)

    def span(tree: int) -> None:
        linkage.span_leaves(points, _tree_order(points, leaf, seed=tree), leaf, ends[tree], keys[tree])
        keys[tree] = keys[tree] << 32 | np.arange(tree * edges, (tree + 1) * edges)

    for _ in threads.each(span, range(trees)):
        pass
    keys.reshape(-1).sort()
    return linkage.dendrogram(len(points), ends.reshape(-1, 2), keys.reshape(-1))


def _tree_order(points: Array, leaf: int, seed: int) -> Integers:
    """The rows, leaf by leaf of a random projection tree (Dasgupta and Freund, 2008), which is built level by level."""
    from pixhop.kernels import linkage

    count, rng = len(points), np.random.default_rng(seed)
    order = np.arange(count)
    for level in range(((count - 1) // leaf).bit_length(), 0, -1):
        width = leaf << level
        keys = linkage.projected(points, order, width, rng.integers(2**31, size=(count // width + 1, 2)))
        whole = count - count % width
        keys[:whole].reshape(-1, width).sort()
        keys[whole:].sort()
        order = keys & 0xFFFFFFFF
    return order
