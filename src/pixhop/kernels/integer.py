"""The integer stages' loops. Maps hold 0..127, weights are int8 and sums are exact, so no order of work can show.

As in convolve.py, a convolution is a matrix product whose left side is read in place: row i, word k of it is the four
bytes at `x[corners[i] + taps[k]]`. Vectors are loaded and stored whole, so buffers have spare bytes at their ends.
"""

from typing import cast

import numpy as np

from pixhop.arrays import Array, Integers, Pixels
from pixhop.kernels.grid import cell_span
from pixhop.kernels.jit import inlined, kernel
from pixhop.kernels.simd_integer import (
    LANES,
    SLOW_TO_WIDEN,
    add,
    broadcast,
    dot,
    larger,
    load,
    load_bytes,
    multiply,
    root,
    shift_right,
    short_dot,
    smaller,
    splat,
    store,
    store_bytes,
    widened,
)

LARGEST = 127  # of a map's values
LARGEST_SQUARE = (LARGEST + 1) ** 2 - 1  # whose root is LARGEST
SHORT_WEIGHT = (1 << 15) // LARGEST  # weights of one sign that add up to this keep a sum within 16 bits
LEAST_LEVEL = 16 * 8  # in sixteenths; a darker picture is mostly noise, and is not amplified further
# Numba compiles a function anew for each plain literal that it is given.
_ZERO, _ONE = cast(int, np.intp(0)), cast(int, np.intp(1))
_RUNS = (18, 8, 4, 1)  # longer ones gain no more, and shorter ones nothing


def packed(weights: Array) -> Array:
    """A hop's weights as blocks x words x LANES x 4, with each row of a window in whole words."""
    rows = weights.reshape(len(weights), -1, weights.shape[3])
    words, blocks = -(-rows.shape[1] // 4), -(-rows.shape[2] // LANES)
    whole = np.zeros((len(rows), 4 * words, blocks * LANES), np.int8)
    whole[:, : rows.shape[1], : rows.shape[2]] = rows
    out = buffer(whole.size).view(np.int8).reshape(blocks, -1, LANES, 4)
    out[:] = whole.reshape(-1, 4, blocks, LANES).transpose(2, 0, 3, 1)
    return out


def run_weights(weights: Array, run: int) -> Array:
    """For each output, the most that its weights of one sign add up to in a sum of `short_dot` over `run` words."""
    rows = weights.reshape(len(weights), -1, weights.shape[3])
    words = _filled(rows, 4).reshape(1, -1, 4, rows.shape[2])
    halves = _filled(words, run).reshape(-1, run, 2, 2, rows.shape[2])
    return (np.abs(halves).sum(axis=(1, 3)) + np.abs(halves.sum(axis=(1, 3)))).max(axis=(0, 1)) / 2


def longest_run(weights: Array) -> int:
    """How many words of a hop's weights may be summed in 16 bits, whatever the maps."""
    return next(run for run in _RUNS if run == 1 or run_weights(weights, run).max() <= SHORT_WEIGHT)


def _filled(values: Array, multiple: int) -> Array:
    """In floats, with the second axis filled up with zeros."""
    out = np.zeros((len(values), -(-values.shape[1] // multiple) * multiple, *values.shape[2:]), np.float32)
    out[:, : values.shape[1]] = values
    return out


def in_blocks(values: Array) -> Array:
    """As int32, with the last axis filled up to whole vectors."""
    out = np.zeros((*values.shape[:-1], -(-values.shape[-1] // LANES) * LANES), np.int32)
    out[..., : values.shape[-1]] = values
    return out


@kernel
def buffer(size: int) -> Pixels:
    """Bytes that start on a cache line, and that a vector may overrun."""
    spare = np.empty(size + 64 + 4 * LANES, np.uint8)
    skip = np.intp(-spare.ctypes.data % 64)
    return spare[skip : skip + size]


@kernel
def padded(maps: Pixels, pad: int, fill: int) -> Pixels:
    count, height, width, channels = maps.shape
    line = (width + 2 * pad) * channels
    out = buffer(count * (height + 2 * pad) * line).reshape(count, height + 2 * pad, line)
    if pad:
        out.ravel()[:] = fill
    rows = maps.reshape(count, height, width * channels)
    for picture in range(count):
        for y in range(height):
            source, target = rows[picture, y], out[picture, y + pad, pad * channels :]
            for index in range(len(source)):
                target[index] = source[index]
    return out.reshape(count, height + 2 * pad, width + 2 * pad, channels)


@kernel
def word_taps(width: int, channels: int, window: int) -> Integers:
    words = (window * channels + 3) // 4
    taps = np.empty(window * words, np.intp)
    for at in range(len(taps)):
        taps[at] = at // words * width * channels + at % words * 4
    return taps


@kernel
def _corners(shape: tuple[int, ...], window: int, stride: int, pool: int) -> tuple[Integers, int, int]:
    """Where each window starts, with those of a pool side by side and zeros up to a whole four; rows and columns."""
    count, height, width, channels = shape
    rows, columns = ((height - window) // stride + 1) // pool, ((width - window) // stride + 1) // pool
    corners, at = np.zeros((count * rows * columns * pool * pool + 3) // 4 * 4, np.intp), 0
    for picture in range(count):
        for row in range(rows):
            for column in range(columns):
                corner = ((picture * height + row * pool * stride) * width + column * pool * stride) * channels
                corners[at] = corner
                if pool == 2:
                    corners[at + 1] = corner + stride * channels
                    corners[at + 2] = corner + stride * width * channels
                    corners[at + 3] = corner + stride * (width + 1) * channels
                at += pool * pool
    return corners, rows, columns


@inlined
def four_sums(
    x: Pixels, p: int, q: int, r: int, s: int, taps: Integers, weights: Array, at: int, start: Array, run: int
) -> tuple[Array, Array, Array, Array]:
    """The hot loop: `start` plus the products of four windows with one block of weights. See `longest_run`."""
    a = b = c = d = start
    if SLOW_TO_WIDEN and run > 1:
        for first in range(0, len(taps), run):
            e = f = g = h = splat(0)
            for k in range(first, min(first + run, len(taps))):
                w, tap = load(weights, at + k * 4 * LANES), taps[np.uintp(k)]
                e, f = short_dot(e, broadcast(x, p + tap), w), short_dot(f, broadcast(x, q + tap), w)
                g, h = short_dot(g, broadcast(x, r + tap), w), short_dot(h, broadcast(x, s + tap), w)
            a, b, c, d = add(a, widened(e)), add(b, widened(f)), add(c, widened(g)), add(d, widened(h))
    else:
        for k in range(len(taps)):
            w, tap = load(weights, at + k * 4 * LANES), taps[k]
            a, b = dot(a, broadcast(x, p + tap), w), dot(b, broadcast(x, q + tap), w)
            c, d = dot(c, broadcast(x, r + tap), w), dot(d, broadcast(x, s + tap), w)
    return a, b, c, d


@inlined
def _four_depthwise_sums(
    x: Pixels, p: int, q: int, r: int, s: int, taps: Integers, weights: Array, at: int, start: Array
) -> tuple[Array, Array, Array, Array]:
    """The same where each lane has a word of its own, from `_interleave`."""
    a = b = c = d = start
    for k in range(len(taps)):
        w, tap = load(weights, at + k * 4 * LANES), taps[k]
        a, b = dot(a, load(x, p + tap), w), dot(b, load(x, q + tap), w)
        c, d = dot(c, load(x, r + tap), w), dot(d, load(x, s + tap), w)
    return a, b, c, d


@kernel
def _interleave(maps: Pixels, first: int, pad: int, fill: int, x: Pixels) -> None:
    """For one block of channels, a word for each padded place and channel: its value and the three to its right.

    One dot product then takes four taps of a depthwise window. `x` comes filled with the padding.
    """
    count, height, width, channels = maps.shape
    values, padding = maps.ravel(), splat(fill)
    for picture in range(count):
        for y in range(height):
            source = (picture * height + y) * width * channels + first
            target = (picture * (height + 2 * pad) + y + pad) * (width + 2 * pad) + pad
            word = splat(fill * 0x01010101)
            for column in range(width - 1, -pad - 1, -1):
                own = load_bytes(values, source + column * channels) if column >= 0 else padding
                word = add(multiply(word, splat(256)), own)
                store(x, (target + column) * 4 * LANES, word)


@inlined
def _narrowed(sums: Array, shift: Array) -> Array:
    return smaller(larger(shift_right(sums, shift), splat(0)), splat(LARGEST))


@kernel
def convolve(
    maps: Pixels,
    weights: Array,
    bias: Array,
    shifts: Array,
    outputs: int,
    geometry: tuple[int, int, int, int, int, int],
    depthwise: bool,
    skipped: Pixels,
    skip_weights: Array,
) -> Pixels:
    """`IntegerHop`, with `packed` weights. Unless empty, `skipped` is added."""
    (window, pad, fill, stride, pool, run), zero = geometry, splat(0)
    count, height, width, channels = maps.shape[0], maps.shape[1] + 2 * pad, maps.shape[2] + 2 * pad, maps.shape[3]
    if depthwise:
        maps = padded(maps, _ZERO, _ZERO) if channels % LANES else maps
        channels, x = 4 * LANES, buffer(count * height * width * 4 * LANES)
        x[:] = fill
        taps = word_taps(width, _ONE, window) * channels
    else:
        x = (padded(maps, pad, fill) if pad or window * channels % 4 else maps).ravel()
        taps = word_taps(width, channels, window)
    corners, rows, columns = _corners((count, height, width, channels), window, stride, pool)
    out, extra = buffer(len(corners) // (pool * pool) * outputs), buffer(len(corners) * outputs if len(skipped) else 0)
    for index in range(len(skipped)):
        extra[index] = skipped[index]
    # The last block goes first, as its vectors spill into the next position's first channels.
    for first in range(len(bias) - LANES, -1, -LANES):
        start, shift = load(bias, first), load(shifts, first)
        if depthwise:
            _interleave(maps, first, pad, fill, x)
        for row in range(0, len(corners), 4):
            p, q, r, s = corners[row], corners[row + 1], corners[row + 2], corners[row + 3]
            if depthwise:
                a, b, c, d = _four_depthwise_sums(x, p, q, r, s, taps, weights, 4 * first * len(taps), start)
            else:
                a, b, c, d = four_sums(x, p, q, r, s, taps, weights, 4 * first * len(taps), start, run)
            if pool == 2:
                total = add(add(larger(a, zero), larger(b, zero)), add(larger(c, zero), larger(d, zero)))
                store_bytes(
                    out, row // 4 * outputs + first, root(smaller(shift_right(total, shift), splat(LARGEST_SQUARE)))
                )
                continue
            at = row * outputs + first
            if len(skipped):
                w = load(skip_weights, first)
                a, b = add(a, multiply(load_bytes(extra, at), w)), add(b, multiply(load_bytes(extra, at + outputs), w))
                c = add(c, multiply(load_bytes(extra, at + 2 * outputs), w))
                d = add(d, multiply(load_bytes(extra, at + 3 * outputs), w))
            store_bytes(out, at, _narrowed(a, shift))
            store_bytes(out, at + outputs, _narrowed(b, shift))
            store_bytes(out, at + 2 * outputs, _narrowed(c, shift))
            store_bytes(out, at + 3 * outputs, _narrowed(d, shift))
    return out[: count * rows * columns * outputs].reshape(count, rows, columns, outputs)


@kernel
def product(table: Pixels, weights: Array, bias: Array) -> Integers:
    """table @ weights + bias in int32, with the columns of whole vectors. `weights` are `packed`."""
    count, width = table.shape
    x = padded(table.reshape(1, 1, count, width), _ZERO, _ZERO).ravel()
    out, taps, last = np.empty((count + 3, len(bias)), np.int32), word_taps(_ONE, width, _ONE), (count - 1) * width
    for first in range(0, len(bias), LANES):
        for row in range(0, count, 4):
            p = row * width
            q, r, s = min(p + width, last), min(p + 2 * width, last), min(p + 3 * width, last)
            for step, sums in enumerate(
                four_sums(x, p, q, r, s, taps, weights, 4 * first * len(taps), load(bias, first), 1)
            ):
                store(out, (row + step) * len(bias) + first, sums)
    return out[:count]


@kernel
def grid_roots(maps: Pixels, rows: int, columns: int, mirrored: bool) -> Pixels:
    """Pictures x features: for each cell and channel, the root of 128 times the mean, both rounded down."""
    count, height, width, channels = maps.shape
    kept = channels // 2 if mirrored else channels
    out, sums = np.empty((count, rows, columns, kept), np.uint8), np.empty(kept, np.int32)
    for picture in range(count):
        for row in range(rows):
            top, bottom = cell_span(row, rows, height)
            for column in range(columns):
                left, right = cell_span(column, columns, width)
                sums[:] = 0
                for y in range(top, bottom):
                    for x in range(left, right):
                        own, twins = maps[picture, y, x], maps[picture, y, width - 1 - x, kept:]
                        for channel in range(kept):
                            sums[channel] += own[channel]
                        for channel in range(len(twins)):
                            sums[channel] += twins[channel]
                area, cell = (bottom - top) * (right - left) * (channels // kept), out[picture, row, column]
                for channel in range(kept):
                    # The half keeps the rounded quotient clear of every whole number.
                    cell[channel] = np.int32(np.sqrt(np.float32(np.int32((128.0 * sums[channel] + 0.5) * (1 / area)))))
    return out.reshape(count, rows * columns * kept)


@kernel
def normalise(pixels: Pixels, groups: int, gain: int, offset: int) -> Pixels:
    """`Normaliser`, with a level for the whole picture (1), for each of three channels (3), or a fixed one (0)."""
    count, size = len(pixels), pixels.shape[1] * pixels.shape[2] * pixels.shape[3]
    rows, out = pixels.reshape(count, size), buffer(count * size).reshape(count, size)
    # Lanes that are a multiple of three apart hold the same channel, which lets plain loops vectorise.
    sums, squares, factors = np.empty(96, np.int32), np.empty(96, np.int32), np.empty(96, np.int32)
    factors[:] = (gain << 16) // (16 * 255)
    for picture in range(count):
        if groups:
            sums[:], squares[:] = 0, 0
            for start in range(0, size, 96):
                values = rows[picture, start : start + 96]
                for lane in range(len(values)):
                    sums[lane] += values[lane]
                    squares[lane] += np.int32(values[lane]) * np.int32(values[lane])
            for group in range(groups):
                total = square = 0
                for lane in range(group, 96, groups):
                    total, square = total + sums[lane], square + squares[lane]
                factors[group::groups] = (gain << 16) // max(16 * square // max(total, 1), LEAST_LEVEL)
        for start in range(0, size, 96):
            values, target = rows[picture, start : start + 96], out[picture, start : start + 96]
            for lane in range(len(values)):
                scaled = np.int32(np.int32(np.int32(values[lane] * factors[lane]) + 2048) >> 12) - offset
                target[lane] = min(max(np.int32(scaled), np.int32(0)), np.int32(LARGEST))
    return out.reshape(pixels.shape)
