"""The LNT paper's head: LNT, DFT and trees, in one round or two."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pixhop.arrays import Array, Floats, Integers, Scalar
from pixhop.learn.features.dft import dft_losses, lowest
from pixhop.learn.features.lnt import SplitLnt
from pixhop.learn.heads.boosting import TreePlan
from pixhop.learn.heads.calibration import calibrated
from pixhop.learn.heads.fitted import Fitted, History
from pixhop.model.affine import Affine, chained
from pixhop.model.heads.cascade import Cascade, Round
from pixhop.model.heads.classifier import entropy, softmax
from pixhop.model.trees import Trees
from pixhop.sources.source import Batch, Source

_DFT_ROWS = 10_000
_LEAST_HARD = 5  # rows of each class in round two, which could otherwise never name that class


@dataclass(frozen=True, kw_only=True)
class RoundPlan:
    """Trees on the given features and, with an `lnt`, on those that it generates."""

    trees: TreePlan
    lnt: SplitLnt | None = None
    generated: int | None = None  # how many of the LNT's features DFT keeps; None keeps all
    # An LNT fits its own rows better than unseen ones, which misleads the trees. With several folds, each row's
    # features come from an LNT that was fitted to the other folds.
    folds: int = 1

    def fit(self, train: Source, held: Source | None, classes: int, seed: int) -> tuple[Round, History]:
        lnt = self.lnt.fit(train, classes, seed) if self.lnt else ()
        history = dft_history(train, lnt, classes, seed)
        selected, width = lowest(history.generated_losses, self.generated), len(history.raw_losses)
        generate = self._for_trees(lnt, train, classes, seed)
        table = train.map(partial(_table, generate, selected)).kept("Generating features")
        held_table = held.map(partial(_table, partial(_generated, lnt), selected)).kept() if held else None
        trees, curve = self.trees.fit(table, held_table, classes, seed)
        fitted = _pruned(Round(affines=lnt, trees=_renumbered(trees, np.r_[width + selected, :width])), width)
        return _with_temperature(fitted, held, classes), replace(history, curves=(curve,))

    def _for_trees(self, lnt: tuple[Affine, ...], train: Source, classes: int, seed: int) -> Callable[[Batch], Floats]:
        """How the training rows get their generated features."""
        if not self.lnt or self.folds == 1:
            return partial(_generated, lnt)
        ids, firsts = np.unique(train.ids, return_index=True)
        fold_of, count = np.zeros(ids[-1] + 1, np.uint8), min(self.folds, len(ids))
        fold_of[ids[np.argsort(train.labels[firsts], kind="stable")]] = np.arange(len(ids)) % count
        others = (train.where(fold_of[train.ids] != fold) for fold in range(count))
        return partial(_cross_generated, [self.lnt.fit(rows, classes, seed) for rows in others], fold_of)


@dataclass(frozen=True, kw_only=True)
class CascadePlan:
    first: RoundPlan
    second: RoundPlan | None = None
    hard_share: float = 0.6  # the paper's c1: the share of the training rows that round two learns from
    gate_share: float = 0.2  # its c2: the share of unseen rows that the gate sends to round two

    def fit(self, train: Source, held: Source | None, classes: tuple[Scalar, ...], seed: int) -> Fitted[Cascade]:
        first, history = self.first.fit(train, held, len(classes), seed)
        if not self.second:
            return Fitted(Cascade(classes=classes, rounds=(first,)), history)
        entropies_of = partial(_entropies, first, len(classes))
        entropies = train.through(entropies_of)
        train = train.where(_hardest(entropies, train.labels, self.hard_share))
        if held:
            # Trees are surer of the rows that they learned from, so only unseen rows can place the gate.
            entropies = held.through(entropies_of)
            held = held.where(_hardest(entropies, held.labels, max(self.hard_share, self.gate_share)))
        gate = max(float(np.quantile(entropies, 1 - self.gate_share)), 0.0)
        second, later = self.second.fit(train, held, len(classes), seed)
        head = Cascade(classes=classes, rounds=(first, second), gate=gate)
        return Fitted(head, replace(later, curves=history.curves + later.curves))


def dft_history(train: Source, affines: tuple[Affine, ...], classes: int, seed: int) -> History:
    sample = train.where(np.random.default_rng(seed).permutation(len(train)) < _DFT_ROWS)
    history = History(raw_losses=dft_losses(sample, classes))
    if not affines:
        return history
    generated = sample.map(partial(_generated, affines)).kept("Testing features")
    return replace(history, generated_losses=dft_losses(generated, classes))


def _with_temperature(fitted: Round, held: Source | None, classes: int) -> Round:
    if not held:
        return fitted
    scores = held.through(partial(fitted.scores, classes=classes))
    return replace(fitted, inverse_temperature=calibrated(scores, held.labels)[0])


def _generated(lnt: tuple[Affine, ...], batch: Batch) -> Floats:
    return chained(lnt, batch.x)


def _cross_generated(lnts: list[tuple[Affine, ...]], fold_of: Integers, batch: Batch) -> Floats:
    generated = np.empty((len(batch.x), lnts[0][-1].outputs), np.float32)
    for fold, lnt in enumerate(lnts):
        rows = fold_of[batch.ids] == fold
        generated[rows] = chained(lnt, batch.x[rows])
    return generated


def _table(generate: Callable[[Batch], Floats], selected: Integers, batch: Batch) -> Floats:
    return np.concatenate([generate(batch).take(selected, axis=1), batch.x], axis=1) if len(selected) else batch.x


def _entropies(fitted: Round, classes: int, features: Floats) -> Floats:
    return entropy(softmax(fitted.scores(features, classes)))


def _hardest(entropies: Floats, labels: Integers, share: float) -> Array:
    order = np.argsort(-entropies, kind="stable")
    hard, ranked = np.zeros(len(order), bool), labels[order]
    hard[order[: round(share * len(order))]] = True
    for label in np.unique(labels):
        hard[order[ranked == label][:_LEAST_HARD]] = True
    return hard


def _renumbered(trees: Trees, numbers: Integers) -> Trees:
    return replace(trees, columns=np.where(trees.columns >= 0, numbers[trees.columns], -1).astype(np.int32))


def _pruned(fitted: Round, width: int) -> Round:
    """The same round, generating only the features that its trees read."""
    trees = fitted.trees
    if not fitted.affines or not trees:
        return fitted
    *before, last = fitted.affines
    used = np.unique(trees.columns[trees.columns >= width]) - width
    if not len(used):
        return replace(fitted, affines=())
    numbers = np.arange(width + last.outputs)
    numbers[width + used] = width + np.arange(len(used))
    last = replace(last, weights=last.weights.take(used, axis=1), bias=last.bias[used])
    return replace(fitted, affines=(*before, last), trees=_renumbered(trees, numbers))
