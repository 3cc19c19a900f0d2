"""Mirrored pairs of filters. Where mirroring is safe, the second half of a hop's filters mirror the first.

Mirroring a picture then only flips each map and swaps it with its twin, and a feature that pools both does not change.
So one pass does the work of a pass over the picture and one over its mirror image, in training and in prediction.
"""

from dataclasses import replace

import numpy as np

from pixhop.arrays import Array
from pixhop.model.stages.integer_hop import IntegerHop


def swapped(channels: int) -> Array:
    """Each channel's twin."""
    return np.roll(np.arange(channels), channels // 2)


def mirrored_taps(window: int, channels: int, pixels: bool) -> Array:
    """For each tap of a filter, the tap of its twin that has the same weight. Pixels are their own twins."""
    taps = np.arange(window * window * channels).reshape(window, window, channels)[:, ::-1]
    return (taps if pixels else taps[..., swapped(channels)]).ravel()


def with_twins(hop: IntegerHop, taps: Array) -> IntegerHop:
    twins = hop.weights.reshape(-1, hop.outputs)[taps].reshape(hop.weights.shape)
    weights = np.concatenate([hop.weights, twins], axis=3)
    return replace(hop, weights=weights, bias=np.tile(hop.bias, 2), shifts=np.tile(hop.shifts, 2), mirrored=True)


def folded(grid: Array) -> Array:
    """Add up the twins of ... x columns x channels."""
    half = grid.shape[-1] // 2
    return grid[..., :half] + grid[..., ::-1, half:]


def unfolded(grid: Array) -> Array:
    """Give both twins the value of their sum's place."""
    return np.concatenate([grid, grid[..., ::-1, :]], axis=-1)
