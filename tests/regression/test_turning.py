"""Turned copies, whose value moves with the angle."""

import math
from functools import partial

import numpy as np
import pytest
from regressors import levels, needles, recipe_for

from pixhop.learn.augmentation import Distortion
from pixhop.learn.bins import LEVELS, Bins, Scale
from pixhop.learn.heads.regression import RegressionPlan
from pixhop.model.heads.regressor import differences
from pixhop.sources.source import Source

X, DEGREES = needles(150)
LEVEL_PICTURES, HEIGHTS = levels(150)


@pytest.mark.parametrize(("aspect", "winding"), [(1, 1), (1.5, 1), (1, -2)])
def test_a_copys_label_moves_by_its_angle_in_the_scene(aspect, winding):
    pixels = np.zeros((60, 61, 61, 1), np.uint8)
    pixels[:, 12:17, 28:33] = 255  # straight above the middle
    turn = Distortion(rotation=math.pi, turned_share=0.75, aspect=aspect, winding=winding)
    source = Source.of(pixels, np.full(60, 100)).map(partial(turn, 7, (61, 61)), partial(turn.labels, 7))
    copies = source.where(np.arange(60) % 6 > 0).whole()
    down, across = np.tensordot(np.indices((61, 61)) - 30, copies.x[..., 0], axes=([1, 2], [1, 2]))
    clockwise = np.arctan2(across, -aspect * down) / (2 * np.pi)
    assert np.abs(differences(copies.y - 100, winding * LEVELS * clockwise, LEVELS)).max() < 0.002 * LEVELS
    assert 5 < (copies.y == 100).sum() < 20


@pytest.mark.parametrize(
    ("pixels", "values", "period", "winding"),
    [
        (X, DEGREES, 360, 1),
        (X, -DEGREES, 360, -1),
        (np.minimum(X, X[:, ::-1, ::-1]), DEGREES % 180, 180, 2),
        (X, DEGREES, None, 0),
        (X, np.random.default_rng(0).permutation(DEGREES), 360, 0),
        (LEVEL_PICTURES, HEIGHTS - 1000, 50, 0),
    ],
    ids=["clockwise", "anticlockwise", "a rod", "no period", "random values", "no angle"],
)
def test_the_pictures_tell_how_a_turn_moves_the_value(pixels, values, period, winding):
    recipe = recipe_for(pixels, values, period)
    assert (recipe.distortion.winding, bool(recipe.distortion.rotation)) == (winding, bool(winding))


@pytest.mark.parametrize("bias", [0, 0.03])
def test_the_head_leaves_out_turned_copies_whose_values_are_off(bias):
    """The originals alone are too few for an exact answer, so copies with true values have to be used."""
    random, bins = np.random.default_rng(0), Bins(24, 1)

    def rows(count, bias=0):
        labels = random.integers(LEVELS, size=count)
        features = 500 * bins.targets(True)[(labels + round(bias * LEVELS)) % LEVELS]
        noise = random.uniform(0, 50, (count, 40))
        return Source.of(np.hstack([features + noise[:, :24] / 10, noise]).astype(np.uint8), labels)

    plan = RegressionPlan(scale=Scale(0, 1, 1), candidates=(bins,))
    originals, held = rows(70), rows(100)
    alone = plan.fit(originals, held, (), 0).loss
    loss = plan.fit(sum((rows(70, bias) for _ in range(9)), originals), held, (), 0).loss
    assert loss == alone if bias else loss < 0.8 * alone
