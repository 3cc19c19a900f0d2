"""What the heads that name a class share."""

import json
from abc import abstractmethod
from dataclasses import replace
from typing import TypeVar

import numpy as np

from pixhop.arrays import Array
from pixhop.export.graph import Graph
from pixhop.export.heads import novelty
from pixhop.export.heads.base import Answers, HeadExporter, Interface
from pixhop.export.pieces import Field, Piece, joined
from pixhop.model.heads.classifier import Classifier, OperatingPoint, entropy

HeadType = TypeVar("HeadType", bound=Classifier)

UNKNOWN = -2  # -1 is a frame that cannot be

_DECLARATIONS = """\
#define MODEL_CLASSES {}
#define MODEL_UNKNOWN ({})

/* A class's name in UTF-8, or NULL if there is no such class. */
const char *model_class_name(int label);"""

_CLASS_NAME = """\
const char *model_class_name(int label)
{
    return label >= 0 && label < MODEL_CLASSES ? class_names[label] : NULL;
}"""

_RETURNS = """\
Fills work->probabilities, and returns the best class, which is also in work->guess. A model that can tell
   returns MODEL_UNKNOWN instead for a picture unlike any that it was trained on."""


class ClassifierExporter(HeadExporter[HeadType]):
    @abstractmethod
    def scores_in_c(self) -> Piece:
        """From work->features to work->probabilities, with the likeliest class in work->guess."""

    @abstractmethod
    def is_within_margin(self, point: OperatingPoint) -> str:
        """A condition in C, while work->guess is the likeliest class."""

    @abstractmethod
    def scores_in_onnx(self, graph: Graph, features: str) -> tuple[str, str]:
        """The probabilities, and the scores that decide."""

    @property
    def classes(self) -> int:
        return len(self.head.classes)

    def interface(self) -> Interface:
        results = {"probabilities": Field(np.float32, self.classes), "guess": Field(np.int32)}
        return Interface(
            summary=f"A classifier of {self.classes} classes",
            entry="classify",
            returns=_RETURNS,
            results=results | ({"distance": Field(np.int32)} if self.head.novelty else {}),
            declarations=_DECLARATIONS.format(self.classes, UNKNOWN),
            printed='"%s (%d%%)", model_class_name(label), (int)(100 * work.probabilities[label] + 0.5f)',
        )

    def in_c(self) -> Piece:
        names = [str(name).encode(errors="backslashreplace") for name in self.head.classes]
        common = Piece(
            runtime={"softmax.c": 165}, tables={"class_names": names}, definitions=[_CLASS_NAME], code_bytes=32
        )
        pieces, answer = [self.scores_in_c(), common], "(int)work->guess"
        if point := self.head.operating_point:
            favour = f"work->guess = {self.is_within_margin(point)} ? {point.label} : work->guess;"
            pieces.append(Piece(statements=[favour], code_bytes=72))
        if self.head.novelty:
            pieces.append(novelty.in_c(self.head.novelty))
            answer = f"work->distance > novelty_limits[work->guess] ? MODEL_UNKNOWN : {answer}"
        whole = joined(pieces)
        return replace(whole, statements=[*whole.statements, f"return {answer};"])

    def in_onnx(self, graph: Graph, features: str) -> None:
        probabilities, scores = self.scores_in_onnx(graph, features)
        graph.output("probabilities", probabilities, np.float32, [self.classes])
        graph.metadata["classes"] = json.dumps(self.head.classes)
        guess = graph("ArgMax", scores, axis=1, keepdims=0)
        if point := self.head.operating_point:
            best, own = graph("ReduceMax", scores, axes=[1], keepdims=0), graph("Gather", scores, point.label, axis=1)
            near = graph("LessOrEqual", graph.cast(graph("Sub", best, own), np.float64), np.array(point.margin))
            guess = graph("Where", near, point.label, guess)
        label = guess
        if self.head.novelty:
            distance = graph("Identity", novelty.in_onnx(graph, self.head.novelty, features), output="distance")
            graph.output(
                "unknown", graph("Greater", distance, graph("Gather", self.head.novelty.limits, guess)), np.bool_
            )
            label = graph("Where", "unknown", UNKNOWN, guess)
        if point:
            graph.output("guess", guess, np.int64)
        else:
            graph("Identity", guess, output="guess")
        graph("Identity", label, output="label")

    def answers(self, features: Array) -> Answers:
        decisions = self.head.decisions(features)
        return {
            "label": np.where(decisions["unknown"], UNKNOWN, decisions["guess"]),
            "probabilities": decisions["probabilities"],
            "guess": decisions["guess"],
            **({"distance": self.head.novelty(features)} if self.head.novelty else {}),
        }

    def doubts(self, features: Array) -> Array:
        return entropy(self.head(features))
