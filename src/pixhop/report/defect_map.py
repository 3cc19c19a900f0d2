"""A detector's heat map: each window's score, laid over the picture."""

from pathlib import Path

import numpy as np

from pixhop.arrays import Array, Pixels
from pixhop.data.pictures import Pictures
from pixhop.model.heads.detector import Detector
from pixhop.model.model import Model
from pixhop.report.explain import overlay, write_pair
from pixhop.report.photographs import photograph

_SHOWN_SIDE = 1024


def pixel_scores(model: Model[Detector], distances: Pixels, size: tuple[int, int] | None = None) -> Array:
    """From one picture's features, the windows' scores interpolated over the prepared picture at this size."""
    head, working = model.head, model.input_shape[:2]

    def shares(length: int, working_length: int, places: int) -> Array:
        pixels = (np.arange(length) + 0.5) * working_length / length - 0.5
        at = ((pixels - head.first) / head.step).clip(0, places - 1)
        return (1 - np.abs(at[:, None] - np.arange(places))).clip(0)

    down, across = map(shares, size or working, working, (head.rows, head.columns))
    return down @ head.windows(distances)[0] @ across.T


def explained(model: Model[Detector], picture: Pictures, side: int) -> tuple[Pixels, Pixels]:
    """The whole of one picture, at most `side` pixels long, and the same under its heat map.

    The colour is full from the threshold up, so a good part stays mostly grey.
    """
    preparation = model.preparation
    assert preparation
    whole = photograph(picture, preparation, side)
    top, left, height, width = preparation.window(*whole.shape[:2])
    scores = pixel_scores(model, model.features(picture.prepared(preparation))[0], (height, width))
    threshold = model.head.threshold
    usual, heat = min(float(np.median(scores)), 0.8 * threshold), np.zeros(whole.shape[:2])
    heat[top : top + height, left : left + width] = ((scores - usual) / (threshold + 1 - usual)).clip(0, 1) ** 3
    return whole, overlay(whole, heat, full=1)


def write_defect_map(path: Path, model: Model[Detector], picture: Pictures) -> None:
    write_pair(path, *explained(model, picture, _SHOWN_SIDE))
