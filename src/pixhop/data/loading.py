"""From DATA to a Dataset that can be trusted: damaged pictures out, classes matched by name, duplicates known."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pixhop.arrays import Array
from pixhop.dask_cluster import Cluster
from pixhop.data import layouts, limits, overlaps
from pixhop.data.dataset import (
    NO_LABELS,
    NO_VALUES,
    Dataset,
    Label,
    Problem,
    Split,
    class_numbers,
    counted,
    matched,
    some,
    split_of,
    taken,
)
from pixhop.data.joining import joined, respelled
from pixhop.data.listed import ListedPictures
from pixhop.data.pictures import KEPT_BYTES, Pictures
from pixhop.data.readers.contents import SPLITS, Contents, RawSplit, Request
from pixhop.data.storage import natural
from pixhop.data.tree import stem
from pixhop.data.values import are_numbers, with_values
from pixhop.errors import PixhopError, require
from pixhop.options import pattern_of

Spec = str | os.PathLike[str]


def load_dataset(
    spec: Spec,
    *more: Spec,
    test: Spec | None = None,
    group_by: str | None = None,
    label_column: str | None = None,
    tables: bool = False,
    every_row: bool = False,
    good_class: Label = None,
    values: bool = False,
    kept_bytes: int = KEPT_BYTES,
    cluster: Cluster | None = None,
) -> Dataset:
    """Read DATA, and join `more` to it. `test` takes the place of its test split. With `tables`, a table will do.

    Training rows without a label are left out. With `every_row` they stay, and the labels of the others go.
    `good_class` is for a detector: it labels training data that has no labels, and other splits may add classes.
    With `values`, the labels are numbers for regression, and there are no classes.
    About `kept_bytes` of decoded pictures stay in memory, so that a small set is decoded only once.
    """
    request = Request(os.fspath(spec), label_column, tables, values=values)
    pattern = pattern_of(group_by)
    contents = _read_joined(request, more)
    parts, problems = dict(contents.parts), contents.problems
    if every_row and None in (parts["train"].labels or ()):
        parts["train"] = parts["train"]._replace(labels=None)
    if good_class and not _is_labelled(parts["train"]):
        parts["train"] = parts["train"]._replace(labels=[good_class] * len(parts["train"].inputs))
    if test is not None:
        known = _classes(parts["train"], contents, spec)
        parts["test"] = _test_part(replace(request, spec=os.fspath(test), classes=known), problems)

    train, classes = _split(parts["train"], contents, request.spec, problems, pattern, kept_bytes, cluster)
    splits, labelled = {"train": train}, _is_labelled(parts["train"])
    for name in (name for name in SPLITS[1:] if name in parts):
        where = os.fspath(test) if test is not None and name == "test" else f"the {name} split of {request.spec}"
        part = _aligned(parts[name], parts["train"], where)
        if labelled and not _is_labelled(part):
            problems.append(Problem("unlabelled", "left out a split without labels", (where,)))
            continue
        split, own = _split(
            part if labelled else part._replace(labels=None), contents, where, problems, None, kept_bytes // 4, cluster
        )
        classes = _extended(classes, own) if good_class else classes
        splits[name] = _matched(split, own, classes, where, problems) if classes else split
    problems += overlaps.found(splits, classes, pattern, cluster)
    name = contents.name or stem(request.spec)
    return Dataset(name=name, classes=classes, problems=problems, files=contents.files, **splits)


class Scored(NamedTuple):
    name: str  # DATA's
    part: str  # test, validation, or labelled for all of it
    split: Split
    train: Split | None
    problems: list[Problem]
    classes: tuple[Label, ...]  # that the labels count through


def load_scored(
    spec: Spec, classes: Sequence[Label] | None, label_column: str | None, with_train: bool, open_classes: bool = False
) -> Scored:
    """The part of DATA that a model with these classes is scored on, or with None a regressor.

    Only `with_train` decodes its training split. With `open_classes`, its other classes are numbered after these.
    """
    request = Request(os.fspath(spec), label_column, classes=classes or (), values=classes is None)
    contents = _read(request)
    labelled = {name: contents.parts[name] for name in SPLITS if _is_labelled(contents.parts.get(name))}
    require(labelled, f"{spec}: {_unlabelled(request)}")
    problems, chosen = contents.problems, list(labelled)[-1]
    if open_classes:
        classes = _extended(request.classes, _classes(labelled[chosen], contents, spec))
    if skipped := tuple(f"the {name} split of {spec}" for name in contents.parts if name not in labelled):
        problems.append(Problem("unlabelled", "left out a split without labels", skipped))

    def read(name: str, problems: list[Problem]) -> Split:
        split, own = _split(labelled[name], contents, request.spec, problems, None, KEPT_BYTES)
        if classes is not None:
            split, unknown = matched(split, own, classes)
            problems += unknown
        return split

    splits = {chosen: read(chosen, problems)}
    require(splits[chosen], f"{spec}: none of its classes is one of the model's, which pixhop inspect lists")
    train = read("train", []) if with_train and chosen != "train" and "train" in labelled else None
    problems += overlaps.found({"train": train, **splits} if train else splits, classes or (), None)
    part = "labelled" if chosen == "train" else chosen
    return Scored(contents.name or stem(request.spec), part, splits[chosen], train, problems, tuple(classes or ()))


def _read(request: Request) -> Contents:
    contents = layouts.read(request)
    return with_values(contents, request.spec) if request.values else respelled(contents)


def _read_joined(request: Request, more: Sequence[Spec]) -> Contents:
    contents = _with_train(request)
    for later in [os.fspath(spec) for spec in more]:
        known = _classes(contents.parts["train"], contents, request.spec)
        added = _with_train(replace(request, spec=later, classes=known))
        for where, part in (request.spec, contents.parts["train"]), (later, added.parts["train"]):
            require(_is_labelled(part), f"{where}: {_unlabelled(request)}")
        contents = respelled(joined(contents, added, later))
    return contents


def _with_train(request: Request) -> Contents:
    """What DATA holds. Where it has no training split, its first one takes that place."""
    contents = _read(request)
    first = next(split for split in SPLITS if split in contents.parts)
    contents.parts = {"train": contents.parts.pop(first), **contents.parts}
    return contents


def _test_part(request: Request, problems: list[Problem]) -> RawSplit:
    """What the DATA of --test is scored on: its test split, its validation split, or its only one."""
    contents = _read(request)
    problems += contents.problems
    parts = [contents.parts[split] for split in reversed(SPLITS) if split in contents.parts]
    # Never the training pictures in the place of a test split without labels, which would flatter the model.
    parts = [part for part in parts if len(parts) == 1 or part is not contents.parts.get("train")]
    labelled = list(filter(_is_labelled, parts))
    require(labelled or not request.values, f"{request.spec} has no pictures with values to score on")
    require(
        labelled or not request.classes, f"{request.spec} has no labelled pictures to score on: a class is a folder"
    )
    return (labelled or parts)[0]


def _unlabelled(request: Request) -> str:
    return NO_VALUES if request.values else NO_LABELS


def _is_labelled(part: RawSplit | None) -> bool:
    return part is not None and any(label is not None for label in part.labels or ())


def _classes(part: RawSplit, contents: Contents, where: Spec) -> tuple[Label, ...]:
    """The classes that a part has, in the data's order or else in natural order. Values make none."""
    present = set(part.labels or ()) - {None}
    if any(isinstance(label, float) for label in present):
        return ()
    if len(present) > limits.MAX_CLASSES:
        hint = ": if they are measurements, give --task regression" if are_numbers(present) else ""
        raise PixhopError(f"{where} has {len(present):,} classes, past the limit of {limits.MAX_CLASSES:,}{hint}")
    if present <= set(contents.classes):
        return tuple(name for name in dict.fromkeys(contents.classes) if name in present)
    return tuple(sorted(present, key=lambda name: (natural(name), name) if isinstance(name, str) else ("", name)))


def _split(
    part: RawSplit,
    contents: Contents,
    where: str,
    problems: list[Problem],
    pattern: re.Pattern[str] | None,
    kept_bytes: int,
    cluster: Cluster | None = None,
) -> tuple[Split, tuple[Label, ...]]:
    """A part without its unusable rows, and the classes that its labels count through."""
    require(len(part.inputs), f"{where} is empty")
    given = _classes(part, contents, where)  # first, so that too many are refused before anything is decoded
    part = _without_unlabelled(part, problems)
    part = _without_damaged(part, given, where, problems, kept_bytes, cluster)
    classes = _classes(part, contents, where)
    numbers = {name: number for number, name in enumerate(classes)}
    labels = np.fromiter(map(numbers.__getitem__, part.labels or ()), np.intp) if classes else None
    keys = None if pattern is None else overlaps.group_keys(part.inputs, pattern, problems)
    values = np.array(part.labels, float) if _is_labelled(part) and not classes else None
    split = split_of(part.inputs, labels, keys, cluster, values)
    return replace(split, guessed=np.array(part.guessed)) if part.guessed else split, classes


def _without_unlabelled(part: RawSplit, problems: list[Problem]) -> RawSplit:
    """A part that has no labels at all stays whole."""
    rows = [row for row, label in enumerate(part.labels or ()) if label is None]
    if not rows or not _is_labelled(part):
        return part
    names = tuple(overlaps.names_of(part.inputs, rows))
    problems.append(Problem("unlabelled", f"left out {counted(len(rows), 'row')} without a label", names))
    return _without(part, rows)


def _without_damaged(
    part: RawSplit,
    classes: Sequence[Label],
    where: str,
    problems: list[Problem],
    kept_bytes: int,
    cluster: Cluster | None,
) -> RawSplit:
    """This is where picture files are first decoded."""
    if not isinstance(part.inputs, ListedPictures) or not (damaged := part.inputs.scan(kept_bytes, cluster)):
        return part
    causes = tuple(map(str, damaged.values()))
    require(len(damaged) < len(part.inputs), f"no picture in {where} can be read: {causes[0]}")
    part = _without(part, list(damaged))
    summary = f"skipped {counted(len(damaged), 'damaged picture')}"
    if lost := sorted(map(str, set(classes) - set(part.labels or ()))):
        summary += f", and so all of class {some(lost)}"
    problems.append(Problem("damaged", summary, causes))
    return part


def _without(part: RawSplit, rows: list[int]) -> RawSplit:
    kept = np.delete(np.arange(len(part.inputs)), rows)
    labels = part.labels and [part.labels[row] for row in kept.tolist()]
    guessed = part.guessed and [part.guessed[row] for row in kept.tolist()]
    return RawSplit(taken(part.inputs, kept), labels, guessed=guessed)


def _extended(known: Sequence[Label], own: Sequence[Label]) -> tuple[Label, ...]:
    """The known classes, and then those of `own` that match none of them."""
    return *known, *(name for name, number in zip(own, class_numbers(own, known), strict=True) if number < 0)


def _matched(split: Split, own: Sequence[Label], known: Sequence[Label], where: str, problems: list[Problem]) -> Split:
    split, unknown = matched(split, own, known)
    require(len(split), f"none of the classes in {where} ({some(own)}) is one of those in training ({some(known)})")
    problems += unknown
    return split


def _aligned(part: RawSplit, train: RawSplit, where: str) -> RawSplit:
    """The part with its columns in the training data's order, if it is of the same kind."""
    theirs, ours = _kind(part.inputs), _kind(train.inputs)
    require(theirs == ours, f"{where} has {theirs}, and the training data has {ours}")
    if not part.columns or not train.columns or part.columns == train.columns:
        return part
    same = set(part.columns) == set(train.columns) and len(set(part.columns)) == len(part.columns)
    require(same, f"{where} names its columns differently from the training data")
    return part._replace(inputs=part.inputs[:, list(map(part.columns.index, train.columns))])


def _kind(inputs: Pictures | Array) -> str:
    return "pictures" if isinstance(inputs, Pictures) else counted(inputs.shape[1], "column")
