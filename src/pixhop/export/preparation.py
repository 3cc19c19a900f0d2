"""From a camera's frame to the model's picture: the C that does it, and the same rule in words for ONNX's users."""

from math import prod

from pixhop.export.pieces import Piece, braced, instructions
from pixhop.model.preparation import Preparation

_CROP = (
    "Keep the middle of an H x W picture: h = max(1, min(H, W * height // width)) rows from row (H - h) // 2, and "
    "w = max(1, min(W, H * width // height)) columns from column (W - w) // 2. "
)
_GREY = "Make colour grey: (19595 R + 38470 G + 7471 B + 32768) >> 16. "
_COLOUR = "Order the channels R, G, B, and repeat a grey one three times. "
_RESIZE = (
    "Resize to height x width, bilinear with antialiasing: where n pixels become m, source pixel i weighs on output "
    "pixel j with max(0, 2 * max(n, m) - abs((2 * i + 1) * m - (2 * j + 1) * n)). An output is the mean of the source "
    "under the product of both axes' weights, rounded once, half up."
)


def in_c(preparation: Preparation) -> Piece:
    colour = preparation.channels == 3
    return Piece(
        runtime={"prepare.c": 1170 if colour else 1060},
        definitions=[f"static const model_preparation preparation = {braced(*preparation.shape, preparation.crop)};"],
        statements=["if (!model_prepare(&preparation, frame, work->picture))", "    return -1;"],
        code_bytes=80,
        stack_bytes=360 if colour else 316,
        instructions=instructions((prod(preparation.shape[:2]), 45, 32)),
    )


def in_words(preparation: Preparation) -> str:
    return _CROP * preparation.crop + (_GREY if preparation.channels == 1 else _COLOUR) + _RESIZE
