"""The normaliser. In C it only measures the light, and the hops scale each row of the picture as they come to it."""

from collections.abc import Sequence
from math import prod

import numpy as np

from pixhop.export.graph import Graph
from pixhop.export.pieces import Field, Piece, Placement, instructions
from pixhop.kernels.integer import LARGEST
from pixhop.model.parts import Spec
from pixhop.model.stages.normaliser import Normaliser


def in_c(stages: Sequence[Normaliser], placement: Placement) -> Piece:
    (stage,), shape = stages, placement.specs[0].shape
    levels = stage.levels(shape[2])
    return Piece(
        runtime={"normaliser.c": 240 if levels else 70},
        statements=["model_measure_light(work);"],
        constants={"MODEL_LEVELS": levels, "MODEL_GAIN": stage.gain, "MODEL_OFFSET": stage.offset},
        kept={"factors": Field(np.int32, max(levels, 1))},
        code_bytes=8,
        instructions=instructions((prod(shape), 14, 8), (prod(shape) * bool(levels), 8, 6)),
    )


def in_onnx(graph: Graph, stage: Normaliser, earlier: Sequence[str], output: Spec) -> tuple[str, None]:
    """In integers, as its products are too large for float32."""
    factors: str | np.int32 = np.int32((stage.gain << 16) // (16 * 255))
    if stage.ignores != "nothing":
        pixels, axes = graph.cast(earlier[0], np.int64), [2, 3] if stage.ignores == "colour" else [1, 2, 3]
        squares, total = graph("ReduceSum", graph("Mul", pixels, pixels), axes), graph("ReduceSum", pixels, axes)
        level = graph("Max", graph("Div", graph("Mul", squares, 16), graph("Max", total, 1)), 128)
        factors = graph.cast(graph("Div", stage.gain << 16, level), np.int32)
    scaled = graph("Add", graph("Mul", graph.cast(earlier[0], np.int32), factors), np.int32(2048))
    scaled = graph.cast(graph("Div", scaled, np.int32(4096)))
    return graph("Clip", graph("Sub", scaled, float(stage.offset)), 0.0, float(LARGEST)), None
