"""The forward and backward pass of a hop in training, in integers.

Both take four pictures at a time. Forward, they are the four windows that share a load of the weights. Backward, their
four bytes make one word, so the gradient is the same product again, with positions and taps in each other's place.
"""

import numpy as np

from pixhop.arrays import Array, Floats, Integers, Pixels
from pixhop.kernels.integer import SHORT_WEIGHT, buffer, four_sums, word_taps
from pixhop.kernels.jit import inlined, kernel
from pixhop.kernels.simd_integer import (
    LANES,
    add,
    bit_and,
    dot,
    larger,
    load,
    shift_right,
    splat,
    store,
    where_positive,
)

SHIFT = 4  # of each response before a cell adds it up, so that thousands of them fit int32
_RUN = 8  # positions whose products are summed in 16 bits
STEEPEST = SHORT_WEIGHT // (2 * _RUN)  # the gradient's range; a minibatch's own noise is far coarser than its steps
_CACHED = 256  # positions whose gradients, for one block of filters, stay in the nearest cache


@inlined
def _added(total: Array, sums: Array) -> Array:
    return add(total, shift_right(larger(sums, splat(0)), splat(SHIFT)))


@kernel
def forward(maps: Pixels, corners: Integers, window: int, weights: Array, bias: Array, run: int) -> tuple[Array, Array]:
    """Pictures x cells x filters sums of the rectified responses, and masks of where those were positive.

    `maps` are padded, and `corners` has a row for each cell with the starts of the windows in it.
    """
    count, height, width, channels = maps.shape
    cells, size, x = len(corners), height * width * channels, maps.ravel()
    taps, totals = word_taps(width, channels, window), np.empty((count, cells, len(bias)), np.int32)
    masks, at = buffer(len(bias) * count * corners.size), 0
    for first in range(0, len(bias), LANES):
        start = load(bias, first)
        for picture in range(0, count, 4):
            for cell in range(cells):
                e = f = g = h = splat(0)
                for index in range(corners.shape[1]):
                    p = picture * size + corners[cell, index]
                    a, b, c, d = four_sums(
                        x, p, p + size, p + 2 * size, p + 3 * size, taps, weights, 4 * first * len(taps), start, run
                    )
                    e, f, g, h = _added(e, a), _added(f, b), _added(g, c), _added(h, d)
                    low = add(where_positive(a, splat(0xFF)), where_positive(b, splat(0xFF00)))
                    high = add(where_positive(c, splat(0xFF0000)), where_positive(d, splat(-0x1000000)))
                    store(masks, at, add(low, high))
                    at += 4 * LANES
                for step, total in enumerate((e, f, g, h)):
                    store(totals, ((picture + step) * cells + cell) * len(bias) + first, total)
    return totals, masks


@kernel
def backward(maps: Pixels, corners: Integers, window: int, masks: Array, upstream: Floats) -> Floats:
    """(Taps + 1) x filters: the gradient of the weights and, last, of the bias, given that of `forward`'s sums."""
    count, height, width, channels = maps.shape
    size, line, filters = height * width * channels, window * channels, upstream.shape[2]
    x, (words, steps) = _interleaved(maps.reshape(count, size)), _quantised(upstream)
    places, owners = np.empty(count // 4 * corners.size, np.intp), np.empty(count // 4 * corners.size, np.intp)
    for at in range(len(places)):
        places[at] = 4 * (at // corners.size * size + corners.ravel()[at % corners.size])
        owners[at] = at // corners.shape[1] * filters
    taps = np.zeros((window * line + 3) // 4 * 4, np.intp)
    for tap in range(window * line):
        taps[tap] = 4 * (tap // line * width * channels + tap % line)
    sums, masked = np.zeros((len(taps) + 1, filters), np.int32), buffer(4 * LANES * _CACHED)
    for first in range(0, filters, LANES):
        total = splat(0)
        for begin in range(0, len(places), _CACHED):
            some = places[begin : begin + _CACHED]
            for index in range(len(some)):
                mask = load(masks, 4 * (first * len(places) + (begin + index) * LANES))
                own = bit_and(mask, load(words, 4 * (owners[begin + index] + first)))
                store(masked, 4 * LANES * index, own)
                total = dot(total, splat(0x01010101), own)
            for tap in range(0, len(taps), 4):
                parts = four_sums(
                    x, taps[tap], taps[tap + 1], taps[tap + 2], taps[tap + 3], some, masked, 0, splat(0), _RUN
                )
                for step, part in enumerate(parts):
                    at = (tap + step) * filters + first
                    store(sums, at, add(load(sums, at), part))
        store(sums, len(taps) * filters + first, total)
    out = np.empty((window * line + 1, filters), np.float32)
    for tap in range(len(out)):
        source = sums[tap if tap < window * line else len(taps)]
        for output in range(filters):
            out[tap, output] = np.float32(source[output]) * steps[output]
    return out


@kernel
def _interleaved(rows: Pixels) -> Array:
    """Each word holds the same byte of four rows."""
    count, size = rows.shape
    words = np.empty((count // 4, size), np.uint32)
    for group in range(count // 4):
        a, b, c, d = rows[4 * group], rows[4 * group + 1], rows[4 * group + 2], rows[4 * group + 3]
        for at in range(size):
            words[group, at] = a[at] | b[at] << 8 | c[at] << 16 | d[at] << 24
    return words.ravel().view(np.uint8)


@kernel
def _quantised(upstream: Floats) -> tuple[Array, Floats]:
    """The gradient as interleaved int8, and each filter's step."""
    count, cells, filters = upstream.shape
    rows, steps = upstream.reshape(count * cells, filters), np.full(filters, 1e-30, np.float32)
    for row in range(len(rows)):
        for output in range(filters):
            size = abs(rows[row, output]) * np.float32(1 / STEEPEST)
            steps[output] = size if size > steps[output] else steps[output]
    small = np.empty(rows.shape, np.uint8)
    for row in range(len(rows)):
        for output in range(filters):
            small[row, output] = np.int32(np.rint(rows[row, output] / steps[output]))
    return _interleaved(small.reshape(count, cells * filters)), steps
