"""The linear classifier in integers, and the affine map that other heads in integers can share."""

from dataclasses import replace

import numpy as np

from pixhop.arrays import Array
from pixhop.export.filters import in_words
from pixhop.export.graph import Graph
from pixhop.export.heads.base import Answers, Interface
from pixhop.export.heads.classifier import ClassifierExporter
from pixhop.export.pieces import Field, Piece, Table, Term, instructions, joined, real
from pixhop.model.heads.classifier import OperatingPoint
from pixhop.model.heads.linear import IntegerAffine, Linear

_EXACT_INPUTS = 1024  # so many products of 127 and 127 add up exactly in float32


class LinearExporter(ClassifierExporter[Linear]):
    def interface(self) -> Interface:
        common = super().interface()
        return replace(common, results={"scores": Field(np.int32, self.classes), **common.results})

    def scores_in_c(self) -> Piece:
        decide = (
            f"work->guess = model_decide(work->scores, MODEL_CLASSES, {real(self.head.scale)}, work->probabilities);"
        )
        return joined(
            [self.totals_in_c(), Piece(statements=[decide], instructions=instructions((self.classes, 3300, 110)))]
        )

    def totals_in_c(self) -> Piece:
        """From work->features to work->scores."""
        scores = self.head.scores
        return Piece(
            runtime={"linear.c": 140},
            tables=affine_tables(scores, "linear"),
            statements=[affine_statement(scores, "linear", "work->features", "work->scores")],
            code_bytes=64,
            instructions=instructions(affine_term(scores)),
        )

    def is_within_margin(self, point: OperatingPoint) -> str:
        return f"work->scores[work->guess] - work->scores[{point.label}] <= {int(point.margin)}"

    def scores_in_onnx(self, graph: Graph, features: str) -> tuple[str, str]:
        scores = graph("Identity", self.totals_in_onnx(graph, features), output="scores")
        behind = graph.cast(graph("Sub", scores, graph("ReduceMax", scores, axes=[1])))
        return graph("Softmax", graph("Mul", behind, float(self.head.scale)), axis=1), scores

    def totals_in_onnx(self, graph: Graph, features: str) -> str:
        return affine_in_onnx(graph, self.head.scores, features)

    def answers(self, features: Array) -> Answers:
        return super().answers(features) | {"scores": self.head.totals(features)}


def affine_tables(affine: IntegerAffine, name: str) -> dict[str, Table]:
    return {f"{name}_weights": in_words(affine.weights.T), f"{name}_bias": affine.bias}


def affine_statement(affine: IntegerAffine, name: str, given: str, made: str) -> str:
    """From bytes to int32. It needs runtime/linear.c."""
    inputs, outputs = affine.weights.shape
    return f"model_run_linear({name}_weights, {name}_bias, {given}, {inputs}, {made}, {outputs});"


def affine_term(affine: IntegerAffine) -> Term:
    return affine.weights.size, 7, 5


def affine_in_onnx(graph: Graph, affine: IntegerAffine, features: str) -> str:
    """From float32 to int32. Few runtimes multiply matrices of integers, so it takes a slice of floats at a time."""
    sums: str | Array = affine.bias
    for start in range(0, len(affine.weights), _EXACT_INPUTS):
        stop = start + _EXACT_INPUTS
        part = graph("MatMul", graph("Slice", features, [start], [stop], [1]), graph.cast(affine.weights[start:stop]))
        sums = graph("Add", graph.cast(part, np.int32), sums)
    return str(sums)
