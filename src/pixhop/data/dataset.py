"""Labelled data, as the learners take it."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np

from pixhop.arrays import Array, Integers, Scalar
from pixhop.dask_cluster import Cluster
from pixhop.data import near_duplicates
from pixhop.data.pictures import Pictures, Rows, fingerprint
from pixhop.errors import PixhopError, require

Label: TypeAlias = Scalar

NO_LABELS = "the pictures have no labels: put each class in a folder of its own"
NO_VALUES = "the pictures have no values: list each one's path and value in a CSV file"


@dataclass(frozen=True, eq=False)
class Split:
    inputs: Any  # Pictures, or a float table with a row for each sample
    labels: Integers | None  # class numbers
    groups: Integers  # rows with the same number stay on one side of any split
    fingerprints: Integers  # equal for identical rows
    guessed: Array  # whether a row's label was spread to it by `pixhop label`, so that it may teach but not test
    values: Array | None = None  # for regression, in the place of labels

    def __len__(self) -> int:
        return len(self.groups)

    def take(self, rows: Rows) -> Self:
        labels, values = (None if column is None else column[rows] for column in (self.labels, self.values))
        return type(self)(
            taken(self.inputs, rows), labels, self.groups[rows], self.fingerprints[rows], self.guessed[rows], values
        )


@dataclass(frozen=True)
class Problem:
    """Something wrong with the data that does not stop the work."""

    kind: str  # such as damaged, unlabelled or leak; docs/data.md lists them
    summary: str
    names: tuple[str, ...]  # every case

    def __str__(self) -> str:
        more = f" and {len(self.names) - 3:,} more" if len(self.names) > 3 else ""
        return f"{self.summary}: {'; '.join(self.names[:3])}{more}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    name: str
    classes: tuple[Label, ...]  # empty without labels
    train: Split
    validation: Split | None = None
    test: Split | None = None
    problems: list[Problem] = field(default_factory=list)
    files: tuple[str, ...] = ()  # that hold a whole set, such as an .npz

    def class_counts(self) -> dict[Label, int]:
        """The rows of each class in the training split, before any are held out."""
        if self.train.labels is None:
            return {}
        return dict(zip(self.classes, np.bincount(self.train.labels).tolist(), strict=True))


def split_of(
    inputs: Pictures | Array,
    labels: Integers | None = None,
    groups: Sequence[Any] | None = None,
    cluster: Cluster | None = None,
    values: Array | None = None,
) -> Split:
    """A Split in which identical inputs share a group, as do those with the same entry in `groups`.

    Without `groups`, near-duplicates share one. With both, a few lookalikes could chain all groups into one.
    """
    from pixhop.kernels.linkage import joined

    for name, column in ("labels", labels), ("values", values), ("groups", groups):
        if column is not None:
            require(len(column) == len(inputs), f"there are {len(inputs)} pictures and {len(column)} {name}")
    labels = None if labels is None else np.asarray(labels, np.intp)
    prints = fingerprints(inputs, cluster)
    numbers = first_rows(prints)
    if groups is not None:
        numbers = joined(numbers, first_rows(np.asarray(groups)))
    elif isinstance(inputs, Pictures):
        numbers = joined(numbers, first_rows(near_duplicates.groups(inputs.thumbnails(cluster), labels, values)))
    return Split(inputs, labels, numbers, prints, np.zeros(len(inputs), bool), values)


def matched(split: Split, classes: Sequence[Label], known: Sequence[Label]) -> tuple[Split, list[Problem]]:
    """Renumber a split from its `classes` to the `known` ones, by name. Other classes are left out and reported."""
    if split.labels is None:
        raise PixhopError(NO_LABELS)
    labels = class_numbers(classes, known)[split.labels]
    unknown = np.bincount(split.labels[labels < 0], minlength=len(classes))
    names = tuple(f"{classes[number]} ({unknown[number]:,})" for number in np.flatnonzero(unknown).tolist())
    if not names:
        return replace(split, labels=labels), []
    summary = f"left out {counted(unknown.sum(), noun_for(split.inputs))} of classes that training lacks"
    return replace(split, labels=labels).take(labels >= 0), [Problem("unknown-class", summary, names)]


def class_numbers(classes: Sequence[Label], known: Sequence[Label]) -> Integers:
    """Each class's place among the known ones, or -1. The folders "3" and "03" match the integer 3."""
    exact = {str(name): number for number, name in enumerate(known)}
    loose: dict[str, int] = {}
    for name in exact.keys() - set(map(str, classes)):  # "a" is not "A" where both are there
        loose[_plain(name)] = -1 if _plain(name) in loose else exact[name]
    return np.array([exact.get(str(name), loose.get(_plain(str(name)), -1)) for name in classes], np.intp)


def taken(inputs: Pictures | Array, rows: Rows) -> Pictures | Array:
    return inputs.take(rows) if isinstance(inputs, Pictures) else inputs[rows]


def fingerprints(inputs: Pictures | Array, cluster: Cluster | None = None) -> Integers:
    if isinstance(inputs, Pictures):
        return inputs.fingerprints(cluster)
    return np.fromiter(map(fingerprint, inputs), np.int64, len(inputs))


def first_rows(keys: Array) -> Integers:
    """For each key, the first row that has it."""
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[inverse]


def counted(count: int, noun: str = "picture") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[Label]) -> str:
    return ", ".join(map(str, names[:4])) + (", ..." if len(names) > 4 else "")


def noun_for(inputs: Pictures | Array) -> str:
    return "picture" if isinstance(inputs, Pictures) else "row"


def spelling(name: str) -> str:
    """What the spellings of one label share. Cat and cat are one, as are 3 and 3.0, but the letters A and a are two."""
    return name if len(name) == 1 and name.isalpha() else _plain(name)


def _plain(name: str) -> str:
    """A name without what file systems and spreadsheets change: case, spaces, the form of accents, padding zeros."""
    words = unicodedata.normalize("NFC", re.sub("[\u200b\ufeff]", "", name)).casefold().split()
    return re.sub(r"^(-?)0*(\d+?)(\.0+)?$", r"\1\2", " ".join(words))
