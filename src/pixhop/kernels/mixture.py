"""The distance of points from Gaussians, in integers."""

import numpy as np

from pixhop.arrays import Array, Integers, Pixels
from pixhop.kernels.jit import kernel

LARGEST_DEVIATION = 1024  # one such deviation takes a distance to its limit, so clipping there changes nothing
SQUARES_SHIFT = 6


@kernel
def whitened_squares(points: Pixels, nearest: Integers, centres: Array, whiteners: Array, shifts: Array) -> Array:
    """For each point, the sum of its squared deviations in the whitened space of its nearest centre."""
    count, width = points.shape
    out, offsets = np.empty(count, np.int32), np.empty(width, np.int16)
    for row in range(count):
        own = nearest[row]
        point, centre, shift = points[row], centres[own], np.int32(shifts[own])
        for at in range(width):
            offsets[at] = np.int16(point[at]) - np.int16(centre[at])
        total = 0
        for output in range(width):
            weights, product = whiteners[own, output], np.int32(0)
            # The zeros of the triangle are multiplied too, as whole vectors are quicker than ragged ones.
            for at in range(width):
                product = np.int32(product + np.int32(offsets[at]) * np.int32(weights[at]))
            total += min(int(abs(product) >> shift), LARGEST_DEVIATION) ** 2
        out[row] = total
    return out
