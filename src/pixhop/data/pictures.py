"""Pictures that are read only when they are prepared."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from pixhop import dask_cluster, threads
from pixhop.arrays import Array, Integers, Pixels, Shape
from pixhop.data import near_duplicates, ranges
from pixhop.data.lazy import DaskArray, DiskArray
from pixhop.errors import PixhopError, require
from pixhop.model.preparation import Preparation, check_size

Rows: TypeAlias = Array | slice | Sequence[int]

KEPT_BYTES = 256 << 20  # of decoded pictures, so that a small set is read only once
SLICE_ROWS = 2048
_SLICE_BYTES = 64 << 20
_TASK_VALUES = 1 << 20
_SAMPLE_ROWS = 512  # that an array's range is told from; fewer if they are large


class Pictures(ABC):
    """Taking some is cheap, and what is taken pickles as its paths or as its own rows."""

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def shape(self) -> Shape:
        """A typical picture's height and width, and 3 channels if any has colour."""

    @property
    @abstractmethod
    def range(self) -> ranges.Range:
        """The values of black and white, for the `Preparation` of a model that is fitted on these."""

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """A path for each. A row of an array is called DATA#split:row, which a manifest can point to."""

    @abstractmethod
    def take(self, rows: Rows) -> Self:
        """The pictures that indices, a mask or a slice pick."""

    @abstractmethod
    def prepared(self, preparation: Preparation) -> Pixels:
        """The model's inputs. They may share memory with the user's array, so they are not to be written to."""

    @abstractmethod
    def cached(self) -> Self:
        """The same pictures, read now as far as KEPT_BYTES allows, for a sample that is prepared in several ways."""

    def preparation(self, height: int, width: int, crop: bool = False) -> Preparation:
        """That of a model which is fitted on these at this size."""
        black, white = self.range
        return Preparation(height=height, width=width, channels=self.shape[2], crop=crop, black=black, white=white)

    def salvaged(self, preparation: Preparation) -> tuple[Pixels, dict[int, Any]]:
        """Like `prepared`, but each picture that cannot be used only adds its DamagedPictureError, by its row."""
        return self.prepared(preparation), {}

    @abstractmethod
    def fingerprints(self, cluster: dask_cluster.Cluster | None = None) -> Integers:
        """Numbers that are equal for identical pictures."""

    @abstractmethod
    def thumbnails(self, cluster: dask_cluster.Cluster | None = None) -> Array:
        """Rows that are close for pictures that look alike."""


@dataclass(eq=False)
class ArrayPictures(Pictures):
    array: Array | DiskArray | DaskArray  # count x height x width x channels
    levels: Array  # of a sample of the whole array, which every part keeps
    origin: str = ""  # what the names start with
    rows: Integers | None = None  # of the array; None for all
    numbers: Integers | None = None  # what the array's rows are called, if not by their place
    known_range: ranges.Range | None = None

    def __len__(self) -> int:
        return len(self.array if self.rows is None else self.rows)

    def __reduce__(self) -> tuple[Any, ...]:
        array = self.array
        if isinstance(array, DiskArray):
            return ArrayPictures, (array, self.levels, self.origin, self.rows, self.numbers, self.known_range)
        own = array.chunked[self._rows] if isinstance(array, DaskArray) else self._read(slice(None))
        return ArrayPictures, (own, self.levels, self.origin, None, self._numbers(), self.known_range)

    @property
    def shape(self) -> Shape:
        _, height, width, channels = self.array.shape
        return height, width, 3 if channels > 2 else 1

    @property
    def range(self) -> ranges.Range:
        if self.known_range or self.array.dtype in (np.uint8, np.bool_):
            return self.known_range or ranges.BYTES
        ranges.check_unsigned(self.levels)
        return ranges.settled(self.levels)

    @property
    def names(self) -> list[str]:
        return [f"{self.origin}{number}" for number in self._numbers().tolist()]

    def take(self, rows: Rows) -> Self:
        return replace(self, rows=self._rows[rows])

    def prepared(self, preparation: Preparation) -> Pixels:
        array, fitted = self.array, ranges.Range(preparation.black, preparation.white)
        ranges.check_scale(self.levels, array.dtype, fitted)
        if array.dtype == np.uint8 and preparation.leaves_alone(array.shape[1:]):
            return np.ascontiguousarray(self._read(slice(None)))
        output = np.empty((len(self), *preparation.shape), np.uint8)

        def fill(span: slice) -> None:
            output[span] = preparation.prepare(ranges.as_bytes(self._read(span), fitted))

        for _ in threads.each(fill, self._spans()):
            pass
        return output

    def cached(self) -> Self:
        array = self.array
        if isinstance(array, np.ndarray) or len(self) * math.prod(array.shape[1:]) * array.dtype.itemsize > KEPT_BYTES:
            return self
        return replace(self, array=self._read(slice(None)), rows=None, numbers=self._numbers())

    def fingerprints(self, cluster: dask_cluster.Cluster | None = None) -> Integers:
        return self._gathered(_fingerprints, cluster)

    def thumbnails(self, cluster: dask_cluster.Cluster | None = None) -> Array:
        return self._gathered(_thumbnails, cluster)

    def _gathered(self, function: Callable[[Self], Array], cluster: dask_cluster.Cluster | None) -> Array:
        """A row for each picture, worked out where the pictures are."""
        if isinstance(self.array, np.ndarray):
            return function(self)
        spans = threads.spans(max(len(self), 1), 8 * SLICE_ROWS)
        return np.concatenate(list(dask_cluster.each(function, map(self.take, spans), cluster)))

    @cached_property
    def _rows(self) -> Integers:
        return np.arange(len(self.array)) if self.rows is None else self.rows

    def _numbers(self) -> Integers:
        return self._rows if self.numbers is None else self.numbers[self._rows]

    def _read(self, span: slice) -> Array:
        if isinstance(self.array, np.ndarray) and self.rows is None:
            return np.asarray(self.array[span])
        return np.asarray(self.array[self._rows[span]])

    def _spans(self) -> list[slice]:
        return threads.spans(len(self), max(1, _TASK_VALUES // math.prod(self.array.shape[1:])))


def slice_rows(preparation: Preparation) -> int:
    """How many pictures to prepare at a time."""
    return min(SLICE_ROWS, _SLICE_BYTES // math.prod(preparation.shape))


def fingerprint(values: Array) -> int:
    """The same in every process, which Python's own hash is not."""
    return int.from_bytes(hashlib.sha1(values.tobytes(), usedforsecurity=False).digest()[:8], signed=True)


def array_pictures(array: Array | DiskArray | DaskArray, origin: str = "") -> ArrayPictures:
    """From an array with four axes."""
    count = min(len(array), _SAMPLE_ROWS, max(16, _TASK_VALUES // math.prod(array.shape[1:])))
    return ArrayPictures(array, ranges.levels(array[np.linspace(0, len(array) - 1, count, dtype=np.intp)]), origin)


def _fingerprints(pictures: ArrayPictures) -> Integers:
    blocks = threads.each(lambda rows: list(map(fingerprint, rows)), map(pictures._read, pictures._spans()))
    return np.fromiter((each for block in blocks for each in block), np.int64)


def _thumbnails(pictures: ArrayPictures) -> Array:
    blocks = map(pictures._read, pictures._spans() or [slice(0)])
    return np.concatenate(list(threads.each(near_duplicates.thumbnails, blocks)))


def four_axes(array: Array, image_shape: Sequence[int] | None = None) -> Array:
    if array.dtype.kind not in "buif":
        raise PixhopError(f"pictures are made of real numbers, not of {array.dtype}")
    if array.ndim == 2 and image_shape is not None:
        require(
            len(image_shape) in (2, 3) and min(image_shape) > 0 and math.prod(image_shape) == array.shape[1],
            f"rows of {array.shape[1]} values do not make pictures of image_shape {tuple(image_shape)}",
        )
        array = array.reshape(len(array), *image_shape)
    elif array.ndim == 3 and array.shape[2] == 3 and tuple(image_shape or ())[:2] != array.shape[1:]:
        raise PixhopError(f"the shape {array.shape} looks like one colour picture: put a single picture in a list")
    if array.ndim == 3:
        array = array[..., None]
    elif array.ndim != 4:
        raise PixhopError(
            f"expected count x height x width [x channels], or flat rows and image_shape, not the shape {array.shape}"
        )
    elif array.shape[3] > 4 and array.shape[1] in (1, 3):
        array = array.transpose(0, 2, 3, 1)  # channels first, as in PyTorch
    _, height, width, channels = array.shape
    if channels not in (1, 3, 4):
        raise PixhopError(f"pictures have 1, 3 or 4 channels, and these have {channels}: volumes are not supported")
    check_size(height, width)
    return array
