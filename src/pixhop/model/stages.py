"""The kinds of frozen stage. Each holds arrays, runs on a batch, and can prove that it fits its input."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from pixhop.arrays import Array, Floats, Integers
from pixhop.errors import require
from pixhop.kernels.convolve import POOLINGS, RECTIFIERS, Packed, affine, convolve, pack
from pixhop.kernels.grid import grid_means
from pixhop.kernels.trees import add_leaves

Shape: TypeAlias = tuple[int, int, int]
"""Height, width, channels."""
Rectifier: TypeAlias = Literal["none", "relu", "abs"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Weighted:
    """What hops and affine maps share: rectify(inputs @ weights + bias), with outputs along the last axis."""

    weights: Array  # float32, or int8 to be multiplied by `scale`
    bias: Floats
    scale: Floats | None = None  # one an output
    rectifier: Rectifier = "none"

    def __getstate__(self) -> dict[str, object]:
        """Without the packed weights, which would lose their alignment on the way."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @property
    def outputs(self) -> int:
        return len(self.bias)

    @property
    def real_weights(self) -> Floats:
        return self.weights if self.scale is None else self.weights * self.scale

    def _check_weights(self, axes: int) -> None:
        require(self.weights.ndim == axes and self.weights.size, "weights have the wrong shape")
        require(self.weights.dtype == (np.float32 if self.scale is None else np.int8), "weights have the wrong type")
        for values in (self.bias,) if self.scale is None else (self.bias, self.scale):
            require(values.shape == self.weights.shape[-1:], "a bias or scale does not match its weights")
            require(values.dtype == np.float32 and np.isfinite(values).all(), "a bias or scale is not finite float32")
        require(np.isfinite(self.weights).all(), "weights are not finite")
        require(self.rectifier in RECTIFIERS, f"unknown rectifier {self.rectifier!r}")


@dataclass(frozen=True, eq=False, kw_only=True)
class Hop(Weighted):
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

    @property
    def n_features(self) -> int:
        return self.cells[0] * self.cells[1] * self.outputs if self.cells else 0

    def __call__(self, maps: Floats) -> Floats:
        rectifier, pooling = RECTIFIERS.index(self.rectifier), POOLINGS.index(self.pooling if self.pool > 1 else "none")
        return convolve(maps, *self._packed, self.window, self.pad, self.stride, rectifier, pooling)

    def features(self, maps: Floats) -> Floats:
        """This hop's share of the features, from its own output, in the order row, column, channel."""
        assert self.cells
        return grid_means(maps, *self.cells, self.root)

    def output_shape(self, shape: Shape) -> Shape:
        height, width = (((side + 2 * self.pad - self.window) // self.stride + 1) // self.pool for side in shape[:2])
        return height, width, self.outputs

    def check(self, shape: Shape) -> None:
        self._check_weights(4)
        require(self.weights.shape[1] == self.window, "a hop's window is not square")
        require(0 <= self.pad <= self.window and 1 <= self.stride <= self.window, "a hop's pad or stride is wrong")
        require(self.pool in (1, 2), "a hop's pool is neither 1 nor 2")
        require(self.weights.shape[2] == (shape[2] if self.parents is None else 1), "a hop does not fit its input")
        if self.parents is not None:
            _check_indices(self.parents, self.outputs, shape[2], "a hop's parents")
            require((self.parents[1:] >= self.parents[:-1]).all(), "a hop's parents are not sorted")
        height, width, _ = self.output_shape(shape)
        rows, columns = self.cells or (1, 1)
        require(1 <= rows <= height and 1 <= columns <= width, "a hop's maps are too small")
        require(self.pooling == "max" or (self.pooling, self.pool) == ("root-mean", 2), "a hop's pooling is wrong")
        roots = self.root or self.pooling == "root-mean"
        require(not roots or self.rectifier != "none", "a hop takes roots of negative numbers")

    @cached_property
    def _packed(self) -> Packed:
        return pack(self.real_weights.reshape(-1, self.outputs), self.bias, self.parents)


@dataclass(frozen=True, eq=False, kw_only=True)
class Affine(Weighted):
    """rectify(table[:, columns] @ weights + bias). Weights are inputs x outputs."""

    columns: Integers | None = None  # None reads them all

    def __call__(self, table: Floats) -> Floats:
        return affine(table, self._columns, *self._packed, RECTIFIERS.index(self.rectifier))

    def check(self, width: int) -> None:
        self._check_weights(2)
        if self.columns is None:
            require(len(self.weights) == width, "an affine map does not fit its input")
        else:
            _check_indices(self.columns, len(self.weights), width, "an affine map's columns")

    @cached_property
    def _columns(self) -> Integers:
        return np.arange(len(self.weights)) if self.columns is None else self.columns.astype(np.intp)

    @cached_property
    def _packed(self) -> Packed:
        return pack(self.real_weights, self.bias)


@dataclass(frozen=True, eq=False, kw_only=True)
class Trees:
    """Boosted trees in flat int32 and float32 arrays. Each adds one leaf to the score of one class."""

    roots: Integers  # each tree's first node
    votes: Integers  # each tree's class
    columns: Integers  # each node's column, or -1 at a leaf
    values: Floats  # each node's threshold, or the leaf
    lefts: Integers  # the node to go to below the threshold; the right child is the one after it

    def add_to(self, scores: Floats, table: Floats) -> None:
        add_leaves(table, self.roots, self.votes, self.columns, self.values, self.lefts, scores)

    def check(self, width: int, classes: int) -> None:
        nodes = self.values.size
        require(self.values.shape == self.columns.shape == self.lefts.shape == (nodes,), "tree arrays differ in size")
        require(self.values.dtype == np.float32 and np.isfinite(self.values).all(), "tree values are not finite")
        require(self.columns.dtype == self.lefts.dtype == np.int32, "tree indices are not int32")
        _check_indices(self.roots, self.roots.size, nodes, "tree roots")
        _check_indices(self.votes, self.roots.size, classes, "tree classes")
        require(((self.columns >= -1) & (self.columns < width)).all(), "a tree reads a missing column")
        # Children that come after their parents make every walk end.
        forks = np.flatnonzero(self.columns >= 0)
        require(((self.lefts[forks] > forks) & (self.lefts[forks] < nodes - 1)).all(), "a tree's branches are wrong")


def _check_indices(indices: Integers, count: int, limit: int, name: str) -> None:
    require(indices.shape == (count,) and indices.dtype in (np.int32, np.int64), f"{name} have the wrong shape or type")
    require(((indices >= 0) & (indices < limit)).all(), f"{name} are out of range")
