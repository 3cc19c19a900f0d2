"""The classifier with a quadratic form for each class."""

import numpy as np

from pixhop.export.graph import Graph
from pixhop.export.heads.linear import LinearExporter, affine_in_onnx, affine_statement, affine_tables, affine_term
from pixhop.export.pieces import Field, Piece, instructions, joined
from pixhop.kernels.integer import LARGEST
from pixhop.model.heads.quadratic import Quadratic
from pixhop.model.stages.integer_hop import MIDDLE

_SUMS, _COMPONENTS = "work->scratch.quadratic.sums", "work->scratch.quadratic.components"


class QuadraticExporter(LinearExporter):
    head: Quadratic

    def totals_in_c(self) -> Piece:
        head, count = self.head, len(self.head.shifts)
        forms = f"forms_weights, forms_bias, {head.shift}, {_COMPONENTS}, {count}, {_SUMS}"
        own = Piece(
            runtime={"quadratic.c": 180},
            tables=affine_tables(head.projection, "projection")
            | {"projection_shifts": head.shifts}
            | affine_tables(head.forms, "forms"),
            statements=[
                affine_statement(head.projection, "projection", "work->features", _SUMS),
                f"model_narrow({_SUMS}, projection_shifts, {_COMPONENTS}, {count});",
                f"model_add_forms({forms}, work->scores, MODEL_CLASSES);",
            ],
            scratch={"quadratic": {"sums": Field(np.int32, count), "components": Field(np.uint8, count)}},
            code_bytes=112,
            instructions=instructions(
                affine_term(head.projection), affine_term(head.forms), (count * (1 + self.classes), 24, 18)
            ),
        )
        return joined([super().totals_in_c(), own])

    def totals_in_onnx(self, graph: Graph, features: str) -> str:
        """Every sum that passes through float32 is a whole number that it holds exactly."""
        head = self.head
        sums = graph.cast(affine_in_onnx(graph, head.projection, features))
        components = graph("Clip", graph.shifted(sums, head.shifts), 0.0, float(LARGEST))
        sums = graph.shifted(graph.cast(affine_in_onnx(graph, head.forms, components)), head.shift)
        rows = graph("Reshape", graph.cast(sums, np.int32), [-1, self.classes, len(head.shifts)])
        signed = graph.cast(graph("Unsqueeze", graph("Sub", components, float(MIDDLE)), [1]), np.int32)
        forms = graph("ReduceSum", graph("Mul", rows, signed), [2], keepdims=0)
        return graph("Add", super().totals_in_onnx(graph, features), forms)
