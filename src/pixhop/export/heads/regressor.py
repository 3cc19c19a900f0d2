"""The regressor: integers up to its position, and one multiplication and addition in floats for the value."""

import numpy as np

from pixhop.arrays import Array
from pixhop.export.graph import Graph
from pixhop.export.heads import novelty
from pixhop.export.heads.base import Answers, HeadExporter, Interface
from pixhop.export.heads.classifier import UNKNOWN
from pixhop.export.heads.linear import affine_in_onnx, affine_statement, affine_tables, affine_term
from pixhop.export.pieces import Field, Piece, instructions, joined, real
from pixhop.model.heads.regressor import BIN_STEPS, WEIGHT_STEPS, Regressor

_DECLARATIONS = """\
/* work->value is MODEL_ORIGIN + MODEL_STEP * work->position, so a program can do without floats. */
#define MODEL_ORIGIN ({})
#define MODEL_STEP {}
#define MODEL_UNKNOWN ({})"""


class RegressorExporter(HeadExporter[Regressor]):
    def interface(self) -> Interface:
        head = self.head
        exponent = int(np.ceil(np.log10(self._size))) - 5
        results = {"value": Field(np.float32), "position": Field(np.int32)}
        return Interface(
            summary="A regressor of values from {:g} to {:g}".format(*head.span),
            entry="measure",
            returns="Fills work->value. Returns 0, or MODEL_UNKNOWN for a picture unlike any that it was trained on.",
            results=results | ({"distance": Field(np.int32)} if head.novelty else {}),
            declarations=_DECLARATIONS.format(real(head.origin), real(head.step), UNKNOWN),
            printed=f'"%lde{exponent}", (long)(work.value / 1e{exponent}f)',
        )

    def in_c(self) -> Piece:
        if not self.head.novelty:
            return joined([self._value_in_c(), Piece(statements=["return 0;"])])
        answer = Piece(statements=["return work->distance > novelty_limits[0] ? MODEL_UNKNOWN : 0;"])
        return joined([self._value_in_c(), novelty.in_c(self.head.novelty), answer])

    def _value_in_c(self) -> Piece:
        head, (least, most) = self.head, self.head.bounds
        scores = "work->scratch.regressor.scores"
        peak = f"model_peak({scores}, {head.bins}, {head.reach}, {int(bool(head.period))})"
        return Piece(
            runtime={"linear.c": 70} | ({"peak.c": 190} if head.bins > 1 else {}),
            tables=affine_tables(head.scores, "linear"),
            statements=[
                affine_statement(head.scores, "linear", "work->features", scores),
                f"const int32_t position = {peak if head.bins > 1 else f'{scores}[0]'};",
                f"work->position = position < {least} ? {least} : position > {most} ? {most} : position;",
                "work->value = MODEL_ORIGIN + MODEL_STEP * (float)work->position;",
            ],
            scratch={"regressor": {"scores": Field(np.int32, head.bins)}},
            code_bytes=120,
            instructions=instructions(affine_term(head.scores), (head.bins, 12, 8), (2 * head.reach + 2, 120, 20)),
        )

    def in_onnx(self, graph: Graph, features: str) -> None:
        head, scores = self.head, affine_in_onnx(graph, self.head.scores, features)
        position = _peak(graph, head, scores) if head.bins > 1 else graph("Gather", scores, 0, axis=1)
        position = graph("Clip", position, *map(np.int32, head.bounds), output="position")
        graph.output("value", graph("Add", graph("Mul", graph.cast(position), head.step), head.origin), np.float32)
        label = graph("Sub", position, position)
        if head.novelty:
            distance = graph("Identity", novelty.in_onnx(graph, head.novelty, features), output="distance")
            graph.output("unknown", graph("Greater", distance, head.novelty.limits[0]), np.bool_)
            label = graph("Where", "unknown", np.int32(UNKNOWN), label)
        graph("Identity", label, output="label")
        if head.period:
            graph.metadata["period"] = str(head.period)

    def answers(self, features: Array) -> Answers:
        decisions = self.head.decisions(features)
        return {
            "label": np.where(decisions["unknown"], UNKNOWN, 0),
            "value": decisions["value"],
            "position": self.head.positions(features),
            **({"distance": self.head.novelty(features)} if self.head.novelty else {}),
        }

    def slack(self, values: Array) -> Array:
        """A value near zero is the difference of two large numbers, and has their rounding error."""
        return np.full(np.shape(values), 1e-6 * self._size * (values.dtype.kind == "f"))

    @property
    def _size(self) -> float:
        return max(map(abs, (self.head.origin, self.head.step, *self.head.span)))


def _peak(graph: Graph, head: Regressor, scores: str) -> str:
    def by(operator: str, values: str, number: int) -> str:
        return graph(operator, values, np.int32(number))

    window = np.arange(2 * head.reach + 1, dtype=np.int32)
    first = by("Sub", graph.cast(graph("ArgMax", scores, axis=1), np.int32), head.reach)
    near, top = graph("Add", first, window), graph("ReduceMax", scores, axes=[1])
    bins, height = by("Mod", near, head.bins), by("Max", top, 1)
    behind = graph("Sub", graph("GatherElements", scores, bins, axis=1), top)
    rises = by("Max", graph("Add", behind, graph("Sub", height, by("Div", height, 4))), 0)
    weights = graph("Div", rises, by("Add", by("Div", height, WEIGHT_STEPS), 1))
    if not head.period:
        weights = graph("Where", graph("Equal", near, bins), weights, np.int32(0))
    total, moment = (graph("ReduceSum", each, [1]) for each in (weights, graph("Mul", weights, window)))
    offset = graph("Div", graph("Add", by("Mul", moment, BIN_STEPS), by("Div", total, 2)), total)
    position = graph("Squeeze", graph("Add", by("Mul", first, BIN_STEPS), offset), [1])
    return by("Mod", position, BIN_STEPS * head.bins) if head.period else position
