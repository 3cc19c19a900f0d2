"""Which windows earned a hop's features: the sums that move its atoms toward the labels."""

import numpy as np

from pixhop.arrays import Floats, Integers
from pixhop.kernels.convolve import POOLINGS, RECTIFIERS, product, window_offsets
from pixhop.kernels.grid import cell_span
from pixhop.kernels.jit import inlined, kernel
from pixhop.kernels.simd import LANES, broadcast, load, multiply_add, store

_RELU, _MAX = RECTIFIERS.index("relu"), POOLINGS.index("max")
_LINE = 16  # atoms whose responses share a cache line


@kernel
def respond(
    source: Floats, weights: Floats, blocks: Integers, window: int, stride: int, pool: int
) -> tuple[Floats, Floats, Integers]:
    """A hop's maps of padded input, which window won each pool, and where the windows lie."""
    corners, taps = window_offsets(source.shape, window, source.shape[3], stride, pool)
    shape = (*corners.shape[:3], blocks[-1, 1] + blocks[-1, 2])
    flat = (corners.size // pool**2, shape[3])
    maps, winners = np.empty(flat, np.float32), np.zeros(flat, np.float32)
    product(source.ravel(), corners.ravel(), taps, weights, blocks, _RELU, _MAX * (pool == 2), maps, winners)
    return maps.reshape(shape), winners.reshape(shape), corners


@kernel
def spread(credit: Floats, height: int, width: int) -> Floats:
    """Share pictures x rows x columns x channels of credit evenly among the positions of each grid cell."""
    count, rows, columns, channels = credit.shape
    out = np.zeros((count, height, width, channels), np.float32)
    for picture in range(count):
        for row in range(rows):
            top, bottom = cell_span(row, rows, height)
            for column in range(columns):
                left, right = cell_span(column, columns, width)
                share = np.float32(1) / np.float32((bottom - top) * (right - left))
                for y in range(top, bottom):
                    for x in range(left, right):
                        for channel in range(channels):
                            out[picture, y, x, channel] += credit[picture, row, column, channel] * share
    return out


@kernel
def add_windows(
    source: Floats, corners: Integers, maps: Floats, winners: Floats, credit: Floats, sums: Floats, totals: Floats
) -> None:
    """For each atom, add credit x window to `sums` and the credit to `totals`, over the windows where it fired.

    Few windows both fire and win their pool, so this costs a fraction of a convolution. `sums` is atoms x window
    rows x a row's length rounded up to LANES; what lands in the surplus is junk.
    """
    atoms, window, length = sums.shape
    line, positions, choices = source.shape[2] * source.shape[3], maps.size // atoms, corners.shape[3]
    places = corners.reshape(positions, choices)
    fired, won = maps.reshape(positions, atoms), winners.reshape(positions, atoms)
    earned = credit.reshape(positions, atoms)
    starts, gains = np.empty((_LINE, positions + 1), np.intp), np.empty((_LINE, positions + 1), np.float32)
    pieces = np.array([row * line + at for row in range(window) for at in range(0, length, LANES)])
    for first in range(0, atoms, _LINE):
        counts = np.zeros(min(_LINE, atoms - first), np.uintp)
        for position in range(positions):
            for slot in range(len(counts)):
                atom, count = np.uintp(first + slot), counts[slot]
                starts[slot, count] = places[position, np.uintp(np.int32(won[position, atom]))]
                gains[slot, count] = earned[position, atom]
                counts[slot] = count + np.uintp(fired[position, atom] > 0)
        for slot, count in enumerate(counts):
            totals[first + slot] += gains[slot, :count].sum()
            _add_pieces(source, starts[slot, :count], gains[slot], pieces, sums[first + slot])


@inlined
def _add_pieces(source: Floats, starts: Integers, gains: Floats, pieces: Integers, sums: Floats) -> None:
    for i in range(0, len(pieces), 3):  # Three sums at once hide the latency; a ragged end repeats the last.
        j, k = min(i + 1, len(pieces) - 1), min(i + 2, len(pieces) - 1)
        a, b, c = load(sums, i * LANES), load(sums, j * LANES), load(sums, k * LANES)
        for index in range(len(starts)):
            gain, start = broadcast(gains, index), starts[index]
            a = multiply_add(gain, load(source, start + pieces[i]), a)
            b = multiply_add(gain, load(source, start + pieces[j]), b)
            c = multiply_add(gain, load(source, start + pieces[k]), c)
        store(sums, i * LANES, a, LANES)
        store(sums, j * LANES, b, LANES)
        store(sums, k * LANES, c, LANES)
