"""Making a model small: weights in 8 bits, and nothing that goes unused."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from pixhop.arrays import Shape
from pixhop.model import extraction
from pixhop.model.affine import Weighted
from pixhop.model.heads.cascade import Cascade
from pixhop.model.stages.hop import Hop

Stage = TypeVar("Stage", bound=Weighted)


def quantised(stage: Stage) -> Stage:
    """The stage with int8 weights and a scale for each output."""
    weights = stage.real_weights
    scale = np.abs(weights).reshape(-1, stage.outputs).max(axis=0) / 127
    scale[scale == 0] = 1
    return replace(stage, weights=np.rint(weights / scale).astype(np.int8), scale=scale)


def shrunk(stages: tuple[Hop, ...], head: Cascade, shape: Shape) -> tuple[tuple[Hop, ...], Cascade]:
    """A linear classifier with its LNT in 8 bits, and without the last hop's channels that the LNT never reads."""
    (decision,), (*hops, last) = head.rounds, stages
    (lnt,) = map(quantised, decision.affines)
    if lnt.columns is not None:
        *before, own = extraction.feature_counts(stages, shape)
        first = sum(before)
        used = np.isin(np.arange(last.outputs), (lnt.columns[lnt.columns >= first] - first) % last.outputs)
        used[0] |= not used.any()
        remains = np.r_[np.ones(first, bool), np.resize(used, own)]
        lnt = replace(lnt, columns=(np.cumsum(remains) - 1)[lnt.columns])
        assert last.scale is not None
        last = replace(last, weights=last.weights.compress(used, axis=3), bias=last.bias[used], scale=last.scale[used])
    return (*hops, last), replace(head, rounds=(replace(decision, affines=(lnt,)),))
