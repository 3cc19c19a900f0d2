"""A table of paths and labels, as people write it and as Hugging Face, Roboflow and Label Studio export it."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pixhop.data.dataset import Label
from pixhop.data.decoding import PICTURE_NAME
from pixhop.data.pictures import Pictures
from pixhop.data.readers import sheet
from pixhop.data.readers.contents import Contents, Entry, RawSplit, Request, parts_of, split_called
from pixhop.data.readers.finding import Finder
from pixhop.data.readers.sheet import Row, label_column, label_in, plain
from pixhop.data.storage import File
from pixhop.errors import PixhopError, require
from pixhop.spreadsheet import unguarded

_PATH_NAMES = ("path", "filepath", "imagepath", "filename", "file", "image", "picture", "imagename", "imageid")
_PATH_LIKE = re.compile(r".*(path|filename|url)|(img|image|photo|pic)(id|name|file)?|fname|idcode")
_MAX_COLUMNS = 64  # more are pixels or features, even beside a column of names
_SPLIT_NAMES = ("split", "set", "subset")
_LABEL_STUDIO = ("annotationid", "annotator", "createdat", "updatedat", "leadtime", "agreement")
_NO_LABELS = ("", "id", "index", "unnamed0", "confidence", *_SPLIT_NAMES, *_LABEL_STUDIO)
_TICKS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False, "": False}
_NO_ANSWERS = ("unsure", "unknown")  # in the CSV of pixhop predict
_ROW_NAME = re.compile(r"(.*)#(train|validation|test):(\d{1,12})(:.*)?", re.DOTALL)


class Columns(NamedTuple):
    header: Row | None
    first_line: int  # of the data
    path: int


class Listing(NamedTuple):
    """A manifest's rows, before their files are looked for."""

    paths: list[str]
    labels: list[Label]
    splits: list[str | None]
    guessed: list[bool]


def manifest_columns(head: list[Row], beside_pictures: bool = False) -> Columns | None:
    """Where a manifest's paths are, judged by its first rows. None if it is no manifest."""
    for at, row in enumerate(head):
        below = head[at + 1].cells if at + 1 < len(head) else []
        if paths := _path_cells(row.cells):
            above = head[at - 1] if at and sum(map(bool, head[at - 1].cells)) > 1 else None
            return Columns(above, row.line, paths[0])
        names = list(map(plain, row.cells))
        named = [names.index(name) for name in _PATH_NAMES if name in names]
        texts = [column for column, cell in enumerate(below[: len(names)]) if re.search(r"[^\d.,eE+-]", cell)]
        named += [column for column in texts if _PATH_LIKE.fullmatch(names[column])]
        if named and len(names) < _MAX_COLUMNS and not any(name.isdecimal() for name in names):
            paths = _path_cells(below)
            return Columns(row, row.line + 1, next((column for column in named + paths if column in paths), named[0]))
    first = head[0].cells if head else [""]
    if plain(first[0]) in ("id", "name") and (beside_pictures or len(first) == 2):  # Kaggle's names without endings
        return Columns(head[0], head[0].line + 1, 0)
    if len(first) == 2 and all(re.search(r"[^\W\d].*[/\\]", row.cells[0]) for row in head[1:] or head):
        named_columns = not re.search(r"[/\\]", first[0])
        return Columns(head[0] if named_columns else None, head[0].line + named_columns, 0)
    return None


def listing_of(path: str, rows: Iterable[Row], columns: Columns, wanted: str | None, guess: bool = True) -> Listing:
    """`wanted` is the column of labels. With `guess`, a column of any name will do if it is the only one."""
    header = columns.header
    body = [row for row in rows if row.line >= columns.first_line and not (header and row.cells == header.cells)]
    require(body, f"{path} lists no pictures")
    width = len(header.cells) if header else max(2, *(at + 1 for at, cell in enumerate(body[0].cells) if cell))
    headings = dict(enumerate(header.cells if header else (f"column {at + 1}" for at in range(width))))
    for line, cells in body:
        require(not any(cells[width:]), f"{path}, line {line} has more cells than the header: quote commas in names")
        cells[:] = [*map(unguarded, cells[:width]), *[""] * (width - len(cells))]
        require(cells[columns.path], f"{path}, line {line} has no path")
    if not header and wanted and wanted.isdecimal():
        wanted = f"column {wanted}"
    no_labels = {columns.path, *_path_cells(body[0].cells)}
    others = {at: name for at, name in headings.items() if at not in no_labels and plain(name) not in _NO_LABELS}
    label_at = label_column(others, wanted, path)
    one_hot = (2 * sum(cells[at].lower() in _TICKS for _, cells in body) > len(body) for at in others)
    if label_at is None and header and len(others) > 1 and all(one_hot):
        labels = [_ticked(row, others, path) for row in body]
    else:
        label_at = label_column(others, wanted, path, guess=guess or not header)
        labels = [None if label_at is None else _label(cells[label_at], f"{path}, line {line}") for line, cells in body]
    if {"confidence", "error"} <= set(headings.values()):
        labels = [None if label in _NO_ANSWERS else label for label in labels]
    split_at = next((at for at, name in headings.items() if plain(name) in _SPLIT_NAMES), None)
    splits = [None if split_at is None else split_called(cells[split_at]) for _, cells in body]
    if split_at is not None and None in splits:
        raise PixhopError(f"{path}, line {body[splits.index(None)].line}: its split must be train, validation or test")
    paths = [cells[columns.path] for _, cells in body]
    return Listing(paths, labels, splits, _guessed(path, list(headings.values()), body))


def entries_of(manifest: File, listing: Listing, finder: Finder, split: str | None) -> list[Entry]:
    """A file that is not found keeps the path at which it should be, and is later reported as damaged."""
    files = finder.files(manifest, listing.paths, split or "train")
    require(
        any(files), f"none of the pictures in {manifest.path} exists, such as {_beside(manifest, listing.paths[0])}"
    )
    return [
        Entry(file or File(_beside(manifest, path)), label, own or split, guessed)
        for file, path, label, own, guessed in zip(files, *listing, strict=True)
    ]


def read_manifest(file: File, listing: Listing, finder: Finder, request: Request, split: str | None) -> Contents:
    if not any(map(_ROW_NAME.fullmatch, listing.paths)):
        if not split and not any(listing.splits):
            listing = listing._replace(splits=_folder_splits(listing))
        return Contents(parts_of(entries_of(file, listing, finder, split)))
    by_split = defaultdict(list)
    for path, label, own, guessed in zip(*listing, strict=True):
        by_split[own or split or "train"].append((path, label, guessed))
    parts = {}
    for own, rows in by_split.items():
        paths, labels, guesses = map(list, zip(*rows, strict=True))
        parts[own] = RawSplit(_array_rows(file, paths, request), labels, guessed=guesses)
    return Contents(parts)


def _guessed(path: str, headings: list[str], body: list[Row]) -> list[bool]:
    """Which labels `pixhop label` spread. Its manifests say so, or else lie beside the names that a person gave."""
    if "source" in headings:
        return [cells[headings.index("source")] == "spread" for _, cells in body]
    given = list(Path(path).parent.glob("names-*.csv")) if headings == ["path", "label", "confidence"] else []
    rows = (cells for file in given for _, cells in sheet.rows(File(os.fspath(file))))
    named = {unguarded(cells[0]) for cells in rows if any(cells[1:2])}
    return [bool(given) and cells[0] not in named for _, cells in body]


def _path_cells(cells: list[str]) -> list[int]:
    return [at for at, cell in enumerate(cells) if PICTURE_NAME.search(cell) or _ROW_NAME.fullmatch(cell)]


def _label(cell: str, where: str) -> Label:
    """JSON and Label Studio can hold a list of labels in a cell, which may have one in it."""
    if not cell.startswith(("[", "{")):
        return label_in(" ".join(cell.split()))
    try:
        value = json.loads(cell)
    except (ValueError, RecursionError):
        return cell
    names = value.get("choices", [value]) if isinstance(value, dict) else value
    single = isinstance(names, list) and len(names) < 2 and all(isinstance(name, str | int) for name in names)
    require(single, f"{where} has {cell[:60]} for a label, and pixhop takes one class a picture")
    return str(names[0]) if names else None


def _ticked(row: Row, classes: dict[int, str], path: str) -> Label:
    """The class of a row that has a column of 0 and 1 for each."""
    for at, name in classes.items():
        require(row.cells[at].lower() in _TICKS, f"{path}, line {row.line}: {name} holds {row.cells[at]!r}, not 0 or 1")
    names = [name for at, name in classes.items() if _TICKS[row.cells[at].lower()] and name != "Unlabeled"]
    require(len(names) < 2, f"{path}, line {row.line} has {' and '.join(names)}, and pixhop takes one class a picture")
    return names[0] if names else None


def _folder_splits(listing: Listing) -> list[str | None]:
    """The splits that the paths' folders name, if each lies in one and there is a training split among several."""
    folders = [tuple(re.split(r"[/\\]", path)[:-1]) for path in listing.paths]
    shared = len(os.path.commonprefix(folders))  # noqa: RUF071  these are tuples of whole names
    told = {
        (own, label): next(filter(None, (split_called(name) for name in own[shared:] if name != label)), None)
        for own, label in set(zip(folders, listing.labels, strict=True))
    }
    splits = [told[key] for key in zip(folders, listing.labels, strict=True)]
    return splits if None not in splits and {"train"} < set(splits) else listing.splits


def _beside(manifest: File, path: str) -> str:
    return os.path.join(os.path.dirname(manifest.path), path)  # noqa: PTH118, PTH120  Path would drop a "./"


def _array_rows(manifest: File, paths: list[str], request: Request) -> Pictures:
    matches = [match for path in paths if (match := _ROW_NAME.fullmatch(path))]
    origins = {match.group(1, 2) for match in matches}
    if len(matches) < len(paths) or len(origins) > 1 or not request.follow:
        raise PixhopError(f"{manifest.path} must point to files alone, or into one split of one array")
    spec, split = origins.pop()
    whole = _beside(manifest, spec)
    part = request.follow(whole if Path(whole).exists() else Path(spec).name).parts.get(split)
    rows = [int(match[3]) for match in matches]
    if not part or max(rows) >= len(part.inputs):
        raise PixhopError(f"{manifest.path} points to rows that {spec} does not have")
    return part.inputs.take(rows)
