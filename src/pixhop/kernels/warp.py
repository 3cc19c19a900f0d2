"""Affine distortion of pictures."""

import numpy as np

from pixhop.arrays import Floats, Pixels
from pixhop.kernels.jit import kernel


@kernel
def warp(pixels: Pixels, matrices: Floats, tones: Floats, rows: int, columns: int) -> Pixels:
    """Rows x columns pictures, sampled bilinearly at matrix @ (y, x, 1), measured from the centres. Edges repeat.

    `tones` holds, for each picture and channel, the three coefficients of a parabola that its values go through.
    """
    count, height, width, channels = pixels.shape
    out = np.empty((count, rows, columns, channels), np.uint8)
    middle_y, middle_x = np.float32((height - 1) / 2), np.float32((width - 1) / 2)
    last_y, last_x = np.float32(height - 1), np.float32(width - 1)
    # Unsigned indices spare Numba its test for negative ones.
    corners, rights, belows = np.empty(columns, np.uint32), np.empty(columns, np.uint32), np.empty(columns, np.uint32)
    across, down = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for picture in range(count):
        source, m = pixels[picture].ravel(), matrices[picture]
        for row in range(rows):
            dy = np.float32(row - (rows - 1) / 2)
            start_y, start_x = m[0, 0] * dy + m[0, 2] + middle_y, m[1, 0] * dy + m[1, 2] + middle_x
            step_y, step_x = m[0, 1], m[1, 1]
            for column in range(columns):
                dx = np.float32(column) - np.float32((columns - 1) / 2)
                y = min(max(start_y + step_y * dx, np.float32(0)), last_y)
                x = min(max(start_x + step_x * dx, np.float32(0)), last_x)
                top, left = np.int32(y), np.int32(x)
                corners[column] = (top * width + left) * channels
                rights[column], belows[column] = (x < last_x) * channels, (y < last_y) * width * channels
                down[column], across[column] = y - np.float32(top), x - np.float32(left)
            for channel in range(channels):
                offset, gain = tones[picture, channel, 0] + np.float32(0.5), tones[picture, channel, 1]
                curve = tones[picture, channel, 2]
                for column in range(columns):
                    at, right, below = corners[column] + np.uint32(channel), rights[column], belows[column]
                    a, b = np.float32(source[at]), np.float32(source[at + right])
                    c, d = np.float32(source[at + below]), np.float32(source[at + below + right])
                    upper, lower = a + (b - a) * across[column], c + (d - c) * across[column]
                    value = upper + (lower - upper) * down[column]
                    value = (value * curve + gain) * value + offset
                    out[picture, row, column, channel] = np.int32(min(max(value, np.float32(0)), np.float32(255)))
    return out
