"""The folder in which pictures get their names, pass after pass.

A person's names are in names-1.csv, names-2.csv and so on. A file that holds a name is never written to.
"""

import hashlib
import os
import secrets
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Self

import numpy as np

from pixhop.arrays import Integers
from pixhop.cluster.spectral import Cut
from pixhop.data import layouts
from pixhop.data.dataset import spelling
from pixhop.data.pictures import Pictures
from pixhop.data.readers.contents import Request
from pixhop.errors import PixhopError, require
from pixhop.files import replacing, write_text
from pixhop.label.labelling import NO_LABEL, Atlas, Spread
from pixhop.label.names import GivenNames, path_key, read_lines, read_names
from pixhop.model.preparation import Preparation
from pixhop.reduce.graph import Graph
from pixhop.reduce.inputs import sized_within
from pixhop.spreadsheet import csv_text, write_csv

PAGE, MANIFEST = "index.html", "manifest.csv"

_STATE = "atlas.npz"
_MANIFEST_COPY = ".manifest-as-written"  # which tells a person's edits from our labels
_LONGEST_SIDE = 160


@dataclass(frozen=True, eq=False)
class Workbook:
    folder: Path
    atlas: Atlas
    paths: list[str]  # each picture's, as seen from the folder
    view: Preparation  # how the page shows them
    key: str  # under which the browser keeps typed names

    @classmethod
    def create(cls, folder: Path, pictures: Pictures, atlas: Atlas) -> Self:
        home = folder.resolve()
        paths = [_seen_from(home, name) for name in pictures.names]
        book = cls(folder, atlas, paths, sized_within(pictures, _LONGEST_SIDE), secrets.token_hex(16))
        graph, (parts, zones, places) = atlas.graph, atlas.cut
        with replacing(folder / _STATE) as file:
            np.savez(
                file, points=graph.points, point_of=graph.point_of, neighbours=graph.neighbours, weights=graph.weights,
                parts=parts, zones=zones, places=places, paths=book.paths, shape=book.view.shape, white=book.view.white,
                black=book.view.black, key=book.key,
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
                # The folders of pixhop 0.1 have no key.
                key = state.get("key", hashlib.sha256(bytes(folder.resolve())).hexdigest())
                return cls(folder, atlas, state["paths"].tolist(), view, str(key))
        except (zipfile.BadZipFile, ValueError, KeyError, EOFError) as error:
            raise PixhopError(f"{path} is damaged: run pixhop label again, and copy your names files over") from error

    def names_file(self, number: int) -> Path:
        return self.folder / f"names-{number}.csv"

    def ask(self, number: int, rows: Integers, guesses: Sequence[str] = ()) -> None:
        """Write a pass's blank sheet, for those who would rather fill it in than use the page."""
        cells = [(self.paths[row], "", *guesses[at : at + 1]) for at, row in enumerate(rows)]
        text = csv_text([("path", "label", "guess")[: 3 if guesses else 2], *cells])
        # With a byte order mark, Excel also saves the names that are typed into it as UTF-8.
        write_text(self.names_file(number), "\ufeff" + text)

    def given_names(self) -> GivenNames:
        names = read_names(self.folder, self._row_of)
        advice = f"name the pictures in {self.folder / PAGE}, and save as {self.names_file(names.last_pass + 1)}"
        require(names.classes, f"no names yet: {advice}")
        return names

    def keep_manifest_edits(self) -> str | None:
        """Save what a person typed into the manifest, before a new one replaces it. Returns a line that says where."""
        manifest, copy = self.folder / MANIFEST, self.folder / _MANIFEST_COPY
        if not manifest.exists() or (copy.exists() and copy.read_bytes() == manifest.read_bytes()):
            return None
        if not copy.exists():
            backup = self._unused("manifest-old")
            with replacing(backup) as file:
                file.write(manifest.read_bytes())
            return (
                f"Kept the earlier manifest as {backup}. If you changed labels in it, copy those lines to a names file"
            )
        names = read_names(self.folder, self._row_of)
        before, after = ({line.row: line.name for line in read_lines(path, self._row_of)} for path in (copy, manifest))
        if not (edits := _edits(before, after, set(names.rows.tolist()))):
            return None
        path = self._unused(f"names-{max(1, names.last_pass)}-from-manifest")
        typed = datetime.fromtimestamp(manifest.stat().st_mtime, UTC).isoformat()
        write_csv(path, [("path", "label", "typed"), *((self.paths[row], name, typed) for row, name in edits.items())])
        return f"Took the labels that you changed in {manifest} as names, and kept them in {path}"

    def write_manifest(self, spread: Spread, names: GivenNames) -> None:
        labels = ("" if label == NO_LABEL else names.classes[label] for label in spread.labels)
        confidences = spread.confidences.astype(float).round(3).tolist()
        sources = np.where(np.isin(np.arange(len(self.paths)), names.rows), "named", "spread").tolist()
        rows = [("path", "label", "confidence", "source"), *zip(self.paths, labels, confidences, sources, strict=True)]
        # If we are stopped half-way, an old copy would make the new labels look like a person's edits.
        (self.folder / _MANIFEST_COPY).unlink(missing_ok=True)
        write_csv(self.folder / MANIFEST, rows)
        with replacing(self.folder / _MANIFEST_COPY) as file:
            file.write((self.folder / MANIFEST).read_bytes())

    def pictures(self) -> Pictures:
        """As the manifest lists them, and not yet read."""
        return layouts.read(Request(os.fspath(self.folder / MANIFEST))).parts["train"].inputs

    def _unused(self, stem: str) -> Path:
        return next(path for number in count(1) if not (path := self.folder / f"{stem}-{number}.csv").exists())

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {path_key(path): row for row, path in enumerate(self.paths)}


def _edits(before: dict[int, str], after: dict[int, str], named: set[int]) -> dict[int, str]:
    """The rows whose label changed. To replace a label everywhere renames a class, and vouches for no more pictures."""
    new_names = defaultdict(set)
    for row, name in before.items():
        new_names[name].add(after.get(row, name))
    changed = {row: name for row, name in after.items() if spelling(name) != spelling(before.get(row, ""))}
    return {row: name for row, name in changed.items() if row in named or len(new_names[before.get(row, "")]) != 1}


def _seen_from(folder: Path, name: str) -> str:
    """Relative, so that the folder and the pictures can move together."""
    try:
        return Path(os.path.relpath(name, folder)).as_posix().encode(errors="backslashreplace").decode()
    except ValueError:  # on another drive
        return Path(name).absolute().as_posix()
