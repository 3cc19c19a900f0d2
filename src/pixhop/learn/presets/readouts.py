"""Where to cut a pretrained network and which of its maps feed the head, found by trying them on a sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.linalg

from pixhop import threads
from pixhop.arrays import Array, Integers, Pixels, Shape
from pixhop.learn.filters.pretrained import with_cells
from pixhop.learn.heads.calibration import calibrated
from pixhop.model import extraction
from pixhop.model.parts import Stage
from pixhop.model.preparation import Preparation
from pixhop.sources.statistics import damped


@dataclass(frozen=True)
class Readout:
    cells: Mapping[str, int]  # the convolutions that give features, and the side of each one's grid
    penalty: float = 0.12  # of the head, with as many features as pictures

    def penalty_for(self, features: int, pictures: int) -> float:
        return float(np.clip(self.penalty * features / pictures, 0.005, 3))


def _whole(*names: str) -> dict[str, int]:
    return {f"blocks.{name}": 1 for name in names}


# The last features are noisier than those in the middle, so they need twice the penalty.
OBJECTS = Readout(_whole("2.5.wide", "3.0.wide", "3.2.wide", "4.0"), 0.25)
# These add up to a point. The head's work on them is small only beside the network's on large pictures.
MORE_OBJECTS = Readout({**OBJECTS.cells, **_whole("1.0", "3.0.pw_exp", "3.4.wide")}, 0.25)
TEXTURES = Readout(_whole("1.0", "2.2.wide", "2.5.wide", "3.0.pw_exp", "3.0.wide"))
LAYOUT = Readout({"blocks.2.2.wide": 3, "blocks.2.5.wide": 1})  # keeps where things are


class Trial(NamedTuple):
    preparation: Preparation
    readout: Readout
    stages: tuple[Stage, ...]
    losses: Array  # each picture's log loss


def read_out(stages: Sequence[Stage], names: Sequence[str], readout: Readout, shape: Shape) -> tuple[Stage, ...]:
    """The stages up to the last one that gives features. `names` are those of the hops, which follow a normaliser."""
    return with_cells(stages[: 2 + max(map(names.index, readout.cells))], names, readout.cells, shape)


def tables(cuts: Sequence[Sequence[Stage]], pixels: Pixels) -> list[Pixels]:
    """The features of several read-outs of one network, which runs only once."""
    longest = max(cuts, key=len)

    def task(span: slice) -> list[Array]:
        made = extraction.maps(longest, pixels[span])
        return [np.hstack(extraction.columns(cut, made[: len(cut) + 1])) for cut in cuts]

    parts = threads.each(task, extraction.chunks(len(pixels), pixels.shape[1:], len(longest)))
    return [np.vstack(each) for each in zip(*parts, strict=True)]


def tried(
    preparation: Preparation, readout: Readout, stages: tuple[Stage, ...], table: Pixels, labels: Integers
) -> Trial:
    scores = left_out_scores(table, labels, readout.penalty_for(table.shape[1], len(table)))
    return Trial(preparation, readout, stages, calibrated(scores, labels)[1])


def left_out_scores(table: Array, labels: Integers, penalty: float) -> Array:
    """Each row's scores from the ridge regression on all the other rows, in the form that suits a wide table."""
    rows, count = table.astype(np.float32), len(table)
    rows = (rows - rows.mean(axis=0)) / (damped(rows.std(axis=0)) + 1e-6)
    # The constant is a feature too large to be penalised, which makes it the intercept.
    inverse = scipy.linalg.inv((rows @ rows.T).astype(np.float64) + penalty * count * (np.eye(count) + 1e3))
    targets = np.eye(labels.max() + 1)[labels]
    return targets - inverse @ targets / inverse.diagonal()[:, None]
