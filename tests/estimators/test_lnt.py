import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pixhop import LNT, PixhopError
from pixhop.learn.features.lnt import SplitLnt, class_splits
from pixhop.learn.ridge import PENALTIES
from pixhop.model.affine import chained
from pixhop.sources.source import Source

X, y = load_digits(return_X_y=True)


def dense(table, targets, alpha=1e-3):
    """One regression for each split, as the paper has it."""
    return make_pipeline(StandardScaler(), Ridge(alpha * len(table))).fit(table, targets).predict(table)


def cross_validated(table, targets):
    """The penalty of least generalised cross-validation error, from the hat matrix itself."""
    count, scaled, targets = len(table), StandardScaler().fit_transform(table), StandardScaler().fit_transform(targets)
    kernel = scaled @ scaled.T / count

    def score(alpha):
        residuals = alpha * np.linalg.inv(kernel + alpha * np.eye(count)) @ (np.eye(count) - 1 / count)
        return ((residuals @ targets) ** 2).sum() / np.trace(residuals) ** 2

    return min(PENALTIES, key=score)


def measured(rows, width, noise=1.0):
    """Correlated columns, and two targets in very different units."""
    random = np.random.default_rng(0)
    table = random.normal(size=(rows, 5)) @ random.normal(size=(5, width)) + random.normal(size=(rows, width))
    return table, (table[:, :3] @ random.normal(size=(3, 2)) + noise * random.normal(size=(rows, 2))) * [1e-3, 1e3] + 7


@pytest.mark.parametrize("rows", [30, 64, 200])
def test_the_default_penalty_is_the_cross_validated_one(rows):
    assert LNT().fit(X[:rows], y[:rows]).alpha_ == cross_validated(X[:rows], np.eye(10)[y[:rows]])
    assert LNT(alpha=0.3).fit(X[:rows], y[:rows]).alpha_ == 0.3


@pytest.mark.parametrize(("rows", "width", "noise"), [(200, 8, 0), (200, 8, 3), (60, 59, 1), (40, 300, 5)])
def test_continuous_targets_get_their_ridge_estimates(rows, width, noise):
    table, values = measured(rows, width, noise)
    lnt = LNT().fit(table, values)
    assert lnt.alpha_ == cross_validated(table, values)
    np.testing.assert_allclose(lnt.transform(table), dense(table, values, lnt.alpha_), rtol=1e-6)
    assert lnt.get_feature_names_out().tolist() == ["lnt_y0", "lnt_y1"]


def test_whole_numbers_are_classes_unless_they_are_called_continuous():
    assert LNT().fit_transform(X, y.astype(float)).shape == (len(X), 511)
    np.testing.assert_allclose(LNT(target="continuous", alpha=1).fit_transform(X, y)[:, 0], dense(X, y, 1))


def test_partial_fit_of_continuous_targets_equals_one_fit():
    (table, values), lnt = measured(1500, 20), LNT(max_inputs=6)
    for rows in np.split(np.arange(1500), [1, 30]):
        lnt.partial_fit(table[rows], values[rows])
    np.testing.assert_allclose(lnt.transform(table), LNT(max_inputs=6).fit_transform(table, values), rtol=1e-9)


def test_a_batch_that_contradicts_the_earlier_ones_is_refused():
    with pytest.raises(PixhopError, match='set target="continuous"'):
        LNT().partial_fit(X, y).partial_fit(X, y + 0.5)
    with pytest.raises(PixhopError, match="another width"):
        LNT().partial_fit(X, y + 0.5).partial_fit(X, np.c_[y, y] + 0.5)


def test_constant_columns_and_targets_give_the_mean():
    np.testing.assert_allclose(LNT().fit_transform(np.ones((4, 3)), [0.5, 1, 1, 1.5]), 1)
    np.testing.assert_allclose(LNT().fit_transform(X, np.full(len(X), 0.5)), 0.5)


def test_every_feature_is_its_own_splits_regression():
    lnt = LNT().fit(X, y)
    assert lnt.splits_.shape == (511, 10)
    np.testing.assert_allclose(lnt.transform(X), dense(X, lnt.splits_.T[y], lnt.alpha_), atol=1e-9)
    np.testing.assert_allclose(X @ lnt.components_.T + lnt.intercept_, lnt.transform(X), atol=1e-9)


def test_the_stored_factors_give_the_dense_features_to_float32_rounding():
    table = X.astype(np.float32)
    stages = SplitLnt().fit(Source.of(table, y), 10, 0)
    assert [stage.weights.shape for stage in stages] == [(64, 9), (9, 511)]
    np.testing.assert_allclose(chained(stages, table), dense(X, class_splits(10, 512, 0).T[y]), atol=2e-5)


@pytest.mark.parametrize("rank", [1, 4, 9, 200])
def test_low_rank_is_the_truncated_svd(rank):
    left, values, right = np.linalg.svd(LNT().fit(X, y).components_, full_matrices=False)
    truncated = left[:, :rank] * values[:rank] @ right[:rank]
    np.testing.assert_allclose(LNT(rank).fit(X, y).components_, truncated, atol=1e-9)


def test_dropped_inputs_are_the_useless_ones_whatever_their_scale():
    random = np.random.default_rng(0)
    labels = np.arange(900) % 3
    table = np.column_stack(
        [random.normal(size=(900, 8)) / 1000, 1000 * (np.eye(3)[labels, :2] + random.random((900, 2)))]
    )
    lnt = LNT(max_inputs=2, alpha=1e-3).fit(table, labels)
    assert lnt.factors_.columns.tolist() == [8, 9]
    np.testing.assert_allclose(lnt.transform(table), dense(table[:, 8:], lnt.splits_.T[labels]), atol=1e-9)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(2, 12) | st.just(300), st.integers(1, 600))
def test_splits_are_distinct_and_start_with_single_classes(classes, limit):
    splits = class_splits(classes, limit, 0)
    assert len(np.unique(splits ^ splits[:, :1], axis=0)) == len(splits) == min(limit, 2 ** (classes - 1) - 1)
    sizes = splits.sum(axis=1)
    assert (sizes[:classes] == 1).all() and sizes.max() <= classes / 2


def test_the_sample_of_splits_follows_the_seed():
    assert (class_splits(30, 100, 1) == class_splits(30, 100, 1)).all()
    assert (class_splits(30, 100, 1) != class_splits(30, 100, 2)).any()


def test_subclasses_lift_the_rank_of_two_classes():
    parity = np.where(y % 2, "odd", "even")
    assert LNT().fit_transform(X, parity).shape == (len(X), 1)
    lnt = LNT(subclasses=5, passthrough=True).fit(X, parity)
    features, names = lnt.transform(X), lnt.get_feature_names_out()
    np.testing.assert_array_equal(features[:, :64], X)
    assert np.linalg.matrix_rank(features[:, 64:] - features[:, 64:].mean(axis=0), tol=1e-6) == 9
    assert names[[63, 64, 65, 70]].tolist() == ["x63", "lnt_even", "lnt_even#0", "lnt_odd#0"]
    assert not hasattr(lnt, "partial_fit")


@pytest.mark.parametrize("order", [np.arange(len(y)), np.argsort(-y)], ids=["mixed", "sorted"])
def test_partial_fit_equals_one_fit(order):
    labels, lnt = np.array(list("abcdefghij"))[y], LNT(rank=5, max_splits=50)
    for rows in np.split(order, [1, 30, 700]):
        lnt.partial_fit(X[rows], labels[rows])
    np.testing.assert_allclose(lnt.transform(X), LNT(rank=5, max_splits=50).fit_transform(X, labels), atol=1e-9)


def test_units_and_offsets_change_nothing():
    shifted = X * np.logspace(-6, 6, 64) + np.logspace(-2, 10, 64)
    np.testing.assert_allclose(LNT().fit_transform(shifted, y), LNT().fit_transform(X, y), atol=1e-6)
