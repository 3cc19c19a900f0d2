"""A small set, cut into many batches, and a recipe with every step that the presets have."""

from dataclasses import replace

import numpy as np
from sklearn.datasets import load_digits

from pixhop.learn import pipeline
from pixhop.learn.augmentation import Distortion
from pixhop.learn.filters.layerwise import LayerwisePlan
from pixhop.learn.filters.training import Layer
from pixhop.learn.heads.linear import LinearPlan
from pixhop.learn.heads.logistic import Logistic
from pixhop.learn.recipe import Recipe
from pixhop.model.preparation import Preparation
from pixhop.model.stages.normaliser import Normaliser

_DIGITS = load_digits()
X, y = (_DIGITS.images[:900] * 15).astype(np.uint8), _DIGITS.target[:900]
GREY = Preparation(height=8, width=8, channels=1)
_FIRST = Layer(filters=16, pad=1, projected=8, whitening=0.3, threshold=0, steps=4, batch=32)
_LAST = replace(_FIRST, filters=32, pool=1, projected=0, cells=(2, 2))
RECIPE = Recipe(
    preparation=GREY,
    stages=LayerwisePlan(first=(Normaliser(ignores="exposure", gain=100),), layers=(_FIRST, _LAST)),
    head=LinearPlan(method=Logistic(tries=2, steps=3)),
    copies=1,
    distortion=Distortion(shift=0.1),
)


def _recipe(options, split, classes):
    return replace(RECIPE, preparation=replace(GREY, white=split.inputs.range.white))


def train_small(monkeypatch):
    monkeypatch.setattr("pixhop.data.pictures.SLICE_ROWS", 50)
    monkeypatch.setattr(pipeline, "preset_recipe", _recipe)


def at_stage(monkeypatch, name, action, step=1):
    """Call `action` once, in the middle of the stage whose progress bar has this name."""
    actions = [action]

    def track(items, description, total=None):
        for number, item in enumerate(items):
            if description == name and number == step and actions:
                actions.pop()()
            yield item

    monkeypatch.setattr("pixhop.progress.track", track)
    return actions
