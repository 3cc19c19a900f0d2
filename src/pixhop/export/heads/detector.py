"""The detector: a verdict, a score and the worst place, all in integers."""

import json
import zlib

import numpy as np

from pixhop.arrays import Array
from pixhop.export.graph import Graph
from pixhop.export.heads.base import Answers, HeadExporter, Interface
from pixhop.export.pieces import Field, Piece, braced, instructions
from pixhop.model.heads.detector import LABELS, Detector
from pixhop.model.stages.mixture import USUAL_DISTANCE

_RESULTS = "score", "x", "y"

_DECLARATIONS = """\
enum {{ MODEL_GOOD, MODEL_ANOMALY }};
#define MODEL_THRESHOLD {} /* a picture with a higher score is an anomaly */"""


class DetectorExporter(HeadExporter[Detector]):
    def interface(self) -> Interface:
        return Interface(
            summary="A detector of defects",
            entry="detect",
            returns="Returns MODEL_GOOD or MODEL_ANOMALY, and fills work->score. The worst window's middle is at\n"
            "   work->x and work->y, in the pixels of work->picture.",
            results={name: Field(np.int32) for name in _RESULTS},
            declarations=_DECLARATIONS.format(self.head.threshold),
            printed='"%s (score %d at %d, %d)", label ? "anomaly" : "good", (int)work.score, (int)work.x, (int)work.y',
        )

    def in_c(self) -> Piece:
        head = self.head
        fields = head.rows, head.columns, head.first, head.step, head.reach, head.shift, USUAL_DISTANCE
        return Piece(
            runtime={"detector.c": 230},
            definitions=[f"static const model_detector detector = {braced(*fields, braced(*head.weights))};"],
            statements=["return model_find_worst(&detector, work);"],
            code_bytes=56,
            instructions=instructions((self.width, 30, 20), (self.width * len(head.weights) ** 2, 16, 12)),
        )

    def in_onnx(self, graph: Graph, features: str) -> None:
        head = self.head
        distances = graph("Reshape", features, [-1, 1, head.rows, head.columns])
        padded = graph("Pad", distances, [0, 0, head.reach, head.reach] * 2, float(USUAL_DISTANCE))
        weights = np.outer(head.weights, head.weights).astype(np.float32)
        sums = graph("Conv", padded, weights[None, None], kernel_shape=list(weights.shape))
        scores = graph("Flatten", graph.shifted(sums, head.shift))
        score, worst = graph("ReduceMax", scores, axes=[1], keepdims=0), graph("ArgMax", scores, axis=1, keepdims=0)
        graph.output("label", graph.cast(graph("Greater", score, float(head.threshold)), np.int64), np.int64)
        graph.output("score", graph.cast(score, np.int32), np.int32)
        for name, operator in ("x", "Mod"), ("y", "Div"):
            pixel = graph("Add", graph("Mul", graph(operator, worst, head.columns), head.step), head.first)
            graph.output(name, graph.cast(pixel, np.int32), np.int32)
        graph.metadata |= {"classes": json.dumps(LABELS), "threshold": str(head.threshold)}

    def answers(self, features: Array) -> Answers:
        results = dict(zip(_RESULTS, self.head(features).T, strict=True))
        return {"label": (results["score"] > self.head.threshold).astype(np.int32), **results}

    def doubts(self, features: Array) -> Array:
        """Made-up pictures are far from good ones, and a distance at its limit would hide a fault."""
        return -features.mean(axis=1)

    def conditions(self, features: Array) -> list[str]:
        distances = f"adler32(work->features, {self.width}) == {zlib.adler32(features.tobytes())}u"
        return [*super().conditions(features), distances]
