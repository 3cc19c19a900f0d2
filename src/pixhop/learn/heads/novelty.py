"""Telling pictures that are like none in training: a Gaussian of the features, and some planes.

Low confidence does not tell them, as a linear classifier grows surer the further a picture is from all it has seen.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import ceil, prod
from typing import TypeVar

import numpy as np
import scipy.linalg

from pixhop import threads
from pixhop.arrays import Array, Floats, Integers, Pixels
from pixhop.data.dataset import Split
from pixhop.export.footprint import footprint
from pixhop.kernels.integer import LARGEST
from pixhop.learn.heads.made_up import blank_frame, dead_leaves
from pixhop.learn.heads.planes import Plane, cast_planes, made_up_inputs, sees_casts, separating
from pixhop.learn.heads.tail import upper_limit
from pixhop.learn.quantising import integer_hop
from pixhop.model import extraction
from pixhop.model.heads.classifier import Classifier
from pixhop.model.heads.novelty import FURTHEST, Grid, Novelty, pooled
from pixhop.model.heads.regressor import Regressor
from pixhop.model.model import Model
from pixhop.model.stages.integer_hop import IntegerHop
from pixhop.sources.sampling import class_weights, stratified
from pixhop.sources.source import Source
from pixhop.sources.statistics import Moments, damped, mahalanobis_map, principal_axes

HeadType = TypeVar("HeadType", Classifier, Regressor)

_COST_SHARE = 0.1  # of the whole model's flash and work, at the most
_MOST_INPUTS = 128  # more catch no more
_ROWS_AN_INPUT, _FEW_INPUTS = 5, 24  # with fewer rows, the Gaussian learns its outliers by heart and hides the tail
# Of its C, as export/heads/novelty.py counts them, with room for padding. An input has a bias and a shift, and in
# floats a gain and an offset too.
_FIXED_BYTES, _GRID_BYTES, _INPUT_BYTES, _FLOAT_INPUT_BYTES = 224, 28, 5, 14
_SAMPLE_ROWS = 3000
_COPIES = 1500  # further rows, mostly distorted copies, which widen the Gaussian by what a camera may change
_MISSED_BLANKS = 0.01  # of the made-up frames; those least like the rest are left to the Gaussian
_FALSE_ALARMS = 0.0015  # what the limit aims at. The estimate is rough, and 1% must hold on a few hundred pictures.
_STEPS = 4  # that the integers have for a standard deviation
_LEAST_VARIANCE = 0.3  # of an input in any direction, or rounding the weights to bytes would drown that direction
_SHRINKAGE = 0.05  # of the mean variance, with as many inputs as pictures
_UNSTRETCHED = 0.1  # of the scenes' mean variance, added in every direction, as not all that is strange is a scene
_FLOAT_DEVIATION = 10  # of a feature in floats, once it is brought to 0..127
_PRIOR_PICTURES = 300  # a class with so many has a spread halfway between its own and that of all


def with_novelty(
    model: Model[HeadType], train: Source, held: Source | None, pictures: Split | None, seed: int
) -> Model[HeadType]:
    """The model that can also say "unknown", from the features that it learned from and the `held` ones.

    `pictures`, held out if possible, are tried under a colour cast.
    """
    novelty = untrained_novelty(model, int(np.clip(len(train) // _ROWS_AN_INPUT, _FEW_INPUTS, _MOST_INPUTS)))
    learned = _sample(train.originals(), seed)
    # The Gaussian is fitted to `with_copies`. The set's `own` pictures, learned and then held out, place the limits.
    with_copies = learned + _sample(train, seed, _COPIES) if len(train) > len(learned) else learned
    own = learned + _sample(held.originals(), seed) if held else learned
    rows, known = (each.through(partial(pooled, novelty.grids)) for each in (with_copies, own))
    if not model.integer:
        gains: Array = _FLOAT_DEVIATION / (damped(rows.std(axis=0)) + 1e-12)
        novelty = replace(novelty, gains=gains, offsets=LARGEST / 2 - gains * rows.mean(axis=0))
    rows, known = map(novelty.rounded, (rows, known))
    blanks, scenes = threads.each(partial(made_up_inputs, model, novelty, seed=seed), (blank_frame, dead_leaves))
    planes = [separating(rows, blanks)]
    planes += cast_planes(model, novelty, known, pictures, seed) if pictures and sees_casts(model) else []
    novelty = _fitted(novelty, rows.astype(np.float32), scenes, planes, len(learned))
    novelty = _sparing(novelty, known, own.labels, blanks)
    guesses = (
        np.zeros(len(own), int) if isinstance(model.head, Regressor) else own.through(model.head.decisions)["guess"]
    )
    limits = _limits(novelty.distances(known), guesses, np.arange(len(own)) < len(learned), len(novelty.limits))
    return replace(model, head=replace(model.head, novelty=replace(novelty, limits=limits)))


def untrained_novelty(model: Model[HeadType], most_inputs: int = _MOST_INPUTS) -> Novelty:
    """The largest that this model can afford, with weights of zero."""
    classes = 1 if isinstance(model.head, Regressor) else len(model.head.classes)
    whole, room = _whole_grids(model), _COST_SHARE / (1 - _COST_SHARE)
    sizes, planes = np.arange(1, most_inputs + 1), 1 + 2 * sees_casts(model)
    weights = sizes * (sizes + 1) // 2 + sizes * planes
    fixed = _FIXED_BYTES + _GRID_BYTES * len(whole) + 4 * (classes + planes)
    flash = fixed + weights + sizes * (_INPUT_BYTES if model.integer else _FLOAT_INPUT_BYTES)
    fits = (flash <= room * footprint(model).flash_bytes) & (weights + 2 * sizes <= room * model.macs)
    grids = _shared_out(whole, max(int(fits.sum()), 1))
    count = sum(grid[3] for grid in grids)
    scaling = None if model.integer else np.zeros(count, np.float32)
    return Novelty(
        grids=grids,
        gains=scaling,
        offsets=scaling,
        weights=np.zeros((count, count + planes), np.int8),
        bias=np.zeros(count + planes, np.int32),
        shifts=np.zeros(count, np.uint8),
        limits=np.zeros(classes, np.int32),
    )


def enclosing_gaussian(rows: Floats, ridge: float) -> tuple[Array, Array]:
    """The mean and `mahalanobis_map` of rows that each weigh as much as their distance from a plain Gaussian.

    The furthest rows set a limit, so fitting them better tightens it. This is one step toward the smallest ellipsoid
    that holds them all (Titterington, 1976), and more steps would learn them by heart.
    """
    plain = Moments.of(rows)
    whitened = (rows - plain.mean) @ mahalanobis_map(plain.covariance, ridge)
    weights = 1 + np.vecdot(whitened, whitened)
    covariance = np.atleast_2d(np.cov(rows.T, aweights=weights, ddof=0))
    return np.average(rows, axis=0, weights=weights), mahalanobis_map(covariance, ridge)


def stretched(whiten: Array, strangers: Array) -> Array:
    """A `mahalanobis_map` that counts a direction for more, the further these deviations from the mean reach along it.

    Most directions only add chance to a distance. Each is weighted by the strangers' root mean square, a form of
    outlier exposure (Hendrycks et al., 2019). Every stranger has the same say, so the nearest are not drowned.
    """
    directions = strangers @ whiten
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-12
    variances, axes = principal_axes(directions.T @ directions / len(directions))
    weights = np.sqrt(variances * len(axes) + _UNSTRETCHED)
    mapped = whiten @ axes * np.sqrt(weights / weights.mean())
    return scipy.linalg.rq(mapped, mode="r")  # triangular again, with the same distances


def _whole_grids(model: Model) -> list[Grid]:
    """Each stage's features, of which none is taken yet. Only integers are pooled."""
    assert model.preparation
    grids, start = [], 0
    counts = extraction.feature_counts(model.stages, model.preparation.shape)
    for stage, count in zip(model.stages, counts, strict=True):
        cells = prod(stage.cells) if isinstance(stage, IntegerHop) and stage.cells else 1
        grids += [(start, cells, count // cells, 0)] if count else []
        start += count
    return grids


def _shared_out(grids: Sequence[Grid], inputs: int) -> tuple[Grid, ...]:
    """The first stage gets up to half, as colours and textures tell most. The last gets most of the rest."""
    shared = []
    for at, (start, cells, channels, _) in enumerate([grids[0], *grids[:0:-1]], 1):
        share = 1 if at == len(grids) else 0.5 if at == 1 else 0.7
        taken = min(channels, ceil(share * inputs))
        shared += [(start, cells, channels, taken)] if taken else []
        inputs -= taken
    return tuple(sorted(shared))


def _sample(source: Source, seed: int, most: int = _SAMPLE_ROWS) -> Source:
    return source.where(stratified(source.labels, most, seed))


def _limits(distances: Array, guesses: Array, seen: Array, classes: int) -> Array:
    """Each class's is in proportion to its spread, or a varied class would leave the plain ones unguarded."""
    kept = distances < FURTHEST
    distances, guesses, seen = distances[kept] + 1.0, guesses[kept], seen[kept]
    totals = np.bincount(guesses[seen], distances[seen], classes) + _PRIOR_PICTURES * distances.mean()
    spreads = totals / (np.bincount(guesses[seen], minlength=classes) + _PRIOR_PICTURES)
    relative = distances / spreads[guesses]
    limits = spreads * upper_limit(relative[seen], relative[~seen], _FALSE_ALARMS)
    return np.minimum(limits, FURTHEST - 1).astype(np.int32)


def _fitted(novelty: Novelty, table: Floats, scenes: Pixels, planes: Sequence[Plane], pictures: int) -> Novelty:
    mean, whiten = enclosing_gaussian(table, _LEAST_VARIANCE + _SHRINKAGE * table.var(axis=0).sum() / pictures)
    whiten = stretched(whiten, scenes - mean)
    weights = np.column_stack([_STEPS * whiten, *(plane.normal for plane in planes)])
    # Only the rounding of a hop is wanted. A plane needs no shift, as only the sign of its sum counts.
    rounded = integer_hop(weights, np.r_[-_STEPS * mean @ whiten, [plane.offset for plane in planes]], mean)
    return replace(novelty, weights=rounded.weights, bias=rounded.bias, shifts=rounded.shifts[: len(mean)])


def _sparing(novelty: Novelty, own: Pixels, labels: Integers, blanks: Pixels) -> Novelty:
    """With the first plane halfway from the made-up `blanks` to the set's nearest picture that is not among them.

    Those that are among them are taken for accidents of the camera. If they pass one in a hundred, the plane spares
    them, for an empty belt may be a class.
    """
    at, bias = len(novelty.weights), novelty.bias.copy()
    sums, blank = novelty.sums(own)[:, at], np.quantile(novelty.sums(blanks)[:, at], _MISSED_BLANKS, method="lower")
    common = np.quantile(sums, 0.99, weights=class_weights(labels, labels.max() + 1)[labels], method="inverted_cdf")
    bias[at] -= max((sums[sums < blank].max(initial=sums.min()) + blank) // 2, common)
    return replace(novelty, bias=bias)
