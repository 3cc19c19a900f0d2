from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from pixhop.data.given import as_pictures
from pixhop.model.preparation import Preparation

SIDES = st.integers(1, 40)


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


def weights(n, m):
    return np.array(
        [[max(0, 2 * max(n, m) - abs((2 * i + 1) * m - (2 * j + 1) * n)) for i in range(n)] for j in range(m)]
    )


@settings(derandomize=True, deadline=None)
@given(SIDES, SIDES, SIDES, SIDES, st.sampled_from([1, 3]))
def test_shrinking_takes_the_mean_over_each_outputs_area(rows, columns, height, width, channels):
    (height, rows), (width, columns) = sorted([height, rows]), sorted([width, columns])
    pixels = noise(1, rows, columns, channels)
    fine = pixels.repeat(height, axis=1).repeat(width, axis=2).reshape(1, height, rows, width, columns, channels)
    means = (2 * fine.sum(axis=(2, 4)) + rows * columns) // (2 * rows * columns)
    assert np.array_equal(Preparation(height=height, width=width, channels=channels).prepare(pixels), means)


def test_both_rules_enlarge_alike():
    pixels, area = noise(2, 8, 13, 3), Preparation(height=21, width=32, channels=3)
    assert np.array_equal(area.prepare(pixels), replace(area, resize="triangle").prepare(pixels))


@pytest.mark.parametrize("size", [(8, 12), (20, 30)], ids=["smaller", "as-large-as-the-picture"])
@pytest.mark.parametrize("crop", [False, True])
def test_a_region_is_cut_out_first(size, crop):
    pixels, whole = noise(1, 20, 30, 3), Preparation(height=size[0], width=size[1], channels=3, crop=crop)
    region = replace(whole, roi=(7 / 30, 0.25, 11 / 30, 0.75))
    assert np.array_equal(as_pictures(pixels).prepared(region), whole.prepare(pixels[:, 5:, 7:18]))


@settings(derandomize=True, deadline=None)
@given(SIDES, SIDES, SIDES, SIDES, st.sampled_from([1, 3]))
def test_the_triangle_is_the_documented_formula_and_near_pillow(rows, columns, height, width, channels):
    pixels = noise(2, rows, columns, channels)
    result = Preparation(height=height, width=width, channels=channels, resize="triangle").prepare(pixels)
    down, across = weights(rows, height), weights(columns, width)
    totals = np.outer(down.sum(axis=1), across.sum(axis=1))[..., None]
    sums = np.einsum("yi,xj,nijc->nyxc", down, across, pixels.astype(np.int64), optimize=True)
    assert np.array_equal(result, (sums + totals // 2) // totals)
    pillow = Image.fromarray(pixels[0, ..., 0]).resize((width, height), Image.Resampling.BILINEAR)
    assert np.abs(result[0, ..., 0].astype(int) - np.array(pillow)).max() <= 1


def test_the_sums_hold_the_longest_side():
    assert Preparation(height=1, width=1, channels=1).prepare(np.full((1, 1220, 65_535, 1), 255, np.uint8)) == 255


def test_grey_is_pillows_and_colour_repeats_it():
    pixels = noise(1, 30, 30, 3)
    grey = Preparation(height=30, width=30, channels=1).prepare(pixels)
    assert np.array_equal(grey[0, ..., 0], Image.fromarray(pixels[0]).convert("L"))
    assert np.array_equal(Preparation(height=30, width=30, channels=3).prepare(grey), np.concatenate([grey] * 3, 3))


@pytest.mark.parametrize(("shape", "window"), [((8, 21), np.s_[:, :, 4:16]), ((15, 12), np.s_[:, 3:11])])
def test_crop_takes_the_middle(shape, window):
    pixels = noise(1, *shape, 3)
    assert np.array_equal(Preparation(height=8, width=12, channels=3, crop=True).prepare(pixels), pixels[window])


def test_pictures_that_fit_are_not_copied():
    pixels = noise(3, 8, 8, 1)
    assert Preparation(height=8, width=8, channels=1, crop=True).prepare(pixels) is pixels
