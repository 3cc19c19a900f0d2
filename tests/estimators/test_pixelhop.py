import pickle

import formulas
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter

from pixhop import PixelHop


def pictures(count, height, width, channels=1):
    """Noise that is smoother along one axis, so that no two kernels tie."""
    noise = gaussian_filter(np.random.default_rng(0).normal(size=(count, height, width, channels)), (0, 1.3, 0.7, 0))
    return (128 + 60 * noise / noise.std()).clip(0, 255).astype(np.uint8)


def assert_same_but_for_signs(features, expected):
    np.testing.assert_allclose(features * np.sign((features * expected).sum(axis=0)), expected, atol=2e-4)


@pytest.mark.parametrize(
    ("shape", "window", "counts", "pad"),
    [((28, 28, 1), 5, (12, 40, 90), 2), ((17, 22, 3), 3, (10, 25), 0), ((9, 8, 1), 4, (16,), 0)],
)
def test_agrees_with_the_formulas(shape, window, counts, pad):
    X = pictures(150, *shape)
    hops, energies = formulas.fit_pixelhop(X / 255, counts, window, pad)
    transformer = PixelHop((window,) * len(counts), channels=counts, yuv=False).fit(X)
    assert_same_but_for_signs(transformer.transform(X), formulas.pixelhop(X / 255, hops, window, pad))
    np.testing.assert_allclose(transformer.energies_[-1], energies, rtol=1e-4)


def test_colour_becomes_yuv_as_pillow_has_it():
    X = pictures(3, 8, 8, 3)
    transformer = PixelHop((1,)).fit(X)
    assert transformer.paths_ == [["y.dc", "u.dc", "v.dc"]]
    expected = [np.asarray(Image.fromarray(picture).convert("YCbCr")) for picture in X]
    np.testing.assert_allclose(255 * transformer.maps(X)[0], expected, atol=1.5)


def test_the_threshold_drops_exactly_the_weak_channels():
    X = pictures(60, 14, 14)
    energies = PixelHop((3, 3), threshold=0).fit(X).energies_[-1]
    np.testing.assert_allclose(energies.sum(), 1)
    np.testing.assert_allclose(PixelHop((3, 3), threshold=2e-3).fit(X).energies_[-1], energies[energies >= 2e-3])


def test_names_maps_and_kernels_tell_the_same_story():
    X = pictures(60, 32, 32)
    transformer = PixelHop(channels=(4, 9, 20), output="all").fit(X)
    maps, features = transformer.maps(X), transformer.transform(X)
    assert [each.shape[1:] for each in maps] == [(14, 14, 4), (5, 5, 9), (1, 1, 20)]
    names = transformer.get_feature_names_out().tolist()
    assert len(set(names)) == features.shape[1]
    np.testing.assert_array_equal(features[:, names.index("grey.ac2@3,5")], maps[0][:, 3, 5, 2])

    path, parent = transformer.paths_[2][-1], transformer.parents_[2][-1]
    assert path.rpartition(".")[0] == transformer.paths_[1][parent]
    by_hand = (maps[1][..., parent] * transformer.kernels_[2][-1]).sum(axis=(1, 2)) + transformer.biases_[2][-1]
    np.testing.assert_allclose(features[:, names.index(path)], by_hand, atol=1e-5)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(1, 3), st.integers(1, 40), st.integers(1, 40), st.sampled_from([1, 3]), st.booleans())
def test_any_size_gives_finite_features(count, height, width, channels, blank):
    X = np.random.default_rng(0).integers(0, 1 if blank else 256, (count, height, width, channels), np.uint8)
    transformer = PixelHop(threshold=1e-2).fit(X)
    features = transformer.transform(X)
    assert features.shape == (count, len(transformer.get_feature_names_out()))
    assert np.isfinite(features).all()


def test_threads_and_pickling_change_nothing():
    X = pictures(200, 28, 28)
    one, two = (PixelHop(max_pictures=150, n_jobs=threads).fit(X) for threads in (1, 2))
    np.testing.assert_array_equal(one.transform(X), pickle.loads(pickle.dumps(two)).transform(X))
