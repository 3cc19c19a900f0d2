"""Calibration, and the operating point."""

import numpy as np
import pytest
from drawn import signs
from kinds import model_of, pictures

from pixhop import PixHopClassifier, PixhopError
from pixhop.data.dataset import split_of
from pixhop.data.given import as_pictures
from pixhop.inference import decisions
from pixhop.learn.heads.calibration import inverse_temperature
from pixhop.learn.heads.operating_point import set_aside, too_few, with_recall
from pixhop.model.heads.classifier import softmax
from pixhop.options import Options, recall_of


def test_two_near_classes_are_as_sure_as_a_far_one():
    labels = np.arange(9) % 3
    scores = np.float32([[0, -0.02, -3], [-0.02, 0, -3], [-3, -3, 0]])[labels]
    confidences = softmax(scores * inverse_temperature(scores, labels, scores, 0.02)).max(axis=1)
    assert confidences.min() > 0.96
    assert confidences.mean() == pytest.approx(0.98, abs=1e-3)


def test_scores_that_are_probabilities_already_are_left_alone():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 2, (5000, 4)).astype(np.float32)
    labels = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    assert inverse_temperature(scores / 7, labels, scores / 7, 0.01) == pytest.approx(7, rel=0.05)


def test_copies_that_are_far_harder_than_their_pictures_move_the_temperature_only_a_little():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 2, (4000, 4)).astype(np.float32)
    labels = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    labels[1000:] = rng.integers(4, size=3000)
    alone = inverse_temperature(scores[:1000], labels[:1000], scores, 0.01)
    assert inverse_temperature(scores, labels, scores, 0.01) < 0.5 * alone
    assert 0.85 * alone < inverse_temperature(scores, labels, scores, 0.01, np.arange(1000)) < 0.95 * alone


@pytest.mark.parametrize("seed", range(2))
def test_a_small_set_that_separates_is_sure_of_every_class(seed):
    names = ["square", "diamond", "bar", "post"]
    classifier = PixHopClassifier("fast", random_state=seed).fit(*signs(names, 15, noise=4))
    x, y = signs(names, 25, seed=1, noise=4)
    sure = classifier.predict_proba(x)[np.arange(len(y)), y] > 0.8
    assert sure.reshape(4, -1).mean(axis=1).min() >= 0.9


def test_the_recall_is_reached_on_average_and_changes_no_probability():
    model = model_of("integer")
    pixels, recalls = pictures(model, 400), []
    for start in range(0, 190, 19):
        held = split_of(as_pictures(pixels[start : start + 19]), np.full(19, 3), np.arange(19))
        tuned = with_recall(model, held, (3, 0.8))
        assert (decisions(tuned, pixels[start : start + 19])["guess"] == 3).sum() == 16
        recalls.append((decisions(tuned, pixels[200:])["guess"] == 3).mean())
    assert np.mean(recalls) == pytest.approx(0.8, abs=0.07)
    assert tuned.head.operating_point.is_promised
    np.testing.assert_array_equal(tuned(pixels[:9]), model(pixels[:9]))


def test_frames_of_one_clip_promise_no_more_than_one():
    model = model_of("integer")
    held = split_of(as_pictures(pictures(model, 120)), np.full(120, 3), np.arange(120) // 10)
    point = with_recall(model, held, (3, 0.99)).head.operating_point
    assert not point.is_promised
    assert "the 12 that were set aside promise 92.3%, and it takes about 297" in too_few(point, "defect")


def test_whole_groups_of_the_class_are_set_aside():
    split = split_of(np.arange(120.0)[:, None], np.arange(120) // 60, np.arange(120) // 4)
    rest, aside = set_aside(split, ("good", "defect"), ("defect", 0.99), 0)
    assert (len(rest), aside.labels.tolist()) == (100, [1] * 20)
    assert not set(rest.groups) & set(aside.groups)
    with pytest.raises(PixhopError, match="crack, which is not among the classes: good, defect"):
        set_aside(split, ("good", "defect"), ("crack", 0.9), 0)


@pytest.mark.parametrize("given", ["a=b=0.99", "a=b=99%", ("a=b", 0.99)])
def test_a_recall_as_people_write_it(given):
    assert recall_of(given) == ("a=b", 0.99)


@pytest.mark.parametrize("given", ["defect", "defect=99", "defect=1", "defect=nan", 0.99, {"defect": 0.99}])
def test_a_wrong_recall_is_refused(given):
    with pytest.raises(PixhopError, match=r"such as defect=0\.99"):
        Options(recall=recall_of(given))
