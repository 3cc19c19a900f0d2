"""Where to cut a pretrained network and which of its maps feed the head, found by trying them on a sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pixhop import threads
from pixhop.arrays import Array, Integers, Pixels, Shape
from pixhop.learn.filters.pretrained import with_cells
from pixhop.learn.heads.calibration import calibrated
from pixhop.learn.leave_one_out import wide_left_out_scores
from pixhop.model import extraction
from pixhop.model.parts import Stage
from pixhop.model.preparation import Preparation


@dataclass(frozen=True)
class FeatureSet:
    """The maps of a network that feed the head."""

    cells: Mapping[str, int]  # the convolutions that give features, and the side of each one's grid
    penalty: float = 0.12  # of the head, with as many features as pictures

    def penalty_for(self, features: int, pictures: int) -> float:
        return float(np.clip(self.penalty * features / pictures, 0.005, 3))


def _global_means(*names: str) -> dict[str, int]:
    return {f"blocks.{name}": 1 for name in names}


# The last features are noisier than those in the middle, so they need twice the penalty.
OBJECTS = FeatureSet(_global_means("0.0", "1.0", "2.5.wide", "3.0.wide", "3.2.wide", "4.0"), 0.25)
# These add a few tenths of a point. The head's work on them is small only beside the network's on large pictures.
MORE_OBJECTS = FeatureSet(
    _global_means(
        "0.0", "1.0", "2.2.wide", "2.5.wide", "3.0.pw_exp", "3.1.wide", "3.2.wide", "3.3.pw_exp", "3.5.pw_exp", "4.0"
    ),
    0.25,
)
TEXTURES = FeatureSet(_global_means("1.0", "2.2.wide", "2.5.wide", "3.0.pw_exp", "3.0.wide"))
SHAPES = FeatureSet({"blocks.2.2.wide": 3, "blocks.2.5.wide": 1})  # keeps where things are


class Trial(NamedTuple):
    preparation: Preparation
    feature_set: FeatureSet
    stages: tuple[Stage, ...]
    losses: Array  # each picture's log loss, under a head that did not learn from it

    @classmethod
    def of(
        cls,
        preparation: Preparation,
        feature_set: FeatureSet,
        stages: tuple[Stage, ...],
        table: Pixels,
        labels: Integers,
    ) -> "Trial":
        """`table` has the features that the stages give for the sample."""
        scores = wide_left_out_scores(table, labels, feature_set.penalty_for(table.shape[1], len(table)))
        return cls(preparation, feature_set, stages, calibrated(scores, labels)[1])


def cut_for(stages: Sequence[Stage], names: Sequence[str], feature_set: FeatureSet, shape: Shape) -> tuple[Stage, ...]:
    """The stages up to the last one that gives features. `names` are those of the hops, which follow a normaliser."""
    return with_cells(stages[: 2 + max(map(names.index, feature_set.cells))], names, feature_set.cells, shape)


def tables(cuts: Sequence[Sequence[Stage]], pixels: Pixels) -> list[Pixels]:
    """The features of several cuts of one network, which runs only once."""
    longest = max(cuts, key=len)

    def task(span: slice) -> list[Array]:
        made = extraction.maps(longest, pixels[span])
        return [np.hstack(extraction.columns(cut, made[: len(cut) + 1])) for cut in cuts]

    parts = threads.each(task, extraction.chunks(len(pixels), pixels.shape[1:], len(longest)))
    return [np.vstack(each) for each in zip(*parts, strict=True)]
