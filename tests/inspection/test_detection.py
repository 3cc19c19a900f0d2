"""Learning from good pictures alone."""

from dataclasses import replace

import numpy as np
import pytest
from networks import weights_file
from scipy import ndimage, stats
from sklearn.base import clone, is_outlier_detector

import pixhop
from pixhop import PixHopDetector, PixhopError
from pixhop.data.defects import kinds_of, small_groups
from pixhop.export.footprint import footprint
from pixhop.learn.drawn_defects import KINDS, with_defects
from pixhop.learn.heads.mixture import fit_mixture
from pixhop.learn.heads.threshold import fence, threshold_for
from pixhop.learn.presets.inspection_trials import best_trial
from pixhop.model.preparation import Preparation
from pixhop.sources.source import Source


def plates(count, seed, turned=False):
    """A grainy bar on a belt, in light that changes."""
    rng, (y, x) = np.random.default_rng(seed), np.indices((64, 64)) - 31.5
    angles = turned * rng.uniform(0, np.pi, (count, 1, 1))
    bar = np.abs(y * np.cos(angles) + x * np.sin(angles) + rng.uniform(-1, 1, (count, 1, 1))) < 14
    return ((50 + 110 * bar + rng.normal(0, 5, bar.shape)) * rng.uniform(0.9, 1.1, (count, 1, 1))).astype(np.uint8)


def scratched(pixels, x=40):
    pixels = pixels.copy()
    pixels[:, 26:36, x : x + 2] = 60
    return pixels


@pytest.fixture(scope="module")
def detector():
    return PixHopDetector(size=64).fit(plates(40, 0))


def test_it_flags_a_scratch_and_finds_it_but_passes_good_parts_in_other_light(detector):
    good = plates(40, 1)
    for gain in 1, 0.8, 1.2:
        assert (detector.predict((gain * good).astype(np.uint8)) == -1).mean() <= 0.05
    assert (detector.predict(scratched(good)) == -1).all()
    assert np.abs(detector.locate(scratched(good)) - [41, 31]).max() <= 8


def test_it_keeps_the_conventions_of_outlier_detectors(detector, tmp_path):
    pixels = np.concatenate([plates(3, 1), scratched(plates(3, 2))])
    scores, decisions = detector.score_samples(pixels), detector.decision_function(pixels)
    assert is_outlier_detector(detector) and clone(detector).get_params() == detector.get_params()
    assert (decisions == scores - detector.offset_).all() and list(detector.predict(pixels)) == [1, 1, 1, -1, -1, -1]
    assert (detector.score_maps(pixels).max(axis=(1, 2)) == -scores).all()
    detector.save(tmp_path / "model")
    assert (pixhop.load(tmp_path / "model").decision_function(pixels) == decisions).all()


def test_defects_among_the_good_pictures_are_not_learned():
    pixels = plates(60, 0)
    pixels[:3] = scratched(pixels[:3])
    detector = PixHopDetector(size=64).fit(pixels)
    assert detector.model_.settings["suspects"] >= 3
    assert (detector.predict(scratched(plates(10, 1))) == -1).all()


@pytest.mark.parametrize("change", [{"memory": 1}, {"n_jobs": 1}, {"client": "local"}])
def test_memory_threads_and_dask_give_the_same_detector(detector, change):
    other, pixels = clone(detector).set_params(**change).fit(plates(40, 0)), plates(5, 1)
    np.testing.assert_allclose(
        other.score_samples(pixels), detector.score_samples(pixels), atol=2 * ("client" in change)
    )


def test_a_budget_holds_or_is_refused():
    detector = PixHopDetector(max_flash=40_000, max_ram=16_000).fit(plates(40, 0))
    size = footprint(detector.model_)
    assert size.flash_bytes <= 40_000 and size.ram_bytes <= 16_000
    assert (detector.predict(scratched(plates(5, 1))) == -1).all()
    with pytest.raises(PixhopError, match="no detector fits"):
        PixHopDetector(max_flash=2000).fit(plates(20, 0))


def test_it_runs_on_a_pretrained_network(tmp_path):
    detector = PixHopDetector(pretrained=weights_file(tmp_path), size=96).fit(plates(20, 0))
    good, blotted = plates(10, 1), plates(10, 2)
    blotted[:, 20:44, 20:44] = 255
    assert (detector.score_samples(blotted)[:, None] < detector.score_samples(good)).mean() > 0.9


def test_pictures_that_are_all_the_same_pass_and_any_other_fails():
    flat = np.full((8, 32, 32), 100, np.uint8)
    assert list(PixHopDetector(size=32).fit(flat).predict([flat[0], plates(1, 0)[0]])) == [1, -1]


@pytest.mark.parametrize(
    ("parameters", "count", "y", "message"),
    [
        ({}, 7, None, "needs 8 good pictures"),
        ({}, 10, [0, 1] * 5, "no -1"),
        ({"false_alarm_rate": 5}, 10, None, "false_alarm_rate"),
        ({"size": 16}, 10, None, "at least 32"),
        ({"preset": "paper"}, 10, None, "only classifies"),
    ],
)
def test_what_it_refuses(parameters, count, y, message):
    with pytest.raises(PixhopError, match=message):
        PixHopDetector(**parameters).fit(plates(count, 0), y)


@pytest.mark.parametrize("strength", [0, 30])
def test_one_gaussian_weighs_an_offset_as_the_likelihood_ratio_does(strength):
    rng, inv = np.random.default_rng(0), np.linalg.inv
    maps = np.rint(64 + rng.normal(size=(50, 8, 8, 6)) @ (5 * np.eye(6) + rng.normal(size=(6, 6)))).astype(np.uint8)
    change = np.array([1, 1, 0, 0, 0, 0], np.float32)
    mixture = fit_mixture(Source.of(maps), strength * np.stack([change, -change]), most=1, span=0, seed=0)
    offsets = np.pad(maps.reshape(-1, 6) - mixture.centres.values[0, :6].astype(float), [(0, 0), (0, 2)])
    covariance, change = offsets.T @ offsets / len(offsets), np.pad(change, (0, 2))
    good, rounded = 1.1 * covariance + (0.03 * covariance.trace() / 8 + 0.1) * np.eye(8), covariance + 0.1 * np.eye(8)
    drawn = bool(strength) * 8 * np.outer(change, change) / (change @ inv(rounded) @ change)
    form = inv(good) - inv(good + 0.15 * (drawn + 0.1 * rounded))
    expected = 20 * np.sqrt((offsets @ form * offsets).sum(axis=1) / np.trace(form @ good))
    errors = mixture([maps]).ravel() - (expected - 0.5)
    assert np.abs(errors).max() < 3 and abs(errors.mean()) < 0.5, "only rounding the weights to bytes may show"


@pytest.mark.parametrize("kind", KINDS)
def test_a_drawn_defect_lies_on_the_part_and_where_it_says(kind):
    rng, picture = np.random.default_rng(0), np.full((96, 128, 3), 40, np.uint8)
    picture[20:60, 70:110] = rng.integers(100, 200, (40, 40, 3))
    for _ in range(10):
        drawn, (middle,) = with_defects(picture, [kind], rng)
        changed = np.argwhere((drawn != picture).any(axis=2))
        assert np.abs(middle - [40, 90]).max() <= 28 and np.abs(changed - middle).max(initial=0) <= 38
    assert (with_defects(picture, [kind] * 3, rng)[0] != picture).any()


def test_the_data_says_whether_parts_keep_their_place_and_whether_they_turn():
    grain = ndimage.gaussian_filter(np.random.default_rng(0).uniform(0, 255, (64, 64, 64)), (0, 1, 3)).astype(np.uint8)
    sets = plates(64, 0), plates(64, 0, turned=True), grain
    fixed, turned, texture = models = [PixHopDetector(size=64).fit(each).model_ for each in sets]
    assert [each.settings["turns"] for each in models] == [False, True, False]
    assert fixed.stages[-1].span > max(turned.stages[-1].span, texture.stages[-1].span)


@pytest.mark.parametrize(("blind", "side"), [((48,), 64), ((64,), 48), ((64, 48), 64)])
def test_a_smaller_size_has_to_find_clearly_more_drawn_defects(detector, blind, side):
    *first, last, _ = detector.model_.stages

    def stages(pixels):
        return (*first, replace(last, weights=last.weights * (pixels.shape[1] not in blind)))

    sizes = [Preparation(height=each, width=each, channels=1) for each in (64, 48)]
    assert best_trial(plates(64, 2)[..., None], sizes, stages, False, 0).preparation.height == side


@pytest.mark.parametrize("rate", [0.005, 0.02, 0.1])
def test_the_threshold_gives_about_the_false_alarms_asked_for(rate):
    scores, none = stats.lognorm(0.15, scale=500), np.zeros(0, int)
    samples = scores.rvs((200, 200), random_state=0).astype(int)
    assert 0.4 * rate < np.mean([scores.sf(threshold_for(each, each, none, rate)) for each in samples]) < 1.4 * rate
    assert np.mean([each > fence(each) for each in samples]) < 0.002


def test_known_defects_lower_the_threshold_a_little_unless_the_rate_is_given():
    good = stats.lognorm(0.15, scale=500).rvs(200, random_state=0).astype(int)
    usual = threshold_for(good, good, good[:0], None)
    known = np.array([400, usual - 5, 2000])
    assert threshold_for(good, good, known, None) == usual - 6
    assert threshold_for(good, good, known, 0.01) == usual


def test_other_light_raises_the_threshold_only_past_three_times_the_false_alarms():
    good = stats.lognorm(0.15, scale=500).rvs(200, random_state=0).astype(int)
    slight, harsh = (threshold_for(good, good + rise, good[:0], 0.05) for rise in (10, 300))
    assert [slight, harsh] == list(np.ceil([np.quantile(good, 0.95), np.quantile(good, 0.85) + 300]))


def test_good_classes_are_told_by_name():
    kinds, numbers = kinds_of(["crack", "OK", "not_ok", "non-defective", "nok", "ok_front", "goodies", 7], [7])
    assert kinds == ("good", "crack", "not_ok", "nok", "goodies") and list(numbers) == [1, 0, 2, 0, 3, 0, 4, 0]


def test_only_large_groups_are_cut():
    groups = small_groups(np.r_[np.zeros(96, int), 5, 7, 5, 7])
    assert np.bincount(groups).max() == 5 and groups[96] == groups[98] != groups[97] == groups[99]
