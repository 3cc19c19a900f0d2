"""Telling segmentation masks from the pictures that they lie beside."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from pixhop.data.decoding import DamagedPictureError, decoded
from pixhop.data.storage import Tree

_WORD = re.compile(
    r"(?<![a-z])(masks?|gt|ground[ _-]?truths?|labels?|annotations?|seg|segmentations?|trimaps?)(?![a-z])(.*/)?"
)
_SAMPLE = 9
_MAX_DETAIL = 0.4  # soft edges take up to a third of a small mask


def masks_among(pictures: Tree) -> set[str]:
    """The pictures whose names suggest masks, if they are also far flatter than the others.

    A name alone is not enough, as "mask" and "label" can be classes.
    """
    start = os.path.commonprefix(list(pictures)).rfind("/") + 1  # noqa: RUF071  cut back to a whole folder
    endings = {name.rpartition(".")[2] for name in pictures}
    stems = Counter(name.rpartition(".")[0] for name in pictures) if len(endings) > 1 else Counter()
    suspects: dict[tuple[object, ...], list[str]] = defaultdict(list)
    unnamed = []
    for name in pictures:
        stem, _, ending = name.rpartition(".")
        if words := tuple((word, bool(folders)) for word, folders in _WORD.findall(name[start:].lower())):
            suspects[ending, words, bool(_WORD.search(name.rpartition("/")[2].lower()))].append(name)
            continue
        unnamed.append(name)
        if stem and stems[stem] > 1:  # as X.png beside X.jpg
            suspects[(ending,)].append(name)
    masks: set[str] = set()
    for group in suspects.values():
        own = set(group)
        others = [name for name in unnamed if name not in own]
        if others and _detail(group, pictures) < min(_MAX_DETAIL, _detail(others, pictures) / 2):
            masks |= own
    return masks


def _detail(names: Sequence[str], pictures: Tree) -> float:
    """The share of a typical picture's pixels that have none of its four commonest values."""
    shares = []
    for name in names[:: 1 + len(names) // _SAMPLE]:
        try:
            values = decoded(pictures[name]).sum(axis=2)
        except DamagedPictureError:
            continue
        shares.append(1 - np.sort(np.unique(values, return_counts=True)[1])[-4:].sum() / values.size)
    return float(np.median(shares)) if shares else _MAX_DETAIL
