"""Histograms of oriented gradients, in a form that needs no arc tangent."""

from collections.abc import Sequence
from math import prod

import numpy as np

from pixhop.arrays import Integers, Shape
from pixhop.errors import require
from pixhop.export.graph import INPUT, Graph
from pixhop.export.pieces import Field, Piece, Placement, braced, instructions
from pixhop.kernels.hog import CLIP, EPSILON, orientation_bins
from pixhop.model.parts import Spec
from pixhop.model.stages.hog import Hog


def in_c(stages: Sequence[Hog], placement: Placement) -> Piece:
    require(len(stages) == 1, "a model with more than one HOG cannot be exported")
    hog, (height, width, channels) = stages[0], placement.specs[0].shape
    cells = (height // hog.cell) * (width // hog.cell)
    pixels = cells * hog.cell**2
    return Piece(
        runtime={"hog.c": 640},
        tables={"hog_edges": bin_edges(hog.orientations)},
        definitions=[f"static const model_hog hog = {braced('hog_edges', hog.orientations, hog.cell, hog.block)};"],
        statements=[f"model_run_hog(&hog, work, work->features + {placement.first_feature});"],
        scratch={"hog": {"cells": Field(np.float32, cells * hog.orientations)}},
        code_bytes=48,
        instructions=instructions(
            (pixels, 1280, 68), (pixels * channels, 100, 32), (prod(placement.specs[-1].shape), 490, 56)
        ),
    )


def in_onnx(graph: Graph, hog: Hog, earlier: Sequence[str], output: Spec) -> tuple[str, str]:
    cells = _cells(graph, hog, graph.cast(INPUT), graph.picture)
    blocks = _blocks(graph, hog, cells, graph.picture)
    return blocks, blocks


def bin_edges(orientations: int) -> Integers:
    """For each bin, down and across of the first gradient in it, of all those that bytes can have.

    A gradient that points down is in that bin or a later one exactly when its cross product with the edge is not
    negative. A level gradient is in the first bin.
    """
    down, across = (axis.ravel() for axis in np.mgrid[1:256, -255:256])
    order = np.argsort(np.arctan2(down, across))
    firsts = order[np.searchsorted(orientation_bins(orientations)[256:].ravel()[order], np.arange(1, orientations))]
    return np.array([(0, 1), *zip(down[firsts], across[firsts], strict=True)], np.int16)


def _cells(graph: Graph, hog: Hog, pixels: str, shape: Shape) -> str:
    """Pictures x rows x columns x orientations. Up to the lengths, all numbers are whole and so exact."""
    gradients = []
    for axis, side in enumerate(shape[:2], 1):
        places = np.arange(side)
        inside = (places > 0) & (places < side - 1)
        after, before = (graph("Gather", pixels, places + step * inside, axis=axis) for step in (1, -1))
        gradients.append(graph("Sub", after, before))
    squares = graph("Add", *(graph("Mul", each, each) for each in gradients))
    steepest = graph("ArgMax", squares, axis=3)
    down, across, squares = (graph("GatherElements", each, steepest, axis=3) for each in (*gradients, squares))

    edges, sign = bin_edges(hog.orientations).T.astype(np.float32), graph("Sign", down)
    crosses = graph("Mul", graph("Sub", graph("Mul", down, edges[1]), graph("Mul", across, edges[0])), sign)
    passed = graph("ReduceSum", graph.cast(graph("GreaterOrEqual", crosses, 0.0)), [3])
    bins = graph("Mul", graph("Sub", passed, 1.0), graph("Abs", sign))
    chosen = graph.cast(graph("Equal", bins, np.arange(hog.orientations, dtype=np.float32)))
    votes = graph("Transpose", graph("Mul", chosen, graph("Sqrt", squares)), perm=[0, 3, 1, 2])
    cells = graph("AveragePool", votes, kernel_shape=[hog.cell] * 2, strides=[hog.cell] * 2)
    return graph("Transpose", cells, perm=[0, 2, 3, 1])


def _blocks(graph: Graph, hog: Hog, cells: str, shape: Shape) -> str:
    grid = shape[0] // hog.cell, shape[1] // hog.cell, hog.orientations
    places = np.arange(np.prod(grid)).reshape(grid)
    members = np.lib.stride_tricks.sliding_window_view(places, (hog.block, hog.block, hog.orientations))
    blocks = graph("Gather", graph("Flatten", cells), members.reshape(-1, hog.block**2 * hog.orientations), axis=1)
    for ceiling in CLIP, 1.0:
        energy = graph("Add", graph("ReduceSumSquare", blocks, axes=[2]), EPSILON**2)
        blocks = graph("Min", graph("Div", blocks, graph("Sqrt", energy)), ceiling)
    return graph("Flatten", blocks)
