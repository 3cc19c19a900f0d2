"""Affine distortion of pictures. Each step is a loop of its own, so that all but the fetching vectorise."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from pixhop.arrays import Array, Floats, Pixels
from pixhop.kernels.jit import inlined, kernel


@kernel
def warp(pixels: Pixels, matrices: Floats, tones: Floats, rows: int, columns: int) -> Pixels:
    """Rows x columns pictures, sampled bilinearly at matrix @ (y, x, 1), measured from the centres. Edges repeat.

    `tones` holds, for each picture and channel, the three coefficients of a parabola that its values go through.
    """
    count, height, width, channels = pixels.shape
    out, line = np.empty((count, rows, columns * channels), np.uint8), width * channels
    # The neighbours beyond an edge have no weight, but are read.
    spare = np.zeros((height + 2) * line // 4 + 2, np.uint32)
    source, words = spare.view(np.uint8), as_strided(spare, (4 * len(spare) - 3,), (1,))  # a word starts at each byte
    corners, neighbours = np.empty(columns, np.uint32), np.empty((4, columns), np.uint32)
    down, across, values = np.empty(columns, np.float32), np.empty(columns, np.float32), np.empty(columns, np.uint8)
    for picture in range(count):
        own, m = pixels[picture].ravel(), matrices[picture]
        for at in range(len(own)):
            source[at] = own[at]
        for row in range(rows):
            dy = np.float32(row - (rows - 1) / 2)
            start_y, step_y = m[0, 0] * dy + m[0, 2] + np.float32((height - 1) / 2), m[0, 1]
            start_x, step_x = m[1, 0] * dy + m[1, 2] + np.float32((width - 1) / 2), m[1, 1]
            for column in range(columns):
                dx = np.float32(np.int32(column)) - np.float32((columns - 1) / 2)
                top, down[column] = _split(start_y + step_y * dx, height)
                left, across[column] = _split(start_x + step_x * dx, width)
                corners[column] = top * line + left * channels
            for column in range(columns):
                upper, right = np.uintp(corners[column]), np.uintp(channels)  # unsigned, so Numba tests no sign
                lower = upper + np.uintp(line)
                neighbours[0, column], neighbours[1, column] = words[upper], words[upper + right]
                neighbours[2, column], neighbours[3, column] = words[lower], words[lower + right]
            for channel in range(channels):
                offset, gain = tones[picture, channel, 0] + np.float32(0.5), tones[picture, channel, 1]
                curve = tones[picture, channel, 2]
                for column in range(columns):
                    above = _between(neighbours[0, column], neighbours[1, column], channel, across[column])
                    below = _between(neighbours[2, column], neighbours[3, column], channel, across[column])
                    value = above + (below - above) * down[column]
                    value = (value * curve + gain) * value + offset
                    values[column] = np.int32(min(max(value, np.float32(0)), np.float32(255)))
                for column in range(columns):
                    out[picture, row, np.uintp(column * channels + channel)] = values[column]
    return out.reshape(count, rows, columns, channels)


@inlined
def _split(place: np.float32, length: int) -> tuple[np.int32, np.float32]:
    """The pixel at or before a place, and how far past it that is."""
    inside = min(max(place, np.float32(0)), np.float32(length - 1))
    return np.int32(inside), inside - np.float32(np.int32(inside))


@inlined
def _between(left: Array, right: Array, channel: int, share: np.float32) -> np.float32:
    shift = np.uint32(8 * channel & 31)
    a, b = np.float32(np.uint8(left >> shift)), np.float32(np.uint8(right >> shift))
    return a + (b - a) * share
