"""Telling which layout DATA has, and handing it to that reader."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from pixhop.data import named
from pixhop.data.dataset import Problem
from pixhop.data.decoding import is_picture
from pixhop.data.listed import ListedPictures
from pixhop.data.readers import cifar, idx, sheet
from pixhop.data.readers.contents import Contents, Part, Request, split_within
from pixhop.data.readers.folders import read_folders
from pixhop.data.readers.manifest import manifest_layout, read_manifest
from pixhop.data.readers.npz import read_npz
from pixhop.data.readers.numbers import read_numbers
from pixhop.data.readers.parquet import read_parquet
from pixhop.data.storage import File, Tree, is_archive, listed
from pixhop.errors import PixhopError, require

_DATA_FILE = re.compile(r"\.(np[yz]|parquet|[ct]sv(\.gz)?)$", re.IGNORECASE)

_MANIFEST = re.compile(r"(labels?|manifest|annotations?|train_?labels)\.csv", re.IGNORECASE)


def read(request: Request, tree: Tree | None = None) -> Contents:
    """What DATA holds. Pass its `tree` if that is listed already."""
    return _read(replace(request, follow=lambda spec: _read(Request(spec))), tree)


def is_data_file(path: str) -> bool:
    """Whether a file's name says that it holds a whole set."""
    name = Path(path).name
    return is_archive(name) or any(pattern.search(name) for pattern in (_DATA_FILE, idx.NAME, cifar.NAME))


def _read(request: Request, tree: Tree | None = None) -> Contents:
    spec = request.spec
    if tree is None:
        if spec == "digits" and named.is_named(spec):
            return named.digits(request)
        tree = _tree(spec)
    if contents := idx.read_idx(tree, request) or cifar.read_cifar(tree, request):
        return contents
    pictures = {name: file for name, file in tree.items() if is_picture(file)}
    others = {name: file for name, file in tree.items() if name not in pictures and _DATA_FILE.search(name)}
    if not pictures:
        text = {name: file for name, file in tree.items() if file.path == spec and name.endswith((".txt", ".data"))}
        require(others or text, f"{spec} holds no pictures, and no data in a layout that pixhop reads")
        return _read_files(others or text, tree, request)
    metadata = {name: file for name, file in others.items() if Path(name).name == "metadata.csv"}
    if metadata and all(_has_labels(file, request) for file in metadata.values()):
        return _read_files(metadata, tree, request, shards=True)
    contents = read_folders(pictures, request)
    if not any(len(set(part.labels or ())) > 1 for part in contents.parts.values()):
        top = min((name.count("/") for name in pictures), default=0)
        beside = {name: file for name, file in others.items() if name.count("/") <= top and _describes_data(name)}
        if beside:
            return _read_files(beside, tree, request)
    return contents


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


def _describes_data(name: str) -> bool:
    return bool(_MANIFEST.fullmatch(Path(name).name) or split_within(Path(name).name))


def _has_labels(metadata: File, request: Request) -> bool:
    """Hugging Face's metadata.csv may hold only captions, and then the folders give the classes."""
    header = next((row.cells for row in islice(sheet.rows(metadata), sheet.HEAD_ROWS) if "file_name" in row.cells), [])
    return bool(header) and sheet.label_column(dict(enumerate(header)), request.label_column, metadata.path) is not None


def _read_files(files: Tree, tree: Tree, request: Request, *, shards: bool = False) -> Contents:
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
        if all(path.suffix.lower() == ".parquet" for path in paths):
            require(len({path.parent for path in paths}) == 1, several)
            found.append(read_parquet(group, request, split or "train"))
        else:
            require(shards or len({path.name for path in paths}) == 1, several)
            wanted = group if shards else [request.one_copy(group)]
            found.extend(_read_file(file, tree, request, split or "train") for file in wanted)
    return _joined(found, request)


def _read_file(file: File, tree: Tree, request: Request, split: str) -> Contents:
    if file.path.lower().endswith((".npz", ".npy")):
        return read_npz(file, request, split)
    rows = sheet.rows(file)
    head = list(islice(rows, sheet.HEAD_ROWS))
    require(head, f"{file.path} is empty")
    if layout := manifest_layout(head):
        return read_manifest(file, chain(head, rows), layout, tree, request, split)
    return read_numbers(file.path, head, chain(head, rows), request, split)


def _joined(found: list[Contents], request: Request) -> Contents:
    joined = Contents({})
    for contents in found:
        joined.classes = joined.classes or contents.classes
        joined.problems += contents.problems
        for split, part in contents.parts.items():
            if earlier := joined.parts.get(split):
                if not isinstance(earlier.inputs, ListedPictures) or not isinstance(part.inputs, ListedPictures):
                    raise PixhopError(f"{request.spec} holds two sets for the {split} split: name one")
                items = np.concatenate([earlier.inputs.items, part.inputs.items])
                part = Part(ListedPictures(items), [*(earlier.labels or ()), *(part.labels or ())])
            joined.parts[split] = part
    return joined
