"""What the heads that name a class share."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from pixhop.arrays import Array, Floats, Integers, Scalar
from pixhop.errors import require
from pixhop.model.heads.novelty import Novelty
from pixhop.model.parts import Cost, Head

LEAST_PROBABILITY = 1e-30  # keeps logarithms finite


@dataclass(frozen=True, kw_only=True)
class OperatingPoint:
    """One class is the guess whenever its score is within `margin` of the best. The probabilities do not change."""

    label: int
    margin: float
    recall: float  # that was asked for
    held: int  # independent pictures of the class that the margin was set on

    @property
    def is_promised(self) -> bool:
        """A margin that catches all of n pictures misses a new one with a chance of up to 1 / (n + 1)."""
        return self.recall <= self.held / (self.held + 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Classifier(Head):
    """Its outputs are the probabilities of the classes."""

    task = "classifier"

    classes: tuple[Scalar, ...]
    novelty: Novelty | None = None
    operating_point: OperatingPoint | None = None

    @abstractmethod
    def scored(self, features: Array) -> tuple[Floats, Array]:
        """The probabilities, and the scores that decide."""

    def __call__(self, features: Array) -> Floats:
        return self.scored(features)[0]

    def guesses(self, scores: Array) -> Integers:
        best, point = scores.argmax(axis=1), self.operating_point
        return np.where(shortfalls(scores, point.label) <= point.margin, point.label, best) if point else best

    def decisions(self, features: Array) -> Array:
        """A record for each picture: its `probabilities`, the `guess` at its class, and whether it is `unknown`."""
        fields = [("probabilities", np.float32, (len(self.classes),)), ("guess", np.intp), ("unknown", bool)]
        records = np.empty(len(features), fields)
        records["probabilities"], scores = self.scored(features)
        records["guess"] = self.guesses(scores)
        records["unknown"] = self.novelty(features) > self.novelty.limits[records["guess"]] if self.novelty else False
        return records

    def check(self, width: int) -> None:
        require(len(set(self.classes)) == len(self.classes) >= 2, "its classes are wrong")
        if self.novelty:
            self.novelty.check(width, len(self.classes), bool(self.integer))
        if point := self.operating_point:
            fits = 0 <= point.label < len(self.classes) and 0 <= point.margin < 1 << 31
            require(fits and 0 < point.recall < 1 and point.held >= 0, "its operating point is wrong")

    def costs(self) -> list[Cost]:
        return [self.novelty.cost()] if self.novelty else []


def shortfalls(scores: Array, label: int) -> Array:
    """How far one class's score is behind the best."""
    return scores.max(axis=1) - scores[:, label]


def softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def entropy(probabilities: Floats) -> Floats:
    return -(probabilities * np.log(np.maximum(probabilities, np.float32(LEAST_PROBABILITY)))).sum(axis=1)
