"""How unlike the training pictures a picture is, in integers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from pixhop.arrays import Array, Floats, Integers, Pixels
from pixhop.errors import require
from pixhop.kernels.integer import LARGEST, in_blocks, packed, product
from pixhop.model.parts import Cost, Part
from pixhop.model.stages.integer_hop import MAX_SHIFT, MAX_SUM, check_sums

MAX_INPUTS, MAX_DEVIATION = 256, 255  # so that a distance stays under MAX_SUM
FURTHEST = MAX_SUM  # the distance of a picture that is beyond a plane

# Where a stage's features start, its cells, its channels, and how many of the channels are taken, evenly spaced.
Grid: TypeAlias = tuple[int, int, int, int]


@dataclass(frozen=True, eq=False, kw_only=True)
class Novelty(Part):
    """The squared Mahalanobis distance of some features from the training pictures', and planes that bound them.

    An input is one channel's mean over its cells, rounded down. With `sums = inputs · weights + bias`,

        distance = Σ min(|sum| >> shift, 255)²      over the first sums, one an input

    A blank frame or a colour cast may lie near the middle of the training pictures, so each further sum tells one
    such thing by itself: if any is above zero, the distance is FURTHEST.
    """

    grids: tuple[Grid, ...]
    # Features in floats become inputs as floor(clip(feature * gain + offset, 0, 127)).
    gains: Floats | None = None
    offsets: Floats | None = None
    weights: Array  # int8 from -127, inputs x (inputs + planes), and zero below the diagonal
    bias: Array  # int32
    shifts: Array  # uint8, one an input
    limits: Array  # int32, one a class: a picture that is further away than that of its guess is unknown

    @property
    def planes(self) -> int:
        return len(self.bias) - len(self.weights)

    def __call__(self, features: Array) -> Integers:
        return self.distances(self.rounded(pooled(self.grids, features)))

    def rounded(self, means: Array) -> Pixels:
        return np.ascontiguousarray(self.unrounded(means), np.uint8)

    def unrounded(self, means: Array) -> Array:
        if self.gains is None or self.offsets is None:
            return means
        return (means * self.gains + self.offsets).clip(0, LARGEST)

    def sums(self, inputs: Pixels) -> Integers:
        return product(inputs, *self._packed)[:, : len(self.bias)]

    def distances(self, inputs: Pixels) -> Integers:
        sums, count = self.sums(inputs), len(self.weights)
        deviations = np.minimum(np.abs(sums[:, :count]) >> self.shifts, MAX_DEVIATION)
        return np.where(sums[:, count:].max(axis=1) > 0, FURTHEST, np.vecdot(deviations, deviations))

    def check(self, width: int, classes: int, integer: bool) -> None:
        for start, cells, channels, taken in self.grids:
            fits = 0 <= start <= width - cells * channels and 0 < taken <= channels
            require(fits and 0 < cells <= (MAX_SUM // LARGEST if integer else 1), "a novelty does not fit its features")
        count = sum(grid[3] for grid in self.grids)
        require(0 < count <= MAX_INPUTS, "a novelty has too few or too many inputs")
        fits = (self.limits.shape, self.limits.dtype) == ((classes,), np.int32)
        require(fits and (self.limits < FURTHEST).all(), "a novelty's limits are wrong")
        scaling = [values for values in (self.gains, self.offsets) if values is not None]
        sound = all(each.shape == (count,) and each.dtype == np.float32 and np.isfinite(each).all() for each in scaling)
        require(sound and len(scaling) == (0 if integer else 2), "a novelty's gains or offsets are wrong")
        shapes = self.weights.shape, self.bias.shape, self.shifts.shape
        sums = max(self.bias.size, count + 1)
        require(shapes == ((count, sums), (sums,), (count,)), "a novelty's weights have the wrong shape")
        require((self.bias.dtype, self.shifts.dtype) == (np.int32, np.uint8), "a novelty's bias has the wrong type")
        require(self.shifts.max() <= MAX_SHIFT and not np.tril(self.weights, -1).any(), "a novelty's weights are wrong")
        check_sums(self.weights, self.bias, MAX_SUM)

    def cost(self) -> Cost:
        count = len(self.weights)
        stored, scaled = count * (count + 1) // 2 + count * self.planes, 0 if self.gains is None else count
        parameters = stored + 2 * (count + scaled) + self.planes + len(self.limits)
        return Cost("unknown", f"{count} inputs", (1,), parameters, stored + count + scaled)

    @cached_property
    def _packed(self) -> tuple[Array, Array]:
        return packed(self.weights[None, None]), in_blocks(self.bias)


def pooled(grids: Sequence[Grid], features: Array) -> Array:
    """The mean of each channel that is taken."""
    means = []
    for start, cells, channels, taken in grids:
        grid = features[:, start : start + cells * channels].reshape(len(features), cells, channels)
        chosen = grid[:, :, :: channels // taken][:, :, :taken]
        means.append(chosen[:, 0] if cells == 1 else (chosen.sum(axis=1, dtype=np.int32) // cells).astype(np.uint8))
    return np.hstack(means)
