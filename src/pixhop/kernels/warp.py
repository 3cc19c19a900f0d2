"""Affine distortion of pictures. Each step is a loop of its own, so that all but the fetching vectorise."""

import numpy as np

from pixhop import threads
from pixhop.arrays import Array, Floats, Pixels
from pixhop.kernels.jit import inlined, kernel

_BUFFER_BYTES = 1 << 18  # stays in the cache


def warp(pixels: Pixels, matrices: Floats, tones: Floats, rows: int, columns: int) -> Pixels:
    """Rows x columns pictures, sampled bilinearly at matrix @ (y, x, 1), measured from the centres. Edges repeat.

    `tones` holds, for each picture and channel, the three coefficients of a parabola that its values go through.
    """
    count, height, width, channels = pixels.shape
    out = np.empty((count, rows, columns, channels), np.uint8)
    scratch = np.empty((5, columns), np.uint32), np.empty((2, columns), np.float32)
    # Pictures pass through a buffer, as the neighbours beyond an edge have no weight but are read.
    step = _BUFFER_BYTES // (height * width * channels) + 1
    source = np.zeros((step * height + 1) * width * channels + 8, np.uint8)
    words = np.ndarray(len(source) - 3, np.uint32, source, strides=1)  # one starts at each byte
    for some in threads.spans(count, step):
        source[: pixels[some].size] = pixels[some].ravel()
        _warp(words, height, width, matrices[some], tones[some], *scratch, out[some])
    return out


@kernel
def _warp(
    words: Array, height: int, width: int, matrices: Floats, tones: Floats, whole: Array, shares: Floats, out: Pixels
) -> None:
    """For each pixel of a row, `whole` holds the words of its four neighbours, and `shares` how far down and across."""
    count, rows, columns, channels = out.shape
    line, right = np.uintp(width * channels), np.uintp(channels)  # unsigned, so Numba tests no index's sign
    for picture in range(count):
        m, first = matrices[picture], np.uintp(picture * height) * line
        for row in range(rows):
            dy = np.float32(row - (rows - 1) / 2)
            start_y, step_y = m[0, 0] * dy + m[0, 2] + np.float32((height - 1) / 2), m[0, 1]
            start_x, step_x = m[1, 0] * dy + m[1, 2] + np.float32((width - 1) / 2), m[1, 1]
            for column in range(columns):
                dx = np.float32(np.int32(column)) - np.float32((columns - 1) / 2)
                top, shares[0, column] = _split(start_y + step_y * dx, height)
                left, shares[1, column] = _split(start_x + step_x * dx, width)
                whole[4, column] = (top * width + left) * channels
            for column in range(columns):
                at = first + whole[4, column]
                whole[0, column], whole[1, column] = words[at], words[at + right]
                whole[2, column], whole[3, column] = words[at + line], words[at + line + right]
            for channel in range(channels):
                offset, gain = tones[picture, channel, 0] + np.float32(0.5), tones[picture, channel, 1]
                curve = tones[picture, channel, 2]
                for column in range(columns):
                    above = _between(whole[0, column], whole[1, column], channel, shares[1, column])
                    below = _between(whole[2, column], whole[3, column], channel, shares[1, column])
                    value = above + (below - above) * shares[0, column]
                    whole[4, column] = np.int32(_clipped((value * curve + gain) * value + offset, 255))
                for column in range(columns):
                    out[picture, row, column, channel] = whole[4, column]


@inlined
def _clipped(value: np.float32, most: int) -> np.float32:
    positive = value if value > np.float32(0) else np.float32(0)
    return positive if positive < np.float32(most) else np.float32(most)


@inlined
def _split(place: np.float32, length: int) -> tuple[np.int32, np.float32]:
    """The pixel at or before a place, and how far past it that is."""
    inside = _clipped(place, length - 1)
    return np.int32(inside), inside - np.float32(np.int32(inside))


@inlined
def _between(left: Array, right: Array, channel: int, share: np.float32) -> np.float32:
    shift = np.uint32(8 * channel & 31)
    a, b = np.float32(np.uint8(left >> shift)), np.float32(np.uint8(right >> shift))
    return a + (b - a) * share
