"""Holding out a part of the data without letting anything leak into it."""

import numpy as np

from pixhop.arrays import Array, Integers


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
