"""Affine maps of a table, and what they share with hops."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self, TypeAlias

import numpy as np

from pixhop.arrays import Array, Floats, Integers
from pixhop.errors import require
from pixhop.kernels.convolve import RECTIFIERS, Packed, affine, pack
from pixhop.model.parts import Cost, Part, check_indices, numbered

Rectifier: TypeAlias = Literal["none", "relu", "abs"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Weighted(Part):
    """What hops and affine maps share: rectify(inputs @ weights + bias), with outputs along the last axis."""

    weights: Array  # float32, or int8 to be multiplied by `scale`
    bias: Floats
    scale: Floats | None = None  # one an output
    rectifier: Rectifier = "none"

    @property
    def outputs(self) -> int:
        return len(self.bias)

    @property
    def real_weights(self) -> Floats:
        return self.weights if self.scale is None else self.weights * self.scale

    @property
    def parameters(self) -> int:
        return self.weights.size + self.bias.size + (0 if self.scale is None else self.scale.size)

    def _check_weights(self, axes: int) -> None:
        require(self.weights.ndim == axes and self.weights.size, "weights have the wrong shape")
        require(self.weights.dtype == (np.float32 if self.scale is None else np.int8), "weights have the wrong type")
        for values in (self.bias,) if self.scale is None else (self.bias, self.scale):
            require(values.shape == self.weights.shape[-1:], "a bias or scale does not match its weights")
            require(values.dtype == np.float32 and np.isfinite(values).all(), "a bias or scale is not finite float32")
        require(np.isfinite(self.weights).all(), "weights are not finite")
        require(self.rectifier in RECTIFIERS, f"unknown rectifier {self.rectifier!r}")


@dataclass(frozen=True, eq=False, kw_only=True)
class Affine(Weighted):
    """rectify(table[:, columns] @ weights + bias). Weights are inputs x outputs."""

    columns: Integers | None = None  # None reads them all

    @classmethod
    def centred(cls, weights: Array, mean: Array, offset: Array | float = 0.0) -> Self:
        """(table - mean) @ weights + offset. The bias follows the rounded weights, or a large mean would magnify
        their error."""
        rounded = np.ascontiguousarray(weights, np.float32)
        return cls(weights=rounded, bias=(offset - mean @ rounded).astype(np.float32))

    def __call__(self, table: Array) -> Floats:
        table = np.ascontiguousarray(table, np.float32)
        return affine(table, self._columns, *self._packed, RECTIFIERS.index(self.rectifier))

    def by_blas(self, table: Array) -> Floats:
        """Without columns or rectifier, for fitting: it needs no compiling, but its rounding depends on the batch."""
        return table.astype(np.float32, copy=False) @ self.real_weights + self.bias

    def cost(self, name: str) -> Cost:
        detail = f"{len(self.weights):,} inputs" + ("" if self.rectifier == "none" else f", {self.rectifier}")
        return Cost(name, detail, (self.outputs,), self.parameters, self.weights.size)

    def check(self, width: int) -> None:
        self._check_weights(2)
        if self.columns is None:
            require(len(self.weights) == width, "an affine map does not fit its input")
        else:
            check_indices(self.columns, len(self.weights), width, "an affine map's columns")

    @cached_property
    def _columns(self) -> Integers:
        return np.arange(len(self.weights)) if self.columns is None else self.columns.astype(np.intp)

    @cached_property
    def _packed(self) -> Packed:
        return pack(self.real_weights, self.bias)


def chained(affines: Sequence[Affine], table: Floats) -> Floats:
    for each in affines:
        table = each(table)
    return table


def check_chain(affines: Sequence[Affine], width: int) -> int:
    """Returns the width of what comes out."""
    for each in affines:
        each.check(width)
        width = each.outputs
    return width


def chain_costs(name: str, affines: Sequence[Affine]) -> list[Cost]:
    return numbered([each.cost(name) for each in affines])
