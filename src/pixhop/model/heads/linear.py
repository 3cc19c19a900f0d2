"""The presets' classifier: one affine map in integers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pixhop.arrays import Array, Floats, Integers, Pixels
from pixhop.errors import require
from pixhop.kernels.integer import in_blocks, packed, product
from pixhop.model.heads.classifier import Classifier, softmax
from pixhop.model.parts import Cost, Part
from pixhop.model.stages.integer_hop import check_sums

MAX_SCORE = 1 << 30  # so that the difference of two fits int32 as well


@dataclass(frozen=True, eq=False, kw_only=True)
class IntegerAffine(Part):
    """features @ weights + bias, exactly, for features of 0..127."""

    weights: Array  # int8 from -127, inputs x outputs
    bias: Array  # int32

    def __call__(self, features: Pixels) -> Integers:
        return product(features, *self._packed)[:, : len(self.bias)]

    def check(self, width: int) -> None:
        fits = self.bias.ndim == 1 and self.weights.shape == (width, self.bias.size) and self.weights.size
        require(fits and self.bias.dtype == np.int32, "an affine map does not fit its input")
        check_sums(self.weights, self.bias, MAX_SCORE)

    def cost(self, name: str) -> Cost:
        size = self.weights.size
        return Cost(name, f"{len(self.weights):,} inputs", self.bias.shape, size + self.bias.size, size)

    @cached_property
    def _packed(self) -> tuple[Array, Array]:
        return packed(self.weights[None, None]), in_blocks(self.bias)


@dataclass(frozen=True, eq=False, kw_only=True)
class Linear(Classifier):
    """The first class with the highest score wins. Only the probabilities, softmax(scale * scores), need floats."""

    integer = True

    scores: IntegerAffine
    scale: float

    def totals(self, features: Pixels) -> Integers:
        return self.scores(features)

    def gradients(self, pair: Pixels) -> Array:
        """Features x classes: what each adds to the totals, on the way from one of two rows to the other."""
        return self.scores.weights

    def scored(self, features: Pixels) -> tuple[Floats, Integers]:
        scores = self.totals(features)
        return softmax((scores - scores.max(axis=1, keepdims=True)).astype(np.float32) * np.float32(self.scale)), scores

    def check(self, width: int) -> None:
        super().check(width)
        self.scores.check(width)
        require(
            len(self.scores.bias) == len(self.classes) and 0 < self.scale < 1e6, "its scores or their scale are wrong"
        )

    def costs(self) -> list[Cost]:
        return [self.scores.cost("linear"), *super().costs()]
