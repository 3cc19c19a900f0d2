"""Which windows earned a hop's features: the sums that move its filters toward the labels."""

import numpy as np

from pixhop.arrays import Floats, Integers
from pixhop.kernels.convolve import POOLINGS, RECTIFIERS, aligned, product, window_offsets
from pixhop.kernels.grid import cell_span
from pixhop.kernels.jit import kernel
from pixhop.kernels.simd import LANES, add, load, magnitude, multiply_add, splat, store, where_greater

_RELU, _MAX = RECTIFIERS.index("relu"), POOLINGS.index("max")
_WINDOWS = 256  # whose upstream, for one block of filters, stays in the nearest cache


@kernel
def respond(
    source: Floats, weights: Floats, blocks: Integers, window: int, stride: int, pool: int
) -> tuple[Floats, Floats, Integers, Integers]:
    """A hop's maps of padded input, which window won each pool, and the corners and taps of the windows."""
    corners, taps = window_offsets(source.shape, window, source.shape[3], stride, pool)
    positions, filters = corners.size // pool**2, blocks[-1, 1] + blocks[-1, 2]
    maps, winners = aligned(positions, filters), aligned(positions * (pool - 1), filters)
    product(source.ravel(), corners.ravel(), taps, weights, blocks, _RELU, _MAX * (pool - 1), maps, winners)
    return maps.reshape((*corners.shape[:3], filters)), winners, corners, taps


@kernel
def weight_gradient(
    source: Floats, maps: Floats, winners: Floats, corners: Integers, taps: Integers, upstream: Floats
) -> Floats:
    """(Taps + 1) x filters: the gradient of the weights, and last of the bias.

    `upstream` is that of the grid: pictures x rows x columns x filters. The sum is the convolution's own product,
    with the corners and the taps in each other's place.
    """
    count, height, width, filters = maps.shape
    area, choices = height * width, corners.shape[3]
    step, run = max(1, _WINDOWS // (area * choices)), _WINDOWS // choices
    sums, part = aligned(len(taps) + 1, filters), aligned(len(taps), LANES)
    sums.ravel()[:] = 0
    room, block = aligned(_WINDOWS + 1, LANES), np.array([[0, 0, LANES]])
    for picture in range(0, count, step):
        earned = _spread(upstream[picture : picture + step], height, width)
        for start in range(0, len(earned), run):
            begin, length = picture * area + start, min(run, len(earned) - start)
            places = corners.ravel()[begin * choices : (begin + length) * choices]
            packed = room[: len(places) + 1].reshape(1, -1, LANES)
            for first in range(0, filters, LANES):
                total, lanes = splat(0), min(LANES, filters - first)
                for index in range(length):
                    at, own = (begin + index) * filters + first, load(earned, (start + index) * filters + first)
                    own = where_greater(load(maps, at), splat(0), own, splat(0))
                    total = add(total, own)
                    for choice in range(choices):
                        miss = magnitude(add(load(winners, at), splat(-choice))) if choices > 1 else splat(0)
                        share = where_greater(miss, splat(0), splat(0), own)
                        store(room, (index * choices + choice) * LANES, share, LANES)
                store(room, len(places) * LANES, splat(0), LANES)
                product(source.ravel(), taps, places, packed, block, 0, 0, part, part[:0])
                for tap in range(len(taps) + 1):
                    at = tap * filters + first
                    store(sums, at, add(load(sums, at), load(part, tap * LANES) if tap < len(taps) else total), lanes)
    return sums


@kernel
def _spread(upstream: Floats, height: int, width: int) -> Floats:
    """Positions x filters: each cell's upstream, shared evenly among its positions."""
    count, rows, columns, filters = upstream.shape
    out, cells = aligned(count * height * width, filters), aligned(count * rows * columns, filters)
    out.ravel()[:] = 0
    flat, given = cells.ravel(), upstream.ravel()
    for index in range(len(given)):
        flat[index] = given[index]
    for cell in range(len(cells)):
        top, bottom = cell_span(cell // columns % rows, rows, height)
        left, right = cell_span(cell % columns, columns, width)
        share, above = splat(1 / ((bottom - top) * (right - left))), cell // (rows * columns) * height
        for first in range(0, filters, LANES):
            own, lanes = load(cells, cell * filters + first), min(LANES, filters - first)
            for y in range(above + top, above + bottom):
                for x in range(left, right):
                    at = (y * width + x) * filters + first
                    store(out, at, multiply_add(own, share, load(out, at)), lanes)
    return out
