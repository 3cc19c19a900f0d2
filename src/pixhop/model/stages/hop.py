"""A convolution in floating point."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from pixhop.arrays import Array, Floats, Integers
from pixhop.errors import require
from pixhop.kernels.convolve import POOLINGS, RECTIFIERS, Packed, convolve, pack
from pixhop.kernels.grid import grid_means
from pixhop.model.affine import Weighted
from pixhop.model.parts import Cost, Spec, Stage, check_indices


@dataclass(frozen=True, eq=False, kw_only=True)
class Hop(Weighted, Stage):
    """Pad with zeros, convolve, rectify and pool. Weights are window x window x inputs x outputs.

    A channel-wise hop has one input in its weights, and `parents` (sorted) names the channel that each output reads.
    """

    parents: Integers | None = None
    pad: int = 0
    stride: int = 1
    pool: int = 1  # 1 or 2; an odd last row or column is dropped
    pooling: Literal["max", "root-mean"] = "max"  # the largest of four, or the square root of their mean
    cells: tuple[int, int] | None = None  # the grid whose means are this hop's features, if it gives any
    root: bool = False  # features are the square roots of those means

    @property
    def window(self) -> int:
        return int(self.weights.shape[0])

    def n_features(self, output: Spec) -> int:
        return self.cells[0] * self.cells[1] * self.outputs if self.cells else 0

    def __call__(self, earlier: Sequence[Array]) -> Floats:
        maps = as_floats(earlier[-1])
        rectifier, pooling = RECTIFIERS.index(self.rectifier), POOLINGS.index(self.pooling if self.pool > 1 else "none")
        return convolve(maps, *self._packed, self.window, self.pad, self.stride, rectifier, pooling)

    def features(self, maps: Array) -> Floats | None:
        return grid_means(maps, *self.cells, self.root) if self.cells else None

    def output(self, earlier: Sequence[Spec]) -> Spec:
        sides = earlier[-1].shape[:2]
        height, width = (((side + 2 * self.pad - self.window) // self.stride + 1) // self.pool for side in sides)
        return Spec((height, width, self.outputs))

    def cost(self, earlier: Sequence[Spec]) -> Cost:
        output = self.output(earlier)
        details = {
            f"{self.window}×{self.window}": True,
            "channel-wise": self.parents is not None,
            f"stride {self.stride}": self.stride > 1,
            self.rectifier: self.rectifier != "none",
            "pooled": self.pool > 1,
            f"{self.n_features(output):,} features": self.cells,
        }
        detail = ", ".join(text for text, applies in details.items() if applies)
        windows = output.shape[0] * output.shape[1] * self.pool**2
        return Cost("hop", detail, output.shape, self.parameters, windows * self.weights.size)

    def check(self, earlier: Sequence[Spec]) -> None:
        shape = earlier[-1].shape
        self._check_weights(4)
        require(self.weights.shape[1] == self.window, "a hop's window is not square")
        require(0 <= self.pad <= self.window and 1 <= self.stride <= self.window, "a hop's pad or stride is wrong")
        require(self.pool in (1, 2), "a hop's pool is neither 1 nor 2")
        require(self.weights.shape[2] == (shape[2] if self.parents is None else 1), "a hop does not fit its input")
        if self.parents is not None:
            check_indices(self.parents, self.outputs, shape[2], "a hop's parents")
            require((self.parents[1:] >= self.parents[:-1]).all(), "a hop's parents are not sorted")
        height, width, _ = self.output(earlier).shape
        rows, columns = self.cells or (1, 1)
        require(1 <= rows <= height and 1 <= columns <= width, "a hop's maps are too small")
        require(self.pooling == "max" or (self.pooling, self.pool) == ("root-mean", 2), "a hop's pooling is wrong")
        roots = self.root or self.pooling == "root-mean"
        require(not roots or self.rectifier != "none", "a hop takes roots of negative numbers")

    @cached_property
    def _packed(self) -> Packed:
        return pack(self.real_weights.reshape(-1, self.outputs), self.bias, self.parents)


def as_floats(maps: Array) -> Floats:
    """Pixels become 0..1, and floats stay as they are."""
    return np.multiply(maps, np.float32(1 / 255), order="C") if maps.dtype == np.uint8 else maps
