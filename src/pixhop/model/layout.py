"""How a classifier lies in a device's memory. The C exporter writes this layout, and `footprint` adds it up."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from pixhop.arrays import Array, Shape
from pixhop.errors import require
from pixhop.model import extraction
from pixhop.model.affine import Weighted
from pixhop.model.model import Model
from pixhop.model.stages.hog import Hog
from pixhop.model.stages.hop import Hop
from pixhop.model.trees import Trees

LANES = 16  # outputs of a hop that are summed side by side
LARGEST_TILE = 8  # windows that share each load of the weights, on the widest processors
CHUNK = 32  # taps whose 8-bit weights are widened at a time


@dataclass(frozen=True)
class PlacedHop:
    hop: Hop
    input: Shape
    output: Shape
    lines: int  # where its rows of input start among the hops' lines
    features: int  # where its features start in the table

    @property
    def line_values(self) -> int:
        """The padded rows of input that one row of output reads. No more of a map is ever held."""
        hop, (_, width, channels) = self.hop, self.input
        return (hop.window + (hop.pool - 1) * hop.stride) * (width + 2 * hop.pad) * channels


class Layout:
    def __init__(self, model: Model) -> None:
        assert model.preparation
        self.hog = next((stage for stage in model.stages if isinstance(stage, Hog)), None)
        hops = [stage for stage in model.stages if isinstance(stage, Hop)]
        require(model.stages == (*hops, *filter(None, [self.hog])), "these stages cannot be exported in this order")
        self.model, self.shape = model, model.preparation.shape
        self.hops: list[PlacedHop] = []
        self.hop_lines = self.hop_features = 0
        specs = extraction.specs(hops, self.shape)
        for hop, given, made in zip(hops, specs, specs[1:], strict=False):
            self.hops.append(PlacedHop(hop, given.shape, made.shape, self.hop_lines, self.hop_features))
            self.hop_lines += self.hops[-1].line_values
            self.hop_features += hop.n_features(made)
        self.affines = [affine for decision in model.head.rounds for affine in decision.affines]
        self.forests = [
            decision.trees for decision in model.head.rounds if decision.trees and decision.trees.roots.size
        ]

    @property
    def parts(self) -> list[str]:
        """The files of the runtime that this model needs."""
        model = self.model
        needs = {"prepare": True, "hops": self.hops, "hog": self.hog, "affine": self.affines}
        needs |= {"trees": self.forests, "softmax": True, "entropy": len(model.head.rounds) == 2}
        return [part for part, needed in needs.items() if needed]

    @cached_property
    def index_type(self) -> type[np.uint16 | np.uint32]:
        """The narrowest type for every channel, column, class and step down a tree."""
        counts = [self.table_width, len(self.model.head.classes), *(each.input[2] for each in self.hops)]
        counts += [affine.outputs for affine in self.affines]
        counts += [int(_steps(trees).max()) for trees in self.forests]
        return np.uint16 if max(counts) < 1 << 16 else np.uint32

    @property
    def class_names(self) -> list[bytes]:
        return [str(name).encode(errors="backslashreplace") for name in self.model.head.classes]

    @property
    def table_width(self) -> int:
        """The features, followed by those that a round generates."""
        generated = [decision.affines[-1].outputs for decision in self.model.head.rounds if decision.affines]
        return self.model.n_features + max(generated, default=0)

    @property
    def scratch(self) -> dict[str, dict[str, tuple[str, int]]]:
        """Each stage's arrays, with their C types of four bytes and their lengths. The stages share one space."""
        stages = {}
        if self.hops:
            windows = max(rounded_up(each.output[1] * each.hop.pool**2, LARGEST_TILE) for each in self.hops)
            chunk = CHUNK if any(each.hop.scale is not None for each in self.hops) else 0
            stages["hops"] = {
                "widened": ("float", (chunk + 2) * LANES),  # with room to align it, and to read past a narrow block
                "sums": ("float", (windows + 1) * LANES),
                "lines": ("float", self.hop_lines),
                "last_row": ("float", prod(self.hops[-1].output[1:])),
                "corners": ("int", windows),
                "taps": ("int", max(prod(each.hop.weights.shape[:3]) for each in self.hops) + 1),  # read one ahead
                "taken": ("int", len(self.hops)),
                "given": ("int", len(self.hops)),
            }
        if hog := self.hog:
            cells = (self.shape[0] // hog.cell) * (self.shape[1] // hog.cell)
            stages["hog"] = {"cells": ("float", cells * hog.orientations)}
        for number, decision in enumerate(self.model.head.rounds, 1):
            if between := decision.affines[:-1]:
                stages[f"round{number}"] = {f"lnt{at}": ("float", each.outputs) for at, each in enumerate(between, 1)}
        return stages

    @property
    def work_bytes(self) -> int:
        scratch = max((sum(length for _, length in arrays.values()) for arrays in self.scratch.values()), default=0)
        return 4 * (scratch + self.table_width + len(self.model.head.classes)) + rounded_up(prod(self.shape), 4)

    def weighted_tables(self, stage: Weighted) -> dict[str, Array]:
        """A hop's or an affine map's constants. A hop's weights are not yet in the order of its blocks."""
        tables = {"weights": stage.weights, "scale": stage.scale, "bias": stage.bias}
        for name in "parents", "columns":
            if (indices := getattr(stage, name, None)) is not None:
                tables[name] = indices.astype(self.index_type)
        return {name: table for name, table in tables.items() if table is not None}

    def tree_tables(self, trees: Trees) -> dict[str, Array]:
        return {
            "roots": trees.roots.astype(np.uint32),
            "votes": trees.votes.astype(self.index_type),
            "columns": trees.columns.clip(0).astype(self.index_type),
            "steps": _steps(trees).astype(self.index_type),
            "values": trees.values,
        }


def rounded_up(count: int, step: int) -> int:
    return -(-count // step) * step


def _steps(trees: Trees) -> Array:
    """From each node to its left child, or zero at a leaf. Unlike node numbers, these stay small in a large forest."""
    return np.where(trees.columns >= 0, trees.lefts - np.arange(len(trees.lefts)), 0)
