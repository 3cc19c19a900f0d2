"""Pictures as a caller gives them in Python."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pixhop.arrays import Array
from pixhop.dask_cluster import Cluster, is_dask_array
from pixhop.data.lazy import DaskArray
from pixhop.data.listed import listed_pictures
from pixhop.data.pictures import Pictures, array_pictures, four_axes
from pixhop.errors import PixhopError, require


def as_pictures(
    X: Any, image_shape: Sequence[int] | None = None, cluster: Cluster | None = None, bgr: bool = False
) -> Pictures:
    """Pictures from a NumPy or Dask array, or from a list of paths, PIL images or arrays of any sizes.

    Rows that are flat need `image_shape`. With `bgr` the arrays have blue first; files and PIL images never do.
    """
    if isinstance(X, Pictures):
        return X

    def in_order(pictures: Any) -> Any:
        return red_first(pictures) if bgr else pictures

    if is_dask_array(X) and X.dtype.kind not in "OUS":
        return array_pictures(DaskArray(in_order(four_axes(DaskArray.settled(X, cluster), image_shape)), cluster))
    if not isinstance(X, np.ndarray) or X.dtype.kind in "OUS":
        X = _array_or_list(X)
        if isinstance(X, list):
            return listed_pictures([in_order(each) if getattr(each, "ndim", 0) == 3 else each for each in X])
    return array_pictures(in_order(four_axes(X, image_shape)))


def red_first(pictures: Array) -> Array:
    """BGR or BGRA as RGB or RGBA. Grey stays as it is."""
    return pictures[..., [2, 1, 0, 3]] if pictures.shape[-1] == 4 else pictures[..., ::-1]


def is_path_or_image(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) or hasattr(value, "getpixel")


def _array_or_list(X: Any) -> Array | list[Any]:
    """An array of numbers if X makes one, or else its items."""
    require(not is_path_or_image(X), "put a single picture in a list")
    require(not hasattr(X, "toarray"), "sparse matrices are not supported: pass a dense array of pictures")
    if hasattr(X, "__array__"):
        X = np.asarray(X)
        if X.dtype.kind not in "OUS":
            return X
        X = (X[:, 0] if X.shape[1:] == (1,) else X).tolist()
    require(isinstance(X, Iterable), f"expected an array or a list of pictures, not {type(X).__name__}")
    items = list(X)
    require(items, "there are no pictures")
    if any(map(is_path_or_image, items)):
        return items
    try:
        arrays = [np.asarray(item) for item in items]
    except ValueError as error:
        raise PixhopError("a picture's rows differ in length") from error
    return np.stack(arrays) if len({(array.shape, array.dtype) for array in arrays}) == 1 else arrays
