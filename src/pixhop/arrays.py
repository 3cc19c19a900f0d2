"""The arrays that cross module boundaries."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float32]
Integers: TypeAlias = NDArray[np.integer[Any]]
Pixels: TypeAlias = NDArray[np.uint8]
"""Prepared pictures: count x height x width x channels."""
Shape: TypeAlias = tuple[int, int, int]
"""Height, width, channels."""
Scalar: TypeAlias = str | int | float | bool | None
"""What JSON holds as it is, such as a class's label."""


def read_only(array: Array) -> Array:
    """A contiguous view for a kernel, which Numba would compile once for read-only arrays and again for the others."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
