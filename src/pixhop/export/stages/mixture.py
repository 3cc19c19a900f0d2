"""The mixture of Gaussians. In C the last hop hands it each row as it is made, so its input is never whole."""

from collections.abc import Sequence

import numpy as np

from pixhop.export.filters import filter_words, in_words
from pixhop.export.graph import Graph
from pixhop.export.pieces import Field, Piece, Placement, Table, braced, instructions, require_order
from pixhop.export.stages.integer_hop import CHUNK, TILE
from pixhop.kernels.integer import LARGEST_SQUARE
from pixhop.kernels.mixture import SQUARES_SHIFT
from pixhop.model.parts import Spec
from pixhop.model.stages.mixture import Mixture, coordinates

_TAKE_ROW = """\
void model_take_row(int y, const uint8_t *row, model_work *work)
{
    model_measure_row(&mixture, y, row, work);
}"""


def in_c(stages: Sequence[Mixture], placement: Placement) -> Piece:
    require_order(len(stages) == 1 and placement.last)
    (stage,), (rows, columns, _) = stages, placement.specs[-1].shape
    (count, width), triangle = stage.centres.values.shape, stage.whiteners.shape[1]
    tables: dict[str, Table] = {
        "mixture_centres": filter_words(stage.centres.values, stage.centres.bias),
        "mixture_whiteners": in_words(stage.whiteners),
        "mixture_shifts": stage.shifts,
        "mixture_coordinates": coordinates(max(rows, columns), 1, stage.span)[:, 0, 0],
    }
    tiles, places, groups = rows * -(-columns // TILE), rows * columns, width // 4
    chunks = tiles * -(-count // CHUNK)
    return Piece(
        runtime={"mixture.c": 720},
        tables=tables,
        multiplied=["mixture_centres"],
        definitions=[
            f"static const model_mixture mixture = {braced(*tables, count, columns, placement.first_feature)};",
            _TAKE_ROW,
        ],
        constants={"MODEL_POINT_WIDTH": width},
        kept={
            "points": Field(np.uint32, TILE * groups),
            "point_tile": Field(np.uint32, 2 * TILE * groups),
            "offsets": Field(np.int8, width),
        },
        code_bytes=48,
        stack_bytes=440,
        instructions=instructions(
            (tiles * count, 85, 44),
            (tiles * count * groups, 35, 13.5),
            (chunks, 150, 110),
            (chunks * groups, 100, 32),
            (places * width, 38, 26),
            (places * triangle, 9, 6),
        ),
    )


def in_onnx(graph: Graph, stage: Mixture, earlier: Sequence[str], output: Spec) -> tuple[str, str]:
    """In float32. Products are exact there, and so is any sum of squares that is not clipped afterwards."""
    (rows, columns, _), centres = output.shape, stage.centres.values
    where = np.pad(coordinates(rows, columns, stage.span), [(0, 0), (0, 0), (centres.shape[1] - 2, 0)])
    channels = graph("Pad", graph("Transpose", earlier[-1], perm=[0, 2, 3, 1]), [0, 0, 0, 0, 0, 0, 0, 2])
    points = graph("Add", channels, graph.cast(where))
    sums = graph("Add", graph("MatMul", points, graph.cast(centres.T)), stage.centres.bias.astype(np.float32))
    nearest = graph("ArgMax", sums, axis=3, keepdims=0)
    offsets = graph("Unsqueeze", graph("Sub", points, graph.cast(graph("Gather", centres, nearest))), [4])
    products = graph("MatMul", graph.cast(graph("Gather", stage.square_whiteners(), nearest)), offsets)
    scales = graph("Gather", (0.5**stage.shifts).astype(np.float32)[:, None, None], nearest)
    deviations = graph("Floor", graph("Mul", graph("Abs", products), scales))
    squares = graph("ReduceSum", graph("Mul", deviations, deviations), [3, 4], keepdims=0)
    distances = graph.isqrt(graph("Min", graph.shifted(squares, SQUARES_SHIFT), float(LARGEST_SQUARE)))
    return graph("Unsqueeze", distances, [1]), graph("Flatten", distances)
