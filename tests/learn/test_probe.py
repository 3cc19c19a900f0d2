import numpy as np
import pytest
from drawn import SHAPES, signs, weaves
from sklearn.linear_model import Ridge

from pixhop.data.dataset import split_of
from pixhop.data.given import as_pictures
from pixhop.learn.presets.geometry import working_sizes
from pixhop.learn.presets.probe import _PENALTY, _left_out_scores, probe
from pixhop.options import Options


def profile_of(pictures, labels, **options):
    return probe(Options(**options), split_of(as_pictures(pictures), labels))


def test_left_out_scores_are_those_of_a_regression_on_the_other_rows():
    rng = np.random.default_rng(0)
    (features, others), labels = rng.standard_normal((2, 30, 8), np.float32), np.arange(30) % 3
    gains = 1 / (features.std(0) + 0.3 * features.std(0).mean())
    scores = np.stack(_left_out_scores(features, labels, others), axis=1)
    for row in range(30):
        rest = np.arange(30) != row
        oracle = Ridge(_PENALTY * 30).fit(features[rest] * gains, np.eye(3)[labels[rest]])
        np.testing.assert_allclose(scores[row], oracle.predict([features[row], others[row]] * gains), atol=1e-4)


def test_symmetric_signs_may_be_mirrored_but_not_turned():
    profile = profile_of(*signs(["up", "roof", "funnel", "bar", "post"], 40))
    assert (profile.symmetries, profile.translation_invariant) == (("mirror",), False)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("each", [5, 40])
def test_one_pair_of_arrows_among_other_signs_forbids_mirroring(seed, each):
    assert "mirror" not in profile_of(*signs(list(SHAPES), each, seed, noise=15), seed=seed).symmetries


def test_a_fine_grain_gets_more_pixels_and_no_grid():
    profile = profile_of(*weaves(30))
    assert (profile.preparation.shape, profile.translation_invariant) == ((64, 64, 1), True)
    assert "transpose" not in profile.symmetries


@pytest.mark.parametrize("size", [(20, 36), (1024, 1000)])
def test_a_size_that_was_asked_for_stands(size):
    assert profile_of(*weaves(10), size=size).preparation.shape == (*size, 1)


@pytest.mark.parametrize(
    ("shape", "sizes"),
    [
        ((8, 8), [(16, 16)]),
        ((28, 28), [(28, 28)]),
        ((480, 640), [(32, 32), (64, 64), (96, 96)]),
        ((20, 80), [(16, 64)]),
    ],
)
def test_working_sizes(shape, sizes):
    assert working_sizes(*shape) == sizes
