"""Twin atoms. Where mirroring is safe, the second half of a hop's atoms are the mirror images of the first.

Mirroring a picture then only swaps each feature with its twin in the opposite cell. Their sum ignores mirroring, so
one pass over a picture does the work of a pass over it and one over its mirror image, in training and in prediction.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.model.model import Round
from pixhop.model.stages import Hop


def folded(grid: Array) -> Array:
    """Add up the twins of ... x columns x channels."""
    half = grid.shape[-1] // 2
    return grid[..., :half] + grid[..., ::-1, half:]


def unfolded(grid: Array) -> Array:
    """Give both twins the value of their sum's place."""
    return np.concatenate([grid, grid[..., ::-1, :]], axis=-1)


def mirrored_kernels(kernels: Array, window: int, parities: Array) -> Array:
    """Taps x kernels, mirrored. A channel of parity -1 changes sign when the picture is mirrored."""
    return (kernels.reshape(window, window, len(parities), -1)[:, ::-1] * parities[:, None]).reshape(kernels.shape)


def symmetrised(matrix: Array) -> Array:
    """Channels x channels, averaged with its twin. Its eigenvectors are then even or odd."""
    return (matrix + np.roll(matrix, len(matrix) // 2, axis=(0, 1))) / 2


def parities_of(projection: Array) -> Array:
    return np.where((projection * np.roll(projection, len(projection) // 2, axis=0)).sum(axis=0) < 0, -1, 1)


def fold_features(hops: Sequence[Hop], features: Array) -> Array:
    tapped = [hop for hop in hops if hop.cells]
    parts = np.split(features, np.cumsum([hop.n_features for hop in tapped])[:-1], axis=1)
    grids = (part.reshape(len(part), *hop.cells or (), -1) for hop, part in zip(tapped, parts, strict=True))
    return np.concatenate([folded(grid).reshape(len(features), -1) for grid in grids], axis=1)


def unfold_round(hops: Sequence[Hop], decision: Round) -> Round:
    """The round that decides from the hops' own features as `decision`, whose trees read no raw one, does from sums."""
    places, (affine, *rest), trees = _places(hops), decision.lnt, decision.trees
    rows = np.full(len(places) // 2, -1)
    rows[slice(None) if affine.columns is None else affine.columns] = np.arange(len(affine.weights))
    columns = np.flatnonzero(rows[places] >= 0)
    weights = affine.weights[rows[places[columns]]]
    affine = replace(affine, weights=weights, columns=None if affine.columns is None else columns)
    if trees:
        trees = replace(trees, columns=trees.columns + (trees.columns >= 0) * np.int32(len(places) // 2))
    return replace(decision, lnt=(affine, *rest), trees=trees)


def _places(hops: Sequence[Hop]) -> Integers:
    """For each feature, the folded one that it goes into."""
    places, start = [], 0
    for hop in hops:
        if hop.cells:
            places.append(start + unfolded(np.arange(hop.n_features // 2).reshape(*hop.cells, -1)).ravel())
            start += hop.n_features // 2
    return np.concatenate(places)
