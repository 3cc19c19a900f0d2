"""Rows that belong together: duplicates, near-duplicates, and those that --group-by ties."""

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.dask_cluster import Cluster
from pixhop.data import near_duplicates
from pixhop.data.dataset import Label, Problem, Split, counted, first_rows, noun_for
from pixhop.data.pictures import Pictures
from pixhop.errors import require


def group_keys(inputs: Any, pattern: re.Pattern[str], problems: list[Problem]) -> list[int]:
    """A number for each row, the same where the pattern finds the same."""
    names = names_of(inputs, range(len(inputs)))
    keys = _keys(names, pattern)
    loose = tuple(name for name, key in zip(names, keys, strict=True) if key is None)
    require(len(loose) < len(names), f"--group-by {pattern.pattern} matches none of the names, such as {names[0]}")
    if loose:
        problems.append(Problem("ungrouped", f"--group-by does not match {counted(len(loose))}", loose))
    firsts: dict[object, int] = {}
    return [row if key is None else firsts.setdefault(key, row) for row, key in enumerate(keys)]


def found(
    splits: dict[str, Split], classes: Sequence[Label], pattern: re.Pattern[str] | None, cluster: Cluster | None = None
) -> list[Problem]:
    """Identical pictures under two labels, and pictures or groups on both sides of the user's split."""
    problems = _two_labels(list(splits.values()), classes) if classes else []
    if "train" not in splits:
        return problems
    train = splits["train"]
    others = {name: split for name, split in splits.items() if split is not train}
    for (name, split), lookalikes in zip(
        others.items(), _lookalikes(train, list(others.values()), cluster), strict=True
    ):
        identical = _rows_in(train.fingerprints, split.fingerprints)
        lookalikes[identical >= 0] = -1
        for what, sign, found_at in ("also has", "=", identical), ("has a near-duplicate of", "~", lookalikes):
            if len(rows := np.flatnonzero(found_at >= 0)):
                pairs = zip(names_of(split.inputs, rows), names_of(train.inputs, found_at[rows]), strict=True)
                summary = f"training {what} {len(rows):,} of the {name} split's {noun_for(split.inputs)}s"
                problems.append(Problem("leak", summary, tuple(map(f" {sign} ".join, pairs))))
        if pattern:
            ours, theirs = (names_of(part.inputs, range(len(part))) for part in (train, split))
            seen = set(_keys(ours, pattern)) - {None}
            if shared := tuple(path for path, key in zip(theirs, _keys(theirs, pattern), strict=True) if key in seen):
                summary = f"training shares a group with {len(shared):,} of the {name} split's pictures"
                problems.append(Problem("leak", summary, shared))
    return problems


def names_of(inputs: Any, rows: Sequence[int] | Array) -> list[str]:
    return inputs.take(np.asarray(rows)).names if isinstance(inputs, Pictures) else [f"row {row + 1}" for row in rows]


def _lookalikes(train: Split, others: list[Split], cluster: Cluster | None) -> list[Integers]:
    """For each row of the other splits, a row of training that is its near-duplicate, or -1."""
    if not others or not isinstance(train.inputs, Pictures):
        return [np.full(len(split), -1) for split in others]
    splits = [train, *others]
    labels = None if train.labels is None else _all_labels(splits)
    values = None if train.values is None else np.concatenate([np.asarray(split.values) for split in splits])
    thumbnails = np.concatenate([split.inputs.thumbnails(cluster) for split in splits])
    groups = near_duplicates.groups(thumbnails, labels, values)
    ours, *theirs = np.split(groups, np.cumsum([len(split) for split in splits[:-1]]))
    return [_rows_in(ours, each) for each in theirs]


def _rows_in(known: Integers, keys: Integers) -> Integers:
    """For each key, the first row of `known` that has it, or -1."""
    firsts = first_rows(np.concatenate([known, keys]))[len(known) :]
    return np.where(firsts < len(known), firsts, -1)


def _all_labels(splits: list[Split]) -> Integers:
    return np.concatenate([split.labels for split in splits if split.labels is not None])


def _keys(names: list[str], pattern: re.Pattern[str]) -> list[object]:
    """The pattern's groups or whole match, in the file's name or else in its path below the folder that all share."""
    start = os.path.commonprefix(names)  # noqa: RUF071  cut back to a whole folder below
    shared = start.replace(os.sep, "/").rfind("/") + 1
    paths = (name[shared:].replace(os.sep, "/") for name in names)
    matches = (pattern.search(path.rpartition("/")[2]) or pattern.search(path) for path in paths)
    return [match and (match.groups() or match[0]) for match in matches]


def _two_labels(splits: list[Split], classes: Sequence[Label]) -> list[Problem]:
    labels = _all_labels(splits)
    identical = first_rows(np.concatenate([split.fingerprints for split in splits]))
    rows = np.flatnonzero(labels != labels[identical])
    if not len(rows):
        return []
    names = [name for split in splits for name in names_of(split.inputs, range(len(split)))]
    pairs = (" = ".join(f"{names[at]} ({classes[labels[at]]})" for at in (identical[row], row)) for row in rows)
    summary = f"found {counted(len(rows), noun_for(splits[0].inputs))} again under another label"
    return [Problem("two-labels", summary, tuple(pairs))]
