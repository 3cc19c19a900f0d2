"""Rounding is told apart from a real mismatch."""

import numpy as np
import pytest
from handmade import with_head
from kinds import KINDS, model_of, pictures

from pixhop.data.given import as_pictures
from pixhop.export.heads.rounding import is_rounding
from pixhop.export.kinds import head_exporter
from pixhop.export.runners import Results
from pixhop.export.verification import verify
from pixhop.model.heads.cascade import Round
from pixhop.model.heads.classifier import entropy
from pixhop.model.trees import Trees


def stump(threshold):
    indices = {"roots": [0], "votes": [1], "columns": [0, -1, -1], "lefts": [1, 0, 0]}
    trees = Trees(**{key: np.int32(each) for key, each in indices.items()}, values=np.float32([threshold, -1, 2]))
    return with_head(model_of("pixels-alone"), rounds=(Round(trees=trees),))


def imitating(model, change=lambda probabilities: probabilities, pick=np.argmax):
    def run(pixels):
        probabilities = change(model(pixels))
        guesses = pick(probabilities, axis=1)
        return Results({"label": guesses, "guess": guesses, "probabilities": probabilities}, 2.0 * len(pixels))

    return run


@pytest.mark.parametrize("kind", KINDS)
def test_a_models_own_answer_is_within_the_bounds_and_a_shifted_one_is_not(kind):
    model = model_of(kind)
    features = model.features(pictures(model, 5))
    for row, probabilities in zip(features, model.head(features), strict=True):
        assert is_rounding(model.head, row, probabilities)
        assert not is_rounding(model.head, row, probabilities + np.float32(0.002))


@pytest.mark.parametrize(("moved", "explained", "mismatches"), [(1e-7, 1, 0), (0.01, 1, 2)])
def test_only_a_feature_on_its_threshold_excuses_another_leaf(moved, explained, mismatches):
    pixels = np.arange(126, 133, dtype=np.uint8).repeat(15).reshape(7, 3, 5, 1)
    threshold = np.float32(128) * np.float32(1 / 255)
    result = verify(stump(threshold), as_pictures(pixels), imitating(stump(threshold + moved)))
    assert (result.explained, result.mismatched.sum()) == (explained, mismatches)
    assert (result.agreement, result.seconds) == ((7 - explained - mismatches) / 7, 2.0)


def test_only_an_entropy_on_the_gate_excuses_the_other_round():
    model = model_of("everything")
    features = model.features(pictures(model, 1))
    first, second = (with_head(model, rounds=(each,)).head(features) for each in model.head.rounds)
    for distance, allowed in (-0.05, [False, True]), (0, [True, True]), (0.05, [True, False]):
        gated = with_head(model, gate=float(entropy(first)[0]) + distance)
        assert [is_rounding(gated.head, features[0], answer[0]) for answer in (first, second)] == allowed


@pytest.mark.parametrize("fault", [{"change": lambda p: p * np.nan}, {"change": np.fliplr}, {"pick": np.argmin}])
def test_wrong_answers_are_mismatches(fault):
    model = model_of("tiny")
    assert verify(model, as_pictures(pictures(model, 4)), imitating(model, **fault)).mismatched.all()


@pytest.mark.parametrize("kind", ["integer-guarded", "paper-guarded"])
@pytest.mark.parametrize("key", ["label", "guess", "distance"])
def test_another_distance_or_decision_is_a_mismatch(kind, key):
    model = model_of(kind)
    head, features = head_exporter(model), model.features(pictures(model, 20))
    answers = head.answers(features)
    assert head.mismatched(features, answers | {key: answers[key] + (1 if key != "distance" else 1000)}).all()


@pytest.mark.parametrize("error", [0, 1])
def test_an_integer_model_gets_no_allowance(error):
    model = model_of("integer")

    def run(pixels):
        answers = head_exporter(model).answers(model.features(pixels))
        return Results(answers | {"scores": answers["scores"] + error}, 0.0)

    assert verify(model, as_pictures(pictures(model, 4)), run).mismatched.sum() == 4 * error
