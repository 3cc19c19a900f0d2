"""What the heads that name a class share."""

import json
from dataclasses import replace
from typing import TypeVar

import numpy as np

from pixhop.arrays import Array
from pixhop.export.graph import Graph
from pixhop.export.heads.base import HeadExporter, Interface
from pixhop.export.pieces import Field, Piece
from pixhop.model.heads.classifier import Classifier, entropy

HeadType = TypeVar("HeadType", bound=Classifier)

_DECLARATIONS = """\
#define MODEL_CLASSES {}

/* A class's name in UTF-8, or NULL if there is no such class. */
const char *model_class_name(int label);"""

_CLASS_NAME = """\
const char *model_class_name(int label)
{
    return label >= 0 && label < MODEL_CLASSES ? class_names[label] : NULL;
}"""


class ClassifierExporter(HeadExporter[HeadType]):
    @property
    def classes(self) -> int:
        return len(self.head.classes)

    def interface(self) -> Interface:
        return Interface(
            summary=f"A classifier of {self.classes} classes",
            entry="classify",
            returns="Returns the likeliest class and fills work->probabilities.",
            results={"probabilities": Field(np.float32, self.classes)},
            declarations=_DECLARATIONS.format(self.classes),
            printed='"%s (%d%%)", model_class_name(label), (int)(100 * work.probabilities[label] + 0.5f)',
        )

    def doubts(self, features: Array) -> Array:
        return entropy(self.head(features))

    def with_names_and_softmax(self, piece: Piece) -> Piece:
        names = [str(name).encode(errors="backslashreplace") for name in self.head.classes]
        return replace(
            piece,
            runtime=piece.runtime | {"softmax.c": 165},
            tables=piece.tables | {"class_names": names},
            definitions=[*piece.definitions, _CLASS_NAME],
            code_bytes=piece.code_bytes + 24,
        )

    def output_probabilities(self, graph: Graph, probabilities: str) -> None:
        graph.output("probabilities", probabilities, np.float32, [self.classes])
        graph.metadata["classes"] = json.dumps(self.head.classes)
