"""The names that a person gave, read from names-1.csv, names-2.csv and so on."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pixhop.arrays import Integers
from pixhop.data.dataset import spelling
from pixhop.data.limits import MAX_CLASSES
from pixhop.data.readers import sheet
from pixhop.data.storage import File
from pixhop.errors import PixhopError, require
from pixhop.spreadsheet import unguarded

_FILE_NAME = re.compile(r"names-(\d{1,6})(?!\d).*\.csv", re.IGNORECASE)  # browsers save copies as "names-1 (2).csv"
_MANIFEST_TAIL = re.compile(r"[01][.,]\d+|[01]([.,]\d+)? (named|spread)")  # of a line pasted from the manifest


class Line(NamedTuple):
    row: int  # the picture's
    name: str
    typed: float | None  # when, in seconds; only the page records it
    where: str


class GivenNames(NamedTuple):
    rows: Integers  # of the pictures that have a name
    labels: Integers
    classes: list[str]
    times: dict[int, float]  # when each row was named, or its name cleared
    last_pass: int


def read_names(folder: Path, row_of: Mapping[str, int]) -> GivenNames:
    """Every name given so far. A later file corrects an earlier one, except for a name that was typed after its own."""
    latest: dict[int, Line] = {}
    times: dict[int, float] = {}
    last_pass = 0
    for number, saved, path in _files_in_order(folder):
        for line in _decisions(path, row_of):
            earlier, time = latest.get(line.row), line.typed or saved
            # Copying files shuffles their times, so the times that the page wrote into them count for more.
            if not (earlier and earlier.typed and earlier.typed > time):
                latest[line.row], times[line.row] = line, time
            last_pass = number
    named = {row: line.name for row, line in latest.items() if line.name}
    numbers: dict[str, int] = {}
    classes: list[str] = []  # each as it was first spelled
    for name in named.values():
        if numbers.setdefault(spelling(name), len(classes)) == len(classes):
            classes.append(name)
    require(len(classes) <= MAX_CLASSES, f"there are more names than the limit of {MAX_CLASSES:,}")
    rows = np.array(sorted(named), np.intp)
    labels = np.array([numbers[spelling(named[row])] for row in rows], np.intp)
    return GivenNames(rows, labels, classes, times, last_pass)


def read_lines(path: Path, row_of: Mapping[str, int]) -> Iterator[Line]:
    """The lines that give a name, and those on which the page cleared one."""
    rows = sheet.rows(File(os.fspath(path)))
    headings = _headings(rows, path)
    column = {sheet.plain(heading): at for at, heading in reversed(headings.items())}
    label_at = sheet.label_column(headings, None, os.fspath(path))
    if label_at is None:
        raise PixhopError(f"{path} has no column called label")
    for number, cells in rows:
        where, cell = f"{path}, line {number}", dict(enumerate(map(unguarded, cells)))
        fits = not any(cells[len(headings) :]) or _MANIFEST_TAIL.fullmatch(" ".join(cells[2:]).strip())
        require(fits, f"{where} has more cells than the header: quote commas in names")
        name, typed = cell.get(label_at, ""), _seconds(cell.get(column.get("typed", -1), ""))
        if cells != list(headings.values()) and (name or typed):
            picture = cell.get(column["path"], "")
            require(path_key(picture) in row_of, f"{where}: {picture or 'an empty path'} is not one of the pictures")
            yield Line(row_of[path_key(picture)], name, typed, where)


def path_key(path: str) -> str:
    return path.strip().replace("\\", "/")


def _files_in_order(folder: Path) -> list[tuple[int, float, Path]]:
    """Each file's pass, time and path: by pass, then by time, and then by the browser's number for the copy."""
    matches = ((_FILE_NAME.fullmatch(path.name), path) for path in folder.iterdir())
    files = [(int(match[1]), path.stat().st_mtime, path) for match, path in matches if match]
    return sorted(files, key=lambda file: (*file[:2], len(file[2].name), file[2].name))


def _decisions(path: Path, row_of: Mapping[str, int]) -> Iterable[Line]:
    """One line for each picture. Within a file nothing tells which of two names is the newer, so they must agree."""
    lines: dict[int, Line] = {}
    for line in read_lines(path, row_of):
        first = lines.get(line.row)
        if not first or not first.name:
            lines[line.row] = line
        elif line.name and spelling(line.name) != spelling(first.name):
            raise PixhopError(f"{line.where} calls a picture {line.name}, and {first.where} calls it {first.name}")
    return lines.values()


def _headings(rows: Iterable[sheet.Row], path: Path) -> dict[int, str]:
    """Read up to the header, past any title."""
    for _, cells in rows:
        if "path" in map(sheet.plain, cells):
            return dict(enumerate(cells))
    raise PixhopError(f"{path} has no header with the columns path and label")


def _seconds(text: str) -> float | None:
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        return None
