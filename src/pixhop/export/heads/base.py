"""What every head's exporter has to offer."""

import zlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

import numpy as np

from pixhop.arrays import Array
from pixhop.export.graph import Graph
from pixhop.export.pieces import Field, Piece, real
from pixhop.model.parts import Head

HeadType = TypeVar("HeadType", bound=Head)

# A row for each picture under each name: "label" is what the entry point returns, and the others are its results.
Answers: TypeAlias = dict[str, Array]

_CLOSE = 1e-4  # of a float result, or of 1 if it is smaller


@dataclass(frozen=True, kw_only=True)
class Interface:
    """What a program sees of a head: `int model_ENTRY(frame, work)`, which returns -1 for a frame that cannot be."""

    summary: str  # such as "A classifier of 10 classes"
    entry: str  # such as "classify"
    returns: str  # a sentence for the header
    results: dict[str, Field]  # the members of the work buffer that it fills, of 32 bits each
    declarations: str = ""  # more for the header
    # For the examples: printf's arguments that show an answer, given `label >= 0` and `work`. A small C library prints
    # no floats.
    printed: str


@dataclass(frozen=True)
class HeadExporter(ABC, Generic[HeadType]):
    head: HeadType
    width: int  # of the features

    @abstractmethod
    def interface(self) -> Interface: ...

    @abstractmethod
    def in_c(self) -> Piece:
        """From work->features to the results."""

    @abstractmethod
    def in_onnx(self, graph: Graph, features: str) -> None:
        """Adds the outputs. Each of the answers has to be the name of an output or of a value inside the graph."""

    @abstractmethod
    def answers(self, features: Array) -> Answers:
        """Python's, which the exports have to repeat."""

    def mismatched(self, features: Array, given: Answers) -> Array:
        """For each picture, whether an export's answers are wrong. Integers have to be equal, and floats close."""
        wrong = np.zeros(len(features), bool)
        for name, values in self.answers(features).items():
            right = np.abs(given[name].astype(float) - values) <= self.slack(values)
            wrong |= ~right.reshape(len(features), -1).all(axis=1)
        return wrong

    def slack(self, values: Array) -> Array:
        """How far an export's results may be from these."""
        return _CLOSE * np.maximum(np.abs(values), 1) * (values.dtype.kind == "f")

    def doubts(self, features: Array) -> Array:
        """The self-test takes the pictures for which this is highest, as they show a fault best."""
        return np.zeros(len(features))

    def conditions(self, features: Array) -> list[str]:
        """What the self-test requires of `label` and `work`, in C, after a picture with this one row of features."""
        answers = self.answers(features)
        conditions = [f"label == {answers['label'][0]}"]
        for name, field in self.interface().results.items():
            values = answers[name].astype(field.type).ravel()
            if values.dtype.kind == "f":
                value = values.max()
                member = f"work->{name}[{values.argmax()}]" if field.length else f"work->{name}"
                conditions.append(within(member, value - self.slack(value), value + self.slack(value)))
            else:
                conditions.append(f"adler32(&work->{name}, sizeof work->{name}) == {zlib.adler32(values.tobytes())}u")
        return conditions


def within(value: str, least: float, most: float) -> str:
    return f"{value} >= {real(least)} && {value} <= {real(most)}"
