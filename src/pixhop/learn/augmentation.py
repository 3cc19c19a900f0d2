"""Distorted copies of pictures. Each depends only on its picture's number and a key, so every pass sees the same."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from pixhop.arrays import Array, Floats, Integers, Pixels
from pixhop.kernels.warp import warp
from pixhop.sources.source import Batch

Symmetry: TypeAlias = Literal["mirror", "flip", "transpose", "invert"]

_DRAWS = 16


def reflected(pixels: Pixels, symmetry: Symmetry) -> Pixels:
    match symmetry:
        case "mirror":
            return pixels[:, :, ::-1]
        case "flip":
            return pixels[:, ::-1]
        case "transpose":
            return pixels.transpose(0, 2, 1, 3)
        case "invert":
            return ~pixels


@dataclass(frozen=True, kw_only=True)
class Distortion:
    symmetries: tuple[Symmetry, ...] = ()  # each applies to half of the copies
    bend: float = 0.0  # the most that is added to each entry of the identity matrix
    shift: float = 0.0  # as a share of the side
    tone: float = 0.0  # the most that the logarithm of the contrast moves; brightness and colour follow it

    def __call__(self, key: int, batch: Batch) -> Pixels:
        pixels, draws = batch.x.copy(), _uniform(batch.ids, key)
        for symmetry, coin in zip(self.symmetries, draws[:, 11:].T, strict=False):
            pixels[coin > 0] = reflected(pixels[coin > 0], symmetry)
        if not (self.bend or self.shift or self.tone):
            return pixels
        _, height, width, channels = pixels.shape
        reach = np.array([[self.bend, self.bend, self.shift * height], [self.bend, self.bend, self.shift * width]])
        matrices = np.eye(2, 3) + draws[:, :6].reshape(-1, 2, 3) * reach
        if not self.bend:
            matrices = matrices.round()  # whole pixels, which blur nothing
        gains = np.exp(self.tone * (draws[:, 6:7] + 0.3 * draws[:, 7 : 7 + channels]))
        level = pixels[:, ::4, ::4].mean(axis=(1, 2, 3))[:, None]
        tones = np.stack([gains, (1 - gains) * level + 100 * self.tone * draws[:, 10:11]], axis=2)
        return warp(pixels, matrices.astype(np.float32), tones.astype(np.float32))


def _uniform(ids: Integers, key: int) -> Floats:
    """Numbers in -1..1 for each id. A generator has no cheap random access, so this hashes (SplitMix64's mixer)."""
    state: Array = ids.astype(np.uint64)[:, None] * _DRAWS + np.arange(_DRAWS, dtype=np.uint64)
    state += np.uint64(key % 2**63)
    state *= np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        state = (state ^ (state >> shift)) * np.uint64(factor)
    return ((state >> 40) / 2**23 - 1).astype(np.float32)
