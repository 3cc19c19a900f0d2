import formulas
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pixhop import Saab


def patches(count=300, taps=9, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(count, taps)) @ random.normal(size=(taps, taps)) + random.normal(size=taps) + 5


def test_agrees_with_the_formula():
    X = patches()
    kernels, bias, shares = formulas.saab(X)
    saab = Saab().fit(X)
    np.testing.assert_allclose(saab.transform(X), X @ kernels + bias, atol=1e-9)
    np.testing.assert_allclose(saab.energies_, shares)
    assert saab.get_feature_names_out()[:3].tolist() == ["dc", "ac1", "ac2"]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(1, 30), st.integers(1, 12))
def test_is_orthonormal_and_invertible_even_with_few_patches(count, taps):
    saab, others = Saab().fit(patches(count, taps)), patches(5, taps, seed=1)
    np.testing.assert_allclose(saab.components_ @ saab.components_.T, np.eye(taps), atol=1e-10)
    np.testing.assert_allclose(saab.inverse_transform(saab.transform(others)), others, atol=1e-9)


def test_a_truncated_inverse_loses_only_the_dropped_variance():
    X = patches()
    saab = Saab(4).fit(X)
    error = ((saab.inverse_transform(saab.transform(X)) - X) ** 2).sum(axis=1).mean()
    np.testing.assert_allclose(error, Saab().fit(X).explained_variance_[4:].sum())


def test_the_threshold_keeps_dc_and_the_strong_kernels():
    X = patches()
    energies = Saab().fit(X).energies_
    assert Saab(threshold=energies[3]).fit_transform(X.reshape(-1, 3, 3)).shape == (300, 4)
    assert Saab(threshold=1).fit_transform(X).shape == (300, 1)


def test_partial_fit_equals_one_fit():
    X, saab = (patches(5000) + 1000).astype(np.float32), Saab(5)
    for batch in np.split(X, [1, 40, 3000]):
        saab.partial_fit(batch)
    whole = Saab(5).fit(X)
    np.testing.assert_allclose(saab.components_, whole.components_, atol=1e-10)
    np.testing.assert_allclose(saab.bias_, whole.bias_, atol=1e-7)
