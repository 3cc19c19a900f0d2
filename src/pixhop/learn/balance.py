"""Keeping a rare class from drowning."""

import numpy as np

from pixhop.arrays import Array, Integers

_LEAST_SHARE = 0.4  # of an even share


def class_weights(labels: Integers, classes: int) -> Array:
    """Weights that average one over the rows. They lift rare classes only, so the others keep their true odds."""
    counts = np.bincount(labels, minlength=classes)
    lifted = np.maximum(counts, _LEAST_SHARE * counts.mean()) * (counts > 0)
    return lifted / np.maximum(counts, 1) * (counts.sum() / lifted.sum())


def drawn(labels: Integers, count: int, random: np.random.Generator) -> Integers:
    """`count` rows in random order, each as often as its class's weight says, give or take one."""
    order = random.permutation(len(labels))
    ends = np.cumsum(class_weights(labels, labels.max() + 1)[labels[order]])
    return random.permutation(order[np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count)])
