"""Fitting the normaliser."""

import numpy as np

from pixhop.arrays import Floats, Pixels, Shape
from pixhop.kernels.integer import LARGEST, LEAST_LEVEL
from pixhop.model.stages.normaliser import Ignored, Normaliser
from pixhop.options import Variation
from pixhop.sources.sampling import affordable

_PICTURES, _VALUES = 200, 200_000  # are enough for the range
_CLIPPED = 0.001  # of the pixels, at each end


def ignored_light(vary: tuple[Variation, ...]) -> Ignored:
    """What a normaliser has to take out, if these may vary."""
    return "colour" if "colour" in vary else "exposure" if "exposure" in vary else "nothing"


def levels_of(pixels: Pixels, ignores: Ignored) -> Floats:
    """What a normaliser divides these pictures by."""
    if ignores == "nothing":
        return np.full((len(pixels), 1, 1, 1), 255, np.float32)
    values, axes = pixels.astype(np.float32), (1, 2) if ignores == "colour" else (1, 2, 3)
    return ((values**2).sum(axes, keepdims=True) / values.sum(axes, keepdims=True).clip(1)).clip(LEAST_LEVEL / 16)


def sampling_step(count: int, shape: Shape) -> int:
    """Every so many of these pictures are enough to fit a normaliser to."""
    return count // affordable(_PICTURES, shape) + 1


def fit_normaliser(pixels: Pixels, ignores: Ignored) -> Normaliser:
    """The one that spreads these pictures over its 128 values, so that a faint texture loses nothing to them."""
    pixels = pixels[:: sampling_step(len(pixels), pixels.shape[1:])]
    levels = levels_of(pixels, ignores)
    relative = pixels / levels
    step = relative.size // _VALUES | 1
    if pixels.shape[3] == 3 and step % 3 == 0:  # which would meet only red
        step += 2
    low, high = np.quantile(relative.ravel()[::step], [_CLIPPED, 1 - _CLIPPED])
    # At most one step for one of the pixels', which leaves room for a rare spot in pictures that are nearly flat.
    gain = int(np.clip(LARGEST / (high - low + 1e-9), 1, max(float(np.median(levels)), LARGEST)))
    return Normaliser(ignores=ignores, gain=gain, offset=max(round(gain * (low + high) / 2 - LARGEST / 2), 0))
