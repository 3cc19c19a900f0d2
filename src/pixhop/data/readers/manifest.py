"""A CSV of paths and labels. Hugging Face's metadata.csv is one."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pixhop.data.decoding import PICTURE_NAME, is_picture
from pixhop.data.listed import listed_pictures
from pixhop.data.pictures import Pictures
from pixhop.data.readers.contents import Contents, Part, Request, split_called
from pixhop.data.readers.sheet import Row, label_column, plain
from pixhop.data.storage import File, Tree, is_archive, listed, reading
from pixhop.errors import PixhopError, require
from pixhop.spreadsheet import unguarded

_PATH_NAMES = ("path", "filepath", "imagepath", "filename", "file", "image", "picture", "imagename", "imageid")
_MAX_COLUMNS = 64  # more are pixels or features, even beside a column of names
_SPLIT_NAMES = ("split", "set", "subset")
_NO_LABELS = ("", "id", "index", "unnamed0", "confidence", *_SPLIT_NAMES)
_ROW_NAME = re.compile(r"(.*)#(train|validation|test):(\d{1,12})(:.*)?", re.DOTALL)


class Layout(NamedTuple):
    header: Row | None
    first_line: int  # of the data
    path: int  # the column


def manifest_layout(head: list[Row]) -> Layout | None:
    """Where a manifest's paths are, judged by its first rows. None if it is no manifest."""
    for at, row in enumerate(head):
        for column, cell in enumerate(row.cells):
            if PICTURE_NAME.search(cell) or _ROW_NAME.fullmatch(cell):
                above = head[at - 1] if at and sum(map(bool, head[at - 1].cells)) > 1 else None
                return Layout(above, row.line, column)
        names = list(map(plain, row.cells))
        named = [names.index(name) for name in _PATH_NAMES if name in names]
        if named and len(names) < _MAX_COLUMNS and not any(name.isdecimal() for name in names):
            return Layout(row, row.line + 1, named[0])
    if head and len(head[0].cells) == 2 and plain(head[0].cells[0]) == "id":  # Kaggle's names without their endings
        return Layout(head[0], head[0].line + 1, 0)
    return None


def read_manifest(
    file: File, rows: Iterable[Row], layout: Layout, tree: Tree, request: Request, split: str
) -> Contents:
    entries: dict[str, list[tuple[str, str | None]]] = defaultdict(list)
    headings = dict(enumerate(layout.header.cells)) if layout.header else {0: "column 1", 1: "column 2"}
    others = {at: name for at, name in headings.items() if at != layout.path and plain(name) not in _NO_LABELS}
    label_at = label_column(others, request.label_column, file.path, guess=True)
    split_at = next((at for at, name in headings.items() if plain(name) in _SPLIT_NAMES), None)
    for line, cells in rows:
        if line < layout.first_line or (layout.header and cells == layout.header.cells):
            continue
        where = f"{file.path}, line {line}"
        require(not any(cells[len(headings) :]), f"{where} has more cells than the header: quote commas, name columns")
        cell = dict(enumerate(map(unguarded, cells)))
        own = split if split_at is None else split_called(cell.get(split_at, ""))
        if own is None:
            raise PixhopError(f"{where}: its split must be train, validation or test")
        require(cell.get(layout.path), f"{where} has no path")
        entries[own].append((cell[layout.path], None if label_at is None else cell.get(label_at) or None))
    require(entries, f"{file.path} lists no pictures")
    finder = _Finder(file, tree, request)
    return Contents(
        {
            own: Part(finder.pictures([path for path, _ in listing], own), [label for _, label in listing])
            for own, listing in entries.items()
        }
    )


class _Finder:
    """Finds what a manifest's paths point to."""

    def __init__(self, manifest: File, tree: Tree, request: Request) -> None:
        self.manifest, self.request = manifest, request
        self.folder = os.path.dirname(manifest.path)  # noqa: PTH120  Path would drop the "./" that the tree's paths keep
        self.known = {file.path: file for file in tree.values()}
        self.archives: set[str] = set()

    def pictures(self, paths: list[str], split: str) -> Pictures:
        if matches := [match for path in paths if (match := _ROW_NAME.fullmatch(path))]:
            return self._rows(matches, len(paths))
        files = [self._at(path) for path in paths]
        if not any(files):
            files = [self._by_name(path, split) for path in paths]
        require(any(files), f"none of the pictures in {self.manifest.path} exists, such as {self._whole(paths[0])}")
        return listed_pictures([file or File(self._whole(path)) for file, path in zip(files, paths, strict=True)])

    def _whole(self, path: str) -> str:
        return posixpath.join(self.folder, path) if not Path(path).is_absolute() else path

    def _at(self, path: str) -> File | None:
        for spelling in dict.fromkeys((path, path.replace("\\", "/"))):
            whole = self._whole(spelling)
            if os.path.isfile(whole):  # noqa: PTH113  unlike Path's, it does not raise on a name that is too long
                return File(whole)
            self._open_archive_in(whole)
            if file := self.known.get(whole) or self.known.get(posixpath.normpath(whole)):
                return file
        return None

    def _open_archive_in(self, path: str) -> None:
        for slash in re.finditer("/", path):
            archive = path[: slash.start()]
            if archive not in self.archives and is_archive(archive) and Path(archive).is_file():
                self.archives.add(archive)
                self.known.update((file.path, file) for file in listed(archive).values())

    def _by_name(self, path: str, split: str) -> File | None:
        """Kaggle's manifests give bare names, often without an ending, of files in some folder nearby."""
        found = self._nearby.get(path, [])
        if len(found) > 1:
            found = [file for file in found if split in map(split_called, Path(file.path).parts)] or found
        require(len(found) < 2, f"{self.manifest.path}: {path} could be any of {len(found)} files, so give its folder")
        return found[0] if found else None

    @cached_property
    def _nearby(self) -> dict[str, list[File]]:
        with reading(self.folder):
            files = self.known if len(self.known) > 1 else listed(self.folder or ".")
        nearby = defaultdict(list)
        for file in filter(is_picture, files.values()):
            for name in {Path(file.path).name, Path(file.path).stem}:
                nearby[name].append(file)
        return nearby

    def _rows(self, matches: list[re.Match[str]], count: int) -> Pictures:
        origins = {match.group(1, 2) for match in matches}
        if len(matches) < count or len(origins) > 1 or not self.request.follow:
            raise PixhopError(f"{self.manifest.path} must point to files alone, or into one split of one array")
        spec, split = origins.pop()
        whole = self._whole(spec)
        part = self.request.follow(whole if Path(whole).exists() else Path(spec).name).parts.get(split)
        rows = [int(match[3]) for match in matches]
        if not part or max(rows) >= len(part.inputs):
            raise PixhopError(f"{self.manifest.path} points to rows that {spec} does not have")
        return part.inputs.take(rows)
