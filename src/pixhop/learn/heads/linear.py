"""The presets' head: a linear classifier, which boosted trees on LNT features may refine."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pixhop.arrays import Floats, Scalar
from pixhop.learn.features.dft import lowest
from pixhop.learn.features.subclasses import Subclasses
from pixhop.learn.heads.boosting import TreePlan
from pixhop.learn.heads.calibration import calibrated
from pixhop.learn.heads.cascade import History, dft_history, pruned, renumbered, with_temperature
from pixhop.learn.heads.lda import Lda
from pixhop.learn.heads.logistic import Logistic
from pixhop.learn.ridge import Ridge, most_influential
from pixhop.model.affine import Affine
from pixhop.model.heads.cascade import Cascade, Round
from pixhop.sources.source import Batch, Source
from pixhop.sources.statistics import damped

_SAMPLE_ROWS = 6000
_TREE_ROWS = 60_000  # the trees start from a linear fit that has seen every row
_SUBCLASSES = 8


@dataclass(frozen=True, kw_only=True)
class LinearPlan:
    method: Lda | Logistic
    inputs: int | None = None  # how many features a budget has room for
    trees: TreePlan | None = None
    generated: int | None = None  # how many LNT features DFT keeps for the trees

    def fit(
        self, train: Source, held: Source | None, classes: tuple[Scalar, ...], seed: int
    ) -> tuple[Cascade, History]:
        count, judges = len(classes), held and held.originals()
        affine, scores = self.method.fit(train, held, count, seed)
        if self.inputs and self.inputs < len(affine.weights):
            deviations = damped(train.sample(_SAMPLE_ROWS, seed).x.std(axis=0)) + 1e-12
            columns = most_influential(affine.weights, 1 / deviations, self.inputs)
            affine, scores = self.method.fit(train.columns(columns), held and held.columns(columns), count, seed)
            affine = replace(affine, columns=columns)
        factor = calibrated(scores, (judges or train.originals()).labels)[0]
        fitted = Round(affines=(affine,), linear=True, inverse_temperature=factor)
        if not self.trees:
            return Cascade(classes=classes, rounds=(fitted,)), dft_history(train, (affine,), count, seed)
        both = _with_subclass_lnt(affine, train, seed)
        history = dft_history(train, (both,), count, seed)
        width, new = len(both.weights), np.r_[:count, count + lowest(history.generated_losses[count:], self.generated)]
        generate = partial(_generated, replace(both, weights=both.weights[:, new], bias=both.bias[new]))
        table = train.where(np.random.default_rng(seed).permutation(len(train)) < _TREE_ROWS).map(generate).gathered()
        trees, curve = self.trees.fit(table, judges and judges.map(generate).kept(), count, seed, linear=True)
        fitted = pruned(
            Round(affines=(both,), linear=True, trees=trees and renumbered(trees, width + new)), width, count
        )
        head = Cascade(classes=classes, rounds=(with_temperature(fitted, judges, count),))
        return head, replace(history, curves=(curve,))


def _with_subclass_lnt(scores: Affine, train: Source, seed: int) -> Affine:
    ridge = Ridge(Source.of(train.sample(_SAMPLE_ROWS, seed).x).moments(), 0.1, damp=True, dtype=np.float32)
    groups = train.reduce(Subclasses.fit(train, _SUBCLASSES, seed, ridge.gains).sums)
    lnt = Affine.centred(ridge.solve(groups.covariance), ridge.mean, groups.shares)
    return Affine(weights=np.hstack([scores.weights, lnt.weights]), bias=np.r_[scores.bias, lnt.bias])


def _generated(affine: Affine, batch: Batch) -> Floats:
    return affine(batch.x)
