"""Hops in floating point, which runtime/hops.c runs as one pipeline of rows."""

from collections.abc import Sequence
from itertools import groupby
from math import prod

import numpy as np

from pixhop.arrays import Array, Shape
from pixhop.export import weighted
from pixhop.export.graph import Graph
from pixhop.export.pieces import Field, Piece, Placement, Table, Term, braced, instructions, require_order, rounded_up
from pixhop.export.stages.cells import cell_sums
from pixhop.model.parts import Spec
from pixhop.model.stages.hop import Hop

_LANES = 16  # outputs of a hop that are summed side by side
_LARGEST_TILE = 8  # windows that share each load of the weights, on the widest processors
_CHUNK = 32  # taps whose 8-bit weights are widened at a time


def in_c(hops: Sequence[Hop], placement: Placement) -> Piece:
    require_order(len(placement.specs) == len(hops) + 1)
    tables: dict[str, Table] = {}
    described, terms, lines, features, windows = [], [], 0, 0, 0
    for number, hop in enumerate(hops, 1):
        name, given, made = f"hop{number}", placement.specs[number - 1].shape, placement.specs[number].shape
        tables |= weighted.tables_of(hop, name, _in_blocks(hop), hop.parents)
        geometry = hop.window, hop.pad, hop.stride, hop.pool, hop.pooling == "root-mean", *made[:2]
        grid = *(hop.cells or (0, 0)), hop.root
        described.append(braced(weighted.described(hop, name, hop.parents), *given, *geometry, *grid, lines, features))
        terms += _terms(hop, given, made)
        # Only the padded rows of input that one row of output reads are ever held.
        lines += (hop.window + (hop.pool - 1) * hop.stride) * (given[1] + 2 * hop.pad) * given[2]
        features += hop.n_features(placement.specs[number])
        windows = max(windows, rounded_up(made[1] * hop.pool**2, _LARGEST_TILE))
    chunk = _CHUNK if any(hop.scale is not None for hop in hops) else 0
    scratch = {
        "widened": Field(np.float32, (chunk + 2) * _LANES),  # with room to align it, and to read past a narrow block
        "sums": Field(np.float32, (windows + 1) * _LANES),
        "lines": Field(np.float32, lines),
        "last_row": Field(np.float32, prod(placement.specs[-1].shape[1:])),
        "corners": Field(np.int32, windows),
        "taps": Field(np.int32, max(prod(hop.weights.shape[:3]) for hop in hops) + 1),  # read one ahead
        "taken": Field(np.int32, len(hops)),
        "given": Field(np.int32, len(hops)),
    }
    return Piece(
        runtime={"hops.c": 2000},
        tables=tables,
        definitions=["static const model_hop hops[] = {\n" + "".join(f"    {each},\n" for each in described) + "};"],
        statements=[f"model_run_hops(hops, {len(hops)}, work);"],
        constants={"MODEL_LANES": _LANES, "MODEL_LARGEST_TILE": _LARGEST_TILE, "MODEL_CHUNK": _CHUNK},
        scratch={"hops": scratch},
        code_bytes=92 * len(hops),
        stack_bytes=260,
        instructions=instructions(*terms),
    )


def _blocks(hop: Hop) -> list[list[int]]:
    """The outputs that are summed side by side, which read the same inputs."""
    families = groupby(range(hop.outputs), lambda output: hop.parents is not None and hop.parents[output])
    siblings = [list(family) for _, family in families]
    return [each[at : at + _LANES] for each in siblings for at in range(0, len(each), _LANES)]


def _in_blocks(hop: Hop) -> Array:
    """A hop's weights in the order that hops.c reads them. Floats are read in place, and past a narrow block's end."""
    weights = hop.weights.reshape(-1, hop.outputs)
    overrun = np.zeros(_LANES if hop.scale is None else 0, weights.dtype)
    return np.concatenate([*(weights[:, block].ravel() for block in _blocks(hop)), overrun])


def _terms(hop: Hop, given: Shape, made: Shape) -> list[Term]:
    taps, windows = prod(hop.weights.shape[:3]), made[0] * rounded_up(made[1] * hop.pool**2, 4)
    sums = windows * sum(rounded_up(len(block), 4) for block in _blocks(hop))
    return [
        (sums * taps, 188, 2.4),
        (sums * -(-taps // _CHUNK), 10, 4),
        (windows * len(_blocks(hop)), 360, 64),
        (prod(made) * hop.pool**2, 200, 8),
        (made[0] * hop.weights.size * (hop.scale is not None), 52, 5),
        (prod(given), 100, 20),
    ]


def in_onnx(graph: Graph, hop: Hop, earlier: Sequence[str], output: Spec) -> tuple[str, str | None]:
    maps = earlier[-1] if len(earlier) > 1 else graph("Mul", earlier[0], 1 / 255)
    if hop.parents is not None:
        maps = graph("Gather", maps, hop.parents, axis=1)
    maps = graph(
        "Conv", maps, weighted.onnx_weights(graph, hop, (3, 2, 0, 1)), hop.bias, kernel_shape=[hop.window] * 2,
        pads=[hop.pad] * 4, strides=[hop.stride] * 2, group=1 if hop.parents is None else hop.outputs,
    )  # fmt: skip
    maps = weighted.rectified(graph, hop, maps)
    if hop.pooling == "root-mean":
        maps = graph("Sqrt", graph("AveragePool", maps, kernel_shape=[2, 2], strides=[2, 2]))
    elif hop.pool == 2:
        maps = graph("MaxPool", maps, kernel_shape=[2, 2], strides=[2, 2])
    if not hop.cells:
        return maps, None
    means = graph("Flatten", graph("Div", *cell_sums(graph, maps, hop.cells, output.shape)))
    return maps, graph("Sqrt", means) if hop.root else means
