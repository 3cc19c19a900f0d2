"""The loops of the discriminant and relevant feature tests."""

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
def bin_numbers(table: Array, low: Array, scale: Array, bins: int) -> Integers:
    """Each value's bin, (value - low) * scale. It is a pass of its own so that it can be vectorised."""
    slots = np.empty(table.shape, np.uint16)
    bottom, top = table.dtype.type(0), table.dtype.type(bins - 1)
    for row in range(len(table)):
        for column in range(table.shape[1]):
            place = (table[row, column] - low[column]) * scale[column]
            place = place if place > bottom else bottom
            slots[row, column] = np.int32(place if place < top else top)
    return slots


@kernel
def histograms(slots: Integers, labels: Integers, order: Integers, classes: int, bins: int) -> Integers:
    """Classes x columns x bins counts. An `order` that brings equal labels together keeps their counts in the cache."""
    width = slots.shape[1]
    counts = np.zeros((classes, width * bins), np.int32)
    for row in order:
        target, own = counts[labels[row]], slots[row]
        for column in range(width):
            target[np.uintp(column * bins + own[column])] += 1
    return counts.reshape(classes, width, bins)


@kernel
def target_sums(slots: Integers, targets: Array, bins: int) -> Array:
    """Columns x bins x 2: how many rows a bin has, and the sum of their targets."""
    sums = np.zeros((slots.shape[1], bins, 2))
    for row, target in enumerate(targets):
        for column in range(slots.shape[1]):
            sums[column, slots[row, column], 0] += 1
            sums[column, slots[row, column], 1] += target
    return sums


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
