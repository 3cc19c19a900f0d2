"""Histograms of oriented gradients."""

from functools import lru_cache

import numpy as np

from pixhop.arrays import Floats, Integers, Pixels
from pixhop.kernels.jit import kernel

EPSILON = 1e-5  # its square is added to a block's energy, with pixels in 0..255
CLIP = 0.2


def hog(pixels: Pixels, orientations: int, cell: int, block: int) -> Floats:
    """Pictures x (block rows x block columns x block x block x orientations)."""
    return _blocks(_cells(np.ascontiguousarray(pixels), orientation_bins(orientations), orientations, cell), block)


@lru_cache(maxsize=4)
def orientation_bins(orientations: int) -> Integers:
    """The bin of every gradient that bytes can have, at [down + 255, across + 255]."""
    steps = np.arange(-255, 256)
    degrees = np.rad2deg(np.arctan2(steps[:, None], steps)) % 180
    return (np.searchsorted(180 / orientations * np.arange(orientations), degrees, "right") - 1).astype(np.uint16)


@kernel
def _cells(pixels: Pixels, bins: Integers, orientations: int, cell: int) -> Floats:
    """Each cell's mean gradient length by orientation. A gradient across the border counts as zero."""
    count, height, width, channels = pixels.shape
    out = np.zeros((count, height // cell, width // cell, orientations), np.float32)
    share = np.float32(1 / (cell * cell))
    for picture in range(count):
        for y in range(height // cell * cell):
            above, below = (y - 1, y + 1) if 0 < y < height - 1 else (y, y)
            for column in range(width // cell):
                for x in range(column * cell, (column + 1) * cell):
                    left, right = (x - 1, x + 1) if 0 < x < width - 1 else (x, x)
                    steepest, orientation = np.int32(0), 0
                    for c in range(channels):
                        down = np.int32(pixels[picture, below, x, c]) - np.int32(pixels[picture, above, x, c])
                        across = np.int32(pixels[picture, y, right, c]) - np.int32(pixels[picture, y, left, c])
                        if down * down + across * across > steepest:
                            steepest, orientation = down * down + across * across, bins[down + 255, across + 255]
                    out[picture, y // cell, column, orientation] += np.sqrt(np.float32(steepest)) * share
    return out


@kernel
def _blocks(cells: Floats, block: int) -> Floats:
    """Every block of cells, normalised by L2-Hys: to unit length, clipped, and to unit length again."""
    count, rows, columns, orientations = cells.shape
    rows, columns = rows - block + 1, columns - block + 1
    out = np.empty((count, rows, columns, block * block * orientations), np.float32)
    for picture in range(count):
        for row in range(rows):
            for column in range(columns):
                values = out[picture, row, column]
                for y in range(block):
                    for x in range(block):
                        for k in range(orientations):
                            values[(y * block + x) * orientations + k] = cells[picture, row + y, column + x, k]
                for ceiling in (np.float32(CLIP), np.float32(1)):
                    energy = np.float32(EPSILON**2)
                    for k in range(len(values)):
                        energy += values[k] * values[k]
                    gain = np.float32(1) / np.sqrt(energy)
                    for k in range(len(values)):
                        values[k] = min(values[k] * gain, ceiling)
    return out.reshape(count, rows * columns * out.shape[3])
