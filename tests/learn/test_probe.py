import numpy as np
import pytest
from drawn import SHAPES, fruit, lamps, signs, weaves
from sklearn.linear_model import Ridge

from pixhop.data.dataset import split_of
from pixhop.data.given import as_pictures
from pixhop.learn.leave_one_out import left_out_scores
from pixhop.learn.presets.geometry import working_size
from pixhop.learn.presets.probe import _PENALTY, probe
from pixhop.learn.presets.trials import sample_of


def profile_of(pictures, labels, seed=0, vary=None):
    split = split_of(as_pictures(pictures), labels)
    return probe(sample_of(split, seed), split.inputs.preparation(*pictures.shape[1:3]), vary, seed)


def test_left_out_scores_are_those_of_a_regression_on_the_other_rows():
    rng = np.random.default_rng(0)
    (features, others), labels = rng.standard_normal((2, 30, 8), np.float32), np.arange(30) % 3
    gains = 1 / (features.std(0) + 0.3 * features.std(0).mean())
    scores = np.stack(left_out_scores(features, labels, _PENALTY, others), axis=1)
    for row in range(30):
        rest = np.arange(30) != row
        oracle = Ridge(_PENALTY * 30).fit(features[rest] * gains, np.eye(3)[labels[rest]])
        np.testing.assert_allclose(scores[row], oracle.predict([features[row], others[row]] * gains), atol=1e-4)


def test_symmetric_signs_may_be_mirrored_but_not_turned():
    profile = profile_of(*signs(["up", "roof", "funnel", "bar", "post"], 40))
    assert profile.symmetries == ("mirror",)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("each", [5, 40])
def test_one_pair_of_arrows_among_other_signs_forbids_mirroring(seed, each):
    assert "mirror" not in profile_of(*signs(list(SHAPES), each, seed, noise=15), seed=seed).symmetries


def test_a_grain_with_a_direction_may_not_be_transposed():
    assert "transpose" not in profile_of(*weaves(30)).symmetries


@pytest.mark.parametrize(("pictures", "ignores"), [(lamps, "nothing"), (fruit, "exposure")])
def test_the_light_that_tells_the_classes_apart_is_kept(pictures, ignores):
    profile = profile_of(*pictures(40))
    assert (profile.ignores, profile.channels) == (ignores, 3)


@pytest.mark.parametrize("seed", range(4))
def test_with_one_picture_a_class_no_trial_can_tell_and_the_colour_is_kept(seed):
    profile = profile_of(*fruit(1, seed))
    assert (profile.ignores, profile.channels, profile.symmetries) == ("exposure", 3, ())


def test_the_user_has_the_last_word():
    profile = profile_of(*lamps(10), vary=("colour", "rotation"))
    assert profile.in_words() == "exposure, colour cast, rotation"


@pytest.mark.parametrize(
    ("shape", "size"), [((8, 8), (16, 16)), ((28, 28), (28, 28)), ((480, 640), (64, 64)), ((20, 80), (16, 64))]
)
def test_working_sizes(shape, size):
    assert working_size(*shape, 64) == size
