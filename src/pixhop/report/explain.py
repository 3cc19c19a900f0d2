"""Heat maps: where a picture speaks for the model's answer, and where for the runner-up.

Occlusion and the linear shares both compare the picture with a blank one of its mean colour, and measure the log odds
of the two classes. For a regressor, the map shows how far the value moves when a part of the picture is blanked out.
"""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

from pixhop.arrays import Array, Pixels
from pixhop.files import replacing
from pixhop.inference import decisions
from pixhop.model.heads.regressor import Regressor, differences
from pixhop.model.model import Model
from pixhop.report.linear_shares import is_linear_answer, linear_shares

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
    if is_linear_answer(model, picture, answer):
        return linear_shares(model, picture, blank, answer, runner_up)
    return occlusion(model, picture, blank, answer, runner_up)


def overlay(picture: Pixels, heat: Array, full: float | None = None) -> Pixels:
    """The picture in dim grey, tinted orange where the heat is positive and blue where it is negative.

    The tint is strongest at a heat of `full`, or else at the largest.
    """
    strength = np.abs(heat[..., None]) / (full or np.abs(heat).max() or 1) * 0.8
    grey = picture.mean(axis=2, keepdims=True) * 0.7 + 30
    return (grey * (1 - strength) + np.where(heat[..., None] > 0, _FOR, _AGAINST) * strength).astype(np.uint8)


def explained(model: Model, picture: Pixels) -> Pixels:
    """One prepared picture under its heat map."""
    return overlay(picture, heat_map(model, picture))


def write_explanation(path: Path, model: Model, picture: Pixels) -> None:
    """A PNG of the picture as the model sees it, beside its heat map."""
    write_pair(path, picture, explained(model, picture))


def write_pair(path: Path, picture: Pixels, tinted: Pixels) -> None:
    pair = Image.fromarray(np.hstack([np.broadcast_to(picture, tinted.shape), tinted]))
    zoom = max(1, _SHOWN_SIDE // max(picture.shape[:2]))
    with replacing(path) as file:
        pair.resize((pair.width * zoom, pair.height * zoom), Image.Resampling.NEAREST).save(file, "png")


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


def _cover_spans(length: int) -> list[slice]:
    side = -(-length // _COVER_SHARE)
    return [slice(start, start + side) for start in np.unique(np.linspace(0, length - side, _COVER_STOPS, dtype=int))]
