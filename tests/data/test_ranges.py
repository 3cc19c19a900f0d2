"""Pictures of more than 8 bits keep their contrast, as files and as arrays."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from data.makers import GREY, PIXELS

from pixhop import PixhopError
from pixhop.data.given import as_pictures
from pixhop.data.loading import load_dataset

SCENES = np.kron(PIXELS[:, :4, :4], np.ones((2, 2))) / 255


def stuck(values, level, rows=slice(None)):
    values = values.copy()
    values[rows, 0, 0] = level
    return values


def fitted_on(pictures):
    return pictures.preparation(8, 8)


@pytest.fixture(params=["files", "array"])
def stored(request, tmp_path):
    def files(values):
        for row, picture in enumerate(values):
            tifffile.imwrite(tmp_path / f"{row}.tif", picture)
        return load_dataset(tmp_path).train.inputs

    return files if request.param == "files" else as_pictures


DIM = np.uint16(140 + 200 * SCENES)
SETS = {
    "one hot pixel": stuck(DIM, 65535, 0),
    "a hot pixel in every picture": stuck(DIM, 65535),
    "an offset": np.uint16(29_000 + 400 * SCENES),
    "an offset and a dead pixel": stuck(np.uint16(29_000 + 400 * SCENES), 0),
    "degrees": np.float32(20 + 9 * SCENES),
    "tiny floats": np.float32(SCENES / 1000),
    "past 16 bits": np.float32(1e6 * SCENES),
    "an overshoot": np.float32(1.12 * SCENES - 0.06),
    "one saturated picture": np.concatenate([DIM, np.full((1, 8, 8), 65535, np.uint16)]),
}


@pytest.mark.parametrize("name", SETS)
def test_contrast_survives(stored, name):
    pictures = stored(SETS[name])
    pixels, scenes = pictures.prepared(fitted_on(pictures))[:12, 1:, :, 0], SCENES[:, 1:]
    assert np.ptp(pixels) > 160
    assert np.corrcoef(pixels.ravel(), scenes.ravel())[0, 1] > 0.995


@pytest.mark.parametrize("white", [1, 255, 4095, 65535])
def test_a_usual_range_is_kept_despite_an_overshoot(stored, white):
    assert stored(np.float32(white * (1.1 * SCENES - 0.05))).range == (0, white)


def test_thin_lines_are_not_stuck_pixels(stored):
    lines = np.float32(SCENES / 50)
    lines[:, 3] = 1
    assert stored(lines).range == (0, 1)


def test_files_may_be_negative(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.int16(1000 * SCENES[0] - 700))
    pictures = load_dataset(tmp_path).train.inputs
    assert np.corrcoef(pictures.prepared(fitted_on(pictures)).ravel(), SCENES[0].ravel())[0, 1] > 0.999


def test_one_bright_picture_is_clipped_even_when_it_is_held_out_alone(stored):
    values = np.uint16(4000 * SCENES)
    values[0] = 60_000
    pictures = stored(values)
    assert (pictures.take([0]).prepared(fitted_on(pictures.take(slice(1, None)))) == 255).all()


def test_a_set_on_another_scale_is_refused(stored):
    with pytest.raises(PixhopError, match=r"fitted on 29000\.\.29500"):
        stored(DIM).prepared(replace(GREY, black=29_000, white=29_500))


def test_dark_float_frames_that_peak_at_16_are_taken():
    dark = np.rint(16 * SCENES[:2] / SCENES[:2].max())
    assert np.array_equal(as_pictures(dark).prepared(GREY)[..., 0], dark)
