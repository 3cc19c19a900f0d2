"""Pictures that come one by one, in any sizes: files, PIL images and arrays."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from PIL import Image

from pixhop import progress, threads
from pixhop.arrays import Array, Integers, Pixels, Shape
from pixhop.dask_cluster import Cluster
from pixhop.data import decoding, near_duplicates, ranges
from pixhop.data.decoding import PHOTO_SIDE, DamagedPictureError
from pixhop.data.pictures import KEPT_BYTES, SLICE_ROWS, Pictures, Rows, fingerprint, four_axes
from pixhop.data.storage import File, reason
from pixhop.errors import PixhopError, require
from pixhop.model.preparation import Preparation

Item: TypeAlias = File | Image.Image | Array

_ARRAY_OVERHEAD = 400
_TASK_PICTURES = 16

_FACTS = np.dtype(
    [
        ("shape", np.int32, 3),
        ("fingerprint", np.int64),
        ("type", "S1"),
        ("levels", ranges.LEVELS),
        ("thumbnail", np.int16, near_duplicates.SIDE**2),
    ]
)
_BYTES, _INTEGERS, _FLOATS = b"B", b"i", b"f"  # a picture's type, as NumPy abbreviates it


class _OtherScaleError(DamagedPictureError):
    """A picture's values lie far outside the model's range."""


@dataclass(eq=False)
class ListedPictures(Pictures):
    items: Array  # of Item
    levels: Array | None = None  # of a sample of the deep pictures in the whole scanned set, which every part keeps
    facts: Array | None = None  # of _FACTS, once scanned
    kept: Array | None = None  # what the scan decoded, or None in its place

    def __len__(self) -> int:
        return len(self.items)

    def __reduce__(self) -> tuple[Any, ...]:
        """Paths become absolute, as another process may work in another folder."""
        items = (File(str(Path(item.path).absolute())) if type(item) is File else item for item in self.items)
        return ListedPictures, (np.fromiter(items, object, len(self)), self.levels, self.facts)

    @property
    def shape(self) -> Shape:
        shapes = self._facts()["shape"]
        height, width = np.sort(shapes[:, :2], axis=0)[len(shapes) // 2]
        return int(height), int(width), int(shapes[:, 2].max())

    @property
    def range(self) -> ranges.Range:
        facts = self._facts()
        deep = np.flatnonzero(facts["type"] != _BYTES)
        if len(deep) and isinstance(self.items[deep[0]], np.ndarray):
            ranges.check_unsigned(facts["levels"][deep])
            return ranges.settled(facts["levels"][deep])
        if not len(deep) or 2 * len(deep) < len(facts):  # a few among ordinary ones are not one sensor's
            return ranges.BYTES
        return ranges.settled(facts["levels"][deep], _file_whites(_FLOATS in facts["type"]))

    @property
    def names(self) -> list[str]:
        return [_name(item, row) for row, item in enumerate(self.items)]

    def take(self, rows: Rows) -> Self:
        facts, kept = (None if column is None else column[rows] for column in (self.facts, self.kept))
        return type(self)(self.items[rows], self.levels, facts, kept)

    def prepared(self, preparation: Preparation) -> Pixels:
        pixels, damaged = self.salvaged(preparation)
        for error in damaged.values():
            if not isinstance(error, _OtherScaleError) or 2 * len(damaged) > len(self):
                raise error
        return pixels

    def salvaged(self, preparation: Preparation) -> tuple[Pixels, dict[int, DamagedPictureError]]:
        output = np.zeros((len(self), *preparation.shape), np.uint8)
        share = min(preparation.roi[2:]) if preparation.roi else 1
        side = max(PHOTO_SIDE, round(2 * max(preparation.height, preparation.width) / share))
        fitted = ranges.Range(preparation.black, preparation.white)
        damaged = {}

        def fill(span: slice) -> None:
            for row in range(span.start, span.stop):
                try:
                    values = self._values(row, side)[None]
                    own = _own_range(self.items[row], values, fitted)
                    output[row] = preparation.prepare(ranges.as_bytes(values, own or fitted))[0]
                    if not own:
                        self._check_scale(row, values, fitted)
                except DamagedPictureError as error:
                    damaged[row] = error
                except PixhopError as error:
                    if isinstance(self.items[row], File):
                        raise
                    damaged[row] = DamagedPictureError(str(row), str(error))

        for _ in threads.each(fill, threads.spans(len(self), _TASK_PICTURES)):
            pass
        return output, dict(sorted(damaged.items()))

    def cached(self) -> Self:
        if self.kept is not None and all(values is not None for values in self.kept):
            return self
        copy = type(self)(self.items, self.levels)
        copy.scan()
        return copy

    def fingerprints(self, cluster: Cluster | None = None) -> Integers:
        return self._facts(cluster)["fingerprint"]

    def thumbnails(self, cluster: Cluster | None = None) -> Array:
        return self._facts(cluster)["thumbnail"]

    def scan(self, budget: int = KEPT_BYTES, cluster: Cluster | None = None) -> dict[int, DamagedPictureError]:
        """Decode every picture to learn its facts, and keep up to `budget` bytes. Returns the errors by their rows."""
        workers = cluster if all(isinstance(item, File) for item in self.items) else None
        facts, kept, damaged = np.zeros(len(self), _FACTS), np.full(len(self), None), {}
        spans = threads.spans(len(self), SLICE_ROWS // 4 if workers else _TASK_PICTURES)
        scans = (workers or threads).each(partial(_scanned, not workers), map(self.take, spans))
        for span, scanned in zip(spans, progress.track(scans, "Reading pictures", len(spans)), strict=True):
            facts[span] = scanned.facts
            for place, error in scanned.damaged.items():
                row = span.start + place
                if workers:  # whose error may only mean that the file is not on their machine
                    own = _scanned(False, self.take([row])).damaged
                    require(own, f"a Dask worker cannot read {error}: every worker needs the files at the same path")
                    error = own[0]
                damaged[row] = error
            for place, values in scanned.decoded.items():
                budget -= values.nbytes + _ARRAY_OVERHEAD
                if budget >= 0:
                    kept[span.start + place] = values
        self.facts, self.kept = facts, kept
        deep = facts["levels"][np.isin(facts["type"], (_INTEGERS, _FLOATS))]
        if self.levels is None and len(deep):
            self.levels = deep[:: 1 + len(deep) // 64].copy()
        return damaged

    def _facts(self, cluster: Cluster | None = None) -> Array:
        if self.facts is None:
            for error in self.scan(cluster=cluster).values():
                self.facts = None
                raise error
        assert self.facts is not None
        return self.facts

    def _values(self, row: int, side: int) -> Array:
        values = None if self.kept is None else self.kept[row]
        if values is None or (side > PHOTO_SIDE and min(values.shape[:2]) == PHOTO_SIDE):
            return _decoded(self.items[row], side)
        return values

    def _check_scale(self, row: int, values: Array, fitted: ranges.Range) -> None:
        """A scanned set is judged as a whole, so that one odd picture stops nothing."""
        found = ranges.levels(values) if self.levels is None or values.dtype == np.uint8 else self.levels
        try:
            ranges.check_scale(found, values.dtype, fitted)
        except PixhopError as error:
            raise _OtherScaleError(_name(self.items[row], row), str(error)) from error


def listed_pictures(items: Sequence[Any]) -> ListedPictures:
    return ListedPictures(np.fromiter(map(_item, items), object, len(items)))


def _own_range(item: Item, values: Array, fitted: ranges.Range) -> ranges.Range | None:
    """A file's own range, if it has 8 bits or the model was fitted on bytes."""
    if isinstance(item, np.ndarray):
        return None
    if values.dtype == np.uint8:
        return ranges.BYTES
    floats = values.dtype.kind == "f"
    if fitted == ranges.BYTES or (not floats and fitted in ((0, 1), (0, 16))):
        return ranges.Range(0.0, ranges.usual_white(ranges.levels(values)["high"][0], _file_whites(floats)))
    return None


def _file_whites(floats: bool) -> tuple[float, ...]:
    return (1.0, 255.0, 4095.0, 65535.0) if floats else (255.0, 4095.0, 65535.0)


def _item(given: Any) -> Item:
    if isinstance(given, File):
        return given
    if isinstance(given, str | os.PathLike):
        return File(os.fspath(given))
    if isinstance(given, Image.Image):
        try:
            given.load()  # here, as two threads must not read one open file
        except OSError as error:
            raise DamagedPictureError(getattr(given, "filename", "") or "a PIL image", reason(error)) from error
        return given
    require(np.ndim(given) in (2, 3), f"a picture is height x width [x channels], not the shape {np.shape(given)}")
    return four_axes(np.asarray(given)[None])[0]


def _name(item: Item, row: int) -> str:
    return item.path if isinstance(item, File) else str(row)


class _Scanned(NamedTuple):
    facts: Array
    damaged: dict[int, DamagedPictureError]
    decoded: dict[int, Array]


def _scanned(keep: bool, pictures: ListedPictures) -> _Scanned:
    scanned = _Scanned(np.zeros(len(pictures), _FACTS), {}, {})
    for row, item in enumerate(pictures.items):
        try:
            values = _decoded(item, PHOTO_SIDE)
        except DamagedPictureError as error:
            scanned.damaged[row] = DamagedPictureError(error.name, error.cause)  # without the frames and their pixels
            continue
        scanned.facts[row] = _facts_of(values)
        if keep:
            scanned.decoded[row] = values
    return scanned


def _decoded(item: Item, side: int) -> Array:
    if isinstance(item, File):
        return decoding.decoded(item, side)
    return item if isinstance(item, np.ndarray) else decoding.from_image(item, side)


def _facts_of(values: Array) -> tuple[Any, ...]:
    height, width, channels = values.shape
    kind = _BYTES if values.dtype in (np.uint8, np.bool_) else _FLOATS if values.dtype.kind == "f" else _INTEGERS
    levels = (0, 0, 0, True) if kind == _BYTES else ranges.levels(values[None])[0]
    thumbnail = near_duplicates.thumbnails(values[None])[0]
    return (height, width, 3 if channels > 2 else 1), fingerprint(values), kind, levels, thumbnail
