"""Which windows earned a hop's features: the sums that move its atoms toward the labels."""

import numpy as np

from pixhop.arrays import Floats, Integers
from pixhop.kernels.convolve import RECTIFIERS, product, window_offsets
from pixhop.kernels.grid import cell_span
from pixhop.kernels.jit import kernel
from pixhop.kernels.simd import LANES, broadcast, load, multiply_add, store

_RELU = RECTIFIERS.index("relu")


@kernel
def respond(
    source: Floats, weights: Floats, blocks: Integers, window: int, stride: int, pool: int
) -> tuple[Floats, Floats, Integers]:
    """A hop's maps of padded input, which window won each pool, and where the windows lie."""
    corners, taps = window_offsets(source.shape, window, source.shape[3], stride, pool)
    shape = (*corners.shape[:3], blocks[-1, 1] + blocks[-1, 2])
    flat = (corners.size // pool**2, shape[3])
    maps, winners = np.empty(flat, np.float32), np.zeros(flat, np.float32)
    product(source.ravel(), corners.ravel(), taps, weights, blocks, _RELU, pool == 2, maps, winners)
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
    starts, gains = np.empty(positions, np.intp), np.empty(positions, np.float32)
    pieces = np.array([row * line + at for row in range(window) for at in range(0, length, LANES)])
    last = len(pieces) - 1
    for atom in range(atoms):
        count, total = 0, np.float32(0)
        for position in range(positions):
            starts[np.uintp(count)] = places[position, np.uintp(np.int32(won[position, atom]))]
            gains[np.uintp(count)] = earned[position, atom]
            count += fired[position, atom] > 0
        for index in range(count):
            total += gains[index]
        totals[atom] += total
        base = atom * window * length
        for i in range(0, len(pieces), 3):  # Three sums at once hide the latency; a ragged end repeats the last.
            j, k = min(i + 1, last), min(i + 2, last)
            a, b, c = load(sums, base + i * LANES), load(sums, base + j * LANES), load(sums, base + k * LANES)
            for index in range(count):
                gain, start = broadcast(gains, index), starts[index]
                a = multiply_add(gain, load(source, start + pieces[i]), a)
                b = multiply_add(gain, load(source, start + pieces[j]), b)
                c = multiply_add(gain, load(source, start + pieces[k]), c)
            store(sums, base + i * LANES, a, LANES)
            store(sums, base + j * LANES, b, LANES)
            store(sums, base + k * LANES, c, LANES)
