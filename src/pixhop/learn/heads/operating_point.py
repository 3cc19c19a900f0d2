"""Reaching a class's recall, by split conformal prediction (Vovk et al., 2005)."""

from dataclasses import replace
from functools import partial
from math import ceil, floor

import numpy as np

from pixhop import inference
from pixhop.arrays import Array, Scalar
from pixhop.data.dataset import Split, class_numbers, some
from pixhop.data.splitting import held_out
from pixhop.errors import require
from pixhop.model.heads.classifier import Classifier, OperatingPoint, shortfalls
from pixhop.model.model import Model
from pixhop.options import Recall

_MOST_HELD = 1 / 3  # of the class's pictures
_MISSES = 10  # that the held-out pictures should have room for, which steadies the margin


def set_aside(split: Split, classes: tuple[Scalar, ...], asked: Recall | None, seed: int) -> tuple[Split, Split]:
    """The pictures to train on, and those that will set the margin, which must not even choose a setting."""
    if not asked:
        return split, split.take(slice(0))
    assert split.labels is not None
    own = split.labels == _number(asked[0], classes)
    share = min(_MOST_HELD, _MISSES / (1 - asked[1]) / max(own.sum(), 1))
    held = held_out(split.labels, split.groups, share, seed) & own
    return split.take(~np.isin(split.groups, split.groups[held])), split.take(held)


def with_recall(model: Model[Classifier], held: Split, asked: Recall) -> Model[Classifier]:
    """With the least margin that catches this share of new pictures on average, or else all that are `held`."""
    label, recall, margin = _number(asked[0], model.head.classes), asked[1], 0.0
    count = len(np.unique(held.groups))
    if count:
        behind = inference.outputs(model, held.inputs, function=partial(_shortfalls, label))
        # The kth worst of n is passed by a new picture with a chance of k / (n + 1).
        worst = max(floor((1 - recall) * (count + 1) + 1e-9), 1)
        margin = float(np.sort(behind)[::-1][(worst - 1) * len(held) // count])
    point = OperatingPoint(label=label, margin=margin, recall=recall, held=count)
    return replace(model, head=replace(model.head, operating_point=point))


def too_few(point: OperatingPoint, name: Scalar) -> str:
    needed = ceil(ceil(point.recall / (1 - point.recall) - 1e-9) / _MOST_HELD)
    return (
        f"Too few pictures of {name} to promise a recall of {100 * point.recall:g}%: the {point.held:,} that were set "
        f"aside promise {point.held / (point.held + 1):.1%}, and it takes about {needed:,} different ones in all"
    )


def _number(name: Scalar, classes: tuple[Scalar, ...]) -> int:
    label = int(class_numbers([name], classes)[0])
    require(label >= 0, f"a recall is asked for {name}, which is not among the classes: {some(classes)}")
    return label


def _shortfalls(label: int, model: Model[Classifier], pixels: Array) -> Array:
    return shortfalls(model.head.scored(model.features(pixels))[1], label)
