"""Heat maps: where a picture speaks for the model's answer, and where for the runner-up.

Both methods compare the picture with a blank one of its mean colour, and both measure the log odds of the two classes.
For a regressor, the map shows how far the value moves when a part of the picture is blanked out.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pixhop.arrays import Array, Pixels
from pixhop.files import replacing
from pixhop.inference import decisions
from pixhop.kernels.grid import cell_span
from pixhop.learn.filters.mirror import unfolded
from pixhop.model import extraction
from pixhop.model.affine import chained
from pixhop.model.heads.linear import Linear
from pixhop.model.heads.regressor import Regressor, differences
from pixhop.model.model import Model
from pixhop.model.stages.hop import Hop
from pixhop.model.stages.integer_hop import IntegerHop
from pixhop.model.stages.normaliser import Normaliser

_COVER_SHARE = 4  # a cover's side is a quarter of the picture's
_COVER_STOPS = 13  # along each side
_SHOWN_SIDE = 256
_FOR, _AGAINST = np.array([255, 96, 0]), np.array([0, 120, 255])


def heat_map(model: Model, picture: Pixels) -> Array:
    """Height x width evidence in one prepared picture. It is positive where it favours the answer."""
    blank = np.broadcast_to(picture.mean(axis=(0, 1)).round().astype(np.uint8), picture.shape)
    if isinstance(model.head, Regressor):
        return _covering(picture, blank, partial(_moves, model))
    (record,) = decisions(model, picture[None])
    answer = record["guess"]
    runner_up = next(each for each in np.argsort(-record["probabilities"], kind="stable") if each != answer)
    if _is_linear_answer(model, picture, answer):
        return linear_shares(model, picture, blank, answer, runner_up)
    return occlusion(model, picture, blank, answer, runner_up)


def overlay(picture: Pixels, heat: Array, full: float | None = None) -> Pixels:
    """The picture in dim grey, tinted orange where the heat is positive and blue where it is negative.

    The tint is strongest at a heat of `full`, or else at the largest.
    """
    strength = np.abs(heat[..., None]) / (full or np.abs(heat).max() or 1) * 0.8
    grey = picture.mean(axis=2, keepdims=True) * 0.7 + 30
    return (grey * (1 - strength) + np.where(heat[..., None] > 0, _FOR, _AGAINST) * strength).astype(np.uint8)


def write_explanation(path: Path, model: Model, picture: Pixels) -> None:
    """A PNG of the picture as the model sees it, beside its heat map."""
    write_pair(path, picture, overlay(picture, heat_map(model, picture)))


def write_pair(path: Path, picture: Pixels, explained: Pixels) -> None:
    pair = Image.fromarray(np.hstack([np.broadcast_to(picture, explained.shape), explained]))
    zoom = max(1, _SHOWN_SIDE // max(picture.shape[:2]))
    with replacing(path) as file:
        pair.resize((pair.width * zoom, pair.height * zoom), Image.Resampling.NEAREST).save(file, "png")


def linear_shares(model: Model, picture: Pixels, blank: Pixels, answer: int, runner_up: int) -> Array:
    """Shares that add up to the linear log odds of the picture, less those of the blank."""
    head, pair = model.head, np.stack([picture, blank])
    weights = head.gradients(model.features(pair)) * head.scale if isinstance(head, Linear) else _linear_weights(model)
    assert weights is not None
    return _handed_back(model.stages, pair, weights[:, answer] - weights[:, runner_up])


def occlusion(model: Model, picture: Pixels, blank: Pixels, answer: int, runner_up: int) -> Array:
    """For each pixel, the mean loss of log odds when a square that holds it is blanked out."""

    def losses(covered: Pixels) -> Array:
        logs = np.log(np.maximum(model(covered), np.finfo(np.float32).tiny))
        odds = logs[:, answer] - logs[:, runner_up]
        return odds[0] - odds[1:]

    return _covering(picture, blank, losses)


def _moves(model: Model[Regressor], covered: Pixels) -> Array:
    values = model(covered)
    return np.abs(differences(values[1:], values[0], model.head.period))


def _covering(picture: Pixels, blank: Pixels, effects: Callable[[Pixels], Array]) -> Array:
    """For each pixel, the mean effect of its covers. `effects` gets the whole picture, and then each covered one."""
    covers = list(product(*map(_cover_spans, picture.shape[:2])))
    covered = np.repeat(picture[None], len(covers) + 1, axis=0)
    for copy, cover in zip(covered[1:], covers, strict=True):
        copy[cover] = blank[cover]
    totals, counts = np.zeros((2, *picture.shape[:2]))
    for cover, effect in zip(covers, effects(covered), strict=True):
        totals[cover] += effect
        counts[cover] += 1
    return totals / counts


def _linear_weights(model: Model) -> Array | None:
    """Features x classes: the linear part of the log odds, if a cascade has one over its hops alone."""
    head = model.head
    (first, *later), only_hops = head.rounds, {type(stage) for stage in model.stages} == {Hop}
    if later or not only_hops or not first.linear or any(affine.rectifier != "none" for affine in first.affines):
        return None
    weights: Array = np.eye(first.affines[-1].outputs, len(head.classes)) * first.inverse_temperature
    widths = [model.n_features, *(affine.outputs for affine in first.affines[:-1])]
    for affine, width in zip(first.affines[::-1], widths[::-1], strict=True):
        read, weights = affine.real_weights @ weights, np.zeros((width, len(head.classes)))
        np.add.at(weights, np.arange(width) if affine.columns is None else affine.columns, read)
    return weights


def _is_linear_answer(model: Model, picture: Pixels, answer: int) -> bool:
    """Whether the linear scores pick this class before any trees."""
    if isinstance(model.head, Linear):
        return True
    if _linear_weights(model) is None:
        return False
    scores = chained(model.head.rounds[0].affines, model.features(picture[None]))
    return bool(scores[0, : len(model.head.classes)].argmax() == answer)


def _handed_back(hops: Sequence[Any], pair: Pixels, gradients: Array) -> Array:
    """Give each position of each hop's maps its share, and hand the shares back through the hops to the pixels."""
    maps = extraction.maps(hops, pair)
    hop_gradients = np.split(gradients, np.cumsum(extraction.feature_counts(hops, pair.shape[1:]))[:-1])
    evidence = np.zeros(maps[-1].shape[1:3])
    for at, hop in reversed(list(enumerate(hops))):
        if isinstance(hop, Normaliser):
            continue
        if hop.cells:
            evidence += _positions(hop, maps[at + 1], hop_gradients[at].reshape(*hop.cells, -1))
        down, across = (_spread(hop, evidence.shape[axis], maps[at].shape[axis + 1]) for axis in (0, 1))
        evidence = down.T @ evidence @ across
    return evidence


def _positions(hop: Hop | IntegerHop, maps: Array, gradients: Array) -> Array:
    if isinstance(hop, IntegerHop) or hop.root:  # √a - √b = (a - b) / (√a + √b), which is linear in the maps again
        roots = np.asarray(hop.features(maps)).sum(axis=0, dtype=float).reshape(gradients.shape)
        gradients = np.divide(gradients, roots, out=np.zeros_like(gradients), where=roots > 0)
    if isinstance(hop, IntegerHop):
        gradients = 64 * unfolded(gradients) if hop.mirrored else 128 * gradients
    change = maps[0].astype(np.float32) - maps[1]
    evidence = np.zeros(change.shape[:2])
    for row, column in np.ndindex(gradients.shape[:2]):
        rows = slice(*cell_span(row, gradients.shape[0], change.shape[0]))
        columns = slice(*cell_span(column, gradients.shape[1], change.shape[1]))
        evidence[rows, columns] += change[rows, columns] @ gradients[row, column] / evidence[rows, columns].size
    return evidence


def _spread(hop: Hop | IntegerHop, outputs: int, inputs: int) -> Array:
    """Along one side, each output's equal shares for the inputs under its windows. Padding's go to the edge."""
    output, pooled, tap = np.indices((outputs, hop.pool, hop.window))
    under = ((output * hop.pool + pooled) * hop.stride + tap - hop.pad).clip(0, inputs - 1)
    shares = np.zeros((outputs, inputs))
    np.add.at(shares, (output, under), 1 / (hop.pool * hop.window))
    return shares


def _cover_spans(length: int) -> list[slice]:
    side = -(-length // _COVER_SHARE)
    return [slice(start, start + side) for start in np.unique(np.linspace(0, length - side, _COVER_STOPS, dtype=int))]
