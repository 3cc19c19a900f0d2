"""A classifier in floating point: affine maps and boosted trees, in one round or two."""

from dataclasses import dataclass

import numpy as np

from pixhop.arrays import Array, Floats
from pixhop.errors import require
from pixhop.model.affine import Affine, chain_costs, chained, check_chain
from pixhop.model.heads.classifier import LEAST_PROBABILITY, Classifier, entropy, softmax
from pixhop.model.parts import Cost
from pixhop.model.trees import Trees


@dataclass(frozen=True, eq=False, kw_only=True)
class Round:
    """One way from the features to the scores of the classes.

    The `affines`, one after the other, generate new features. Trees read the given features followed by these.
    """

    affines: tuple[Affine, ...] = ()
    linear: bool = False  # the scores start from the first generated features, one a class, and not from zero
    trees: Trees | None = None
    inverse_temperature: float = 1.0  # multiplies the scores before the softmax, which calibrates them

    def scores(self, features: Floats, classes: int) -> Floats:
        generated = chained(self.affines, features) if self.affines else features[:, :0]
        scores = generated[:, :classes].copy() if self.linear else np.zeros((len(features), classes), np.float32)
        if self.trees:
            self.trees.add_to(scores, np.concatenate([features, generated], axis=1))
        return scores * np.float32(self.inverse_temperature)

    def check(self, width: int, classes: int) -> None:
        generated = check_chain(self.affines, width) if self.affines else 0
        require(generated >= classes if self.linear else self.trees, "a round has nothing to score the classes with")
        require(0 < self.inverse_temperature < 1e6, "a round's temperature is wrong")
        if self.trees:
            self.trees.check(width + generated, classes)


@dataclass(frozen=True, eq=False, kw_only=True)
class Cascade(Classifier):
    rounds: tuple[Round, ...]
    gate: float = 0.0  # rows whose first answer has more entropy than this, in nats, go on to the second round

    def scored(self, features: Floats) -> tuple[Floats, Array]:
        probabilities = softmax(self.rounds[0].scores(features, len(self.classes)))
        if len(self.rounds) == 2:
            hard = entropy(probabilities) > self.gate
            probabilities[hard] = softmax(self.rounds[1].scores(features[hard], len(self.classes)))
        return probabilities, logarithms(probabilities)

    def check(self, width: int) -> None:
        super().check(width)
        require(len(self.rounds) in (1, 2) and self.gate >= 0, "its rounds or their gate are wrong")
        for each in self.rounds:
            each.check(width, len(self.classes))

    def costs(self) -> list[Cost]:
        costs = []
        for number, each in enumerate(self.rounds, 1):
            prefix = f"round {number} " if len(self.rounds) > 1 else ""
            costs += chain_costs(prefix + ("linear" if each.linear else "LNT"), each.affines)
            costs += [each.trees.cost(f"{prefix}trees", len(self.classes))] if each.trees else []
        return costs + super().costs()


def logarithms(probabilities: Floats) -> Array:
    return np.log(np.maximum(probabilities, LEAST_PROBABILITY), dtype=np.float64)
