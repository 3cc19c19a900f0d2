"""What the heads that name a class share."""

from dataclasses import dataclass

import numpy as np

from pixhop.arrays import Floats, Scalar
from pixhop.errors import require
from pixhop.model.parts import Head


@dataclass(frozen=True, eq=False, kw_only=True)
class Classifier(Head):
    """Its outputs are the probabilities of the classes."""

    task = "classifier"

    classes: tuple[Scalar, ...]

    def check(self, width: int) -> None:
        require(len(set(self.classes)) == len(self.classes) >= 2, "its classes are wrong")


def softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def entropy(probabilities: Floats) -> Floats:
    return -(probabilities * np.log(np.maximum(probabilities, np.float32(1e-30)))).sum(axis=1)
