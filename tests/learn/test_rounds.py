import numpy as np
import pytest
from sklearn.datasets import load_digits

from pixhop.learn.boosting import TreePlan
from pixhop.learn.dft import lowest
from pixhop.learn.lnt import SplitLnt
from pixhop.learn.rounds import DecisionPlan, RoundPlan
from pixhop.learn.source import Source
from pixhop.model.model import Model, entropy

X, y = load_digits(return_X_y=True)
X = X.astype(np.float32)
train, held = Source.of(X[:1300], y[:1300]), Source.of(X[1300:], y[1300:])
TREES = TreePlan(depth=2, rounds=10, team=40)


class LinearLnt(SplitLnt):
    """Its first splits set one class against the rest, so they are scores."""

    linear = True


def probabilities(rounds, gate=0.0):
    return Model(table_width=64, classes=tuple(range(10)), rounds=rounds, gate=gate).probabilities(X[1300:])


@pytest.mark.parametrize("lnt", [SplitLnt(), LinearLnt()], ids=["from zero", "from scores"])
def test_a_round_stores_only_what_its_trees_read_and_still_answers_as_they_did(lnt):
    rounds, _, history = RoundPlan(lnt=lnt, raw=20, generated=100, trees=TREES).fit(train, held, 10, 0)
    read, (curve,) = np.unique(rounds[0].trees.columns), history.curves
    assert set(read[(read >= 0) & (read < 64)]) <= set(lowest(history.raw_losses, 20))
    assert set(range(64 + 10 * lnt.linear, 64 + rounds[0].lnt[-1].outputs)) <= set(read)
    assert (probabilities(rounds).argmax(axis=1) != y[1300:]).mean() == curve.errors[curve.kept]


def test_a_linear_round_is_calibrated():
    rounds = RoundPlan(lnt=LinearLnt()).fit(train, held, 10, 0).rounds
    answers = probabilities(rounds)
    assert rounds[0].lnt[-1].outputs == 10
    assert answers.max(axis=1).mean() == pytest.approx((answers.argmax(axis=1) == y[1300:]).mean(), abs=0.03)


def test_the_gate_passes_c2_of_the_held_rows_and_round_two_sees_c1_of_the_rest():
    sizes = []

    class Watched(LinearLnt):
        def fit(self, train, *others):
            sizes.append(len(train))
            return super().fit(train, *others)

    plan = DecisionPlan(first=RoundPlan(trees=TREES), second=RoundPlan(lnt=Watched()), hard_share=0.6, gate_share=0.2)
    rounds, gate, _ = plan.fit(train, held, 10, 0)
    assert (entropy(probabilities(rounds[:1])) > gate).mean() == pytest.approx(0.2, abs=0.005)
    assert sizes == [780]


def test_cross_fitting_hides_what_the_lnt_memorised_from_the_trees():
    random = np.random.default_rng(0)
    labels = np.arange(900) % 5  # in step with the folds, which must not follow the row numbers
    table = random.normal(size=(900, 400)).astype(np.float32)
    table[:, 0] += 2 * labels
    sources = Source.of(table[:400], labels[:400]), Source.of(table[400:], labels[400:])
    errors = [
        RoundPlan(lnt=SplitLnt(), trees=TreePlan(depth=2, rounds=10), folds=folds)
        .fit(*sources, 5, 0)
        .history.curves[0]
        .errors[-1]
        for folds in (1, 5)
    ]
    assert errors[0] > 0.6 and errors[1] < 0.35  # the first column alone would give 0.25
