"""The grid of cells that a hop's features come from, in ONNX."""

import numpy as np

from pixhop.arrays import Floats, Shape
from pixhop.export.graph import Graph
from pixhop.kernels.grid import cell_span


def cell_sums(graph: Graph, maps: str, cells: tuple[int, int], shape: Shape) -> tuple[str, Floats]:
    """Batch x rows x columns x channels, and the cells' areas. Cells may overlap, which pooling cannot express."""
    down, across = map(_members, cells, shape)
    sums = graph("Transpose", graph("MatMul", down, graph("MatMul", maps, across.T)), perm=[0, 2, 3, 1])
    return sums, np.outer(down.sum(axis=1), across.sum(axis=1))[..., None]


def _members(cells: int, length: int) -> Floats:
    """Which places of a line lie in each cell."""
    matrix = np.zeros((cells, length), np.float32)
    for cell in range(cells):
        matrix[cell, slice(*cell_span(cell, cells, length))] = 1
    return matrix
