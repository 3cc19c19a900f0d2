"""Means of maps over a coarse grid."""

import numpy as np

from pixhop.arrays import Floats
from pixhop.kernels.jit import inlined, kernel


@inlined
def cell_span(cell: int, cells: int, length: int) -> tuple[int, int]:
    """Where a cell starts and stops. Neighbours share a line when the cells do not divide the length."""
    return cell * length // cells, ((cell + 1) * length + cells - 1) // cells


@kernel
def grid_means(maps: Floats, rows: int, columns: int, root: bool) -> Floats:
    """Pictures x (rows x columns x channels) means, or their square roots."""
    count, height, width, channels = maps.shape
    out = np.zeros((count, rows, columns, channels), np.float32)
    for picture in range(count):
        for row in range(rows):
            top, bottom = cell_span(row, rows, height)
            for column in range(columns):
                left, right = cell_span(column, columns, width)
                for y in range(top, bottom):
                    for x in range(left, right):
                        for channel in range(channels):
                            out[picture, row, column, channel] += maps[picture, y, x, channel]
                share = np.float32(1) / np.float32((bottom - top) * (right - left))
                for channel in range(channels):
                    mean = out[picture, row, column, channel] * share
                    out[picture, row, column, channel] = np.sqrt(mean) if root else mean
    return out.reshape(count, rows * columns * channels)
