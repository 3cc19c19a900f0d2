"""Holding out a part of the data without letting anything leak into it."""

import time
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.data.dataset import Dataset, Split
from pixhop.errors import PixhopError

FOLDS = 5
_FEWEST_SCORED = 5  # groups of a class. With fewer, a recall of 100% could well be one of 50%.
_CROSS_VALIDATION_SECONDS = 60
_FEW_PICTURES = 5000  # if so few take longer than that to train on, the time went into compiling kernels


class Roles(NamedTuple):
    train: Split
    validation: Split | None  # may guide training
    scored: Split  # never does
    part: str  # what the scored rows are called


def roles(dataset: Dataset, seed: int) -> Roles:
    """Score on the test split, or else on the validation split, or else on a fifth that is held out."""
    train = dataset.train
    if dataset.test:
        return Roles(train, dataset.validation, dataset.test, "test")
    if dataset.validation:
        return Roles(train, None, dataset.validation, "validation")
    fold = next(folds(train, seed), None)
    what = "picture that a person named" if train.guessed.any() else "row or group"
    if fold is None:
        raise PixhopError(f"{dataset.name}: no class has a second {what} to hold out: add some, or give --test")
    return Roles(fold[0], None, fold[1], "held-out")


def further_folds(split: Split, seed: int, train_seconds: float) -> Iterator[tuple[Split, Split]]:
    """The folds after the one that `roles` holds out, if that leaves a class too small to score.

    They end before the caller's work on them would pass a minute, going by the time that the last one took.
    """
    assert split.labels is not None
    classes = int(split.labels.max()) + 1
    groups = np.bincount(np.unique((split.groups * classes + split.labels)[~split.guessed]) % classes)
    if not ((groups > 1) & (np.round(groups / FOLDS) < _FEWEST_SCORED)).any():
        return
    start, seconds = time.monotonic(), train_seconds if len(split) > _FEW_PICTURES else 0
    for fold in islice(folds(split, seed), 1, None):
        begun = time.monotonic()
        if begun + seconds > start + _CROSS_VALIDATION_SECONDS:
            return
        yield fold
        seconds = time.monotonic() - begun


def folds(split: Split, seed: int) -> Iterator[tuple[Split, Split]]:
    """Up to FOLDS pairs of rows to train on and rows to score, by class and in whole groups.

    No row is scored twice. A guessed label never is, and nor is the only group of a class.
    """
    labels = np.zeros(len(split), np.intp) if split.labels is None else split.labels
    waiting = np.flatnonzero(~split.guessed)
    for left in range(FOLDS, 0, -1):
        if not len(waiting):
            return
        drawn = held_out(labels[waiting], split.groups[waiting], 1 / left, seed)
        last = left == 1 or not drawn.any()
        if last and left == FOLDS:
            return
        chosen = split.groups[waiting if last else waiting[drawn]]
        held = _sparing_classes(np.isin(split.groups, chosen), labels, split.groups)
        if (scored := held & ~split.guessed).any():
            yield split.take(~held), split.take(scored)
        if last:
            return
        waiting = waiting[~drawn]


def held_out(labels: Integers | None, groups: Integers | None, share: float, seed: int) -> Array:
    """A mask of about `share` of each class. Groups stay whole, and every class keeps a row outside the mask.

    A class gives up at least one group if it has two, so that a rare class is scored as well.
    """
    if groups is None:
        assert labels is not None
        groups = np.arange(len(labels))
    labels = np.zeros(len(groups), np.intp) if labels is None else np.unique(labels, return_inverse=True)[1]
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    counts = np.bincount(labels)
    # A group that spans classes is drawn as one of the rarest.
    by_rarity = np.argsort(counts[labels], kind="stable")
    owners = labels[by_rarity[np.unique(group_of[by_rarity], return_index=True)[1]]]

    order = np.random.default_rng(seed).permutation(len(sizes))
    order = order[np.argsort(owners[order], kind="stable")]
    held = np.zeros(len(sizes), bool)
    for own in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
        if len(own) > 1 and share > 0:
            held[_nearest(own, sizes[own], share)] = True
    return _sparing_classes(held[group_of], labels, groups)


def _sparing_classes(held: Array, labels: Integers, groups: Integers) -> Array:
    """The mask, less one group of each class that it covers whole."""
    covered = ~np.isin(labels, labels[~held])
    firsts = np.unique(labels[covered], return_index=True)[1]
    return held & ~np.isin(groups, groups[covered][firsts])


def _nearest(groups: Integers, sizes: Integers, share: float) -> Integers:
    """The first groups, at least one and never all, that come nearest to the share. Outsize ones go last."""
    wanted = share * sizes.sum()
    order = np.argsort(sizes > max(1.5 * wanted, sizes.min()), kind="stable")
    return groups[order[: np.abs(np.cumsum(sizes[order])[:-1] - wanted).argmin() + 1]]
