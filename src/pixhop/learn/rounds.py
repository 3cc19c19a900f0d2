"""From features to a decision: LNT, DFT and trees, in one round or two."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from pixhop.arrays import Array, Floats, Integers
from pixhop.learn.boosting import Curve, TreePlan
from pixhop.learn.calibration import calibrated
from pixhop.learn.dft import dft_losses, lowest
from pixhop.learn.source import Batch, Source
from pixhop.model.model import Round, chained, entropy, softmax
from pixhop.model.stages import Affine, Trees

_DFT_ROWS = 10_000
_REFINING_ROWS = 60_000  # for trees that start from a linear fit, which has seen them all
_LEAST_HARD = 5  # rows of each class in round two, which could otherwise never name that class


class LntPlan(Protocol):
    @property
    def linear(self) -> bool:
        """Whether the first generated features are the classes' scores, for the trees to start from."""

    @property
    def absorbs(self) -> bool:
        """Whether it calibrates its own scores, and then learns from the held-out rows too."""

    def fit(self, train: Source, held: Source | None, classes: int, seed: int) -> tuple[Affine, ...]:
        """The maps that, one after the other, generate features."""


@dataclass(frozen=True, eq=False, kw_only=True)
class History:
    """What training saw. The DFT losses, one for each column and not sorted, are the last round's."""

    raw_losses: Array = field(default_factory=lambda: np.zeros(0))
    generated_losses: Array = field(default_factory=lambda: np.zeros(0))
    curves: tuple[Curve, ...] = ()  # one for each round that tried trees


class Decision(NamedTuple):
    rounds: tuple[Round, ...]
    gate: float
    history: History


@dataclass(frozen=True, kw_only=True)
class RoundPlan:
    lnt: LntPlan | None = None
    raw: int | None = None  # how many of the given columns DFT keeps for the trees; None keeps all
    generated: int | None = None  # and how many of the LNT's, besides its scores if it is linear
    trees: TreePlan | None = None
    # An LNT fits its own rows better than unseen ones, which misleads the trees. With several folds, each row's
    # features come from an LNT that was fitted to the other folds.
    folds: int = 1

    @property
    def absorbs(self) -> bool:
        return bool(self.lnt and self.lnt.absorbs)

    def fit(self, train: Source, held: Source | None, classes: int, seed: int) -> Decision:
        lnt = self.lnt.fit(train, held, classes, seed) if self.lnt else ()
        decision = Round(lnt=lnt, linear=bool(self.lnt and self.lnt.linear))
        sample = train.where(np.random.default_rng(seed).permutation(len(train)) < _DFT_ROWS)
        history = History(raw_losses=dft_losses(sample, classes))
        if lnt:
            generated = sample.map(partial(_generated, lnt)).kept("Testing features")
            history = replace(history, generated_losses=dft_losses(generated, classes))
        width, scores = len(history.raw_losses), classes * decision.linear
        if self.trees:
            raw = lowest(history.raw_losses, self.raw)
            new = np.r_[:scores, scores + lowest(history.generated_losses[scores:], self.generated)]
            generate = self._for_trees(lnt, train, held, classes, seed)
            if decision.linear:
                train = train.where(np.random.default_rng(seed).permutation(len(train)) < _REFINING_ROWS)
            table = train.map(partial(_table, generate, new, raw))
            table = (table.gathered if decision.linear else table.kept)("Generating features")
            held_table = held.map(partial(_table, partial(_generated, lnt), new, raw)).kept() if held else None
            trees, curve = self.trees.fit(table, held_table, classes, seed, decision.linear)
            decision = replace(decision, trees=trees and _renumbered(trees, np.r_[width + new, raw]))
            history = replace(history, curves=(curve,))
        decision = _pruned(decision, width, scores)
        if held and not self.absorbs:
            held_scores = held.through(partial(decision.scores, classes=classes))
            decision = replace(decision, sharpness=calibrated(held_scores, held.labels)[0])
        return Decision((decision,), 0.0, history)

    def _for_trees(
        self, lnt: tuple[Affine, ...], train: Source, held: Source | None, classes: int, seed: int
    ) -> Callable[[Batch], Floats]:
        """How the training rows get their generated features."""
        if not self.lnt or self.folds == 1:
            return partial(_generated, lnt)
        ids, firsts = np.unique(train.ids, return_index=True)
        fold_of, count = np.zeros(ids[-1] + 1, np.uint8), min(self.folds, len(ids))
        fold_of[ids[np.argsort(train.labels[firsts], kind="stable")]] = np.arange(len(ids)) % count
        others = (train.where(fold_of[train.ids] != fold) for fold in range(count))
        return partial(_cross_generated, [self.lnt.fit(rows, held, classes, seed) for rows in others], fold_of)


@dataclass(frozen=True, kw_only=True)
class DecisionPlan:
    first: RoundPlan
    second: RoundPlan | None = None
    hard_share: float = 0.6  # the paper's c1: the share of the training rows that round two learns from
    gate_share: float = 0.2  # its c2: the share of unseen rows that the gate sends to round two
    held_share: float = 0.1  # of the training data, for whoever calls `fit` to hold out; 0 if it needs none

    def fit(self, train: Source, held: Source | None, classes: int, seed: int) -> Decision:
        return self.following(self.first.fit(train, held, classes, seed), train, held, classes, seed)

    def following(self, first: Decision, train: Source, held: Source | None, classes: int, seed: int) -> Decision:
        """The whole decision, given its fitted first round."""
        if not self.second:
            return first
        doubt = partial(_entropies, first.rounds[0], classes)
        entropies = train.through(doubt)
        train = train.where(_hardest(entropies, train.labels, self.hard_share))
        if held:
            # Trees are surer of the rows that they learned from, so only unseen rows can place the gate.
            entropies = held.through(doubt)
            held = held.where(_hardest(entropies, held.labels, max(self.hard_share, self.gate_share)))
        gate = max(float(np.quantile(entropies, 1 - self.gate_share)), 0.0)
        second = self.second.fit(train, held, classes, seed)
        history = replace(second.history, curves=first.history.curves + second.history.curves)
        return Decision(first.rounds + second.rounds, gate, history)


def _generated(lnt: tuple[Affine, ...], batch: Batch) -> Floats:
    return chained(lnt, batch.x)


def _cross_generated(lnts: list[tuple[Affine, ...]], fold_of: Integers, batch: Batch) -> Floats:
    generated = np.empty((len(batch.x), lnts[0][-1].outputs), np.float32)
    for fold, lnt in enumerate(lnts):
        rows = fold_of[batch.ids] == fold
        generated[rows] = chained(lnt, batch.x[rows])
    return generated


def _table(generate: Callable[[Batch], Floats], new: Integers, raw: Integers, batch: Batch) -> Floats:
    """What the trees choose from. Generated columns come first, as boosting finds its starting scores there."""
    given = batch.x if len(raw) == batch.x.shape[1] else batch.x.take(raw, axis=1)
    return np.concatenate([generate(batch).take(new, axis=1), given], axis=1) if len(new) else given


def _entropies(decision: Round, classes: int, features: Floats) -> Floats:
    return entropy(softmax(decision.scores(features, classes)))


def _hardest(entropies: Floats, labels: Integers, share: float) -> Array:
    order = np.argsort(-entropies, kind="stable")
    hard, ranked = np.zeros(len(order), bool), labels[order]
    hard[order[: round(share * len(order))]] = True
    for label in np.unique(labels):
        hard[order[ranked == label][:_LEAST_HARD]] = True
    return hard


def _renumbered(trees: Trees, numbers: Integers) -> Trees:
    return replace(trees, columns=np.where(trees.columns >= 0, numbers[trees.columns], -1).astype(np.int32))


def _pruned(decision: Round, width: int, scores: int) -> Round:
    """The same round, generating only its scores and the features that its trees read."""
    if not decision.lnt:
        return decision
    *before, last = decision.lnt
    trees = decision.trees
    used = np.union1d(np.arange(scores), trees.columns[trees.columns >= width] - width if trees else []).astype(int)
    if not len(used):
        return replace(decision, lnt=())
    numbers = np.arange(width + last.outputs)
    numbers[width + used] = width + np.arange(len(used))
    last = replace(last, weights=last.weights.take(used, axis=1), bias=last.bias[used])
    return replace(decision, lnt=(*before, last), trees=trees and _renumbered(trees, numbers))
