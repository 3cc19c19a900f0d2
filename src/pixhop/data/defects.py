"""Data for inspection: which pictures are good, and the masks that show where the others' defects are."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.data.dataset import Label, Split
from pixhop.data.decoding import DamagedPictureError, decoded, is_picture
from pixhop.data.readers.masks import masks_among
from pixhop.data.storage import File
from pixhop.data.tree import listed
from pixhop.model.preparation import Preparation

GOOD = "good"

_GOOD_NAME = re.compile(
    r"(good|ok|okay|normal|nominal|pass|passed|intact|healthy|flawless"
    r"|(no|non|not|un)[ _-]?(defect|damage|anomal)[a-z]*|(defect|anomaly)[ _-]?free)([ _-].*)?",
    re.IGNORECASE,
)
_MASK_SUFFIX = re.compile(r"[ _-](mask|gt|label|seg)$", re.IGNORECASE)
_LARGEST_GROUP = 0.05  # of the pictures


def kinds_of(classes: Sequence[Label], good: Sequence[Label] = ()) -> tuple[tuple[Label, ...], Integers]:
    """GOOD and then the kinds of defect, and each class's number among them. The classes in `good` count as good."""
    defective = np.array([name not in good and not _GOOD_NAME.fullmatch(str(name)) for name in classes], bool)
    kinds = (name for name, is_defect in zip(classes, defective, strict=True) if is_defect)
    return (GOOD, *kinds), defective.cumsum() * defective


def renumbered(split: Split, numbers: Integers) -> Split:
    return replace(split, labels=numbers[split.labels])


def good_part(split: Split) -> Split:
    return split.take(np.asarray(split.labels) == 0)


def defective_part(split: Split) -> Split:
    return split.take(np.asarray(split.labels) != 0)


def small_groups(groups: Integers) -> Integers:
    """The groups, with large ones cut into runs of neighbouring rows.

    Under a fixed camera all parts of one look can pass for near-duplicates, and holding out a whole look would make
    its parts seem defective.
    """
    order = np.argsort(groups, kind="stable")
    within = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    runs = np.empty(len(groups), np.intp)
    runs[order] = np.cumsum(within % max(1, int(_LARGEST_GROUP * len(groups))) == 0) - 1
    return runs


class Masks:
    """Those in some DATA. `ground_truth/crack/007_mask.png` belongs to a picture such as `test/crack/007.jpg`.

    Where DATA is that `test` folder itself, they are found beside it.
    """

    def __init__(self, specs: Iterable[str]) -> None:
        files: dict[tuple[str, str], list[File]] = {}
        for spec in (spec for spec in specs if Path(spec).exists()):
            pictures = {name: file for name, file in listed(spec).items() if is_picture(file)}
            for file in (pictures[name] for name in masks_among(pictures)):
                files.setdefault(_key(file.path), []).append(file)
            folder = Path(spec).resolve()
            if folder.name == "test" and (beside := folder.with_name("ground_truth")).is_dir():
                for file in filter(is_picture, listed(str(beside)).values()):
                    files.setdefault(_key(file.path), [file])
        self._files = {key: own[0] for key, own in files.items() if len(own) == 1}

    @property
    def paths(self) -> set[str]:
        return {file.path for file in self._files.values()}

    def has(self, picture: str) -> bool:
        return _key(picture) in self._files

    def of(self, picture: str, preparation: Preparation) -> Array | None:
        """Which pixels of the prepared picture are defective, if its mask is there and can be read."""
        if not self.has(picture):
            return None
        try:
            values = decoded(self._files[_key(picture)], 2 * max(preparation.shape))[..., :3].max(axis=2)
        except DamagedPictureError:
            return None
        marked = (values > values.max() / 2).astype(np.uint8) * np.uint8(255)
        return replace(preparation, channels=1).prepare(marked[None, :, :, None])[0, :, :, 0] > 127


def _key(path: str) -> tuple[str, str]:
    return PurePath(path).parent.name, _MASK_SUFFIX.sub("", PurePath(path).stem)
