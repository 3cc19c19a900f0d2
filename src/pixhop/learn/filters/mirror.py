"""Mirrored pairs of filters. Where mirroring is safe, the second half of a hop's filters mirror the first.

Mirroring a picture then only flips each map and swaps the two of each pair, and a feature that pools both does not
change. So one pass does the work of one over the picture and one over its mirror image, in training and in prediction.
"""

from dataclasses import replace

import numpy as np

from pixhop.arrays import Array
from pixhop.model.stages.integer_hop import IntegerHop


def swapped(channels: int) -> Array:
    """For each channel, the other of its pair."""
    return np.roll(np.arange(channels), channels // 2)


def mirrored_taps(window: int, channels: int, pixels: bool) -> Array:
    """For each tap of a filter, that of its mirror image with the same weight. Colours come in no pairs."""
    taps = np.arange(window * window * channels).reshape(window, window, channels)[:, ::-1]
    return (taps if pixels else taps[..., swapped(channels)]).ravel()


def with_mirror_images(hop: IntegerHop, taps: Array) -> IntegerHop:
    images = hop.weights.reshape(-1, hop.outputs)[taps].reshape(hop.weights.shape)
    weights = np.concatenate([hop.weights, images], axis=3)
    return replace(hop, weights=weights, bias=np.tile(hop.bias, 2), shifts=np.tile(hop.shifts, 2), mirrored=True)


def folded(grid: Array) -> Array:
    """Add up each pair in ... x columns x channels."""
    half = grid.shape[-1] // 2
    return grid[..., :half] + grid[..., ::-1, half:]


def unfolded(grid: Array) -> Array:
    """The transpose of `folded`: both of a pair get the value of their sum."""
    return np.concatenate([grid, grid[..., ::-1, :]], axis=-1)
