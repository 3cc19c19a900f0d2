"""Rows that belong together: identical pictures, and those that --group-by ties."""

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixhop.arrays import Array
from pixhop.dask_cluster import Cluster
from pixhop.data.dataset import Label, Problem, Split, counted, fingerprints, first_rows, noun_for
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
    prints = {name: fingerprints(split.inputs, cluster) for name, split in splits.items()}
    problems = _two_labels(list(splits.values()), np.concatenate(list(prints.values())), classes) if classes else []
    if "train" not in splits:
        return problems
    train = splits["train"]
    for name, split in splits.items():
        if split is train:
            continue
        if len(rows := np.flatnonzero(np.isin(prints[name], prints["train"]))):
            known, firsts = np.unique(prints["train"], return_index=True)
            twins = names_of(train.inputs, firsts[np.searchsorted(known, prints[name][rows])])
            pairs = tuple(map("{} = {}".format, names_of(split.inputs, rows), twins))
            summary = f"training also has {len(rows):,} of the {name} split's {noun_for(split.inputs)}s"
            problems.append(Problem("leak", summary, pairs))
        if pattern:
            ours, theirs = (names_of(part.inputs, range(len(part))) for part in (train, split))
            seen = set(_keys(ours, pattern)) - {None}
            if shared := tuple(path for path, key in zip(theirs, _keys(theirs, pattern), strict=True) if key in seen):
                summary = f"training shares a group with {len(shared):,} of the {name} split's pictures"
                problems.append(Problem("leak", summary, shared))
    return problems


def names_of(inputs: Any, rows: Sequence[int] | Array) -> list[str]:
    return inputs.take(np.asarray(rows)).names if isinstance(inputs, Pictures) else [f"row {row + 1}" for row in rows]


def _keys(names: list[str], pattern: re.Pattern[str]) -> list[object]:
    """The pattern's groups or whole match, in the file's name or else in its path below the folder that all share."""
    start = os.path.commonprefix(names)  # noqa: RUF071  cut back to a whole folder below
    shared = start.replace(os.sep, "/").rfind("/") + 1
    paths = (name[shared:].replace(os.sep, "/") for name in names)
    matches = (pattern.search(path.rpartition("/")[2]) or pattern.search(path) for path in paths)
    return [match and (match.groups() or match[0]) for match in matches]


def _two_labels(splits: list[Split], prints: Array, classes: Sequence[Label]) -> list[Problem]:
    labels = np.concatenate([split.labels for split in splits if split.labels is not None])
    twins = first_rows(prints)
    rows = np.flatnonzero(labels != labels[twins])
    if not len(rows):
        return []
    names = [name for split in splits for name in names_of(split.inputs, range(len(split)))]
    pairs = (" = ".join(f"{names[at]} ({classes[labels[at]]})" for at in (twins[row], row)) for row in rows)
    summary = f"found {counted(len(rows), noun_for(splits[0].inputs))} again under another label"
    return [Problem("two-labels", summary, tuple(pairs))]
