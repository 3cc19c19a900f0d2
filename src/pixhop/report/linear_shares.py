"""Each pixel's share of a linear head's log odds, handed back from the features through the hops."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixhop.arrays import Array, Pixels
from pixhop.kernels.grid import cell_span
from pixhop.learn.filters.mirror import unfolded
from pixhop.model import extraction
from pixhop.model.affine import chained
from pixhop.model.heads.linear import Linear
from pixhop.model.model import Model
from pixhop.model.stages.hop import Hop
from pixhop.model.stages.integer_hop import IntegerHop
from pixhop.model.stages.normaliser import Normaliser


def is_linear_answer(model: Model, picture: Pixels, answer: int) -> bool:
    """Whether the linear scores pick this class before any trees."""
    if isinstance(model.head, Linear):
        return True
    if _linear_weights(model) is None:
        return False
    scores = chained(model.head.rounds[0].affines, model.features(picture[None]))
    return bool(scores[0, : len(model.head.classes)].argmax() == answer)


def linear_shares(model: Model, picture: Pixels, blank: Pixels, answer: int, runner_up: int) -> Array:
    """Shares that add up to the linear log odds of the picture, less those of the blank."""
    head, pair = model.head, np.stack([picture, blank])
    weights = head.gradients(model.features(pair)) * head.scale if isinstance(head, Linear) else _linear_weights(model)
    assert weights is not None
    return _propagated_back(model.stages, pair, weights[:, answer] - weights[:, runner_up])


def _linear_weights(model: Model) -> Array | None:
    """Features x classes: the linear part of the log odds, if a cascade has one over its hops alone."""
    head = model.head
    (first, *later), only_hops = head.rounds, {type(stage) for stage in model.stages} == {Hop}
    if later or not only_hops or not first.linear or any(affine.rectifier != "none" for affine in first.affines):
        return None
    weights: Array = np.eye(first.affines[-1].outputs, len(head.classes)) * first.inverse_temperature
    widths = [model.n_features, *(affine.outputs for affine in first.affines[:-1])]
    for affine, width in zip(first.affines[::-1], widths[::-1], strict=True):
        read, weights = affine.real_weights @ weights, np.zeros((width, len(head.classes)))
        np.add.at(weights, np.arange(width) if affine.columns is None else affine.columns, read)
    return weights


def _propagated_back(hops: Sequence[Any], pair: Pixels, gradients: Array) -> Array:
    """Give each position of each hop's maps its share, and hand the shares back through the hops to the pixels."""
    maps = extraction.maps(hops, pair)
    hop_gradients = np.split(gradients, np.cumsum(extraction.feature_counts(hops, pair.shape[1:]))[:-1])
    evidence = np.zeros(maps[-1].shape[1:3])
    for at, hop in reversed(list(enumerate(hops))):
        if isinstance(hop, Normaliser):
            continue
        if hop.cells:
            evidence += _positions(hop, maps[at + 1], hop_gradients[at].reshape(*hop.cells, -1))
        down, across = (_spread(hop, evidence.shape[axis], maps[at].shape[axis + 1]) for axis in (0, 1))
        evidence = down.T @ evidence @ across
    return evidence


def _positions(hop: Hop | IntegerHop, maps: Array, gradients: Array) -> Array:
    if isinstance(hop, IntegerHop) or hop.root:  # √a - √b = (a - b) / (√a + √b), which is linear in the maps again
        roots = np.asarray(hop.features(maps)).sum(axis=0, dtype=float).reshape(gradients.shape)
        gradients = np.divide(gradients, roots, out=np.zeros_like(gradients), where=roots > 0)
    if isinstance(hop, IntegerHop):
        gradients = 64 * unfolded(gradients) if hop.mirrored else 128 * gradients
    change = maps[0].astype(np.float32) - maps[1]
    evidence = np.zeros(change.shape[:2])
    for row, column in np.ndindex(gradients.shape[:2]):
        rows = slice(*cell_span(row, gradients.shape[0], change.shape[0]))
        columns = slice(*cell_span(column, gradients.shape[1], change.shape[1]))
        evidence[rows, columns] += change[rows, columns] @ gradients[row, column] / evidence[rows, columns].size
    return evidence


def _spread(hop: Hop | IntegerHop, outputs: int, inputs: int) -> Array:
    """Along one side, each output's equal shares for the inputs under its windows. Padding's go to the edge."""
    output, pooled, tap = np.indices((outputs, hop.pool, hop.window))
    under = ((output * hop.pool + pooled) * hop.stride + tap - hop.pad).clip(0, inputs - 1)
    shares = np.zeros((outputs, inputs))
    np.add.at(shares, (output, under), 1 / (hop.pool * hop.window))
    return shares
