"""The resize that the exported C repeats bit for bit.

Along an axis of `n` pixels that becomes `m`, source pixel `i` lies `d = abs((2 * i + 1) * m - (2 * j + 1) * n)` from
output pixel `j`, and weighs on it with

    max(0, min(2 * m, max(n, m) + m - d))      by area: its overlap with a box as wide as the coarser grid
    max(0, 2 * max(n, m) - d)                  otherwise: a triangle as wide as the coarser grid

Both enlarge bilinearly. An output is the mean of the source under the product of both axes' weights, rounded once, half
up. Nothing else is rounded, so the order of the sums is free.
"""

import numpy as np

from pixhop.arrays import Array, Pixels
from pixhop.kernels.jit import kernel


@kernel
def resize(source: Pixels, output: Pixels, area: bool) -> None:
    """Fill `output` from `source`. Both are contiguous, with the same count, and one channel or three."""
    count, height, width, channels = output.shape
    tops, downs, row_weights, row_totals = _taps(source.shape[1], height, area)
    lefts, acrosses, column_weights, column_totals = _taps(source.shape[2], width, area)
    lines = source.reshape(count, source.shape[1], source.shape[2] * channels)
    sums = np.empty(lines.shape[2] + 2, np.uint64)
    for picture in range(count):
        for y in range(height):
            for index in range(len(sums)):
                sums[index] = 0
            for tap in range(downs[y]):
                down, line = np.uint32(row_weights[y, tap]), lines[picture, tops[y] + tap]
                for index in range(len(line)):
                    sums[index] += down * line[index]
            target = output[picture, y]
            for x in range(width):
                # Unsigned numbers spare Numba its tests for negative indices and quotients.
                at, total = np.uintp(lefts[x] * channels), np.uint64(column_totals[x] * row_totals[y])
                red = green = blue = total >> np.uint64(1)
                for tap in range(acrosses[x]):
                    weight = np.uint64(column_weights[x, tap])
                    red += weight * sums[at]
                    green += weight * sums[at + np.uintp(1)]
                    blue += weight * sums[at + np.uintp(2)]
                    at += np.uintp(channels)
                target[x, 0] = red // total
                if channels == 3:
                    target[x, 1], target[x, 2] = green // total, blue // total


@kernel
def _taps(n: int, m: int, area: bool) -> tuple[Array, Array, Array, Array]:
    """For each output pixel: its first source pixel, how many it reads, their weights, and the sum of those."""
    radius = max(n, m) + (m if area else max(n, m))
    most = 2 * m if area else radius
    firsts, counts, totals = np.empty(m, np.int64), np.empty(m, np.int64), np.zeros(m, np.int64)
    weights = np.empty((m, radius // m + 2), np.int32)
    for j in range(m):
        centre = (2 * j + 1) * n
        firsts[j] = max(0, (centre - radius + m) // (2 * m))
        counts[j] = min(n, (centre + radius + m - 1) // (2 * m)) - firsts[j]
        for tap in range(counts[j]):
            weights[j, tap] = min(most, radius - abs((2 * (firsts[j] + tap) + 1) * m - centre))
            totals[j] += weights[j, tap]
    return firsts, counts, weights, totals
