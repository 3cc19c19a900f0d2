import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pixhop import LNT
from pixhop.learn.features.lnt import SplitLnt, class_splits
from pixhop.model.affine import chained
from pixhop.sources.source import Source

X, y = load_digits(return_X_y=True)


def dense(table, targets, alpha=1e-3):
    """One regression for each split, as the paper has it."""
    return make_pipeline(StandardScaler(), Ridge(alpha * len(table))).fit(table, targets).predict(table)


def test_every_feature_is_its_own_splits_regression():
    lnt = LNT().fit(X, y)
    assert lnt.splits_.shape == (511, 10)
    np.testing.assert_allclose(lnt.transform(X), dense(X, lnt.splits_.T[y]), atol=1e-9)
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
    lnt = LNT(max_inputs=2).fit(table, labels)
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
