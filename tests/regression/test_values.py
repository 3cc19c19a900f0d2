"""Values as users write them."""

import numpy as np
import pytest
from PIL import Image
from regressors import needles

from pixhop.data.dataset import split_of
from pixhop.data.given import as_pictures
from pixhop.data.loading import load_dataset, load_scored
from pixhop.data.values import look_measured
from pixhop.errors import PixhopError

PIXELS = needles(4)[0]


def manifest(folder, cells):
    for at, picture in enumerate(PIXELS):
        Image.fromarray(picture).save(folder / f"{at}.png")
    rows = (f"{at}.png;{cell}" for at, cell in enumerate(cells))
    (folder / "labels.csv").write_text("\n".join(["path;reading", *rows]), "utf-8")
    return folder / "labels.csv"


@pytest.mark.parametrize(
    "cells", [("0", "-1", "2.5", ""), ("0,0", "\u22121,000", "25e-1", "NaN"), ("0 bar", "-1bar", "2.50", "")]
)
def test_a_manifests_values(cells, tmp_path):
    dataset = load_dataset(manifest(tmp_path, cells), values=True)
    assert (dataset.train.values.tolist(), dataset.classes) == ([0, -1, 2.5], ())
    assert [problem.kind for problem in dataset.problems] == ["unlabelled"]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (("1", "high"), "'high' is none"),
        (("1,250", "900"), "thousands"),
        (("1 m", "5 cm"), "units"),
        (("1", "1e99"), "1e99"),
    ],
)
def test_what_is_not_one_number_is_named(cells, cause, tmp_path):
    with pytest.raises(PixhopError, match=cause):
        load_dataset(manifest(tmp_path, cells), values=True)


def test_an_arrays_values_and_its_test_split(tmp_path):
    arrays = {"x_train": PIXELS[:3], "y_train": np.float32([0.1, 7, -1]), "x_test": PIXELS[3:], "y_test": [5]}
    np.savez(tmp_path / "a.npz", **arrays)
    dataset = load_dataset(tmp_path / "a.npz", values=True)
    assert (dataset.train.values.tolist(), dataset.test.values.tolist()) == ([0.1, 7, -1], [5])
    with pytest.raises(PixhopError, match="--task regression"):
        load_dataset(tmp_path / "a.npz")


def test_values_have_no_limit_as_classes_do(tmp_path):
    np.savez(
        tmp_path / "a.npz",
        x=np.random.default_rng(0).integers(256, size=(2100, 4, 4), dtype=np.uint8),
        y=np.arange(2100),
    )
    assert len(load_dataset(tmp_path / "a.npz", values=True).train) == 2100
    with pytest.raises(PixhopError, match="--task regression"):
        load_dataset(tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("labels", "pictures", "measured"),
    [
        ([f"{at / 10:.1f}" for at in range(100)], 14, True),
        (range(7, 900, 13), 1, True),
        (range(10), 100, False),
        ([f"{at:03}" for at in range(136)], 1, False),
        (range(7, 900, 13), 20, False),
        (["0.01", "0.02", "0.05", "0.1", "0.2", "0.5", "1", "2"], 50, False),
        ([f"{at / 10}" for at in range(100)] + ["none"], 14, False),
    ],
)
def test_which_labels_look_like_measurements(labels, pictures, measured):
    assert look_measured(dict.fromkeys(labels, pictures)) == measured


def test_lookalikes_stay_together_only_if_their_values_are_alike():
    rng = np.random.default_rng(0)
    scenes = rng.integers(20, 230, (10, 8, 8)).repeat(10, axis=0)
    pictures = as_pictures((scenes + rng.integers(3, size=scenes.shape)).astype(np.uint8))
    assert len(set(split_of(pictures, values=np.arange(100.0) // 10).groups)) == 10
    assert len(set(split_of(pictures, values=np.arange(100.0) % 10).groups)) == 100


def test_a_table_of_any_name_beside_the_pictures_gives_their_values(tmp_path):
    manifest(tmp_path, ("0.5", "1", "2.5", "7")).rename(tmp_path / "dials.csv")
    assert load_dataset(tmp_path, values=True).train.values.tolist() == [0.5, 1, 2.5, 7]


def test_whole_values_do_not_take_the_names_of_their_folders(tmp_path):
    paths = ["empty/0.png", "empty/1.png", "full/2.png", "full/3.png"]
    for path, picture in zip(paths, PIXELS, strict=True):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        Image.fromarray(picture).save(tmp_path / path)
    (tmp_path / "labels.csv").write_text("\n".join(["path,value", *map("{},{}".format, paths, (5, 5, 90, 90))]))
    assert load_dataset(tmp_path, values=True).train.values.tolist() == [5, 5, 90, 90]


def test_pictures_without_values_are_not_sent_to_class_folders(tmp_path):
    manifest(tmp_path, ()).unlink()
    with pytest.raises(PixhopError, match="path and value in a CSV"):
        load_scored(tmp_path, None, None, with_train=False)
