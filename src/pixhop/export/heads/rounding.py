"""How far an answer can move by rounding alone.

Another machine adds in another order. That moves every number a little, and a score by a whole leaf where a feature
lies on a tree's threshold. An answer outside these bounds has some other cause.
"""

import numpy as np
from scipy.special import entr

from pixhop.arrays import Array, Floats
from pixhop.model.affine import chained
from pixhop.model.heads.cascade import Cascade, Round
from pixhop.model.trees import Trees

_FEATURE_SLACK = 2e-5  # of the picture's largest feature
_SCORE_SLACK = 1e-3  # which moves a probability by 0.0005 at the most
_PROBABILITY_SLACK = 1e-6


def probability_bounds(head: Cascade, features: Floats) -> list[tuple[Array, Array]]:
    """For one picture, each probability's least and most: a pair for each round that may have the last word."""
    first = _round_bounds(head.rounds[0], features, len(head.classes))
    if len(head.rounds) == 1:
        return [first]
    least, most = (bound.clip(0, 1) for bound in first)
    stays = np.minimum(entr(least), entr(most)).sum() <= head.gate
    goes_on = entr(np.clip(np.exp(-1), least, most)).sum() > head.gate  # -p log p peaks at 1/e
    return [first] * bool(stays) + ([_round_bounds(head.rounds[1], features, len(head.classes))] if goes_on else [])


def is_rounding(head: Cascade, features: Floats, probabilities: Floats) -> bool:
    bounds = probability_bounds(head, features)
    return any(((least <= probabilities) & (probabilities <= most)).all() for least, most in bounds)


def _round_bounds(decision: Round, features: Floats, classes: int) -> tuple[Array, Array]:
    parts = [features, chained(decision.affines, features[None])[0]] if decision.affines else [features]
    table = np.concatenate(parts, dtype=float)
    slack = np.concatenate([np.full(len(part), _FEATURE_SLACK * np.abs(part).max()) for part in parts])
    bounds = np.zeros((2, classes))
    if decision.linear:
        scores = slice(len(features), len(features) + classes)
        bounds += table[scores] - slack[scores], table[scores] + slack[scores]
    if decision.trees:
        for bound, leaves in zip(bounds, _leaf_bounds(decision.trees, table, slack), strict=True):
            np.add.at(bound, decision.trees.votes, leaves)
    bounds = bounds * decision.inverse_temperature + [[-_SCORE_SLACK], [_SCORE_SLACK]]
    low, high = np.exp(np.maximum(bounds - bounds.max(), -700))
    least, most = low / (high.sum() - high + low), high / (low.sum() - low + high)
    return least - _PROBABILITY_SLACK, most + _PROBABILITY_SLACK


def _leaf_bounds(trees: Trees, table: Array, slack: Array) -> tuple[Array, Array]:
    """Each tree's lowest and highest leaf, going both ways wherever a column is within its slack of the threshold."""
    lowest, highest = np.full(len(trees.roots), np.inf), np.full(len(trees.roots), -np.inf)
    owners, nodes = np.arange(len(trees.roots)), trees.roots
    while len(nodes):
        columns, values = trees.columns[nodes], trees.values[nodes]
        leaf = columns < 0
        np.minimum.at(lowest, owners[leaf], values[leaf])
        np.maximum.at(highest, owners[leaf], values[leaf])
        left = ~leaf & (table[columns] - slack[columns] < values)
        right = ~leaf & (table[columns] + slack[columns] >= values)
        children = trees.lefts[nodes]
        reached = np.r_[owners[left], owners[right]] << 32 | np.r_[children[left], children[right] + 1]
        owners, nodes = np.divmod(np.unique(reached), 1 << 32)  # branches that join again are followed once
    return lowest, highest
