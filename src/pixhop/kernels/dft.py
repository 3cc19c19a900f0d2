"""The loops of the discriminant feature test."""

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.kernels.jit import kernel


@kernel
def extremes(table: Array) -> tuple[Array, Array]:
    """Each column's least and greatest value. The greatest is NaN if the column is not finite."""
    low, high, spoiled = table[0].copy(), table[0].copy(), np.zeros_like(table[0])
    for row in range(len(table)):
        for column in range(table.shape[1]):
            value = table[row, column]
            low[column] = value if value < low[column] else low[column]
            high[column] = value if value > high[column] else high[column]
            spoiled[column] += value - value
    return low, high + spoiled


@kernel
def histograms(
    table: Array, labels: Integers, order: Integers, low: Array, scale: Array, classes: int, bins: int
) -> Integers:
    """Classes x columns x bins counts of (value - low) * scale. `order` should bring equal labels together."""
    rows, width = table.shape
    counts, slots = np.zeros((classes, width * bins), np.int32), np.empty((rows, width), np.uint16)
    bottom, top = table.dtype.type(0), table.dtype.type(bins - 1)
    # Two passes: the first can be vectorised, and the second keeps one class's counts in the cache.
    for row in range(rows):
        for column in range(width):
            place = (table[row, column] - low[column]) * scale[column]
            place = place if place > bottom else bottom
            slots[row, column] = np.int32(place if place < top else top)
    for row in order:
        target, own = counts[labels[row]], slots[row]
        for column in range(width):
            target[np.uintp(column * bins + own[column])] += 1
    return counts.reshape(classes, width, bins)


@kernel
def least_entropies(counts: Integers, weights: Array) -> Array:
    """For each column, the least weighted entropy that a cut between two bins leaves, in nats."""
    classes, width, bins = counts.shape
    least = np.empty(width)
    for column in range(width):
        masses, logs = np.zeros((bins - 1, 2)), np.zeros(bins - 1)
        for label in range(classes):
            left, total = 0, counts[label, column].sum()
            for cut in range(bins - 1):
                left += counts[label, column, cut]
                for side, count in enumerate((left, total - left)):
                    if count:
                        mass = count * weights[label]
                        masses[cut, side] += mass
                        logs[cut] -= mass * np.log(mass)
        for cut in range(bins - 1):
            for side in range(2):
                if masses[cut, side]:
                    logs[cut] += masses[cut, side] * np.log(masses[cut, side])
        least[column] = logs.min()
    return least
