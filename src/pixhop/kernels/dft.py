"""The loops of the discriminant feature test."""

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.kernels.jit import kernel

_STRIP = 512  # columns whose histograms of one class fit the first cache


@kernel
def extremes(table: Array) -> tuple[Array, Array]:
    low, high = table[0].copy(), table[0].copy()
    for row in range(len(table)):
        for column in range(table.shape[1]):
            value = table[row, column]
            low[column] = value if value < low[column] else low[column]
            high[column] = value if value > high[column] else high[column]
    return low, high


@kernel
def histograms(
    table: Array, labels: Integers, order: Integers, low: Array, scale: Array, classes: int, bins: int
) -> Integers:
    """Classes x columns x bins counts of (value - low) * scale. `order` should bring equal labels together."""
    width = table.shape[1]
    counts, slots = np.zeros((classes, width * bins), np.int32), np.empty(_STRIP, np.uint32)
    for start in range(0, width, _STRIP):
        lows, scales = low[start : start + _STRIP], scale[start : start + _STRIP]
        for row in order:
            values, target = table[row, start:], counts[labels[row], start * bins :]
            # Two loops, because only the first can be vectorised.
            for column in range(len(lows)):
                place = (values[column] - lows[column]) * scales[column]
                slots[column] = column * bins + np.int32((place if place < bins - 1 else bins - 1) if place > 0 else 0)
            for column in range(len(lows)):
                target[slots[column]] += 1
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
