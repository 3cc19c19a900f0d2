"""A picture's distance from those that a classifier or a regressor was trained on."""

from functools import partial, reduce
from itertools import product

import numpy as np

from pixhop.arrays import Array, Floats, Integers
from pixhop.export.filters import in_words
from pixhop.export.graph import Graph
from pixhop.export.pieces import Field, Piece, Table, instructions
from pixhop.kernels.integer import LARGEST
from pixhop.model.heads.novelty import FURTHEST, MAX_DEVIATION, Novelty, pooled

_INPUTS = "work->scratch.novelty.inputs"
_ROUNDING = 0.005  # how far another order of additions may move an input of 0..127 before it is rounded down
_MOST_IN_DOUBT = 10


def in_c(novelty: Novelty) -> Piece:
    """From work->features to work->distance, with a table of `novelty_limits`."""
    count, statements, at = len(novelty.weights), [], 0
    tables: dict[str, Table] = {
        "novelty_weights": in_words(novelty.weights.T[np.tri(len(novelty.bias), count, dtype=bool)][None]),
        "novelty_bias": novelty.bias,
        "novelty_shifts": novelty.shifts,
    }
    distance = f"work->distance = model_distance({', '.join(tables)}, {_INPUTS}, {count}, {novelty.planes});"
    tables["novelty_limits"] = novelty.limits
    floats = novelty.gains is not None
    if novelty.gains is not None and novelty.offsets is not None:
        tables |= {"novelty_gains": novelty.gains, "novelty_offsets": novelty.offsets}
    for start, cells, channels, taken in novelty.grids:
        given, made = f"work->features + {start}, {channels // taken}", f"{_INPUTS} + {at}, {taken}"
        if floats:
            statements.append(f"model_quantise({given}, novelty_gains + {at}, novelty_offsets + {at}, {made});")
        else:
            statements.append(f"model_pool_cells({given}, {cells}, {channels}, {made});")
        at += taken
    read = sum(cells * taken for _, cells, _, taken in novelty.grids)
    return Piece(
        runtime={"novelty.c": 200 if floats else 160},
        tables=tables,
        statements=[*statements, distance],
        constants={"MODEL_NOVELTY_FLOATS": floats},
        scratch={"novelty": {"inputs": Field(np.uint8, count)}},
        code_bytes=52 + 28 * len(statements),
        instructions=instructions(
            (count * (count + 1) / 2 + count * novelty.planes, 8, 5), (read, 7, 6), (count, 400 if floats else 90, 35)
        ),
    )


def in_onnx(graph: Graph, novelty: Novelty, features: str) -> str:
    """The int32 distance. Every value on the way is a whole number that float32 holds exactly."""
    means = []
    for start, cells, channels, taken in novelty.grids:
        columns = start + channels * np.arange(cells)[:, None] + channels // taken * np.arange(taken)
        mean = graph("ReduceSum", graph("Gather", features, columns, axis=1), [1], keepdims=0)
        if cells > 1:
            mean = graph.cast(graph("Div", graph.cast(mean, np.int32), np.int32(cells)))
        means.append(mean)
    inputs = graph("Concat", *means, axis=1)
    if novelty.gains is not None:
        scaled = graph("Add", graph("Mul", inputs, novelty.gains), novelty.offsets)
        inputs = graph("Floor", graph("Clip", scaled, 0.0, float(LARGEST)))
    sums = graph("Add", graph("MatMul", inputs, graph.cast(novelty.weights)), novelty.bias.astype(np.float32))
    count = len(novelty.weights)
    sizes = graph("Abs", graph("Slice", sums, [0], [count], [1]))
    deviations = graph("Min", graph.shifted(sizes, novelty.shifts), float(MAX_DEVIATION))
    distance = graph("ReduceSum", graph("Mul", deviations, deviations), [1], keepdims=0)
    planes = (graph("Gather", sums, at, axis=1) for at in range(count, len(novelty.bias)))
    beyond = graph("Greater", reduce(partial(graph, "Max"), planes), 0.0)
    return graph.cast(graph("Where", beyond, float(FURTHEST), distance), np.int32)


def plausible_distances(novelty: Novelty, features: Floats) -> Integers:
    """All that one row of features in floats may give, as an input that is nearly whole may be rounded either way."""
    values = novelty.unrounded(pooled(novelty.grids, features[None]))[0]
    low, high = ((values + error).clip(0, LARGEST).astype(np.uint8) for error in (-_ROUNDING, _ROUNDING))
    doubtful = np.flatnonzero((low != high) & (values < LARGEST))[:_MOST_IN_DOUBT]
    inputs: Array = np.tile(values.astype(np.uint8), (2 ** len(doubtful), 1))
    inputs[:, doubtful] = list(product(*zip(low[doubtful], high[doubtful], strict=True)))
    return novelty.distances(inputs)
