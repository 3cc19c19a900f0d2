"""Training, prediction and the file share one region of interest."""

from dataclasses import replace

import numpy as np
import pytest
from handmade import stripes
from PIL import Image

import pixhop
from pixhop.data.dataset import split_of
from pixhop.data.given import as_pictures
from pixhop.errors import PixhopError
from pixhop.learn.pipeline import train
from pixhop.model.file import save
from pixhop.model.preparation import Preparation
from pixhop.options import Options, roi_of


def test_training_through_a_region_is_training_on_its_pixels(tmp_path):
    x, y = stripes(60)
    frames = np.concatenate([np.random.default_rng(0).integers(256, size=x.shape, dtype=np.uint8), x], axis=2)
    split, roi = split_of(as_pictures(x), y), (0.5, 0.0, 0.5, 1.0)
    through = train(replace(split, inputs=as_pictures(frames)), (0, 1, 2), Options(preset="fast", roi=roi)).model
    save(through, tmp_path / "m.pixhop")
    loaded, plain = pixhop.load(tmp_path / "m.pixhop"), train(split, (0, 1, 2), Options(preset="fast")).model
    assert loaded.roi == roi
    assert np.array_equal(loaded.predict_proba(frames), plain(as_pictures(x).prepared(plain.preparation)))


def test_a_small_region_of_a_photograph_keeps_its_detail():
    photograph = Image.fromarray(np.tile(np.uint8([0] * 4 + [255] * 4), (1280, 200)))
    pixels = as_pictures([photograph]).prepared(Preparation(height=16, width=20, channels=1, roi=(0, 0, 0.05, 0.05)))
    assert np.ptp(pixels) > 150


@pytest.mark.parametrize("given", ["10,10,50,50", "0.5,0,0.6,1", "0,0,0,1", "0,0,1", "a,b,c,d", "nan,0,1,1", 0.5])
def test_a_region_that_cannot_be_is_explained(given):
    with pytest.raises(PixhopError, match="shares of the picture"):
        Options(roi=roi_of(given))
