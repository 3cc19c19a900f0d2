"""Holding out a part of the data without letting anything leak into it."""

from typing import NamedTuple

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.data.dataset import Dataset, Split
from pixhop.errors import require

_SCORED_SHARE = 0.2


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
    held = held_out(train.labels, train.groups, _SCORED_SHARE, seed)
    require(held.any(), f"{dataset.name}: no class has a second row or group to hold out: add some, or give --test")
    return Roles(train.take(~held), None, train.take(held), "held-out")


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
    for label in np.flatnonzero(np.bincount(labels[~held[group_of]], minlength=len(counts)) == 0):
        held[group_of[np.argmax(labels == label)]] = False
    return held[group_of]


def _nearest(groups: Integers, sizes: Integers, share: float) -> Integers:
    """The first groups, at least one and never all, that come nearest to the share. Outsize ones go last."""
    wanted = share * sizes.sum()
    order = np.argsort(sizes > max(1.5 * wanted, sizes.min()), kind="stable")
    return groups[order[: np.abs(np.cumsum(sizes[order])[:-1] - wanted).argmin() + 1]]
