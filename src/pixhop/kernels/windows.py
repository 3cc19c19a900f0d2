"""Sums over all the windows of each channel, without a patch matrix."""

import numpy as np

from pixhop.arrays import Array, Floats
from pixhop.kernels.jit import kernel


@kernel
def window_products(maps: Floats, window: int) -> Array:
    """Taps x taps x channels: the sum over all windows of one tap times another, for the upper triangle.

    Pairs of taps that lie the same step apart multiply the same pairs of pixels. So each step is summed over the
    pictures once, and then shared out: 41 products a pixel for a 5x5 window, where its patches would take 325.
    """
    count, height, width, channels = maps.shape
    lines, line = maps.reshape(count, height, width * channels), np.empty(width * channels)
    out = np.zeros((window * window, window * window, channels))
    for y in range(height):
        for down in range(min(window, height - y)):
            for across in range(1 - window if down else 0, window):
                skip, length = max(-across, 0), (width - abs(across)) * channels
                line[:] = 0
                for picture in range(count):
                    first = lines[picture, y, skip * channels :]
                    second = lines[picture, y + down, (skip + across) * channels :]
                    for index in range(length):
                        line[index] += np.float64(first[index]) * second[index]
                for top in range(max(y - height + window, 0), min(y + 1, window - down)):
                    for left in range(window - abs(across)):
                        tap = top * window + left + skip
                        sums = out[tap, tap + down * window + across]
                        for x in range(left, left + width - window + 1):
                            for channel in range(channels):
                                sums[channel] += line[x * channels + channel]
    return out
