import formulas
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pixhop import DFT
from pixhop.learn.features.dft import dft_losses, elbow
from pixhop.sources.source import Source


def table(rows=600, useful=5, useless=45):
    random = np.random.default_rng(0)
    y = np.arange(rows) % 3
    return random.normal(size=(rows, useless + useful)) + np.outer(y, np.r_[np.zeros(useless), np.full(useful, 3)]), y


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.sampled_from([7, 100, 2500]), st.sampled_from([1, 20, 130]), st.integers(2, 7), st.integers(2, 40), st.data())
def test_agrees_with_the_formula(rows, width, classes, bins, data):
    random = np.random.default_rng(0)
    y = np.r_[:classes, random.binomial(classes - 1, 0.3, rows - classes)]
    X = (random.normal(size=(rows, width)) + y[:, None]).astype(data.draw(st.sampled_from([np.float32, np.float64])))
    np.testing.assert_allclose(DFT(bins=bins).fit(X, y).losses_, formulas.dft(X, y, bins), atol=1e-12)


def test_known_losses():
    y = np.r_[np.zeros(90, int), np.ones(10, int)]
    half_wrong = np.r_[np.zeros(90), np.zeros(5), np.ones(5)]
    losses = DFT().fit(np.column_stack([y, np.full(100, 7), half_wrong]), y).losses_
    # With the classes weighted equally, three quarters lie below the cut, and they are two to one.
    np.testing.assert_allclose(losses, [0, 1, 0.75 * (np.log2(3) - 2 / 3)], atol=1e-12)


def test_a_class_without_rows_changes_nothing():
    X, y = table()
    np.testing.assert_allclose(dft_losses(Source.of(X, 2 * y), 6), formulas.dft(X, y))


@pytest.mark.parametrize(("keep", "count"), [("elbow", 5), (3, 3), (99, 50), (0.2, 10), (1.0, 50), (1e-9, 1)])
def test_keeps_the_best_columns(keep, count):
    X, y = table()
    dft = DFT(keep).fit(X, y)
    kept = dft.get_support(indices=True)
    assert len(kept) == count
    assert (kept >= 45).sum() == min(count, 5)
    np.testing.assert_array_equal(dft.transform(X), X[:, kept])
    np.testing.assert_array_equal(dft.loss_curve_, np.sort(dft.losses_))


@pytest.mark.parametrize(
    ("losses", "count"),
    [([0.2, 0.3, 1, 1, 1, 1], 2), ([0.1, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 1], 7), ([0.5] * 4, 4), ([0.3], 1)],
)
def test_elbow(losses, count):
    assert elbow(np.array(losses)) == count


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("row", [0, 17, 2999])
def test_a_column_that_is_not_finite_is_named(value, row):
    X, y = table(3000)
    X[row, 33] = value
    with pytest.raises(ValueError, match="column 33 has NaN, infinity"):
        DFT().fit(X, y)
