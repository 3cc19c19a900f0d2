"""A preset's Recipe, changed to read a number."""

import math
from dataclasses import replace

import numpy as np

from pixhop import threads
from pixhop.arrays import Floats, Scalar
from pixhop.data.dataset import Split
from pixhop.errors import require
from pixhop.learn.augmentation import Distortion
from pixhop.learn.bins import Bins, Scale
from pixhop.learn.filters.layerwise import LayerwisePlan
from pixhop.learn.filters.training import Layer
from pixhop.learn.heads.regression import RegressionPlan
from pixhop.learn.presets.budget import Budget
from pixhop.learn.presets.invariance import FEWEST, Trial
from pixhop.learn.presets.presets import preset_recipe
from pixhop.learn.presets.trials import sample_of
from pixhop.learn.recipe import Recipe
from pixhop.model.preparation import Preparation
from pixhop.options import Options

# What the hops train on. With fewer bins they read an angle less exactly, and with more they miss a faint needle.
_ANGLE_BINS = (Bins(36, 0.9),)
_USUAL_BINS = *_ANGLE_BINS, Bins(8, 0.8)  # wide ones teach what a picture only hints at
_COUNT_BINS = Bins(6, 0.8), Bins(2, 0.6)  # no picture tells a count to a narrow bin, which would only add noise
_HOP_PEAK = 8  # of the hops' targets, which suits the auxiliary head's step size
_HEAD_BINS = Bins(36, 0.9, margin=2), Bins(18, 0.9, margin=2), Bins(8, 0.8, margin=2)
_PROBE_CLASSES = 8  # ranges of the value, with as many pictures each
_EVERY_POSITION = 1024  # a sample of the windows misses a thin needle, which doubles the error
_WHITENING = 0.3  # at the most; a needle is an outline, and fuller whitening only raises the noise
_SHIFT, _ZOOM = 0.1, 0.15
_TURNED_SHARE = 0.75  # of the copies; the head needs the others where turned ones are not exact
_HARM = 1.1  # the ratio of errors from which a distortion counts as changing the value
_CLEAR_HARM = 1.25  # and from which it overrules the user, unless the value runs round and so is likely an angle


def regression_recipe(options: Options, split: Split, scale: Scale) -> Recipe:
    """`split` has the labels of the `scale`."""
    assert split.labels is not None
    budget = Budget.of(options)
    head = RegressionPlan(scale=scale, candidates=_HEAD_BINS[1:] if budget else _HEAD_BINS)
    # To the probe and the budget, this is a classifier of ranges of the value, with as many scores as the head.
    count = head.candidates[0].targets(bool(scale.period)).shape[1] if budget else _PROBE_CLASSES
    edges = np.quantile(split.labels, np.arange(1, count) / count).clip(max=split.labels.max() - 1)
    ranged = replace(split, labels=np.unique(np.searchsorted(edges, split.labels), return_inverse=True)[1])
    recipe = preset_recipe(options, ranged, tuple(range(count)))
    sample = scale.labelled(sample_of(ranged, options.seed))
    return _changed(recipe, head, sample, options)


def _changed(recipe: Recipe, head: RegressionPlan, sample: Split, options: Options) -> Recipe:
    trial = Trial(sample, recipe, head, options.seed) if len(sample) >= FEWEST else None
    circular = bool(head.scale.period)
    distortion, moves = _safe_distortion(recipe, trial, circular, options)
    ignores = [each for each in (str(recipe.findings["ignores"]), *moves) if each != "nothing"]
    findings: dict[str, Scalar] = {"ignores": ", ".join(ignores) or "nothing"}
    aspect = _aspect(recipe.preparation, *sample.inputs.shape[:2])
    if trial and circular and recipe.copies and not distortion.rotation and (winding := trial.winding(aspect)):
        distortion = replace(distortion, rotation=math.pi, turned_share=_TURNED_SHARE, aspect=aspect, winding=winding)
        findings["periods_per_turn"] = winding
    stages = recipe.stages
    if isinstance(stages, LayerwisePlan):
        layers = tuple(map(_for_regression, stages.layers))
        bins = _ANGLE_BINS if distortion.winding else _COUNT_BINS if trial and trial.adds_up else _USUAL_BINS
        stages = replace(stages, layers=layers, targets=_hop_targets(bins, circular))
    return replace(
        recipe,
        stages=stages,
        head=head,
        distortion=distortion,
        findings=recipe.findings | findings,
        rival=recipe.rival and _changed(recipe.rival, head, sample, options),
    )


def _hop_targets(every: tuple[Bins, ...], circular: bool) -> Floats:
    bumps = (bins.targets(circular) for bins in every)
    return np.hstack([_HOP_PEAK * (each - each.mean()) / np.median(each.max(axis=1)) for each in bumps])


def _aspect(preparation: Preparation, height: int, width: int) -> float:
    """The height over the width of what one prepared pixel covers in such a picture."""
    _, _, height, width = preparation.window(height, width)
    return height / preparation.height / (width / preparation.width)


def _for_regression(layer: Layer) -> Layer:
    return replace(layer, positions=_EVERY_POSITION, whitening=min(layer.whitening, _WHITENING))


def _safe_distortion(
    recipe: Recipe, trial: Trial | None, circular: bool, options: Options
) -> tuple[Distortion, list[str]]:
    """The recipe's distortion with the moves that leave the value alone, and their names.

    It never bends. That changes every angle and length, by too little for a trial to notice.
    """
    moves = {
        "shifts up and down": Distortion(shift=(_SHIFT, 0)),
        "shifts sideways": Distortion(shift=(0, _SHIFT)),
        "zoom": Distortion(zoom=_ZOOM),
    }
    claims = {"mirror": Distortion(symmetries=("mirror",)), "rotation": Distortion(rotation=math.pi)}
    tried = moves | {name: each for name, each in claims.items() if name in (options.vary or ())}
    found = threads.each(trial.error_ratio, tried.values()) if trial else [None] * len(tried)
    ratios = {name: ratio for name, ratio in zip(tried, found, strict=True) if ratio is not None}
    for name in claims:
        cause = f"{name} changes the value of these pictures, so it cannot be among what may vary"
        require(ratios.get(name, 0) < (_HARM if circular else _CLEAR_HARM), cause)
    down, across, zoom = safe = [ratios.get(name, math.inf) < _HARM for name in moves]
    distortion = replace(recipe.distortion, bend=0, shift=(_SHIFT * down, _SHIFT * across), zoom=_ZOOM * zoom)
    return distortion, [name for name, kept in zip(moves, safe, strict=True) if kept and recipe.copies]
