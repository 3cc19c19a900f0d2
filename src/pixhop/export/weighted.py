"""What hops and affine maps in floating point share."""

from collections.abc import Sequence

import numpy as np

from pixhop.arrays import Array
from pixhop.export.graph import Graph
from pixhop.export.pieces import Table, braced
from pixhop.model.affine import Weighted

_LEAKS = {"none": "1.0f", "relu": "0.0f", "abs": "-1.0f"}


def tables_of(part: Weighted, name: str, weights: Array, indices: Array | None) -> dict[str, Table]:
    tables = {"weights": weights, "scale": part.scale, "bias": part.bias}
    tables["indices"] = None if indices is None else indices.astype(np.int64)
    return {f"{name}_{kind}": table for kind, table in tables.items() if table is not None}


def described(part: Weighted, name: str, indices: Array | None) -> str:
    """The start of a model_hop or a model_affine: its model_weighted, and the channels or columns that it reads."""
    weights = (
        (f"{name}_weights", "NULL", "NULL") if part.scale is None else ("NULL", f"{name}_weights", f"{name}_scale")
    )
    weighted = braced(*weights, f"{name}_bias", part.weights.size // part.outputs, part.outputs, _LEAKS[part.rectifier])
    return f"{weighted}, {'NULL' if indices is None else f'{name}_indices'}"


def onnx_weights(graph: Graph, part: Weighted, axes: Sequence[int]) -> Array | str:
    """With outputs along the first axis. 8-bit weights stay so in the file, and a runtime widens them as it loads."""
    weights = part.weights.transpose(axes)
    if part.scale is None:
        return weights
    return graph("Mul", graph.cast(weights), part.scale.reshape(-1, *[1] * (len(axes) - 1)))


def rectified(graph: Graph, part: Weighted, values: str) -> str:
    return values if part.rectifier == "none" else graph(part.rectifier.capitalize(), values)
