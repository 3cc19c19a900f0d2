"""HOG's bins in a form that needs no arc tangent."""

import numpy as np

from pixhop.arrays import Integers
from pixhop.kernels.hog import orientation_bins


def bin_edges(orientations: int) -> Integers:
    """For each bin, down and across of the first gradient in it, of all those that bytes can have.

    A gradient that points down is in that bin or a later one exactly when its cross product with the edge is not
    negative. A level gradient is in the first bin.
    """
    down, across = (axis.ravel() for axis in np.mgrid[1:256, -255:256])
    order = np.argsort(np.arctan2(down, across))
    firsts = order[np.searchsorted(orientation_bins(orientations)[256:].ravel()[order], np.arange(1, orientations))]
    return np.array([(0, 1), *zip(down[firsts], across[firsts], strict=True)], np.int16)
