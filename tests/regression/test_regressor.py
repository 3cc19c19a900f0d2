"""Training, in Python and on the command line."""

import json
import pickle

import numpy as np
import pytest
from PIL import Image
from regressors import discs, levels, needles, recipe_for
from sklearn.base import clone
from toolchains import needs

import pixhop
from pixhop import PixhopError, PixHopRegressor
from pixhop.cli.app import run
from pixhop.export.footprint import footprint
from pixhop.model.heads.regressor import differences

X, DEGREES = needles(200)
UNSEEN, UNSEEN_DEGREES = needles(60, seed=1)


@pytest.fixture(scope="module")
def fitted():
    return PixHopRegressor("fast", period=360).fit(X, DEGREES)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: (run(line.split()), *capsys.readouterr())


def test_it_reads_angles_in_the_users_own_range(fitted):
    answers = fitted.predict(UNSEEN)
    assert np.abs(differences(answers, UNSEEN_DEGREES, 360)).mean() < 4
    assert -180 <= answers.min() < -150 and 150 < answers.max() < 180
    assert fitted.score(UNSEEN, UNSEEN_DEGREES % 360) > 0.99


def test_saved_pickled_and_refitted_copies_are_the_same(fitted, tmp_path):
    fitted.save(tmp_path / "m")
    loaded = pixhop.load(tmp_path / "m")
    assert loaded.get_params() == fitted.get_params()
    for copy in loaded, pickle.loads(pickle.dumps(fitted)), clone(loaded).set_params(n_jobs=1).fit(X, DEGREES):
        np.testing.assert_array_equal(copy.predict(UNSEEN), fitted.predict(UNSEEN))


@needs("cc")
def test_a_blank_frame_is_unknown_in_python_c_and_onnx(fitted, cli):
    blanks = np.full((3, 24, 24), [[[0]], [[90]], [[255]]], np.uint8)
    assert fitted.is_unknown(blanks).all() and fitted.is_unknown(UNSEEN).mean() < 0.05
    fitted.save("m.pixhop")
    np.savez("mixed.npz", x=np.vstack([blanks, UNSEEN]))
    assert cli("predict m.pixhop mixed.npz")[1].splitlines()[0].endswith("\tunknown")
    for target in "c", "onnx":
        assert cli(f"export m.pixhop --to {target} -o out.{target} --verify mixed.npz")[0] == 0


def test_a_needle_may_move_but_never_turn(fitted):
    ignored = fitted.model_.settings["ignores"]
    assert "shifts" in ignored and not any(word in ignored for word in ("mirror", "flip", "transpos", "rotation"))
    with pytest.raises(PixhopError, match="rotation changes the value"):
        clone(fitted).set_params(vary="rotation").fit(X, DEGREES)


@pytest.mark.parametrize(
    ("draw", "harmless", "harmful"), [(levels, "sideways", "up and down"), (discs, "shifts", "zoom")]
)
def test_the_data_decides_which_moves_keep_the_value(draw, harmless, harmful):
    regressor = PixHopRegressor("fast").fit(*draw(200))
    assert harmless in regressor.model_.settings["ignores"] and harmful not in regressor.model_.settings["ignores"]
    assert regressor.score(*draw(60, seed=1)) > 0.99


def test_the_hops_learn_a_count_in_wide_bins_and_a_level_in_narrow_ones():
    random = np.random.default_rng(0)
    dots = random.random((150, 12, 12)) < random.uniform(0, 0.3, (150, 1, 1))
    counted = (200 - 150 * dots.repeat(2, 1).repeat(2, 2)).astype(np.uint8), dots.sum(axis=(1, 2))
    assert [recipe_for(*data).stages.targets.shape[1] for data in (counted, levels(150))] == [8, 44]


def test_brightness_can_be_the_value():
    rng = np.random.default_rng(0)
    gains = rng.uniform(0.4, 1.2, len(X))
    pixels = (X * gains[:, None, None]).astype(np.uint8)
    assert PixHopRegressor("fast").fit(pixels[:150], gains[:150]).score(pixels[150:], gains[150:]) > 0.95


@pytest.mark.parametrize("size", [1, (3, 40)])
def test_the_default_preset_takes_any_size(size):
    assert np.isfinite(PixHopRegressor(period=360, size=size).fit(X[:14], DEGREES[:14]).predict(UNSEEN)).all()


def test_it_keeps_to_a_budget():
    size = footprint(PixHopRegressor("fast", max_flash=16 << 10, max_ram=8 << 10).fit(*levels(40)).model_)
    assert size.flash_bytes <= 16 << 10 and size.ram_bytes <= 8 << 10


@pytest.mark.parametrize("values", [[1, 2], [0, 0, 0, 0, 0, 0, 0, 0, 0, 1e-9], [5] * 19 + [-1e12]])
def test_very_few_pictures_or_values_give_answers_within_their_range(values):
    answers = PixHopRegressor("fast").fit(X[: len(values)], values).predict(UNSEEN)
    np.testing.assert_allclose(answers, answers.clip(min(values), max(values)), atol=np.ptp(values) / 100)


@pytest.mark.parametrize(
    ("parameters", "values", "cause"),
    [
        ({}, [1, np.nan, 2], "NaN"),
        ({}, [1, 2], "3 pictures and 2 values"),
        ({}, [4, 4, 4], "every picture"),
        ({"period": 10}, [0, 90, 270], "more than the period"),
        ({"period": 0}, [1, 2, 3], "period"),
        ({"preset": "paper"}, [1, 2, 3], "paper"),
    ],
)
def test_bad_input_is_named(parameters, values, cause):
    with pytest.raises(ValueError, match=cause):
        PixHopRegressor(**parameters).fit(X[:3], values)


def test_from_folders_to_an_export(cli, tmp_path):
    for at, (picture, degrees) in enumerate(zip(X, DEGREES, strict=True)):
        (folder := tmp_path / "dials" / f"{round(degrees / 36, 1) % 10:.1f}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(folder / f"<i>{at}.png")
    code, _, error = cli("train dials")
    assert code == 1 and "--task regression" in error and error.count("\n") == 1
    assert cli("train dials --period 10")[0] == 2

    trained = json.loads(cli("train dials --task regression --period 10 --preset fast --report r.html --json")[1])
    assert trained["mean_absolute_error"] < 0.1 < trained["constant_error"] and trained["n_test"] == 40
    assert "&lt;i&gt;" in (page := (tmp_path / "r.html").read_text("utf-8")) and "<i>" not in page
    for line in "evaluate dials.pixhop dials", "export dials.pixhop --to onnx -o m.onnx --verify dials":
        code, out, _ = cli(f"{line} --json")
        assert code == 0 and json.loads(out)["mean_absolute_error"] == pytest.approx(
            trained["mean_absolute_error"], 1e-4
        )

    rows = list(map(json.loads, cli(f"predict dials.pixhop {folder} --json --explain why")[1].splitlines()))
    expected = pixhop.load("dials.pixhop").predict([row["path"] for row in rows])
    assert [row["value"] for row in rows] == pytest.approx(expected) and (tmp_path / rows[0]["explanation"]).exists()
