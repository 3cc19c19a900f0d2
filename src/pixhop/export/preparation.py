"""From a camera's frame to the model's picture: the C that does it, and the same rule in words for ONNX's users."""

from math import prod

from pixhop.export.pieces import Piece, instructions
from pixhop.model.preparation import Preparation

_ROI = (
    "Keep the region of interest: its left, top, right and bottom edges are {} 65536ths of the picture's width or "
    "height, each rounded half up to a whole pixel. "
)
_CROP = (
    "Keep the middle of an H x W picture: h = max(1, min(H, W * height // width)) rows from row (H - h) // 2, and "
    "w = max(1, min(W, H * width // height)) columns from column (W - w) // 2. "
)
_GREY = "Make colour grey: (19595 R + 38470 G + 7471 B + 32768) >> 16. "
_COLOUR = "Order the channels R, G, B, and repeat a grey one three times. "
_RESIZE = (
    "Resize to height x width: where n pixels become m, and d = abs((2 * i + 1) * m - (2 * j + 1) * n), source pixel i "
    "weighs on output pixel j with {}. An output is the mean of the source under the product of both axes' weights, "
    "rounded once, half up. "
)


def in_c(preparation: Preparation) -> Piece:
    area, colour = preparation.resize == "area", preparation.channels == 3
    edges = zip(("LEFT", "TOP", "RIGHT", "BOTTOM"), preparation.edges, strict=True)
    code = (1170 if area else 1230) + 100 * colour + 110 * preparation.crop + 90 * bool(preparation.roi)
    return Piece(
        runtime={"prepare.c": code, f"{preparation.resize}.h": 0},
        statements=["if (!model_prepare(frame, work->picture))", "    return -1;"],
        constants={"MODEL_AREA": area, "MODEL_CROP": preparation.crop, **{f"MODEL_ROI_{k}": v for k, v in edges}},
        code_bytes=40,
        stack_bytes=230 if area else 340,
        instructions=instructions((prod(preparation.shape), 5, 1)),
    )


def resize_rule(preparation: Preparation) -> str:
    window = _ROI.format(preparation.edges) * bool(preparation.roi) + _CROP * preparation.crop
    channels = _GREY if preparation.channels == 1 else _COLOUR
    if preparation.resize == "area":
        return (window + _RESIZE.format("max(0, min(2 * m, max(n, m) + m - d))") + channels).strip()
    return (window + channels + _RESIZE.format("max(0, 2 * max(n, m) - d)")).strip()
