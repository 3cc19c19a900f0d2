"""The classifier on a pretrained network: a linear one, plus a quadratic form for each class. All in integers."""

from dataclasses import dataclass

import numpy as np

from pixhop.arrays import Array, Integers, Pixels
from pixhop.errors import require
from pixhop.kernels.integer import LARGEST
from pixhop.model.heads.linear import MAX_SCORE, IntegerAffine, Linear
from pixhop.model.parts import Cost
from pixhop.model.stages.integer_hop import MAX_SHIFT, MAX_SUM, MIDDLE, check_sums, largest_sums


@dataclass(frozen=True, eq=False, kw_only=True)
class Quadratic(Linear):
    """With `components = clip(projection(features) >> shifts, 0, 127)`, each class's score gains

        Σ (components - 64) * (forms(components) >> shift)      over that class's outputs of `forms`

    A shift rounds down.
    """

    projection: IntegerAffine
    shifts: Array  # uint8, one a component
    forms: IntegerAffine  # has as many outputs as inputs for each class in turn
    shift: int

    def totals(self, features: Pixels) -> Integers:
        components = projected(self.projection, self.shifts, features)
        sums = self.forms(components).reshape(len(features), len(self.classes), len(self.shifts)) >> self.shift
        return super().totals(features) + np.vecdot(sums, components[:, None].astype(np.int32) - MIDDLE)

    def gradients(self, pair: Pixels) -> Array:
        """Those in the middle of the two rows, which for a quadratic tell the whole change between them."""
        count = len(self.shifts)
        middle = projected(self.projection, self.shifts, pair).mean(axis=0) - MIDDLE
        sums = 2 * (middle @ self.forms.weights).reshape(-1, count) / 2**self.shift
        return super().gradients(pair) + self.projection.weights * 0.5**self.shifts @ sums.T

    def check(self, width: int) -> None:
        super().check(width)
        count = self.projection.bias.size
        self.projection.check(width)
        self.forms.check(count)
        fits = (self.shifts.shape, self.shifts.dtype) == ((count,), np.uint8)
        require(fits and self.shifts.max() <= MAX_SHIFT and 0 <= self.shift <= MAX_SHIFT, "its shifts are wrong")
        require(len(self.forms.bias) == count * len(self.classes), "its quadratic forms do not match its classes")
        for affine in self.projection, self.forms:
            check_sums(affine.weights, affine.bias, MAX_SUM)
        terms = (largest_sums(self.forms.weights, self.forms.bias) >> self.shift) + 1
        largest = MIDDLE * terms.reshape(-1, count).sum(axis=1) + largest_sums(self.scores.weights, self.scores.bias)
        require((largest < MAX_SCORE).all(), "a sum could overflow")

    def costs(self) -> list[Cost]:
        return [self.projection.cost("projection"), self.forms.cost("quadratic"), *super().costs()]


def projected(projection: IntegerAffine, shifts: Array, features: Pixels) -> Pixels:
    return (projection(features) >> shifts).clip(0, LARGEST).astype(np.uint8)
