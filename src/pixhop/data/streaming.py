"""The pictures under some paths, prepared a chunk at a time, for `predict`."""

import os
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pixhop import threads
from pixhop.arrays import Pixels
from pixhop.data import layouts, named
from pixhop.data.decoding import is_picture
from pixhop.data.listed import ListedPictures, listed_pictures
from pixhop.data.pictures import Pictures
from pixhop.data.readers import idx
from pixhop.data.readers.contents import Request
from pixhop.data.storage import is_archive, listed
from pixhop.errors import require
from pixhop.model.preparation import Preparation

_CHUNK_PICTURES = 1024
_CHUNK_VALUES = 1 << 26


class Chunk(NamedTuple):
    names: list[str]  # of every picture, damaged or not
    pixels: Pixels  # a row for each name; black for a damaged picture
    errors: dict[int, str]  # by row: why that picture cannot be used


def chunks(paths: Iterable[str | os.PathLike[str]], preparation: Preparation) -> Iterator[Chunk]:
    """Every picture in files, folders, archives or any other DATA, in order."""
    step = min(_CHUNK_PICTURES, _CHUNK_VALUES // int(np.prod(preparation.shape)))
    for pictures in pictures_under(paths):
        for span in threads.spans(len(pictures), step):
            some = pictures.take(span)
            if isinstance(some, ListedPictures):
                pixels, damaged = some.salvaged(preparation)
                yield Chunk(some.names, pixels, {row: error.cause for row, error in damaged.items()})
            else:
                yield Chunk(some.names, some.prepared(preparation), {})


def pictures_under(paths: Iterable[str | os.PathLike[str]]) -> Iterator[Pictures]:
    """The same pictures, not yet read. A missing path stops it before anything is given."""
    specs = [os.fspath(path) for path in paths]
    for spec in specs:
        require(spec and (Path(spec).exists() or named.is_named(spec)), f"{spec}: no such file or folder")
    for single, run in groupby(specs, _is_one_picture):
        if single:
            yield listed_pictures(list(run))
            continue
        for spec in run:
            tree = listed(spec) if Path(spec).is_dir() or is_archive(spec) else None
            if files := [file for file in (tree or {}).values() if is_picture(file)]:
                yield listed_pictures(files)
            else:
                yield from (part.inputs for part in layouts.read(Request(spec), tree).parts.values())


def _is_one_picture(spec: str) -> bool:
    is_data = is_archive(spec) or layouts.DATA_FILE.search(spec) or idx.NAME.search(spec) or spec.endswith("_batch.bin")
    return Path(spec).is_file() and not is_data
