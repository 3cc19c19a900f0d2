"""Making a model small: weights in 8 bits, and nothing that goes unused."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from pixhop.model.model import Extractor, Model
from pixhop.model.stages import Weighted

Stage = TypeVar("Stage", bound=Weighted)


def quantised(stage: Stage) -> Stage:
    """The stage with int8 weights and a scale for each output."""
    weights = stage.real_weights
    scale = np.abs(weights).reshape(-1, stage.outputs).max(axis=0) / 127
    scale[scale == 0] = 1
    return replace(stage, weights=np.rint(weights / scale).astype(np.int8), scale=scale)


def shrunk(model: Model) -> Model:
    """A linear classifier with its LNT in 8 bits, and without the last hop's channels that the LNT never reads."""
    (decision,), (*hops, last) = model.rounds, model.extractor.hops
    (lnt,) = map(quantised, decision.lnt)
    if lnt.columns is not None:
        first = model.n_features - last.n_features
        used = np.isin(np.arange(last.outputs), (lnt.columns[lnt.columns >= first] - first) % last.outputs)
        used[0] |= not used.any()
        remains = np.r_[np.ones(first, bool), np.resize(used, last.n_features)]
        lnt = replace(lnt, columns=(np.cumsum(remains) - 1)[lnt.columns])
        assert last.scale is not None
        last = replace(last, weights=last.weights.compress(used, axis=3), bias=last.bias[used], scale=last.scale[used])
    return replace(model, extractor=Extractor(hops=(*hops, last)), rounds=(replace(decision, lnt=(lnt,)),))
