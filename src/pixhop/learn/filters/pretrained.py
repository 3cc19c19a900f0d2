"""A pretrained network as integer stages, by post-training quantisation on a few of the user's pictures.

Each channel gets its own scale, which folds into the weights that read it. A convolution is calibrated on the integer
maps that it will really get, and its bias makes up for the rounding of its weights (Nagel et al., 2019).
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pixhop.arrays import Array, Floats, Pixels, Shape
from pixhop.kernels.integer import LARGEST, padded
from pixhop.learn.filters.mobilenet import DEVIATION, MEAN, Convolution, Network
from pixhop.learn.frozen import features_of
from pixhop.learn.light import fit_normaliser, levels_of
from pixhop.learn.quantising import integer_hop
from pixhop.model import extraction
from pixhop.model.parts import Stage
from pixhop.model.stages.integer_hop import MIDDLE, IntegerHop
from pixhop.model.stages.normaliser import Ignored
from pixhop.sources.source import Source

SAMPLE_PICTURES = 32  # are enough to calibrate on
_WINDOWS = 512  # of those pictures, for each convolution
_HEADROOM = 1.6  # over the sample's range; clipping the pictures that it lacks costs more than coarser steps do
_LEAST_DEVIATIONS = 2.0  # of batch norm's, that a range spans from its mean, as a channel may be idle in the sample
_RUN = 8  # leaves weights about seven bits, which adds little to the maps' own noise; the first hop needs all eight


class _Maps(NamedTuple):
    """The sample's maps, which stand for `(values - zero) * scale`."""

    values: Pixels
    scale: Floats
    zero: Floats
    fill: int  # the value that stands for 0 in every channel, if they are to be padded


@dataclass(frozen=True)
class GivenPlan:
    """Stages that learn nothing more."""

    stages: tuple[Stage, ...]

    def fit(self, pictures: Source, classes: int, seed: int) -> tuple[tuple[Stage, ...], Source]:
        return self.stages, pictures.map(partial(features_of, self.stages))


def pretrained_stages(
    network: Network, pixels: Pixels, cells: Mapping[str, int], ignores: Ignored = "exposure"
) -> tuple[Stage, ...]:
    """A normaliser, and then a hop for each of the network's convolutions, calibrated on these prepared pictures.

    The convolutions that `cells` names give features, on a grid of at most so many cells a side.
    """
    pixels = pixels[:: -(-len(pixels) // SAMPLE_PICTURES)]
    normaliser = fit_normaliser(pixels, ignores)
    # The network sees every picture as if it had the sample's usual level.
    step = np.median(levels_of(pixels, ignores), axis=0).ravel() / normaliser.gain
    zero = MEAN / step - normaliser.offset
    fill = int(np.clip(np.rint(zero.mean()), 0, LARGEST))
    made = [_Maps(normaliser([pixels]), (step / DEVIATION).astype(np.float32), zero.astype(np.float32), fill)]
    stages: list[Stage] = [normaliser]
    convolutions = network.convolutions
    for convolution, following in zip(convolutions, (*convolutions[1:], None), strict=True):
        hop, maps = _quantised(convolution, made, following is None or following.window > 1)
        stages.append(hop)
        made.append(maps)
    return with_cells(stages, network.names, cells, pixels.shape[1:])


def with_cells(
    stages: Sequence[Stage], names: Sequence[str], cells: Mapping[str, int], shape: Shape
) -> tuple[Stage, ...]:
    """`names` are those of the hops, which follow a normaliser."""
    made, specs = list(stages), extraction.specs(stages, shape)
    for name, side in cells.items():
        at = 1 + names.index(name)
        hop, (height, width, _) = made[at], specs[at + 1].shape
        assert isinstance(hop, IntegerHop)
        made[at] = replace(hop, cells=(min(side, height), min(side, width)))
    return tuple(made)


def _quantised(convolution: Convolution, earlier: list[_Maps], will_be_padded: bool) -> tuple[IntegerHop, _Maps]:
    """The hop, and what it makes of the sample."""
    given, depthwise = earlier[-1], convolution.depthwise
    # The weights and the bias, for the integers in place of what they stand for.
    scale, zero = (each if depthwise else each[:, None] for each in (given.scale, given.zero))
    weights = convolution.weights * scale
    bias = convolution.bias - (weights * zero).sum(axis=(0, 1, 2))
    if not depthwise and weights.shape[2] > given.values.shape[3]:
        weights = weights.sum(axis=2, keepdims=True)  # grey is the same in all three colours

    windows, places = _some_windows(convolution, given)
    columns = weights.reshape(-1, len(bias))
    sums = bias + (np.einsum("nkc,kc->nc", windows, columns) if depthwise else windows @ columns)
    skipped = earlier[-convolution.skip] if convolution.skip else None
    if skipped:
        sums += (skipped.values[places] - skipped.zero) * skipped.scale
        bias -= skipped.zero * skipped.scale

    scale, zero = _range(convolution, sums, will_be_padded, np.abs(columns).max(axis=0))
    hop = integer_hop(
        weights / scale,
        bias / scale + zero + 0.5,  # the half makes the shift round to the nearest
        windows.mean(axis=0),
        skip_weights=skipped and skipped.scale / scale,
        run=1 if depthwise or len(earlier) == 1 else _RUN,
        depthwise=depthwise,
        pad=convolution.window // 2,
        fill=given.fill * (convolution.window > 1),
        stride=convolution.stride,
        skip=convolution.skip,
    )
    return hop, _Maps(hop([each.values for each in earlier]), scale, zero, 0 if convolution.rectified else MIDDLE)


def _some_windows(convolution: Convolution, given: _Maps) -> tuple[Floats, tuple[Array, ...]]:
    """Windows x taps, or windows x taps x channels if it is depthwise, and where in the output they are."""
    window, stride = convolution.window, convolution.stride
    maps = padded(given.values, window // 2, given.fill) if window > 1 else given.values
    every = sliding_window_view(maps, (window, window), axis=(1, 2))[:, ::stride, ::stride].transpose(0, 1, 2, 4, 5, 3)
    count = math.prod(every.shape[:3])
    places = np.unravel_index(np.random.default_rng(0).choice(count, min(count, _WINDOWS), False), every.shape[:3])
    shape = (window * window, maps.shape[3]) if convolution.depthwise else (window * window * maps.shape[3],)
    return every[places].reshape(-1, *shape).astype(np.float32), places


def _range(convolution: Convolution, sums: Floats, centred: bool, heaviest: Floats) -> tuple[Floats, Floats]:
    """Each output's scale and zero. A step is never so fine that the `heaviest` weight would not fit a byte."""
    mean, spread = sums.mean(axis=0), _LEAST_DEVIATIONS * convolution.deviation
    high = mean + np.maximum(_HEADROOM * (sums.max(axis=0) - mean), spread)
    low = mean - np.maximum(_HEADROOM * (mean - sums.min(axis=0)), spread)
    if convolution.rectified:
        low, high = np.zeros_like(low), np.maximum(high, np.maximum(convolution.mean + spread, spread / 2))
    elif centred:
        low, high = np.minimum(low, -high), np.maximum(high, -low)
    scale = np.maximum(high - low, heaviest + 1e-6) / LARGEST
    if convolution.rectified or centred:
        return scale, np.full_like(scale, 0 if convolution.rectified else MIDDLE)
    return scale, -low / scale
