"""What a reader is asked for, and what it finds."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from pixhop.arrays import Array
from pixhop.data.dataset import Label, Problem, counted
from pixhop.data.lazy import DiskArray
from pixhop.data.listed import listed_pictures
from pixhop.data.pictures import ArrayPictures, array_pictures, four_axes
from pixhop.data.storage import File
from pixhop.errors import PixhopError, require

SPLITS = ("train", "validation", "test")

MEASUREMENTS = "the labels are measurements, not classes: train on them with --task regression"

_SPELLINGS = {
    "train": "train(ing)?",
    "validation": "val|valid|validate|validation|dev",
    "test": "test(ing)?|t10k|eval|evaluation|hold[ _-]?out|held[ _-]?out",
}
_FILLER = r"[ _-]?(set|data|dataset|images|imgs|split|dir)"


class RawSplit(NamedTuple):
    """A split as a reader finds it, before its pictures are checked and its labels numbered."""

    inputs: Any  # Pictures or a table
    labels: Sequence[Label] | None  # as the data name them; None where one is missing
    columns: tuple[str, ...] = ()  # a table's, if it names them
    guessed: Sequence[bool] = ()  # whether `pixhop label` spread each label; may be empty if none


class Entry(NamedTuple):
    """A picture file, and what its folders or a manifest say of it."""

    file: File
    label: Label
    split: str | None
    guessed: bool = False


@dataclass
class Contents:
    parts: dict[str, RawSplit]  # by split; data without splits is all "train"
    classes: Sequence[Label] = ()  # their order, if the data gives one
    name: str = ""  # if the layout tells it
    problems: list[Problem] = field(default_factory=list)
    files: tuple[str, ...] = ()  # that hold a whole set, such as an .npz


@dataclass(frozen=True)
class Request:
    spec: str  # DATA as the user gave it
    label_column: str | None = None
    tables: bool = False  # whether a table of numbers will do in the place of pictures
    classes: Sequence[Label] = ()  # that are expected, if known
    follow: Callable[[str], Contents] | None = None  # reads the DATA that a manifest points into
    values: bool = False  # whether the labels are numbers for regression

    def origin(self, split: str) -> str:
        return f"{self.spec}#{split}:"

    def several_sets(self, one: File, other: File) -> str:
        return f"{self.spec} holds several sets, such as {one.path} and {other.path}: name one"

    def one_copy(self, files: Sequence[File], digest: Callable[[File], object] = File.digest) -> File:
        """One of some files with the same name. Kaggle's zips often hold copies, but two sets can share names too."""
        for other in files[1:]:
            require(digest(other) == digest(files[0]), self.several_sets(files[0], other))
        return files[0]

    def pictures(self, array: Array, split: str, path: str) -> ArrayPictures:
        try:
            require(array.ndim != 3 or array.shape[2] != 3, "it holds one colour picture, not a set")
            pictures = array_pictures(DiskArray.instead_of(four_axes(array)), self.origin(split))
            return replace(pictures, known_range=pictures.range)
        except PixhopError as error:
            raise PixhopError(f"{path}: {error}") from error


def parts_of(entries: Iterable[Entry]) -> dict[str, RawSplit]:
    by_split = defaultdict(list)
    for entry in entries:
        by_split[entry.split or "train"].append(entry)
    parts = {}
    for split, own in by_split.items():
        labels = [entry.label for entry in own]
        pictures, guessed = listed_pictures([entry.file for entry in own]), [entry.guessed for entry in own]
        parts[split] = RawSplit(pictures, labels if set(labels) != {None} else None, guessed=guessed)
    return parts


def left_out(files: Iterable[File], noun: str, why: str = "") -> list[Problem]:
    names = tuple(file.path for file in files)
    return [Problem("ignored", f"left out {counted(len(names), noun)} {why}".strip(), names)] if names else []


def split_called(name: str) -> str | None:
    """The split that a whole name spells: "Testing", "valid", "training_set", "seg_train"."""
    for split, spelling in _SPELLINGS.items():
        if re.fullmatch(f"(seg_)?({spelling})({_FILLER})?", name, re.IGNORECASE):
            return split
    return None


def split_within(path: str) -> str | None:
    """The split that a word of a path spells, the last first: "mnist_test.csv", "data/train-00001.parquet"."""
    return next(filter(None, map(split_called, reversed(re.findall(r"t10k|[A-Z]?[a-z]+|[A-Z]+", path)))), None)


def square_side(values: int) -> int | None:
    side = math.isqrt(values)
    return side if side * side == values and side > 1 else None


def whole_numbers(labels: Array, path: str) -> list[Label]:
    """Numeric labels as integers, with None for NaN."""
    if labels.dtype.kind != "f":
        return labels.tolist()
    given = labels[~np.isnan(labels)]
    require(np.isfinite(given).all() and not (given % 1).any(), f"{path}: {MEASUREMENTS}")
    return [None if math.isnan(label) else int(label) for label in labels.tolist()]
