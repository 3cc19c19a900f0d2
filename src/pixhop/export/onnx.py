"""A model as one ONNX graph of standard operators, from prepared pictures to its head's outputs."""

import json
from dataclasses import asdict

import numpy as np

from pixhop import __version__
from pixhop.export.graph import INPUT, Graph
from pixhop.export.kinds import STAGES, head_exporter
from pixhop.export.preparation import resize_rule
from pixhop.export.program import weights_notice
from pixhop.model import extraction
from pixhop.model.model import Model

# Old enough for nearly every runtime, those in browsers included.
_IR_VERSION, _OPSET, _ML_OPSET = 8, 17, 3


def onnx_bytes(model: Model, name: str) -> bytes:
    head, preparation = head_exporter(model), model.preparation
    assert preparation
    graph = Graph(preparation.shape)
    graph.metadata |= {"preparation": json.dumps(asdict(preparation)), "resize": resize_rule(preparation)}
    if notice := weights_notice(model):
        graph.metadata["notice"] = notice
    head.in_onnx(graph, _features(graph, model))

    helper, pictures = graph.onnx.helper, graph.described(INPUT, np.uint8, graph.picture)
    opsets = {"": _OPSET} | {node.domain: _ML_OPSET for node in graph.nodes if node.domain}
    proto = helper.make_model(
        helper.make_graph(graph.nodes, name, [pictures], graph.outputs, graph.constants),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
        producer_name="pixhop",
        producer_version=__version__,
    )
    helper.set_model_props(proto, graph.metadata)
    return proto.SerializeToString()


def _features(graph: Graph, model: Model) -> str:
    pixels = graph.cast(INPUT)
    if not model.stages:
        return graph("Flatten", graph("Mul", pixels, 1 / 255))
    earlier, parts = [graph("Transpose", pixels, perm=[0, 3, 1, 2])], []
    for stage, output in zip(model.stages, extraction.specs(model.stages, graph.picture)[1:], strict=True):
        maps, features = STAGES[type(stage)].in_onnx(graph, stage, earlier, output)
        earlier.append(maps)
        parts.append(features)
    return graph("Concat", *filter(None, parts), axis=1)
