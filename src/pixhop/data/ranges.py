"""From any range of values to bytes."""

import numpy as np

from pixhop.arrays import Array, Pixels
from pixhop.errors import PixhopError, require

_WHITES = (1.0, 16.0, 255.0, 4095.0, 65535.0)
_SLACK = 1e-3  # of the range: resampling leaves floats a little outside it


def brightest(values: Array) -> float:
    """The largest value of an array that can be pictures."""
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    require(np.isfinite(low) and np.isfinite(high), "the pictures hold NaN or infinity")
    require(low >= -_SLACK * high, f"pixels cannot be negative, and these go down to {low:g}: do not standardise them")
    return high


def white_for(high: float, whites: tuple[float, ...] = _WHITES) -> float:
    """The narrowest usual range that holds values up to `high`."""
    for white in whites:
        if high <= white * (1 + _SLACK):
            return white
    raise PixhopError(f"pixels go up to {high:g}, past the 16 bits that a picture may have")


def settled_white(values: Array) -> float:
    return 255.0 if values.dtype in (np.uint8, np.bool_) else white_for(brightest(values))


def check_range(values: Array, white: float) -> None:
    """Refuse arrays that are plainly on a smaller scale than the model's, as they would pass for black."""
    if values.dtype == np.uint8 and white == 16 and 0 < values.max(initial=0) <= 16:
        raise PixhopError("uint8 pixels run to 255, and these stop at 16: give values in 0..16 as floats")
    if values.dtype.kind == "f" and white > 1 and 0 < values.max(initial=0) <= 1:
        one_dark_picture = len(values) == 1 and not (values % 1).any()
        require(one_dark_picture, f"these pixels lie in 0..1, and the model was fitted on 0..{white:g}: scale them")
    # Dark pictures can lie below 16 too, but a batch of them seldom stops exactly there.
    if values.dtype != np.uint8 and white == 255 and len(values) > 1 and values.max(initial=0) == 16:
        raise PixhopError(
            "these pixels lie in 0..16, and the model was fitted on 0..255: scale them, or give dark pictures as uint8"
        )


def as_bytes(values: Array, white: float) -> Pixels:
    """0..white as 0..255, with an alpha channel laid on white. uint8 and bool carry their own range."""
    if values.dtype == np.bool_:
        values = values * np.uint8(255)
    elif values.dtype != np.uint8:
        high = brightest(values)
        require(high <= white * (1 + _SLACK), f"pixels go up to {high:g}, and the model was fitted on 0..{white:g}")
        values = np.rint(values.astype(np.float32) * np.float32(255 / white)).clip(0, 255).astype(np.uint8)
    return _on_white(values) if values.shape[-1] in (2, 4) else values


def _on_white(pixels: Pixels) -> Pixels:
    """Flatten pictures whose last channel is alpha."""
    ink = (255 - pixels[..., :-1]).astype(np.uint16) * pixels[..., -1:]
    return (255 - (ink + 127) // 255).astype(np.uint8)
