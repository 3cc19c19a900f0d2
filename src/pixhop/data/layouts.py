"""Telling which layout DATA has, and handing it to that reader."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from pixhop.data import named
from pixhop.data.archives import is_archive
from pixhop.data.dataset import Problem
from pixhop.data.decoding import is_picture
from pixhop.data.readers import cifar, idx, sheet
from pixhop.data.readers.contents import Contents, Request, left_out, split_within
from pixhop.data.readers.finding import Finder
from pixhop.data.readers.manifest import listing_of, manifest_columns, read_manifest
from pixhop.data.readers.npz import read_npz
from pixhop.data.readers.numbers import read_numbers
from pixhop.data.readers.parquet import read_parquet
from pixhop.data.readers.picture_files import TABLE_NAME, read_picture_files
from pixhop.data.storage import File, Tree
from pixhop.data.tree import listed
from pixhop.errors import PixhopError, require

_DATA_FILE = re.compile(r"\.(np[yz]|parquet|([ct]sv|jsonl)(\.gz)?)$", re.IGNORECASE)
_MANIFEST = re.compile(r"(labels?|manifest|annotations?|train_?labels)\.csv", re.IGNORECASE)
# Files that are expected beside pictures. Any other could be a picture that we cannot read.
_NO_PICTURE = re.compile(
    r"\.(md|rst|xml|ya?ml|toml|ini|cfg|cff|log|html?|py|ipynb|sh|[ch]|pixhop|onnx|npz|xlsx?|docx?|xmp|aae)$"
    r"|(^|/)(licen[cs]e|readme|copying|notice|citation)[^/]*$",
    re.IGNORECASE,
)
_MOST_PREVIEWS = 10


def read(request: Request, tree: Tree | None = None) -> Contents:
    """What DATA holds. Pass its `tree` if that is listed already."""
    return _read(replace(request, follow=lambda spec: _read(Request(spec, values=True))), tree)


def is_data_file(path: str) -> bool:
    """Whether a file's name says that it holds a whole set."""
    name = Path(path).name
    return is_archive(name) or any(pattern.search(name) for pattern in (_DATA_FILE, TABLE_NAME, idx.NAME, cifar.NAME))


def _read(request: Request, tree: Tree | None = None) -> Contents:
    spec = request.spec
    if tree is None:
        if spec == "digits" and named.is_named(spec):
            return named.digits(request)
        tree = _tree(spec)
    pictures = {name: file for name, file in tree.items() if is_picture(file)}
    others = {name: file for name, file in tree.items() if name not in pictures}
    contents = idx.read_idx(others, request) or cifar.read_cifar(others, request)
    if not contents and not pictures:
        files = {name: file for name, file in tree.items() if _DATA_FILE.search(name)}
        text = {name: file for name, file in tree.items() if file.path == spec and _is_text(name)}
        require(files or text, f"{spec} holds no pictures, and no data in a layout that pixhop reads")
        return _read_files(files or text, tree, request)
    if not contents and not (sets := sets_beside(pictures, others)):
        contents = read_picture_files(pictures, others, request)
        unread = (file for name, file in others.items() if not (_NO_PICTURE.search(name) or TABLE_NAME.search(name)))
        contents.problems += left_out(unread, "file", "in no picture format that pixhop reads")
        return contents
    contents = contents or _read_files(sets, others, request)
    contents.problems += left_out(pictures.values(), "picture", "beside the files that hold the data")
    return contents


def sets_beside(pictures: Tree, tree: Tree) -> Tree:
    """The files that hold a whole set, if the pictures beside them are no more than previews."""
    if len(pictures) > _MOST_PREVIEWS:
        return {}
    return {name: file for name, file in tree.items() if _DATA_FILE.search(name) and _holds_set(name, file)}


def _holds_set(name: str, file: File) -> bool:
    if not TABLE_NAME.search(name):
        return name.lower().endswith(".parquet") or split_within(Path(name).name) is not None
    return bool(split_within(Path(name).name)) and not manifest_columns(_head(sheet.rows(file)), beside_pictures=True)


def _is_text(name: str) -> bool:
    return bool(TABLE_NAME.search(name)) or name.endswith(".data")


def _head(rows: Iterator[sheet.Row]) -> list[sheet.Row]:
    return list(islice(rows, sheet.HEAD_ROWS))


def _tree(spec: str) -> Tree:
    if named.is_named(spec):
        return named.downloaded(spec)
    path = Path(spec)
    require(spec and path.exists(), f"{spec}: no such file or folder (the named sets are {', '.join(named.NAMES)})")
    if path.is_file() and (match := idx.NAME.search(path.name)):
        return {file.name: File(str(file)) for file in path.parent.iterdir() if _same_set(file.name, match)}
    if cifar.NAME.search(path.name) and (meta := path.with_name("batches.meta.txt")).exists():
        return listed(spec) | listed(str(meta))
    return listed(spec)


def _same_set(name: str, match: re.Match[str]) -> bool:
    other = idx.NAME.search(name)
    return other is not None and other[1] == match[1]


def _read_files(files: Tree, tree: Tree, request: Request) -> Contents:
    """Files whose names tell their split. Where any does, those that don't (a sample submission) are left out."""
    by_split: dict[str | None, list[File]] = defaultdict(list)
    for name, file in files.items():
        by_split[split_within(name)].append(file)
    found = []
    if len(by_split) > 1 and (unnamed := by_split.pop(None, None)) and "train" not in by_split:
        if len(unnamed) == 1 and _MANIFEST.fullmatch(Path(unnamed[0].path).name):
            by_split["train"] = unnamed
        else:  # these may well be the training data
            names = tuple(file.path for file in unnamed)
            found.append(Contents({}, problems=[Problem("ignored", "left out files whose names tell no split", names)]))
    for split, group in by_split.items():
        paths, several = [Path(file.path) for file in group], request.several_sets(group[0], group[-1])
        if all(path.suffix.lower() == ".parquet" and path.stem != "metadata" for path in paths):
            require(len({path.parent for path in paths}) == 1, several)
            found.append(read_parquet(group, request, split or "train"))
        else:
            require(len({path.name for path in paths}) == 1, several)
            found.append(_read_file(request.one_copy(group), tree, request, split))
    return replace(_gathered(found, request), files=tuple(file.path for group in by_split.values() for file in group))


def _read_file(file: File, tree: Tree, request: Request, split: str | None) -> Contents:
    if file.path.lower().endswith((".npz", ".npy")):
        return read_npz(file, request, split or "train")
    rows = sheet.rows(file)
    head = _head(rows)
    require(head, f"{file.path} is empty")
    if columns := manifest_columns(head):
        listing = listing_of(file.path, chain(head, rows), columns, request.label_column)
        return read_manifest(file, listing, Finder(tree), request, split)
    return read_numbers(file.path, head, chain(head, rows), request, split or "train")


def _gathered(found: list[Contents], request: Request) -> Contents:
    gathered = Contents({})
    for contents in found:
        gathered.classes = gathered.classes or contents.classes
        gathered.problems += contents.problems
        for split, part in contents.parts.items():
            if gathered.parts.setdefault(split, part) is not part:
                raise PixhopError(f"{request.spec} holds two sets for the {split} split: name one")
    return gathered
