"""From any range of values to bytes."""

from typing import NamedTuple

import numpy as np

from pixhop.arrays import Array, Pixels
from pixhop.errors import PixhopError, require

_WHITES = (1.0, 16.0, 255.0, 4095.0, 65535.0)

LEVELS = np.dtype([("low", np.float32), ("high", np.float32), ("peak", np.float32), ("whole", np.bool_)])
"""A picture's darkest and brightest value but for stuck pixels, its largest value, and whether all are integers."""

_OVERSHOOT = 0.25  # of the range: Lanczos resampling passes a sharp edge by up to a fifth
_LEAST_SHARE = 1 / 8  # of a usual range that pictures must span, which leaves them 32 of a byte's levels
_MARGIN = 0.25  # of a fitted range, on each side, for pictures that are darker or brighter than any so far
_OTHER_SCALE = 4  # times white: the usual ranges are 16 times apart
_NEARLY_WHITE = 240


class Range(NamedTuple):
    black: float
    white: float

    def __str__(self) -> str:
        return f"{self.black:g}..{self.white:g}"


BYTES = Range(0.0, 255.0)


def levels(pictures: Array) -> Array:
    """The LEVELS of each. A value counts if a 2x2 block or a hundredth of the pixels reach it."""
    if pictures.dtype in (np.uint8, np.bool_):  # their range is known, so one record will do for all
        return np.array([(0, 0, pictures.max(initial=0), True)], LEVELS)
    found = np.zeros(len(pictures), LEVELS)
    values = pictures[..., : 3 if pictures.shape[3] > 2 else 1].astype(np.float32)
    _check_finite(values)
    flat = values.reshape(len(values), np.prod(values.shape[1:]))
    stuck = min(values.shape[3] * (2 + values.shape[1] * values.shape[2] // 100), (flat.shape[1] - 1) // 4)
    ranked = np.sort(flat)
    found["low"] = np.minimum(ranked[:, stuck], -_brightest_block(-values))
    found["high"] = np.maximum(ranked[:, -1 - stuck], _brightest_block(values))
    found["peak"], found["whole"] = ranked[:, -1], (flat == np.rint(flat)).all(axis=1)
    return found


def settled(found: Array, whites: tuple[float, ...] = _WHITES) -> Range:
    """The range for pictures with these LEVELS: a usual one if they fill enough of it, or else one fitted to them."""
    if not len(found):
        return BYTES
    lows, highs = np.sort(found["low"]), np.sort(found["high"])
    if lows[0] == highs[-1]:  # single dots on a flat ground are all that there is to see
        highs = np.sort(found["peak"])
    odd = (len(found) + 45) // 50  # one picture in fifty may lie far outside the others, and is then clipped
    span = highs[-1 - odd] - lows[odd] or np.inf
    low, high = float(lows[lows >= lows[odd] - span][0]), float(highs[highs <= highs[-1 - odd] + span][-1])
    white = usual_white(high, whites)
    if white in whites and low >= -_OVERSHOOT * high:
        lossless = white <= 255 and found["whole"].all()
        if lossless or high == low or high - low >= _LEAST_SHARE * white:
            return Range(0.0, white)
    margin = _MARGIN * (high - low) or 1.0
    return Range(low - margin if low < 0 else max(low - margin, 0.0), high + margin)


def check_unsigned(found: Array) -> None:
    """Standardised arrays would make a model that no camera's bytes suit."""
    low, high = found["low"].min(initial=0), found["high"].max(initial=0)
    require(low >= -_OVERSHOOT * high, f"pixels cannot be negative, and these go down to {low:g}: do not standardise")


def check_scale(found: Array, dtype: np.dtype, fitted: Range) -> None:
    """Refuse pictures that are plainly on another scale than the model's. Most of them must be, as one can be odd."""
    if not len(found) or dtype == np.bool_:
        return
    peak = found["peak"].max()
    if dtype == np.uint8:
        if fitted == (0, 16) and 0 < peak <= 16:
            raise PixhopError("uint8 pixels run to 255, and these stop at 16: give values in 0..16 as floats")
        return
    if dtype.kind == "f" and fitted.white >= 16 and 0 < peak <= 1:
        one_dark_picture = len(found) == 1 and found["whole"][0]
        require(one_dark_picture, f"these pixels lie in 0..1, and the model was fitted on {fitted}: scale them")
    low, high = np.sort(found["low"])[(len(found) - 1) // 2], np.sort(found["high"])[(len(found) - 1) // 2]
    blank = low > fitted.white or found["high"].max() < fitted.black
    usual = fitted.black == 0 and fitted.white in _WHITES
    if blank or (usual and (high > _OTHER_SCALE * fitted.white or low < -2 * _OVERSHOOT * fitted.white)):
        raise PixhopError(f"pixels run from {low:g} to {high:g}, and the model was fitted on {fitted}")


def as_bytes(values: Array, fitted: Range) -> Pixels:
    """The range as 0..255, clipped and opaque. uint8 and bool carry their own range."""
    if values.dtype == np.bool_:
        values = values * np.uint8(255)
    elif values.dtype != np.uint8:
        _check_finite(values)
        scaled = values.astype(np.float32)
        scaled -= np.float32(fitted.black)
        scaled *= np.float32(255 / (fitted.white - fitted.black))
        if values.shape[-1] in (2, 4):  # alpha has a range of its own, such as 16 bits beside 12
            scaled[..., -1] = values[..., -1] * (255 / usual_white(values[..., -1].max(initial=0), _WHITES))
        values = np.rint(scaled, out=scaled).clip(0, 255).astype(np.uint8)
    return opaque(values) if values.shape[-1] in (2, 4) else values


def usual_white(high: float, whites: tuple[float, ...]) -> float:
    """The narrowest of the usual ranges that holds values up to `high`."""
    return next((white for white in whites if high <= white * (1 + _OVERSHOOT)), float(high))


def opaque(pixels: Pixels) -> Pixels:
    """Lay pictures whose last channel is alpha on white. Strokes that would vanish there are drawn in black."""
    colour, alpha = pixels[..., :-1], pixels[..., -1:]
    if alpha.min(initial=255) == 255:
        return colour
    flat = (255 - ((255 - colour).astype(np.uint16) * alpha + 127) // 255).astype(np.uint8)
    each = (-3, -2, -1)
    vanished = (flat.min(each, keepdims=True) >= _NEARLY_WHITE) & (alpha.min(each, keepdims=True) == 0)
    if not vanished.any():
        return flat
    # Where nothing at all is visible, the program that saved it has left the alpha channel unused.
    return np.where(vanished, np.where(alpha.any(each, keepdims=True), 255 - alpha, colour), flat)


def _brightest_block(values: Array) -> Array:
    if values.shape[1] > 1:
        values = np.minimum(values[:, 1:], values[:, :-1])
    if values.shape[2] > 1:
        values = np.minimum(values[:, :, 1:], values[:, :, :-1])
    return values.max(axis=(1, 2, 3))


def _check_finite(values: Array) -> None:
    require(values.dtype.kind != "f" or np.isfinite(values).all(), "the pictures hold NaN or infinity")
