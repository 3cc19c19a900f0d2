"""Unknown pictures, the operating point and other light, as the commands and the estimator give them."""

import json

import numpy as np
import pytest
from drawn import lamps
from kinds import model_of, pictures
from PIL import Image
from toolchains import needs

import pixhop
from pixhop import PixHopClassifier, PixhopError
from pixhop.cli.app import run
from pixhop.inference import decisions
from pixhop.model.file import save

MODEL_KIND = "integer-guarded"


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line, code=0):
        assert run(line.split()) == code
        return capsys.readouterr().out

    return call


@pytest.fixture
def saved(cli):
    """What the saved model decides for the saved pictures, whose labels are its guesses."""
    model = model_of(MODEL_KIND)
    save(model, "m.pixhop")
    decided = decisions(model, pixels := pictures(model, 40))
    np.savez(
        "d.npz", x_train=pictures(model, 40, 2), y_train=np.arange(40) % 10, x_test=pixels, y_test=decided["guess"]
    )
    np.save("x.npy", pixels)
    return decided


def test_predict_says_unknown_and_can_give_every_probability(cli, saved):
    rows = [json.loads(line) for line in cli("predict m.pixhop x.npy --json --probabilities").splitlines()]
    for row, (probabilities, guess, unknown) in zip(rows, saved, strict=True):
        assert (row["label"], row.get("guess")) == (("unknown", guess) if unknown else (guess, None))
        assert list(row["probabilities"].values()) == pytest.approx(probabilities, abs=1e-7)
        assert row["confidence"] == row["probabilities"][str(guess)]
    labels = [line.split("\t")[1] for line in cli("predict m.pixhop x.npy --min-confidence 1").splitlines()]
    assert labels == np.where(saved["unknown"], "unknown", "unsure").tolist()
    cli("predict m.pixhop x.npy --probabilities", code=2)


def test_accuracy_counts_the_guess_of_an_unknown_picture(cli, saved):
    result = json.loads(cli("evaluate m.pixhop d.npz --json"))
    assert (result["accuracy"], result["unknown_share"]) == (1, saved["unknown"].mean())
    likeliest = (saved["probabilities"].argmax(axis=1) == saved["guess"]).mean()
    assert result["operating_point"]["accuracy"] == [likeliest, 1]


@pytest.mark.parametrize("to", ["onnx", pytest.param("c", marks=needs("cc"))])
def test_so_does_an_export(cli, saved, to):
    result = json.loads(cli(f"export m.pixhop --to {to} -o out --verify d.npz --json"))
    assert (result["agreement"], result["accuracy"], result["python_accuracy"]) == (1, 1, 1)


def test_train_tells_of_a_cliff_and_of_too_few_pictures(cli, tmp_path):
    (x, y), (x_test, y_test) = lamps(30), lamps(20, seed=1)
    np.savez("d.npz", x_train=x, y_train=y, x_test=x_test, y_test=y_test)
    said = cli("train d.npz --preset fast --recall 1=99% --no-unknown -o m.pixhop --report r.html")
    assert "Accuracy falls from 100% to 50% under exposure × 0.6" in said
    assert "Too few pictures of 1 to promise a recall of 99%: the 10 that" in said
    assert "Unknown" not in said
    assert "exposure × 0.6 <small>a steep fall</small><td>50.0%" in (tmp_path / "r.html").read_text(encoding="utf-8")
    loaded = pixhop.load("m.pixhop")
    assert (loaded.unknown, loaded.recall, loaded.model_.head.novelty) == (False, "1=0.99", None)


def test_the_estimator_gives_the_same_decisions_and_exports(cli, saved, tmp_path):
    classifier, pixels = pixhop.load("m.pixhop"), np.load("x.npy")
    assert (classifier.predict(pixels) == saved["guess"]).all()
    assert (classifier.is_unknown(pixels) == saved["unknown"]).all()
    assert (classifier.transform(pixels) == classifier.model_.features(pixels)).all()
    for to, file in ("c", "/parts.c"), ("onnx", ""):
        classifier.export(f"own-{to}", to, name="parts")
        cli(f"export m.pixhop --to {to} -o {to} --name parts")
        assert (tmp_path / f"own-{to}{file}").read_bytes() == (tmp_path / f"{to}{file}").read_bytes()
    with pytest.raises(PixhopError, match="not 'tflite'"):
        classifier.export("out", "tflite")


def test_bgr_frames_in_every_form_get_the_answers_of_rgb():
    model = model_of(MODEL_KIND)
    rgb, classifier = pictures(model, 4), PixHopClassifier.from_model(model).set_params(channel_order="bgr")
    bgr, opaque = rgb[..., ::-1].copy(), np.full((4, 32, 32, 1), 255, np.uint8)
    mixed = [Image.fromarray(rgb[0]), *bgr[1:]]
    for form in bgr, bgr[:1], bgr.reshape(4, -1), bgr.transpose(0, 3, 1, 2), np.concatenate([bgr, opaque], 3), mixed:
        np.testing.assert_array_equal(classifier.predict_proba(form), model(rgb)[: len(form)])
    with pytest.raises(PixhopError, match="channel_order"):
        classifier.set_params(channel_order="BRG").predict(bgr)
