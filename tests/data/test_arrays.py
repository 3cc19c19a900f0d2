"""Pictures as Python hands them over."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from data.makers import GREY, PIXELS, class_files, write
from PIL import Image
from sklearn.datasets import load_digits

from pixhop import PixhopError
from pixhop.data import limits
from pixhop.data.given import as_pictures
from pixhop.data.lazy import DiskArray
from pixhop.data.loading import load_dataset

FORMS = {
    "uint8": PIXELS,
    "int64": PIXELS.astype(np.int64),
    "uint16": PIXELS * np.uint16(257),
    "12 bits": np.rint(PIXELS / 255 * 4095).astype(np.uint16),
    "floats to 1": PIXELS / 255,
    "half floats to 1": np.float16(PIXELS / 255),
    "floats to 255": np.float32(PIXELS),
    "colour": np.stack([PIXELS] * 3, axis=3),
    "channels first": np.stack([PIXELS] * 3, axis=1),
    "ink in the alpha channel": np.stack([0 * PIXELS] * 3 + [255 - PIXELS], axis=3),
    "Fortran order": np.asfortranarray(PIXELS),
    "flat rows": PIXELS.reshape(12, 64),
    "data frame": pd.DataFrame(PIXELS.reshape(12, 64)),
    "nested lists": PIXELS.tolist(),
    "list of arrays": list(PIXELS),
    "list of grey and colour": [PIXELS[0], *np.stack([PIXELS[1:]] * 3, axis=3)],
    "PIL images": [Image.fromarray(picture).convert("RGBA") for picture in PIXELS],
}


@pytest.mark.parametrize("form", FORMS)
def test_form(form):
    pictures = as_pictures(FORMS[form], image_shape=(8, 8))
    assert pictures.shape[:2] == (8, 8)
    preparation = replace(GREY, white=pictures.range.white)
    assert np.array_equal(pictures.prepared(preparation)[..., 0], PIXELS)
    some = pickle.loads(pickle.dumps(pictures.take(np.arange(12) > 2).take([4, 1])))
    assert np.array_equal(some.prepared(preparation)[..., 0], PIXELS[[7, 4]])


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_paths(tmp_path, container):
    write(tmp_path, class_files(pattern="{row}.png"))
    paths = [str(tmp_path / f"{row}.png") for row in range(12)]
    pictures = as_pictures(container(paths))
    assert pictures.names == paths
    assert np.array_equal(pictures.prepared(GREY)[..., 0], PIXELS)


@pytest.mark.parametrize(("white", "dark"), [(255, 1.0), (255, 9.0), (65535, np.uint16(771))])
def test_the_range_is_never_guessed_from_the_batch(white, dark):
    prepared = as_pictures(np.full((1, 8, 8), dark)).prepared(replace(GREY, white=white))
    assert (prepared == int(dark) * 255 // white).all()


@pytest.mark.parametrize(
    ("given", "white", "message"),
    [
        (np.float32(PIXELS), 1, r"fitted on 0\.\.1"),
        (PIXELS * np.uint16(257), 255, r"fitted on 0\.\.255"),
        (PIXELS / 255, 255, r"lie in 0\.\.1"),
        (PIXELS // 16, 16, "as floats"),
        (PIXELS / 128 - 1, None, "negative"),
        (PIXELS * np.nan, 255, "NaN"),
        (PIXELS.reshape(12, 64), None, "image_shape"),
        (np.dstack([PIXELS[0]] * 3), None, "one colour picture"),
        (PIXELS[:, :0], None, "pixels"),
        (PIXELS.astype(complex), None, "real numbers"),
        ("a.png", None, "in a list"),
        ([], None, "no pictures"),
        ([None], None, "real numbers"),
    ],
)
def test_refused(given, white, message):
    with pytest.raises(PixhopError, match=message):
        as_pictures(given).prepared(replace(GREY, white=white or as_pictures(given).range.white))


def test_a_files_range_is_checked_even_where_it_has_the_working_size(tmp_path):
    np.savez(tmp_path / "a.npz", x=PIXELS // 16)
    with pytest.raises(PixhopError, match="as floats"):
        load_dataset(tmp_path / "a.npz").train.inputs.prepared(replace(GREY, white=16))


@pytest.mark.parametrize("white", [1, 16, 255, 65535])
def test_digits_are_as_bright_for_a_model_of_any_range(white):
    pixels = load_dataset("digits").train.inputs.prepared(replace(GREY, white=white))
    np.testing.assert_allclose(pixels[..., 0], load_digits().images / 16 * 255, atol=0.5)


@pytest.mark.parametrize("white", [1, 16, 255])
def test_a_pixel_csv_has_the_range_of_its_numbers(tmp_path, white):
    rows = np.rint(PIXELS.reshape(12, 64) / 255 * white)
    np.savetxt(tmp_path / "a.csv", rows, "%d", ",", header=",".join(f"pixel{at}" for at in range(64)), comments="")
    pictures = load_dataset(tmp_path / "a.csv").train.inputs
    assert pictures.range.white == white
    np.testing.assert_allclose(
        pictures.prepared(replace(GREY, white=white)).reshape(12, 64), rows / white * 255, atol=0.5
    )


def test_a_large_npz_stays_on_the_disk_and_a_part_pickles_small(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_BYTES", 10_000)
    np.savez(tmp_path / "a.npz", x=np.tile(PIXELS, (100, 1, 1)))
    pictures = load_dataset(tmp_path / "a.npz").train.inputs
    assert isinstance(pictures.array, DiskArray)
    sent = pickle.dumps(pictures.take([1199, 12]))
    assert len(sent) < 1000
    assert pickle.loads(sent).names == [f"{tmp_path}/a.npz#train:{row}" for row in (1199, 12)]
    assert np.array_equal(pickle.loads(sent).prepared(GREY)[..., 0], PIXELS[[11, 0]])
