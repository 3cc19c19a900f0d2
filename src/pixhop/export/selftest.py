"""The frames that exported C tests itself on, and what it has to make of them."""

import zlib
from typing import NamedTuple

import numpy as np

from pixhop.arrays import Array, Pixels
from pixhop.export.program import Program
from pixhop.model.preparation import Preparation, resized

# Odd sizes, above and below common working sizes. They are small, as they have to fit beside the model in flash.
_SIZES = {
    "GREY": (41, 53),
    "RGB": (32, 32),
    "BGR": (13, 9),
    "RGB565": (15, 22),
    "RGB565_BE": (20, 11),
    "YUV422": (9, 14),
}
_CANDIDATES = 16
_GAP = 3  # bytes between rows
_FROM_YUV = np.array([[65536, 65536, 65536], [0, -22554, 116130], [91881, -46802, 0]])


class Case(NamedTuple):
    format: str
    width: int
    frame: Array  # height x stride
    checksum: int
    conditions: list[str]


def cases(program: Program) -> list[Case]:
    """Of some made-up pictures in each format, the one that the model is least sure of."""
    rng, chosen = np.random.default_rng(0), []
    for format, (height, width) in _SIZES.items():
        frames, shown = encoded(_blotches(rng, height, width), format)
        pictures = prepared(program.preparation, shown, format)
        features = program.model.features(pictures)
        best = program.head.doubts(features).argmax()
        frame = np.pad(frames[best].reshape(height, -1), ((0, 0), (0, _GAP)), constant_values=255)
        checksum = zlib.adler32(pictures[best].tobytes())
        chosen.append(Case(format, width, frame, checksum, program.head.conditions(features[best, None])))
    return chosen


def encoded(colour: Pixels, format: str) -> tuple[Pixels, Pixels]:
    """Pictures as a camera's bytes, and the grey, RGB or YUV pictures that those bytes stand for."""
    if format == "YUV422":
        shared = colour[:, :, ::2, 1:]
        frames = np.stack([colour[..., 0], shared.reshape(colour.shape[:3])], axis=-1)
        return frames, np.concatenate([colour[..., :1], shared.repeat(2, axis=2)], axis=-1)
    if format == "GREY":
        return colour[..., :1], colour[..., :1]
    if format in ("RGB", "BGR"):
        return colour[..., :: 1 if format == "RGB" else -1], colour
    bits = np.array([5, 6, 5])
    levels = colour >> (8 - bits)
    words = (levels << [11, 5, 0]).sum(axis=-1, keepdims=True).astype("<u2" if format == "RGB565" else ">u2")
    return words.view(np.uint8), (levels << (8 - bits) | levels >> (2 * bits - 8)).astype(np.uint8)


def prepared(preparation: Preparation, shown: Pixels, format: str) -> Pixels:
    """What the C makes of those pictures. YUV becomes RGB only once it is resized, over the full range as in JPEG."""
    if format != "YUV422":
        return preparation.prepare(shown)
    if preparation.channels == 1:
        return preparation.prepare(shown[..., :1])
    centred = preparation.prepare(shown) - np.array([0, 128, 128])
    return ((centred @ _FROM_YUV + 32768) >> 16).clip(0, 255).astype(np.uint8)


def _blotches(rng: np.random.Generator, height: int, width: int) -> Pixels:
    blotches = resized(rng.integers(0, 256, (_CANDIDATES, 6, 6, 3), np.uint8), height, width)
    contrast = rng.uniform(0.3, 2, (_CANDIDATES, 1, 1, 1))
    return (128 + (blotches - 128.0) * contrast + rng.normal(0, 6, blotches.shape)).clip(0, 255).astype(np.uint8)
