"""Weights and samples that keep a rare class from drowning."""

from math import prod

import numpy as np

from pixhop.arrays import Array, Integers

_HELD_VALUES = 1 << 24
_LEAST_SHARE = 0.4  # of an even share; lifting rare classes all the way costs plain accuracy


def class_weights(labels: Integers, classes: int, least_share: float = _LEAST_SHARE) -> Array:
    """Weights that average one over the rows. They lift rare classes only, so the others keep their true odds."""
    counts = np.bincount(labels, minlength=classes)
    lifted = np.maximum(counts, least_share * counts.mean()) * (counts > 0)
    return lifted / np.maximum(counts, 1) * (counts.sum() / lifted.sum())


def drawn(labels: Integers, count: int, seed: int, least_share: float = _LEAST_SHARE) -> Integers:
    """`count` rows in random order. Each row and each class comes as often as its weight says, give or take one."""
    random = np.random.default_rng(seed)
    order = np.lexsort((random.random(len(labels)), labels))
    ends = np.cumsum(class_weights(labels, labels.max() + 1, least_share)[labels[order]])
    return random.permutation(order[np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count)])


def stratified(labels: Integers, most: int, seed: int, least_share: float = _LEAST_SHARE) -> Array:
    """A mask of at most so many rows, or of all if there are no more."""
    if most >= len(labels):
        return np.ones(len(labels), bool)
    return np.bincount(drawn(labels, most, seed, least_share), minlength=len(labels)) > 0


def affordable(count: int, shape: tuple[int, ...]) -> int:
    """So many pictures of this shape, or fewer if they are too large to hold in floats."""
    return min(count, max(_HELD_VALUES // prod(shape), 8))
