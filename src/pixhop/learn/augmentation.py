"""Distorted copies of pictures. Each depends only on its picture's number and a key, so every pass sees the same."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from pixhop.arrays import Array, Floats, Integers, Pixels
from pixhop.kernels.warp import warp
from pixhop.learn.bins import LEVELS
from pixhop.sources.source import Batch

Symmetry: TypeAlias = Literal["mirror", "flip", "transpose"]

_DRAWS = (*get_args(Symmetry), "rotation", "bend", "bent", "shift", "exposure", "cast", "contrast", "gamma")
_FAINTEST, _GREEN = 0.35, 0.3  # shares of the strongest cast; lamps differ less in green


def reflected(pixels: Pixels, symmetry: Symmetry) -> Pixels:
    match symmetry:
        case "mirror":
            return pixels[:, :, ::-1]
        case "flip":
            return pixels[:, ::-1]
        case "transpose":
            return pixels.transpose(0, 2, 1, 3)


@dataclass(frozen=True, kw_only=True)
class Distortion:
    """Each number is the most that a copy may differ by."""

    symmetries: tuple[Symmetry, ...] = ()  # each applies to half of the copies
    rotation: float = 0.0  # in radians
    turned_share: float = 1.0  # of the copies, which the rotation applies to
    aspect: float = 1.0  # a pixel's height over its width in the scene; a turn is true only if it allows for that
    winding: int = 0  # for a value that runs round: the periods that a full turn adds to it
    bend: float = 0.0  # added to each entry of the identity matrix, which zooms, shears and turns a little
    bent_share: float = 1.0  # of the copies; the others move by whole pixels only, which blurs nothing
    zoom: float = 0.0  # the logarithm of a factor; unlike a bend, it keeps every angle
    shift: float | tuple[float, float] = 0.0  # as a share of the side; a pair is down and across
    exposure: float = 0.0  # the logarithm of a gain, which may clip the highlights
    brighter: bool = False  # no gain is under one, as a normaliser would only undo it
    cast: float = 0.0  # the same for red, with the opposite for blue, as from a warm or a cold lamp
    cast_share: float = 1.0  # of the copies; the others keep the exact colours that the classes have
    contrast: float = 0.0  # the logarithm of a gain around the picture's mean
    gamma: float = 0.0  # how far the middle of the range moves, as a share of the range

    def __call__(self, key: int, size: tuple[int, int], batch: Batch) -> Pixels:
        """Copies of this height and width, from pictures that may be larger."""
        draws = dict(zip(_DRAWS, _uniform(batch.ids, key), strict=True))
        chosen = {name: draws[name][:, 0] * (name in self.symmetries) > 0 for name in get_args(Symmetry)}
        matrices, tones = self._matrices(draws, chosen, size), self._tones(draws, batch.x)
        matrices *= np.divide(batch.x.shape[1:3], size)[:, None]
        return warp(batch.x, matrices.astype(np.float32), tones.astype(np.float32), *size)

    def labels(self, key: int, labels: Integers, ids: Integers) -> Integers:
        """Those of the copies, which differ only where a turn moves the value."""
        if not self.winding:
            return labels
        turns = self._angles(_uniform(ids, key)[_DRAWS.index("rotation")]) / (2 * np.pi)
        return (labels + np.rint(self.winding * LEVELS * turns).astype(np.intp)) % LEVELS

    def _angles(self, draws: Floats) -> Array:
        return self.rotation * draws[:, 0] * (np.abs(draws[:, 1]) <= self.turned_share)

    def _matrices(self, draws: dict[str, Floats], chosen: dict[str, Array], size: tuple[int, int]) -> Array:
        """For each picture, the 2 x 3 map from a place in its copy to the place that is read, as `warp` takes it."""
        bent = np.abs(draws["bent"][:, :1, None]) <= self.bent_share
        linear = np.eye(2) + bent * self.bend * draws["bend"].reshape(-1, 2, 2)
        linear *= np.exp(bent * self.zoom * draws["shift"][:, 2:3, None])  # the shift needs only its first two draws
        cos, sin = (f(self._angles(draws["rotation"])) for f in (np.cos, np.sin))
        linear = linear @ np.stack([cos, -sin / self.aspect, sin * self.aspect, cos], axis=1).reshape(-1, 2, 2)
        linear[chosen["transpose"]] = linear[chosen["transpose"], ::-1]
        linear[chosen["flip"], 0] *= -1
        linear[chosen["mirror"], 1] *= -1
        return np.dstack([linear, np.rint(np.multiply(self.shift, draws["shift"][:, :2]) * size)])

    def _tones(self, draws: dict[str, Floats], pixels: Pixels) -> Array:
        """For each picture and channel, a, b and c such that a value v becomes a + b v + c v²."""
        channels, mean = pixels.shape[3], pixels[:, ::4, ::4].mean(axis=(1, 2, 3))[:, None]
        contrast, bulge = np.exp(self.contrast * draws["contrast"][:, :1]), 4 * self.gamma * draws["gamma"][:, :1]
        parabola = np.dstack([(1 - contrast) * mean, contrast * (1 + bulge), -contrast * bulge / 255])
        exposure = self.exposure * draws["exposure"][:, :1]
        gains = (np.abs(exposure) if self.brighter else exposure) + (self._casts(draws["cast"]) if channels > 1 else 0)
        return parabola * np.exp(gains)[:, :, None]

    def _casts(self, draws: Floats) -> Array:
        """None is faint, so that a model can tell a lamp's tint from a part's own."""
        warmth, green = _FAINTEST * np.sign(draws[:, 0]) + (1 - _FAINTEST) * draws[:, 0], _GREEN * draws[:, 1]
        return self.cast * (np.abs(draws[:, 2:3]) < self.cast_share) * np.column_stack([warmth, green, -warmth])


def _uniform(ids: Integers, key: int) -> Floats:
    """Draws x ids x 4 numbers in -1..1. A generator has no cheap random access, so this hashes (SplitMix64's mixer)."""
    each = np.arange(4 * len(_DRAWS), dtype=np.uint64).reshape(-1, 1, 4)
    state: Array = ids.astype(np.uint64)[:, None] * each.size + each
    state += np.uint64(key % 2**63)
    state *= np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        state = (state ^ (state >> shift)) * np.uint64(factor)
    return ((state >> 40) / 2**23 - 1).astype(np.float32)
