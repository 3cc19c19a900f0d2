"""A classifier as one ONNX graph of standard operators, from prepared pictures to probabilities."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from pixhop import __version__
from pixhop.arrays import Array, Floats, Shape
from pixhop.errors import import_extra, require
from pixhop.export.gradients import bin_edges
from pixhop.kernels.grid import cell_span
from pixhop.kernels.hog import CLIP, EPSILON
from pixhop.model import extraction
from pixhop.model.affine import Affine, Weighted
from pixhop.model.heads.cascade import Round
from pixhop.model.model import Model
from pixhop.model.preparation import Preparation
from pixhop.model.stages.hog import Hog
from pixhop.model.stages.hop import Hop
from pixhop.model.trees import Trees

INPUT, OUTPUT = "pictures", "probabilities"

# Old enough for nearly every runtime, those in browsers included.
_IR_VERSION, _OPSET, _ML, _ML_OPSET = 8, 17, "ai.onnx.ml", 3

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


class _Graph:
    def __init__(self) -> None:
        self.onnx = import_extra("onnx", "onnx")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Add a node and name its output. Any input that is not a name becomes a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = output or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def real(self, values: Any) -> str:
        return self("Cast", values, to=self.onnx.TensorProto.FLOAT)

    def _constant(self, values: Any) -> str:
        name = f"constant_{len(self.constants)}"
        array = np.asarray(values, np.float32 if isinstance(values, float) else None)
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name


def onnx_bytes(model: Model, name: str) -> bytes:
    assert model.preparation
    graph, shape, classes = _Graph(), model.preparation.shape, len(model.head.classes)
    features = _features(graph, model, shape)
    answers = [_round(graph, decision, features, classes) for decision in model.head.rounds]
    if len(answers) == 2:
        # A graph has no cheap way to leave rows out, so every picture goes through both rounds.
        terms = graph("Mul", answers[0], graph("Log", graph("Max", answers[0], 1e-30)))
        hard = graph("Greater", graph("Neg", graph("ReduceSum", terms, [1])), float(model.head.gate))
        answers = [graph("Where", hard, answers[1], answers[0])]
    graph("Identity", answers[0], output=OUTPUT)

    helper, types = graph.onnx.helper, graph.onnx.TensorProto
    pictures = helper.make_tensor_value_info(INPUT, types.UINT8, ["batch", *shape])
    probabilities = helper.make_tensor_value_info(OUTPUT, types.FLOAT, ["batch", classes])
    opsets = {"": _OPSET} | {node.domain: _ML_OPSET for node in graph.nodes if node.domain}
    proto = helper.make_model(
        helper.make_graph(graph.nodes, name, [pictures], [probabilities], graph.constants),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
        producer_name="pixhop",
        producer_version=__version__,
    )
    helper.set_model_props(proto, _metadata(model, model.preparation))
    return proto.SerializeToString()


def _metadata(model: Model, preparation: Preparation) -> dict[str, str]:
    rule = _CROP * preparation.crop + (_GREY if preparation.channels == 1 else _COLOUR) + _RESIZE
    return {"classes": json.dumps(model.head.classes), "preparation": json.dumps(asdict(preparation)), "resize": rule}


def _features(graph: _Graph, model: Model, shape: Shape) -> str:
    pixels, parts = graph.real(INPUT), []
    if not model.stages:
        return graph("Flatten", graph("Mul", pixels, 1 / 255))
    maps = graph("Transpose", graph("Mul", pixels, 1 / 255), perm=[0, 3, 1, 2])
    for stage, (made, _) in zip(model.stages, extraction.specs(model.stages, shape)[1:], strict=True):
        if isinstance(stage, Hog):
            parts.append(_hog_blocks(graph, stage, _hog_cells(graph, stage, pixels, shape), shape))
            continue
        assert isinstance(stage, Hop)
        maps = _hop(graph, stage, maps)
        if stage.cells:
            means = graph("MatMul", maps, _averages(stage.cells[1], made[1]).T)
            means = graph("MatMul", _averages(stage.cells[0], made[0]), means)
            means = graph("Flatten", graph("Transpose", means, perm=[0, 2, 3, 1]))
            parts.append(graph("Sqrt", means) if stage.root else means)
    return graph("Concat", *parts, axis=1)


def _hop(graph: _Graph, hop: Hop, maps: str) -> str:
    if hop.parents is not None:
        maps = graph("Gather", maps, hop.parents, axis=1)
    maps = graph(
        "Conv", maps, _weights(graph, hop, (3, 2, 0, 1)), hop.bias, kernel_shape=[hop.window] * 2,
        pads=[hop.pad] * 4, strides=[hop.stride] * 2, group=1 if hop.parents is None else hop.outputs,
    )  # fmt: skip
    maps = _rectified(graph, hop, maps)
    if hop.pooling == "root-mean":
        return graph("Sqrt", graph("AveragePool", maps, kernel_shape=[2, 2], strides=[2, 2]))
    return graph("MaxPool", maps, kernel_shape=[2, 2], strides=[2, 2]) if hop.pool == 2 else maps


def _weights(graph: _Graph, stage: Weighted, axes: Sequence[int]) -> Array | str:
    """With outputs along the first axis. 8-bit weights stay so in the file, and a runtime widens them as it loads."""
    weights = stage.weights.transpose(axes)
    if stage.scale is None:
        return weights
    return graph("Mul", graph.real(weights), stage.scale.reshape(-1, *[1] * (len(axes) - 1)))


def _rectified(graph: _Graph, stage: Weighted, values: str) -> str:
    return values if stage.rectifier == "none" else graph(stage.rectifier.capitalize(), values)


def _averages(cells: int, length: int) -> Floats:
    """The matrix that takes a line to its cells' means. Cells may overlap unevenly, which pooling cannot express."""
    matrix = np.zeros((cells, length), np.float32)
    for cell in range(cells):
        start, stop = cell_span(cell, cells, length)
        matrix[cell, start:stop] = 1 / (stop - start)
    return matrix


def _hog_cells(graph: _Graph, hog: Hog, pixels: str, shape: Shape) -> str:
    """Pictures x rows x columns x orientations. Up to the lengths, all numbers are whole and so exact."""
    gradients = []
    for axis, side in enumerate(shape[:2], 1):
        places = np.arange(side)
        inside = (places > 0) & (places < side - 1)
        after, before = (graph("Gather", pixels, places + step * inside, axis=axis) for step in (1, -1))
        gradients.append(graph("Sub", after, before))
    squares = graph("Add", *(graph("Mul", each, each) for each in gradients))
    steepest = graph("ArgMax", squares, axis=3)
    down, across, squares = (graph("GatherElements", each, steepest, axis=3) for each in (*gradients, squares))

    edges, sign = bin_edges(hog.orientations).T.astype(np.float32), graph("Sign", down)
    crosses = graph("Mul", graph("Sub", graph("Mul", down, edges[1]), graph("Mul", across, edges[0])), sign)
    passed = graph("ReduceSum", graph.real(graph("GreaterOrEqual", crosses, 0.0)), [3])
    bins = graph("Mul", graph("Sub", passed, 1.0), graph("Abs", sign))
    chosen = graph.real(graph("Equal", bins, np.arange(hog.orientations, dtype=np.float32)))
    votes = graph("Transpose", graph("Mul", chosen, graph("Sqrt", squares)), perm=[0, 3, 1, 2])
    cells = graph("AveragePool", votes, kernel_shape=[hog.cell] * 2, strides=[hog.cell] * 2)
    return graph("Transpose", cells, perm=[0, 2, 3, 1])


def _hog_blocks(graph: _Graph, hog: Hog, cells: str, shape: Shape) -> str:
    grid = shape[0] // hog.cell, shape[1] // hog.cell, hog.orientations
    places = np.arange(np.prod(grid)).reshape(grid)
    members = np.lib.stride_tricks.sliding_window_view(places, (hog.block, hog.block, hog.orientations))
    blocks = graph("Gather", graph("Flatten", cells), members.reshape(-1, hog.block**2 * hog.orientations), axis=1)
    for ceiling in CLIP, 1.0:
        energy = graph("Add", graph("ReduceSumSquare", blocks, axes=[2]), EPSILON**2)
        blocks = graph("Min", graph("Div", blocks, graph("Sqrt", energy)), ceiling)
    return graph("Flatten", blocks)


def _round(graph: _Graph, decision: Round, features: str, classes: int) -> str:
    generated, parts = features, []
    for affine in decision.affines:
        generated = _affine(graph, affine, generated)
    if decision.linear:
        parts.append(graph("Slice", generated, [0], [classes], [1]))
    if decision.trees and decision.trees.roots.size:
        table = graph("Concat", features, generated, axis=1) if decision.affines else features
        parts.append(_forest(graph, decision.trees, table, classes))
    if not parts:
        parts.append(graph("Mul", graph("Slice", features, [0], [1], [1]), np.zeros(classes, np.float32)))
    return graph("Softmax", graph("Mul", graph("Sum", *parts), float(decision.inverse_temperature)), axis=1)


def _affine(graph: _Graph, affine: Affine, table: str) -> str:
    if affine.columns is not None:
        table = graph("Gather", table, affine.columns, axis=1)
    return _rectified(graph, affine, graph("Gemm", table, _weights(graph, affine, (1, 0)), affine.bias, transB=1))


def _forest(graph: _Graph, trees: Trees, table: str, classes: int) -> str:
    owners, nodes = _members(trees)
    numbers, leaf = nodes - trees.roots[owners], trees.columns[nodes] < 0
    lefts = trees.lefts[nodes] - trees.roots[owners]
    attributes = {
        "nodes_treeids": owners,
        "nodes_nodeids": numbers,
        "nodes_modes": np.where(leaf, "LEAF", "BRANCH_LT"),
        "nodes_featureids": trees.columns[nodes].clip(0),
        "nodes_values": trees.values[nodes],
        "nodes_truenodeids": np.where(leaf, 0, lefts),
        "nodes_falsenodeids": np.where(leaf, 0, lefts + 1),
        "target_treeids": owners[leaf],
        "target_nodeids": numbers[leaf],
        "target_ids": trees.votes[owners[leaf]],
        "target_weights": trees.values[nodes[leaf]],
    }
    lists: dict[str, Any] = {key: values.tolist() for key, values in attributes.items()}
    return graph("TreeEnsembleRegressor", table, domain=_ML, n_targets=classes, **lists)


def _members(trees: Trees) -> tuple[Array, Array]:
    """The number of each node's tree and the node, tree by tree and from the root on."""
    levels: list[tuple[Array, Array]] = [(np.arange(len(trees.roots)), trees.roots)]
    count = 0
    while len(levels[-1][1]):
        owners, nodes = levels[-1]
        count += len(nodes)
        require(count <= len(trees.values), "this model's trees share nodes, which ONNX cannot express")
        forks = trees.columns[nodes] >= 0
        levels.append((owners[forks].repeat(2), (trees.lefts[nodes[forks], None] + [0, 1]).ravel()))
    owners, nodes = map(np.concatenate, zip(*levels, strict=True))
    order = np.lexsort((nodes, owners))
    return owners[order], nodes[order]
