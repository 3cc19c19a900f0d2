"""The hot loop: a matrix product whose left side is read in place, through two tables of offsets.

Row i, column k of that side is `x[corners[i] + taps[k]]`. With the corners of windows and the offsets within
one, the product is a convolution that builds no patch matrix. With the starts of rows and some column numbers,
it is an affine map. Every sum is taken in the same order, so a result never depends on the rest of its batch.
"""

from typing import NamedTuple

import numpy as np

from pixhop.arrays import Array, Floats, Integers
from pixhop.kernels.jit import inlined, kernel
from pixhop.kernels.simd import LANES, add, broadcast, larger, load, magnitude, multiply_add, root, splat, store

RECTIFIERS = ("none", "relu", "abs")
_RELU, _ABS = 1, 2
POOLINGS = ("none", "max", "root-mean")
_MAX = 1
_TILE = 8  # rows that share each load of the weights


class Packed(NamedTuple):
    """Weights in blocks of LANES outputs that read the same inputs."""

    weights: Floats  # blocks x (taps + 1) x LANES; the bias comes last
    blocks: Integers  # for each block: its offset into the input, its first output, and how many it has


def pack(weights: Array, bias: Array, parents: Integers | None = None) -> Packed:
    """Lay out taps x outputs weights. With `parents` (sorted), each output reads only that input channel."""
    parents = np.zeros(len(bias), np.intp) if parents is None else parents.astype(np.intp)
    rows = np.empty((len(weights) + 1, len(bias)), np.float32)
    rows[:-1], rows[-1] = weights, bias
    return Packed(*_pack(rows, parents))


@kernel
def aligned(rows: int, columns: int) -> Floats:
    """An empty table that starts on a cache line, where a vector costs one load, and that a load may overrun."""
    spare = np.empty(rows * columns + 16 + LANES, np.float32)
    skip = np.intp(-spare.ctypes.data % 64) // 4
    return spare[skip : skip + rows * columns].reshape(rows, columns)


@kernel
def _pack(rows: Floats, parents: Integers) -> tuple[Floats, Integers]:
    blocks, count = np.zeros((len(parents), 3), np.intp), 0
    for output, parent in enumerate(parents):
        if count == 0 or parent != blocks[count - 1, 0] or blocks[count - 1, 2] == LANES:
            blocks[count, 0], blocks[count, 1] = parent, output
            count += 1
        blocks[count - 1, 2] += 1
    packed = aligned(count * len(rows), LANES).reshape(count, len(rows), LANES)
    packed.ravel()[:] = 0
    for block in range(count):
        for tap in range(len(rows)):
            source, target = rows[tap, blocks[block, 1] :], packed[block, tap]
            for lane in range(blocks[block, 2]):
                target[lane] = source[lane]
    return packed, blocks[:count]


@inlined
def _rectified(sums: Floats, rectifier: int) -> Floats:
    if rectifier == _RELU:
        return larger(sums, splat(0))
    return magnitude(sums) if rectifier == _ABS else sums


@inlined
def _pooled(a: Floats, b: Floats, c: Floats, d: Floats, pooling: int) -> Floats:
    if pooling == _MAX:
        return larger(larger(a, b), larger(c, d))
    return root(multiply_add(add(add(a, b), add(c, d)), splat(0.25), splat(0)))


@kernel
def product(
    x: Floats,
    corners: Integers,
    taps: Integers,
    weights: Floats,
    blocks: Integers,
    rectifier: int,
    pooling: int,
    out: Floats,
) -> None:
    """Fill the rows of `out`. With `pooling` each stands for four corners."""
    outputs, last = out.shape[1], len(corners) - 1
    for block in range(len(blocks)):
        offset, first, count = blocks[block, 0], blocks[block, 1], blocks[block, 2]
        start = block * (len(taps) + 1) * LANES
        for row in range(0, len(corners), _TILE):
            # A ragged last tile repeats its last row, and does not store the repeats.
            p0, p1 = offset + corners[row], offset + corners[min(row + 1, last)]
            p2, p3 = offset + corners[min(row + 2, last)], offset + corners[min(row + 3, last)]
            p4, p5 = offset + corners[min(row + 4, last)], offset + corners[min(row + 5, last)]
            p6, p7 = offset + corners[min(row + 6, last)], offset + corners[min(row + 7, last)]
            a = b = c = d = e = f = g = h = load(weights, start + len(taps) * LANES)
            if row == last:  # such as the LNT of one picture
                for k in range(len(taps)):
                    a = multiply_add(broadcast(x, p0 + taps[k]), load(weights, start + k * LANES), a)
            else:
                for k in range(len(taps)):
                    w, tap = load(weights, start + k * LANES), taps[k]
                    a, b = multiply_add(broadcast(x, p0 + tap), w, a), multiply_add(broadcast(x, p1 + tap), w, b)
                    c, d = multiply_add(broadcast(x, p2 + tap), w, c), multiply_add(broadcast(x, p3 + tap), w, d)
                    e, f = multiply_add(broadcast(x, p4 + tap), w, e), multiply_add(broadcast(x, p5 + tap), w, f)
                    g, h = multiply_add(broadcast(x, p6 + tap), w, g), multiply_add(broadcast(x, p7 + tap), w, h)
            a, b, c, d = (_rectified(a, rectifier), _rectified(b, rectifier),
                          _rectified(c, rectifier), _rectified(d, rectifier))  # fmt: skip
            e, f, g, h = (_rectified(e, rectifier), _rectified(f, rectifier),
                          _rectified(g, rectifier), _rectified(h, rectifier))  # fmt: skip
            if pooling:
                at, second = row // 4 * outputs + first, count if row + 4 <= last else 0
                store(out, at, _pooled(a, b, c, d, pooling), count)
                store(out, at + outputs, _pooled(e, f, g, h, pooling), second)
            else:
                for step, sums in enumerate((a, b, c, d, e, f, g, h)):
                    store(out, (row + step) * outputs + first, sums, count if row + step <= last else 0)


@kernel
def padded(maps: Floats, pad: int) -> Floats:
    count, height, width, channels = maps.shape
    shape = (count, height + 2 * pad, (width + 2 * pad) * channels)
    out = aligned(shape[0] * shape[1], shape[2]).reshape(shape)
    out.ravel()[:] = 0
    rows = maps.reshape(count, height, width * channels)
    for picture in range(count):
        for y in range(height):
            source, target = rows[picture, y], out[picture, y + pad, pad * channels :]
            for index in range(len(source)):
                target[index] = source[index]
    return out.reshape(count, shape[1], width + 2 * pad, channels)


@kernel
def window_offsets(
    shape: tuple[int, ...], window: int, depth: int, stride: int, pool: int
) -> tuple[Integers, Integers]:
    """The corners (pictures x rows x columns x pool²) and taps of windows that are `depth` channels deep."""
    count, height, width, channels = shape
    rows, columns = ((height - window) // stride + 1) // pool, ((width - window) // stride + 1) // pool
    corners = np.empty((count, rows, columns, pool * pool), np.intp)
    for picture in range(count):
        for row in range(rows):
            for down in range(pool):
                line = (picture * height + (row * pool + down) * stride) * width
                for column in range(columns):
                    for across in range(pool):
                        x = (column * pool + across) * stride
                        corners[picture, row, column, down * pool + across] = (line + x) * channels
    taps = np.empty((window, window, depth), np.intp)
    for y in range(window):
        for x in range(window):
            for channel in range(depth):
                taps[y, x, channel] = (y * width + x) * channels + channel
    return corners, taps.ravel()


@kernel
def convolve(
    maps: Floats, weights: Floats, blocks: Integers, window: int, pad: int, stride: int, rectifier: int, pooling: int
) -> Floats:
    """Pad with zeros, convolve, rectify, and pool squares of 2 x 2."""
    source, pool = padded(maps, pad) if pad else maps, 2 if pooling else 1
    corners, taps = window_offsets(source.shape, window, (weights.shape[1] - 1) // window**2, stride, pool)
    outputs = blocks[-1, 1] + blocks[-1, 2]
    out = aligned(corners.size // pool**2, outputs)
    product(source.ravel(), corners.ravel(), taps, weights, blocks, rectifier, pooling, out)
    return out.reshape(len(maps), corners.shape[1], corners.shape[2], outputs)


@kernel
def affine(table: Floats, columns: Integers, weights: Floats, blocks: Integers, rectifier: int) -> Floats:
    """rectify(table[:, columns] @ weights + bias)."""
    out = np.empty((len(table), blocks[-1, 1] + blocks[-1, 2]), np.float32)
    starts = np.arange(len(table)) * table.shape[1]
    product(table.ravel(), starts, columns, weights, blocks, rectifier, 0, out)
    return out
