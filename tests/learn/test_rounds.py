from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits

from pixhop.learn.features.lnt import SplitLnt
from pixhop.learn.heads.boosting import TreePlan
from pixhop.learn.heads.cascade import CascadePlan, RoundPlan
from pixhop.learn.heads.linear import LinearPlan
from pixhop.learn.heads.logistic import Logistic
from pixhop.model.heads.classifier import entropy
from pixhop.sources.source import Source

X, y = load_digits(return_X_y=True)
X = X.astype(np.float32)
train, held = Source.of(X[:1300], y[:1300]), Source.of(X[1300:], y[1300:])
TREES = TreePlan(depth=2, iterations=10, block_columns=40)


CLASSES = tuple(range(10))


def test_a_round_stores_only_what_its_trees_read_and_still_answers_as_they_did():
    head, history, _ = CascadePlan(first=RoundPlan(lnt=SplitLnt(), generated=100, trees=TREES)).fit(
        train, held, CLASSES, 0
    )
    (fitted,), (curve,) = head.rounds, history.curves
    assert set(range(64, 64 + fitted.affines[-1].outputs)) <= set(fitted.trees.columns)
    assert (head(X[1300:]).argmax(axis=1) != y[1300:]).mean() == curve.errors[curve.kept]


def test_a_linear_head_is_calibrated():
    answers = LinearPlan(method=Logistic()).fit(train, held, CLASSES, 0)[0](X[1300:].astype(np.uint8))
    assert answers.max(axis=1).mean() == pytest.approx((answers.argmax(axis=1) == y[1300:]).mean(), abs=0.03)


def test_the_gate_passes_c2_of_the_held_rows_and_round_two_sees_c1_of_the_rest():
    sizes = []

    class Watched(SplitLnt):
        def fit(self, train, *others):
            sizes.append(len(train))
            return super().fit(train, *others)

    second = RoundPlan(lnt=Watched(), trees=TREES)
    head, *_ = CascadePlan(first=RoundPlan(trees=TREES), second=second, gate_share=0.2).fit(train, held, CLASSES, 0)
    assert (entropy(replace(head, rounds=head.rounds[:1])(X[1300:])) > head.gate).mean() == pytest.approx(
        0.2, abs=0.005
    )
    assert sizes == [780]


def test_cross_fitting_hides_what_the_lnt_memorised_from_the_trees():
    random = np.random.default_rng(0)
    labels = np.arange(900) % 5  # in step with the folds, which must not follow the row numbers
    table = random.normal(size=(900, 400)).astype(np.float32)
    table[:, 0] += 2 * labels
    sources = Source.of(table[:400], labels[:400]), Source.of(table[400:], labels[400:])
    errors = [
        RoundPlan(lnt=SplitLnt(), trees=TreePlan(depth=2, iterations=10), folds=folds)
        .fit(*sources, 5, 0)[1]
        .curves[0]
        .errors[-1]
        for folds in (1, 5)
    ]
    assert errors[0] > 0.6 and errors[1] < 0.35  # the first column alone would give 0.25
