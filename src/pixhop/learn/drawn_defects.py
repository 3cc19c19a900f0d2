"""Faint defects drawn onto good pictures, which stand in for the real ones that a detector never sees in training.

Lengths are shares of the side of a square with the picture's area.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from pixhop.arrays import Array, Floats, Integers, Pixels

_RADII = {
    "crack": (0.08, 0.3),
    "patch": (0.035, 0.11),  # from elsewhere in the picture
    "spot": (0.015, 0.06),
    "dent": (0.035, 0.11),
    "scratch": (0.05, 0.2),
    "smear": (0.035, 0.11),
    "stain": (0.05, 0.14),
    "chip": (0.015, 0.06),
}
KINDS = tuple(_RADII)
_CELL = 4  # pixels a side, over which a picture's detail is measured
# Of a defect's edge, in pixels. One that is sharper than the camera's lens would be found by its sharpness alone.
_BLUR = 0.7, 1.3


def with_defects(picture: Pixels, kinds: Sequence[str], random: np.random.Generator) -> tuple[Pixels, Integers]:
    """A copy with a defect of each of these kinds, and the row and column of their middles.

    They lie on or inside what has detail, which keeps them off a plain background, and are stronger amid more of it.
    """
    values, detail = picture.astype(np.float32), _detail(picture)
    cells = np.argwhere(ndimage.binary_fill_holes(detail >= 0.3 * np.quantile(detail, 0.98)))
    pairs, usual = cells[random.integers(len(cells), size=(len(kinds), 2))], np.median(detail)
    for kind, (own, other) in zip(kinds, pairs, strict=True):
        contrast = random.uniform(0.8, 1.8) * (12 + 3.5 * usual + 0.5 * detail[tuple(own)])
        _draw(values, kind, _CELL * own, _CELL * other, contrast, random)
    return np.rint(values).clip(0, 255).astype(np.uint8), _CELL * pairs[:, 0]


def _detail(picture: Pixels) -> Floats:
    rows, columns, middle = len(picture) // _CELL, picture.shape[1] // _CELL, picture.shape[2] // 2
    cells = picture[: rows * _CELL, : columns * _CELL, middle].reshape(rows, _CELL, columns, _CELL)
    deviations = cells.transpose(1, 3, 0, 2).reshape(-1, rows, columns).std(axis=0, dtype=np.float32)
    return ndimage.uniform_filter(deviations, 3)


def _draw(
    values: Floats, kind: str, middle: Integers, elsewhere: Integers, contrast: float, random: np.random.Generator
) -> None:
    shape, channels = np.array(values.shape[:2]), values.shape[2]
    side, angle = np.sqrt(shape.prod()), random.uniform(0, 2 * np.pi)
    radius, direction = side * np.exp(random.uniform(*np.log(_RADII[kind]))), np.array([np.sin(angle), np.cos(angle)])
    (top, left), (bottom, right) = (np.clip(middle + sign * (int(radius) + 4), 0, shape) for sign in (-1, 1))
    window, grid = values[top:bottom, left:right], np.mgrid[top:bottom, left:right].transpose(1, 2, 0)
    along, across = ((grid - middle) @ (each / radius) for each in (direction, direction[::-1] * [1, -1]))
    if kind in ("crack", "scratch"):
        mask = _line(along, across, radius, side, kind == "crack", random)
    else:
        mask = (_blob(along, across, random) * (2 if kind in ("stain", "dent") else radius / 1.5)).clip(0, 1)
    mask = ndimage.gaussian_filter(mask, random.uniform(*_BLUR), mode="constant")[..., None]

    def pixels_at(places: Array) -> Floats:
        places = np.rint(places).astype(np.intp).clip(0, shape - 1)
        return values[places[..., 0], places[..., 1]]

    match kind:
        case "dent":
            window[:] = pixels_at(grid + 0.3 * radius * mask * direction)
            return
        case "patch":
            other = pixels_at(grid - middle + elsewhere)
        case "smear":
            other = ndimage.uniform_filter(window, max(3, round(side / 45)), axes=(0, 1))
        case "chip":
            colours = values[::8, ::8].reshape(-1, channels)
            other = colours[np.argsort(colours.sum(axis=1))[int(len(colours) * random.choice([0.01, 0.9]))]]
        case _:
            sign = 1 if window.mean() < 60 else -1 if window.mean() > 220 else random.choice([-1, 1])
            other = window + sign * contrast * random.normal(1, 0.25, channels)
    window += mask * (other - window)


def _line(along: Array, across: Array, radius: float, side: float, jagged: bool, random: np.random.Generator) -> Array:
    """1 on a line of uneven width, which fades at its ends."""
    if jagged:
        bend = 0.06 * _wobble(along, 7, random) + 0.015 * _wobble(along, 25, random)
    else:
        bend = random.normal(0, 0.2) * along**2
    width = side * random.uniform(0.003, 0.012 if jagged else 0.006) * np.exp(0.4 * _wobble(along, 15, random))
    return (width - radius * np.abs(across + bend) + 0.5).clip(0, 1) * (4 - 4 * np.abs(along)).clip(0, 1)


def _blob(along: Array, across: Array, random: np.random.Generator) -> Array:
    """1 in the middle of a ragged oval, and 0 on its edge."""
    ragged = np.exp(0.2 * np.abs(_wobble(np.arctan2(along, across) / np.pi, 12, random)))
    return 1 - np.hypot(along, across * random.uniform(1, 2.5)) * ragged


def _wobble(at: Array, knots: int, random: np.random.Generator) -> Array:
    return np.interp(at, np.linspace(-1, 1, knots), random.standard_normal(knots))
