"""The pictures under some paths, a chunk at a time, for `predict`."""

import os
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from pixhop import threads
from pixhop.data import layouts, named
from pixhop.data.archives import is_archive
from pixhop.data.decoding import is_picture
from pixhop.data.listed import listed_pictures
from pixhop.data.pictures import Pictures, slice_rows
from pixhop.data.readers.contents import Request
from pixhop.data.tree import listed
from pixhop.errors import require
from pixhop.model.preparation import Preparation


def chunks(paths: Iterable[str | os.PathLike[str]], preparation: Preparation) -> Iterator[Pictures]:
    """Every picture in files, folders, archives or any other DATA, in order, as many at a time as may be prepared."""
    for pictures in _pictures_under(paths):
        yield from map(pictures.take, threads.spans(len(pictures), slice_rows(preparation)))


def _pictures_under(paths: Iterable[str | os.PathLike[str]]) -> Iterator[Pictures]:
    """The same pictures, as they are stored. A missing path stops it before anything is given."""
    specs = [os.fspath(path) for path in paths]
    for spec in specs:
        require(spec and (Path(spec).exists() or named.is_named(spec)), f"{spec}: no such file or folder")
    for single, run in groupby(specs, _is_one_picture):
        if single:
            yield listed_pictures(list(run))
            continue
        for spec in run:
            tree = listed(spec) if Path(spec).is_dir() or is_archive(spec) else None
            files = {name: file for name, file in (tree or {}).items() if is_picture(file)}
            if files and not layouts.sets_beside(files, tree or {}):
                yield listed_pictures(list(files.values()))
            else:
                yield from (part.inputs for part in layouts.read(Request(spec, values=True), tree).parts.values())


def _is_one_picture(spec: str) -> bool:
    return Path(spec).is_file() and not layouts.is_data_file(spec)
