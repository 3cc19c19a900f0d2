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
    """Fill `output` from `source`. Both are contiguous, with the same count and channels."""
    count, height, width, channels = output.shape
    tops, downs, row_weights = _taps(source.shape[1], height, area)
    lefts, acrosses, column_weights = _taps(source.shape[2], width, area)
    lines = source.reshape(count, source.shape[1], source.shape[2] * channels)
    sums = np.empty(lines.shape[2], np.int64)
    for picture in range(count):
        for y in range(height):
            row_total = 0
            for at in range(len(sums)):
                sums[at] = 0
            for tap in range(downs[y]):
                weight, line = row_weights[y, tap], lines[picture, tops[y] + tap]
                row_total += weight
                for at in range(len(sums)):
                    sums[at] += weight * line[at]
            for x in range(width):
                for channel in range(channels):
                    value = total = 0
                    for tap in range(acrosses[x]):
                        value += column_weights[x, tap] * sums[(lefts[x] + tap) * channels + channel]
                        total += column_weights[x, tap] * row_total
                    output[picture, y, x, channel] = (value + total // 2) // total


@kernel
def _taps(n: int, m: int, area: bool) -> tuple[Array, Array, Array]:
    """For each output pixel: its first source pixel, how many it reads, and their weights."""
    radius = max(n, m) + (m if area else max(n, m))
    most = 2 * m if area else radius
    firsts, counts = np.empty(m, np.int64), np.empty(m, np.int64)
    weights = np.empty((m, radius // m + 2), np.int32)
    for j in range(m):
        centre = (2 * j + 1) * n
        firsts[j] = max(0, (centre - radius + m) // (2 * m))
        counts[j] = min(n, (centre + radius + m - 1) // (2 * m)) - firsts[j]
        for tap in range(counts[j]):
            weights[j, tap] = min(most, radius - abs((2 * (firsts[j] + tap) + 1) * m - centre))
    return firsts, counts, weights
