"""Faint defects drawn onto good pictures, so that a detector's settings can be chosen without a test split."""

import numpy as np
from scipy import ndimage

from pixhop.arrays import Array, Pixels

KINDS = "scratch", "spot", "patch", "dent", "smear", "chip"


def with_defect(picture: Pixels, kind: str, random: np.random.Generator) -> Pixels:
    """The defect lies where the picture has detail, which keeps it off a plain background."""
    values, side = picture.astype(np.float32), np.sqrt(picture[..., 0].size)
    grey = values.mean(axis=2)
    detail = np.sqrt(ndimage.uniform_filter((grey - ndimage.uniform_filter(grey, 5)) ** 2, 9).clip(0))
    places = np.argwhere(detail > 0.45 * np.quantile(detail, 0.98))
    centre, angle = random.choice(places), random.uniform(0, 2 * np.pi)
    grid = np.indices(grey.shape, np.float32)
    y, x = (grid - centre[:, None, None]) / side
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    radius = random.uniform(0.02, 0.055)
    contrast = random.choice([-1, 1]) * (15 + 1.7 * np.median(detail) + 0.5 * detail[tuple(centre)])
    ragged = np.exp(1.5 * ndimage.gaussian_filter(random.standard_normal(grey.shape, np.float32), 2))
    blob = _soft(np.hypot(along / 1.5, across) * ragged, radius, side)
    if kind == "scratch":
        line = _soft(np.abs(across + random.uniform(-3, 3) * along**2), 0.004 * ragged, side)
        mask, other = line * _soft(np.abs(along), 3.5 * radius, side), values + 1.5 * contrast
    elif kind == "spot":
        mask, other = blob, values + contrast + random.normal(0, 6, picture.shape[2])
    elif kind == "patch":
        mask, other = blob, np.roll(values, centre - random.choice(places), axis=(0, 1))
    elif kind == "dent":
        push = 0.6 * radius * side * np.exp(-(y**2 + x**2) / (2 * radius**2))
        moved = grid + np.multiply.outer([np.sin(angle), np.cos(angle)], push)
        planes = [ndimage.map_coordinates(each, moved, order=1, mode="nearest") for each in values.transpose(2, 0, 1)]
        mask, other = np.ones_like(blob), np.dstack(planes)
    elif kind == "smear":
        mask, other = blob, ndimage.uniform_filter(values, (7, 7, 1))
    else:
        mask = _soft(np.hypot(along, across) * ragged, radius / 2, side)
        other = np.full_like(values, np.quantile(values, random.choice([0.01, 0.9])))
    return np.rint(values + mask[..., None] * (other - values)).clip(0, 255).astype(np.uint8)


def _soft(distance: Array, radius: float | Array, side: float) -> Array:
    """1 within the radius, with an edge of one pixel."""
    return ((radius - distance) * side + 0.5).clip(0, 1)
