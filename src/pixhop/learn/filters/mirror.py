"""Twin filters. Where mirroring is safe, the second half of a hop's filters are the mirror images of the first.

Mirroring a picture then only swaps each feature with its twin in the opposite cell. Their sum ignores mirroring, so
one pass over a picture does the work of a pass over it and one over its mirror image, in training and in prediction.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.model.heads.cascade import Round
from pixhop.model.stages.hop import Hop


def folded(grid: Array) -> Array:
    """Add up the twins of ... x columns x channels."""
    half = grid.shape[-1] // 2
    return grid[..., :half] + grid[..., ::-1, half:]


def unfolded(grid: Array) -> Array:
    """Give both twins the value of their sum's place."""
    return np.concatenate([grid, grid[..., ::-1, :]], axis=-1)


def mirrored_kernels(kernels: Array, window: int, reflection: Array) -> Array:
    """Taps x kernels, mirrored. `reflection` is the matrix by which mirroring a picture mixes their input channels."""
    return (reflection @ kernels.reshape(window, window, len(reflection), -1)[:, ::-1]).reshape(kernels.shape)


def symmetrised(matrix: Array) -> Array:
    """Channels x channels, averaged with its twin. Its eigenvectors are then even or odd."""
    return (matrix + np.roll(matrix, len(matrix) // 2, axis=(0, 1))) / 2


def reflection(hop: Hop, projects: bool) -> Array:
    """Mirroring swaps a hop's twins, and changes the sign of those channels of a projection that are odd."""
    if not projects:
        return np.roll(np.eye(hop.outputs), hop.outputs // 2, axis=0)
    weights = hop.real_weights[0, 0]
    return np.diag(np.where((weights * np.roll(weights, len(weights) // 2, axis=0)).sum(axis=0) < 0, -1.0, 1.0))


def fold_features(hops: Sequence[Hop], features: Array) -> Array:
    tapped = [hop for hop in hops if hop.cells]
    parts = np.split(features, np.cumsum([_count(hop) for hop in tapped])[:-1], axis=1)
    grids = (part.reshape(len(part), *hop.cells or (), -1) for hop, part in zip(tapped, parts, strict=True))
    return np.concatenate([folded(grid).reshape(len(features), -1) for grid in grids], axis=1)


def unfold_round(hops: Sequence[Hop], decision: Round) -> Round:
    """The round that decides from the hops' own features as `decision`, whose trees read no raw one, does from sums."""
    places, (affine, *rest), trees = _places(hops), decision.affines, decision.trees
    rows = np.full(len(places) // 2, -1)
    rows[slice(None) if affine.columns is None else affine.columns] = np.arange(len(affine.weights))
    columns = np.flatnonzero(rows[places] >= 0)
    weights = affine.weights[rows[places[columns]]]
    affine = replace(affine, weights=weights, columns=None if affine.columns is None else columns)
    if trees:
        trees = replace(trees, columns=trees.columns + (trees.columns >= 0) * np.int32(len(places) // 2))
    return replace(decision, affines=(affine, *rest), trees=trees)


def _count(hop: Hop) -> int:
    return hop.outputs * prod(hop.cells or (0,))


def _places(hops: Sequence[Hop]) -> Integers:
    """For each feature, the folded one that it goes into."""
    places, start = [], 0
    for hop in hops:
        if hop.cells:
            places.append(start + unfolded(np.arange(_count(hop) // 2).reshape(*hop.cells, -1)).ravel())
            start += _count(hop) // 2
    return np.concatenate(places)
