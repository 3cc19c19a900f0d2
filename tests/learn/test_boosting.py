import numpy as np
import pytest
import xgboost
from scipy.special import softmax
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_info, threadpool_limits

from pixhop import threads
from pixhop.learn.heads.boosting import TreePlan
from pixhop.learn.heads.calibration import calibrated
from pixhop.sources.source import Source

X, y = load_digits(return_X_y=True)
X = (X + np.random.default_rng(0).random(X.shape)).astype(np.float32)
train, held = Source.of(X[:700], y[:700]) + Source.of(X[700:1300], y[700:1300]), Source.of(X[1300:], y[1300:])


def scores_of(trees, table, classes=10):
    scores = np.zeros((len(table), classes), np.float32)
    trees.add_to(scores, table)
    return scores


@pytest.mark.parametrize("classes", [2, 10])
def test_one_block_gives_xgboosts_own_predictions(classes):
    labels = y[:1300] % classes
    trees, _ = TreePlan(depth=3, iterations=6).fit(Source.of(X[:1300], labels), None, classes, 0)
    matrix = xgboost.QuantileDMatrix(X[:1300], labels, max_bin=32, base_margin=np.zeros((1300, classes)))
    settings = {"objective": "multi:softprob", "num_class": classes, "max_depth": 3, "eta": 0.3, "max_bin": 32}
    booster = xgboost.train(settings, matrix, 6)
    expected = booster.inplace_predict(X, predict_type="margin", base_margin=np.zeros((len(X), classes)))
    np.testing.assert_allclose(scores_of(trees, X, classes), expected, atol=1e-5)


def test_column_blocks_stop_early_and_their_trees_give_the_error_that_xgboost_saw():
    trees, curve = TreePlan(depth=2, iterations=500, eta=1, block_columns=20, subsample=0.7, patience=4).fit(
        train, held, 10, 0
    )
    assert len(curve.errors) == curve.kept + 5 < 500
    assert len(trees.roots) == 10 * curve.kept
    assert (scores_of(trees, X[1300:]).argmax(axis=1) != y[1300:]).mean() == curve.errors[curve.kept] < 0.15


def test_without_patience_every_iteration_is_kept():
    useless = Source.of(X[1300:], (y[1300:] + 1) % 10)
    kept = [
        TreePlan(depth=1, iterations=9, patience=patience).fit(train, useless, 10, 0)[1].kept for patience in (9, None)
    ]
    assert kept[0] < kept[1] == 9


def test_calibration_finds_the_true_temperature():
    random = np.random.default_rng(0)
    scores = random.normal(size=(20_000, 4)).astype(np.float32)
    labels = (3 * scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    assert calibrated(scores, labels)[0] == pytest.approx(3, rel=0.03)


def test_a_few_right_answers_do_not_prove_certainty():
    scores, labels = np.eye(2, dtype=np.float32)[[0, 1] * 4], np.array([0, 1] * 4)
    assert softmax(calibrated(scores, labels)[0] * scores[0])[0] == pytest.approx(0.95, abs=0.001)


def test_a_handful_of_held_rows_does_not_stop_the_boosting():
    few = Source.of(X[1300:1310], y[1300:1310])
    assert TreePlan(depth=2, iterations=25, eta=1, patience=1).fit(train, few, 10, 0)[1].kept == 25


def test_trees_keep_the_weights_that_lift_a_rare_class():
    random, labels = np.random.default_rng(0), (np.arange(4000) % 100 == 0).astype(int)
    table = random.normal(size=(4000, 1)).astype(np.float32)
    trees, _ = TreePlan(depth=1, iterations=30).fit(Source.of(table, labels), None, 2, 0)
    assert softmax(scores_of(trees, table, 2), axis=1)[:, 1].mean() == pytest.approx(0.2 / 1.19, abs=0.02)


def test_xgboost_gets_our_threads_after_dask_has_limited_openmp_to_one(monkeypatch):
    def openmp_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "openmp"}

    seen = []
    monkeypatch.setattr("pixhop.progress.track", lambda steps, _: seen.append(openmp_threads()) or steps)
    with threadpool_limits(1, user_api="openmp"), threads.limited(2):
        TreePlan(depth=1, iterations=1).fit(train, None, 10, 0)
        assert (seen, openmp_threads()) == ([{2}], {1})
