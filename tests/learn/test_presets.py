import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from drawn import SHAPES, fruit, lamps, scratched, signs, weaves
from sklearn.datasets import load_digits
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split

from pixhop import PixHopClassifier, PixhopError
from pixhop.data.dataset import split_of
from pixhop.data.given import as_pictures
from pixhop.export.footprint import footprint
from pixhop.learn.presets import search, settings
from pixhop.learn.presets.budget import Budget
from pixhop.learn.presets.presets import preset_recipe
from pixhop.learn.presets.profile import Profile
from pixhop.model.preparation import Preparation
from pixhop.options import Options


def test_the_default_reads_digits():
    digits = load_digits()
    x, unseen, y, truth = train_test_split(digits.images, digits.target, random_state=0)
    assert PixHopClassifier().fit(x, y).score(unseen, truth) >= 0.98


def test_five_pictures_a_class_tell_left_from_right():
    names = list(SHAPES)
    assert PixHopClassifier().fit(*signs(names, 5, noise=15)).score(*signs(names, 20, 1, noise=15)) > 0.9


def test_a_fine_grain_is_learned():
    assert PixHopClassifier().fit(*weaves(20)).score(*weaves(20, 1)) > 0.95


def test_a_rare_defect_is_not_drowned():
    unseen, truth = scratched(100, 100, 1)
    assert balanced_accuracy_score(truth, PixHopClassifier().fit(*scratched(300, 12)).predict(unseen)) > 0.85


@pytest.mark.parametrize(
    "parameters",
    [
        {"preset": "fast"},
        {"preset": "default"},
        {"preset": "accurate"},
        {"preset": "tiny"},
        {"preset": "tiny", "max_flash": 12 << 10},
        {"preset": "fast", "max_flash": 1 << 20},
    ],
    ids=str,
)
def test_a_picture_and_its_mirror_image_get_the_very_same_answer(parameters):
    def coloured(pictures, labels):
        return (pictures[..., None] * np.array([1, 0.7, 0.4])).astype(np.uint8), labels

    names = ["up", "roof", "funnel", "bar", "post"]
    classifier = PixHopClassifier(**parameters).fit(*coloured(*signs(names, 8, noise=15)))
    unseen, truth = coloured(*signs(names, 10, 1, noise=15))
    assert "mirroring" in classifier.model_.settings["ignores"] and classifier.score(unseen, truth) > 0.8
    np.testing.assert_array_equal(classifier.predict_proba(unseen), classifier.predict_proba(unseen[:, :, ::-1]))


def test_by_default_the_exposure_does_not_matter():
    names = ["left", "right", "up", "bar"]
    classifier, (unseen, truth) = (
        PixHopClassifier("fast").fit(*signs(names, 20, noise=15)),
        signs(names, 20, 1, noise=15),
    )
    for gain in 0.4, 1, 1.3:
        assert classifier.score((unseen * float(gain)).clip(0, 255).astype(np.uint8), truth) > 0.95


@pytest.mark.parametrize("pictures", [lamps, fruit])
def test_classes_that_only_the_light_tells_apart_are_learned(pictures):
    assert PixHopClassifier("fast").fit(*pictures(30)).score(*pictures(50, 1)) >= 0.99


def test_a_part_may_lie_at_any_angle_if_the_user_says_so():
    names = ["up", "bar", "square"]
    unseen, truth = signs(names, 20, 1, noise=15)
    classifier = PixHopClassifier(vary="rotation").fit(*signs(names, 20, noise=15))
    assert classifier.score(np.rot90(unseen, axes=(1, 2)), truth) > 0.9


@pytest.mark.parametrize("pictures", [signs(["left", "right", "up"], 30), fruit(30)], ids=["grey", "colour"])
def test_the_thread_count_changes_no_byte_of_the_model(pictures, tmp_path):
    for count in 1, 3:
        PixHopClassifier("fast", n_jobs=count).fit(*pictures).save(tmp_path / str(count))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


@pytest.mark.parametrize("labels", [[0, 1], [0, 1, 2, 3, 4], [0, 0, 0, 1]], ids=str)
@pytest.mark.parametrize("more", [{}, {"roi": (0, 0.25, 0.5, 0.75), "recall": (1, 0.5)}], ids=str)
@pytest.mark.filterwarnings("ignore:Too few pictures")
def test_a_class_of_one_picture_is_learned_and_known(labels, more):
    x = np.random.default_rng(0).integers(256, size=(len(labels), 16, 16, 3), dtype=np.uint8)
    classifier = PixHopClassifier("fast", **more).fit(x, labels)
    assert classifier.predict(x).tolist() == labels
    assert not classifier.is_unknown(x).any()


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (5, 5), (3, 90), (33, 17), (130, 70)])
def test_any_working_size_trains(size):
    y = np.arange(12) % 2
    x = (np.random.default_rng(0).integers(60, size=(12, 20, 20, 3)) + 180 * y[:, None, None, None]).astype(np.uint8)
    assert PixHopClassifier("fast", size=size).fit(x, y).score(x, y) == 1


@pytest.mark.parametrize("size", [0, 5000])
def test_an_impossible_size_is_refused(size):
    with pytest.raises(PixhopError, match=r"a side must be 1 to 1024 pixels|size is a number of pixels"):
        PixHopClassifier(size=size).fit(*signs(["left", "right"], 2))


@pytest.mark.parametrize("count", [2, 8])
def test_blank_pictures_give_a_sound_model(count):
    x = np.zeros((count, 16, 16), np.uint8)
    probabilities = PixHopClassifier("fast").fit(x, np.arange(count) % 2).predict_proba(x)
    assert ((probabilities > 0.05) & (probabilities < 0.95)).all()


@pytest.mark.parametrize("names", [["left", "right", "up"], ["roof", "funnel", "bar"]])
@pytest.mark.parametrize(("flash", "ram"), [(8 << 10, 14 << 10), (40 << 10, 16 << 10)])
def test_a_budget_is_kept(names, flash, ram):
    classifier = PixHopClassifier("tiny", max_flash=flash, max_ram=ram).fit(*signs(names, 20, noise=15))
    model, size = classifier.model_, footprint(classifier.model_)
    assert size.flash_bytes <= flash and size.ram_bytes <= ram
    assert model.integer
    assert classifier.score(*signs(names, 20, 1, noise=15)) > 0.8


def test_an_impossible_budget_is_told_one_that_works():
    x, y = signs(["left", "right", "up"], 6)
    with pytest.raises(PixhopError, match="no model fits") as caught:
        PixHopClassifier("tiny", max_flash=1000).fit(x, y)
    flash, ram = map(int, re.search(r"(\d+) bytes of flash and (\d+)", str(caught.value)).groups())
    size = footprint(PixHopClassifier("tiny", max_flash=flash, max_ram=ram).fit(x, y).model_)
    assert size.flash_bytes <= flash and size.ram_bytes <= ram
    with pytest.raises(PixhopError, match="no model fits"):
        PixHopClassifier("tiny", max_flash=flash - 1).fit(x, y)


@pytest.mark.parametrize(
    ("vary", "copies", "ignores"), [(("rotation",), 2, "rotation"), (None, 0, "exposure, mirroring")]
)
def test_a_set_too_large_for_copies_still_learns_rotation_and_claims_nothing_else(vary, copies, ignores, monkeypatch):
    monkeypatch.setitem(settings.PRESETS, "fast", replace(settings.PRESETS["fast"], rows=1))
    x, y = signs(["bar", "post", "square"], 20, noise=15)
    recipe = preset_recipe(Options(preset="fast", vary=vary), split_of(as_pictures(x), y), (0, 1, 2))
    assert (recipe.copies, recipe.findings["ignores"]) == (copies, ignores)


@pytest.mark.parametrize(("flash", "instructions", "padded"), [(64 << 10, 1e6, False), (12 << 10, 4e6, True)])
def test_a_large_sets_maps_keep_their_borders_only_where_flash_runs_out_first(flash, instructions, padded, monkeypatch):
    monkeypatch.setattr(search, "_trial", lambda *_: np.zeros(2))  # a draw
    usual = search.Design(Preparation(height=28, width=28, channels=1), settings.PRESETS["tiny"].many)
    options, profile = Options(size=(28, 28)), Profile(channels=1, symmetries=("mirror",))
    sample = SimpleNamespace(labels=np.arange(20) % 2)
    budget = Budget(flash=flash, instructions=instructions)
    assert search.best_design(budget, usual, options, profile, sample, (0, 1)).architecture.padded == padded
