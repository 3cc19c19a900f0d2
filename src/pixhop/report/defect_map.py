"""A detector's heat map: each window's score, laid over the picture."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from pixhop.arrays import Array, Pixels
from pixhop.data.pictures import Pictures
from pixhop.model.heads.detector import Detector
from pixhop.model.model import Model
from pixhop.report.explain import overlay, write_pair
from pixhop.report.photographs import photograph

_SHOWN_SIDE = 1024
_TINT = 0.6  # of the strongest, so that the defect shows through
_RED, _BLUE, _WHITE = (220, 0, 0), (0, 120, 255), (255, 255, 255)


def pixel_scores(model: Model[Detector], distances: Pixels, size: tuple[int, int] | None = None) -> Array:
    """From one picture's features, the windows' scores interpolated over the prepared picture at this size."""
    head, working = model.head, model.input_shape[:2]

    def shares(length: int, working_length: int, places: int) -> Array:
        pixels = (np.arange(length) + 0.5) * working_length / length - 0.5
        at = ((pixels - head.first) / head.step).clip(0, places - 1)
        return (1 - np.abs(at[:, None] - np.arange(places))).clip(0)

    down, across = map(shares, size or working, working, (head.rows, head.columns))
    return down @ head.windows(distances)[0] @ across.T


def explained(
    model: Model[Detector], picture: Pictures, side: int, mask: Array | None = None, always_ring: bool = False
) -> tuple[Pixels, Pixels]:
    """The whole of one picture, at most `side` pixels long, and the same under its heat map.

    The tint grows up to the threshold, so a good part stays mostly grey. A red line runs round what is above it, a
    white ring round an anomaly's worst place, and a blue line round the prepared picture's `mask`.
    """
    preparation = model.preparation
    assert preparation
    whole = photograph(picture, preparation, side)
    top, left, height, width = preparation.window(*whole.shape[:2])
    features, threshold = model.features(picture.prepared(preparation)), model.head.threshold
    scores, inside = pixel_scores(model, features[0], (height, width)), np.s_[top : top + height, left : left + width]
    usual, heat = min(float(np.median(scores)), 0.8 * threshold), np.zeros(whole.shape[:2])
    heat[inside] = _TINT * ((scores - usual) / (threshold + 1 - usual)).clip(0, 1) ** 2
    shown, thickness = overlay(whole, heat, full=1), 1 + max(height, width) // 200

    def outline(region: Array, colour: tuple[int, int, int]) -> None:
        shown[inside][ndimage.binary_dilation(region, iterations=thickness) & ~region] = colour

    (score, x, y), scale = model.head(features)[0], np.divide((height, width), preparation.shape[:2])
    rows, columns = np.ogrid[:height, :width]
    if mask is not None:
        outline(mask[(rows / scale[0]).astype(np.intp), (columns / scale[1]).astype(np.intp)], _BLUE)
    outline(scores > threshold, _RED)
    if always_ring or score > threshold:
        outline(np.hypot(rows - scale[0] * y, columns - scale[1] * x) < np.sqrt(height * width) / 24, _WHITE)
    return whole, shown


def write_defect_map(path: Path, model: Model[Detector], picture: Pictures) -> None:
    write_pair(path, *explained(model, picture, _SHOWN_SIDE))
