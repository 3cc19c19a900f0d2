import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeRegressor

from pixhop import RFT, PixhopError


def stump_error(column, y, bins):
    """What a regression tree of one cut leaves, when it sees only the column's bin."""
    places = np.minimum(((column - column.min()) * (bins / np.ptp(column))).astype(int), bins - 1)[:, None]
    return np.mean((DecisionTreeRegressor(max_depth=1).fit(places, y).predict(places) - y) ** 2)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.sampled_from([2, 100, 2500]), st.sampled_from([1, 9]), st.integers(2, 40), st.sampled_from(["f4", "f8"]))
def test_agrees_with_a_tree_of_one_cut(rows, width, bins, dtype):
    random = np.random.default_rng(0)
    y = random.exponential(size=rows)
    X = (random.normal(size=(rows, width)) + np.outer(y, np.arange(width))).astype(dtype)
    np.testing.assert_allclose(RFT(bins=bins).fit(X, y).losses_, [stump_error(x, y, bins) for x in X.T], atol=1e-12)


@pytest.mark.parametrize("offset", [0, 1e12])
def test_known_losses(offset):
    X = np.array([[0, 0, 1, 1], [0, 0, 0, 1], [7, 7, 7, 7]]).T
    np.testing.assert_allclose(RFT().fit(X, np.array([0, 0, 6, 6]) + offset).losses_, [0, 6, 9], atol=1e-12)


def test_the_elbow_keeps_the_columns_that_the_target_follows():
    X = np.random.default_rng(0).normal(size=(2000, 40))
    assert RFT().fit(X, X[:, 3] - X[:, 17] + X[:, 30]).get_support(indices=True).tolist() == [3, 17, 30]


@pytest.mark.parametrize(("y", "cause"), [(["cat", "dog"], "must hold numbers"), ([1.0, None], "NaN")])
def test_a_target_that_is_not_numbers_is_refused(y, cause):
    with pytest.raises(PixhopError, match=cause):
        RFT().fit([[0], [1]], y)
