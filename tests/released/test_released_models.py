"""Models that were saved by a release. Every later release has to open them and give the same answers.

Each model has an .npz of a few pictures and the answers that its release gave for them. Format 2 has a model of every
head, trained on drawn pictures. Never save these again: add a folder for a new format beside them.
"""

from pathlib import Path

import numpy as np
import pytest
from toolchains import needs

import pixhop
from pixhop.export.heads.classifier import UNKNOWN
from pixhop.export.runners import c_runner, onnx_runner

HERE = Path(__file__).parent
CLASSIFIERS = ["format-1/tiny", "format-1/paper", "format-2/linear", "format-2/quadratic", "format-2/cascade"]


def released(name):
    with np.load(HERE / f"{name}.npz") as expected:
        return pixhop.load(HERE / f"{name}.pixhop"), dict(expected)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_gives_the_answers_that_it_gave(name):
    classifier, expected = released(name)
    pictures = expected["pictures"]
    assert classifier.predict(pictures).tolist() == expected["labels"].tolist()
    np.testing.assert_allclose(classifier.predict_proba(pictures), expected["probabilities"], atol=1e-3)
    np.testing.assert_array_equal(classifier.is_unknown(pictures), expected.get("unknown", False))


@pytest.mark.parametrize("name", ["format-1/autoencoder", "format-2/encoder"])
def test_a_reducer_gives_the_codes_that_it_gave(name):
    reducer, expected = released(name)
    np.testing.assert_allclose(reducer.transform(expected["pictures"]), expected["codes"], atol=1e-4)
    np.testing.assert_allclose(reducer.inverse_transform(expected["codes"]), expected["rebuilt"], atol=1e-2)


def test_a_regressor_gives_the_values_that_it_gave():
    regressor, expected = released("format-2/regressor")
    np.testing.assert_allclose(regressor.predict(expected["pictures"]), expected["values"], atol=1e-9)
    np.testing.assert_array_equal(regressor.is_unknown(expected["pictures"]), expected["unknown"])


def test_a_detector_gives_the_scores_that_it_gave():
    detector, expected = released("format-2/detector")
    np.testing.assert_array_equal(detector.predict(expected["pictures"]), expected["labels"])
    np.testing.assert_array_equal(detector.score_samples(expected["pictures"]), expected["scores"])
    np.testing.assert_array_equal(detector.locate(expected["pictures"]), expected["places"])


@pytest.mark.parametrize("to", [pytest.param("c", marks=needs("cc")), "onnx"])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_still_exports_with_those_answers(name, to, tmp_path, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-O0")  # the quickest to compile
    classifier, expected = released(name)
    model, path = classifier.model_, tmp_path / "exported"
    classifier.export(path, to)
    with c_runner(model, path, "model") if to == "c" else onnx_runner(model, path) as run:
        answers = run(model.preparation.prepare(np.stack([*map(np.atleast_3d, expected["pictures"])]))).answers
    classes = np.array(model.head.classes)
    assert classes[answers["guess"]].tolist() == expected["labels"].tolist()
    np.testing.assert_allclose(answers["probabilities"][:, classes.argsort()], expected["probabilities"], atol=1e-3)
    np.testing.assert_array_equal(answers["label"] == UNKNOWN, expected.get("unknown", False))
