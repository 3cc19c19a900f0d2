"""Which pictures a model learned from, so that it is never scored on them.

A model keeps 32 bits of each picture's fingerprint. Of many pictures it keeps only the smallest (a bottom-k sketch),
so it can tell for a random sample of any data: the pictures whose own bits are as small.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.data.dataset import Problem, Split, counted
from pixhop.data.overlaps import names_of
from pixhop.data.readers.contents import split_called

MOST_REMEMBERED = 8192  # 32 KiB of the model file
_STRAYS = 0.01  # with no larger a share of learned pictures in the sample, the data is new
_LEAK = 0.1  # up to this share, the user's own split is scored whole, as `train` scores it


class Scorable(NamedTuple):
    rows: Array  # a mask
    problems: list[Problem]  # why others are left out


def hashes_of(*splits: Split | None) -> Array:
    """For `Model.learned`."""
    return np.unique(_bits(np.concatenate([split.fingerprints for split in splits if split])))[:MOST_REMEMBERED].copy()


def scorable(split: Split, learned: Array | None, set_aside: bool) -> Scorable:
    """The rows that give a fair score. `set_aside` says that the user keeps them for testing."""
    rows, problems = _unlearned(split, learned, set_aside)
    if (guessed := rows & split.guessed).any():
        summary = f"left out of the score {counted(guessed.sum())} that no person named"
        problems.append(_problem("guessed", summary, split, guessed))
    return Scorable(rows & ~split.guessed, problems)


def is_set_aside(spec: str, part: str) -> bool:
    """Whether a part of DATA is a test or validation split, or DATA itself is named as one."""
    return not {part, split_called(Path(spec).stem)}.isdisjoint(("test", "validation"))


def _unlearned(split: Split, learned: Array | None, set_aside: bool) -> Scorable:
    bits, everything = _bits(split.fingerprints), np.ones(len(split), bool)
    if learned is None:
        can_tell = seen = ~everything
    else:
        can_tell = bits <= learned.max() if len(learned) >= MOST_REMEMBERED else everything
        seen = np.isin(bits, learned)
    if not can_tell.any() and not set_aside:
        summary = "the model cannot tell whether it learned from these pictures (if it did not, use evaluate --unseen)"
        return Scorable(~everything, [_problem("learned", summary, split, everything)])
    if not seen.any():
        return Scorable(everything, [])
    share = seen.sum() / can_tell.sum()
    if set_aside and share <= _LEAK:
        summary = f"the model learned from {seen.sum():,} of the scored pictures"
        return Scorable(everything, [_problem("leak", summary, split, seen)])
    rows = ~np.isin(split.groups, split.groups[seen]) & (everything if share <= _STRAYS else can_tell)
    what = "learned from" if can_tell.all() else "may have learned from"
    summary = f"left out of the score {counted((~rows).sum())} that the model {what}, or their near-duplicates"
    return Scorable(rows, [_problem("learned", summary, split, ~rows)])


def _problem(kind: str, summary: str, split: Split, rows: Array) -> Problem:
    return Problem(kind, summary, tuple(names_of(split.inputs, np.flatnonzero(rows))))


def _bits(fingerprints: Integers) -> Array:
    return fingerprints.astype(np.uint32)
