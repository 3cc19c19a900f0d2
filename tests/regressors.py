"""Regressors with random weights, and simple pictures of numbers."""

from dataclasses import replace
from functools import cache

import numpy as np
from integers import integer_model
from kinds import pictures

from pixhop.data.dataset import split_of
from pixhop.data.given import as_pictures
from pixhop.learn.bins import Scale
from pixhop.learn.presets.regression import regression_recipe
from pixhop.model.heads.linear import IntegerAffine
from pixhop.model.heads.regressor import Regressor
from pixhop.options import Options

_HEADS = {
    "dial": (12, {"reach": 3, "bounds": (0, 3071), "origin": 0.0, "step": 10 / 3072, "period": 10.0}),
    "level": (9, {"reach": 4, "bounds": (300, 1800), "origin": -5e4, "step": 47.3}),
    "count": (1, {"reach": 0, "bounds": (-9000, 9000), "origin": 1.0, "step": 1e-3}),
}
REGRESSORS = tuple(_HEADS)


@cache
def regressor_of(kind):
    model, (bins, fields) = integer_model("integer-grey"), _HEADS[kind]
    weights = np.random.default_rng(0).integers(-127, 128, (model.n_features, bins)).astype(np.int8)
    bias = -model.features(pictures(model, 30, seed=0)).mean(axis=0) @ weights
    return replace(model, head=Regressor(scores=IntegerAffine(weights=weights, bias=bias.astype(np.int32)), **fields))


def recipe_for(pixels, values, period=None):
    scale, options = Scale.of(values, period), Options(task="regression", period=period, preset="fast")
    return regression_recipe(options, scale.labelled(split_of(as_pictures(pixels), values=values)), scale)


def _drawn(count, seed, shape):
    """`shape` gives the ink of each pixel, from its place in -0.5..0.5 and the picture's number in 0..1."""
    rng = np.random.default_rng(seed)
    shares, (y, x) = rng.random(count), np.indices((24, 24)) / 23 - 0.5
    ink = shape(y, x, shares[:, None, None], rng.uniform(-0.1, 0.1, (2, count, 1, 1))).clip(0, 1)
    return (200 - 150 * ink + rng.normal(0, 4, ink.shape)).astype(np.uint8), shares


def needles(count, seed=0):
    """From a pivot that wanders. The values are degrees from -180 to 180."""

    def needle(y, x, share, pivot):
        place = (x - pivot[0] + 1j * (y - pivot[1])) * np.exp(-2j * np.pi * share)
        return 1.5 - 23 * np.abs(place - place.real.clip(0, 0.35))

    pixels, shares = _drawn(count, seed, needle)
    return pixels, 360 * shares - 180


def levels(count, seed=0):
    """A liquid's height in a frame that it fills from side to side."""
    pixels, shares = _drawn(count, seed, lambda y, x, share, _: 23 * (y + 0.7 * share - 0.35))
    return pixels, 1000 + 50 * shares


def discs(count, seed=0):
    """The diameter of a disc that wanders."""
    pixels, shares = _drawn(
        count, seed, lambda y, x, share, at: 23 * (0.15 + 0.1 * share - np.hypot(y - at[0], x - at[1]))
    )
    return pixels, 3 + 2 * shares
