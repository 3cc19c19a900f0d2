"""The folder in which pictures get their names, pass after pass.

A person's answers are in names-1.csv, names-2.csv and so on. A file that holds a name is never written to.
"""

import os
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from pixhop.arrays import Integers
from pixhop.cluster.spectral import Cut
from pixhop.data import layouts
from pixhop.data.dataset import class_numbers
from pixhop.data.limits import MAX_CLASSES
from pixhop.data.pictures import Pictures
from pixhop.data.readers import sheet
from pixhop.data.readers.contents import Request
from pixhop.data.storage import File
from pixhop.errors import PixhopError, require
from pixhop.files import replacing, write_text
from pixhop.label.labelling import Atlas, Spread
from pixhop.model.preparation import Preparation
from pixhop.reduce.graph import Graph
from pixhop.reduce.inputs import sized_within
from pixhop.spreadsheet import csv_text, unguarded

PAGE, MANIFEST = "index.html", "manifest.csv"

_STATE = "atlas.npz"
_NAMES = re.compile(r"names-(\d{1,6})(?!\d).*\.csv", re.IGNORECASE)  # browsers save copies as "names-1 (2).csv"
_LONGEST_SIDE = 160


class Answers(NamedTuple):
    rows: Integers
    labels: Integers
    classes: list[str]
    last_pass: int


@dataclass(frozen=True, eq=False)
class Workbook:
    folder: Path
    atlas: Atlas
    paths: list[str]  # each picture's, as seen from the folder
    view: Preparation  # how the page shows them

    @classmethod
    def create(cls, folder: Path, pictures: Pictures, atlas: Atlas) -> Self:
        home = folder.resolve()
        book = cls(
            folder, atlas, [_seen_from(home, name) for name in pictures.names], sized_within(pictures, _LONGEST_SIDE)
        )
        graph, (parts, zones, places) = atlas.graph, atlas.cut
        with replacing(folder / _STATE) as file:
            np.savez(
                file, points=graph.points, point_of=graph.point_of, neighbours=graph.neighbours, weights=graph.weights,
                parts=parts, zones=zones, places=places, paths=book.paths, shape=book.view.shape, white=book.view.white,
                black=book.view.black,
            )  # fmt: skip
        return book

    @classmethod
    def open(cls, folder: Path) -> Self:
        path = folder / _STATE
        require(path.is_file(), f"{folder} has no {_STATE}: start with pixhop label PICTURES -o {folder}")
        try:
            with path.open("rb") as file, np.load(file) as state:
                graph = Graph(state["points"], state["point_of"], state["neighbours"], state["weights"])
                require(np.isin(graph.neighbours, np.arange(len(graph))).all(), "SciPy does not check indices")
                height, width, channels = state["shape"].tolist()
                black, white = float(state.get("black", 0)), float(state["white"])
                view = Preparation(height=height, width=width, channels=channels, black=black, white=white)
                atlas = Atlas(graph, Cut(state["parts"], state["zones"], state["places"]))
                return cls(folder, atlas, state["paths"].tolist(), view)
        except (zipfile.BadZipFile, ValueError, KeyError, EOFError) as error:
            raise PixhopError(f"{path} is damaged: run pixhop label again, and copy your names files over") from error

    def names_file(self, number: int) -> Path:
        return self.folder / f"names-{number}.csv"

    def ask(self, number: int, rows: Integers, guesses: Sequence[str] = ()) -> None:
        """Write a pass's blank sheet, for those who would rather fill it in than use the page."""
        cells = [(self.paths[row], "", *guesses[at : at + 1]) for at, row in enumerate(rows)]
        write_text(self.names_file(number), csv_text([("path", "label", "guess")[: 3 if guesses else 2], *cells]))

    def answers(self) -> Answers:
        """Every name given so far. A later pass corrects an earlier one, and within a pass names must agree."""
        found = [(int(match[1]), path) for path in self.folder.iterdir() if (match := _NAMES.fullmatch(path.name))]
        given: dict[int, tuple[int, int, str]] = {}
        classes: list[str] = []
        for number, path in sorted(found):
            for row, name, where in self._named(path):
                label = _class_number(name, classes)
                if row in given and given[row][1] == number and given[row][0] != label:
                    earlier, _, there = given[row]
                    raise PixhopError(f"{where} calls a picture {name}, and {there} calls it {classes[earlier]}")
                given[row] = label, number, where
        require(given, f"no names yet: name the pictures in {self.folder / PAGE}, and save as {self.names_file(1)}")
        rows = np.array(sorted(given))
        used, labels = np.unique([given[row][0] for row in rows], return_inverse=True)
        return Answers(rows, labels, [classes[label] for label in used], max(entry[1] for entry in given.values()))

    def write_manifest(self, spread: Spread, classes: Sequence[str]) -> None:
        confidences = spread.confidences.astype(float).round(3).tolist()
        rows = zip(self.paths, (classes[label] for label in spread.labels), confidences, strict=True)
        write_text(self.folder / MANIFEST, csv_text([("path", "label", "confidence"), *rows]))

    def pictures(self) -> Pictures:
        """As the manifest lists them, and not yet read."""
        return layouts.read(Request(os.fspath(self.folder / MANIFEST))).parts["train"].inputs

    def _named(self, path: Path) -> Iterator[tuple[int, str, str]]:
        """The row, name and place of each line that has a name."""
        rows = sheet.rows(File(os.fspath(path)))
        headings = _headings(rows, path)
        path_at = next(at for at, heading in headings.items() if sheet.plain(heading) == "path")
        label_at = sheet.label_column(headings, None, os.fspath(path))
        if label_at is None:
            raise PixhopError(f"{path} has no column called label")
        for line, cells in rows:
            where, cell = f"{path}, line {line}", dict(enumerate(map(unguarded, cells)))
            require(not any(cells[len(headings) :]), f"{where} has more cells than the header: quote commas in names")
            if cells != list(headings.values()) and (name := cell.get(label_at)):
                row = self._row_of.get(_key(cell.get(path_at, "")))
                if row is None:
                    raise PixhopError(f"{where}: {cell.get(path_at) or 'an empty path'} is not one of the pictures")
                yield row, name, where

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {_key(path): row for row, path in enumerate(self.paths)}


def _headings(rows: Iterable[sheet.Row], path: Path) -> dict[int, str]:
    """Read up to the header, past any title."""
    for _, cells in rows:
        if "path" in map(sheet.plain, cells):
            return dict(enumerate(cells))
    raise PixhopError(f"{path} has no header with the columns path and label")


def _class_number(name: str, classes: list[str]) -> int:
    """Cat and cat are one class, as are 3 and 3.0, but the letters A and a are two."""
    if name in classes:
        return classes.index(name)
    number = -1 if len(name) == 1 and name.isalpha() else int(class_numbers([name], classes)[0])
    if number < 0:
        require(len(classes) < MAX_CLASSES, f"there are more names than the limit of {MAX_CLASSES:,}")
        classes.append(name)
    return number % len(classes)


def _seen_from(folder: Path, name: str) -> str:
    """Relative, so that the folder and the pictures can move together."""
    try:
        return Path(os.path.relpath(name, folder)).as_posix().encode(errors="backslashreplace").decode()
    except ValueError:  # on another drive
        return Path(name).absolute().as_posix()


def _key(path: str) -> str:
    return path.strip().replace("\\", "/")
