"""Integer hops that need no labels: whitened Saab filters, local means, and principal components.

Each function fits one hop to a sample of the maps that it will read.
"""

import numpy as np

from pixhop.arrays import Pixels
from pixhop.kernels.integer import LARGEST
from pixhop.learn.filters.windows import sample_windows, whitening
from pixhop.learn.quantising import integer_hop
from pixhop.model.stages.integer_hop import MIDDLE, IntegerHop
from pixhop.sources.statistics import Moments, principal_axes

_WINDOWS = 12_000
_RARE, _RARE_LEVEL = 0.999, 100  # so rare a response gets this value, which leaves room for a defect's
_RARE_POOLED_LEVEL = 8000  # before the root, which lifts a faint response above the rounding
_FLOOR = 0.002  # of the variances that whitening divides by, as a share of their mean
_WIDEST_DEVIATION = 18  # of the first component, so that it spans 3.5 deviations each way
_FLATTENING = 0.15  # 0.5 would whiten the components, and then the nearest centre would be chosen by noise


def saab_hop(
    maps: Pixels, window: int, filters: int, random: np.random.Generator, stride: int = 1, pool: int = 1
) -> IntegerHop:
    """Each filter gives two channels, one for each sign. Whitening lets faint directions count, where defects show."""
    windows = sample_windows(maps, window, _WINDOWS, random)
    moments = Moments.of(windows)
    weights = whitening(moments, filters, 0.5, _FLOOR)
    rare = np.quantile(np.abs((windows - moments.mean) @ weights), _RARE)
    level = _RARE_POOLED_LEVEL if pool > 1 else _RARE_LEVEL
    weights = weights / max(rare / level, np.abs(weights).max() / LARGEST)  # no weight outgrows a byte
    weights = np.hstack([weights, -weights])
    shaped = weights.reshape(window, window, maps.shape[3], -1)
    return integer_hop(shaped, 0.5 - moments.mean @ weights, moments.mean, stride=stride, pool=pool)


def mean_hop(maps: Pixels, taps: tuple[int, ...], stride: int, pad: int = 0, gain: float = 1.0) -> IntegerHop:
    """Each channel's local mean, with these weights down and across, times the gain."""
    weights, channels = gain * np.outer(taps, taps) / sum(taps) ** 2, maps.shape[3]
    mean = maps.mean(axis=(0, 1, 2))
    return integer_hop(
        np.repeat(weights[:, :, None, None], channels, axis=3),
        np.full(channels, 0.5),
        np.tile(mean, (weights.size, 1)),
        depthwise=True,
        stride=stride,
        pad=pad,
        fill=round(mean.mean()) if pad else 0,
    )


def components_hop(maps: Pixels, count: int, random: np.random.Generator) -> IntegerHop:
    """The channels' principal components. Where there are too few channels, the rest are constant."""
    moments = Moments.of(sample_windows(maps, 1, _WINDOWS, random))
    variances, axes = principal_axes(moments.covariance)
    variances = variances[:count] + 1e-4 * variances[0] + 1e-3
    scales = variances**-_FLATTENING * _WIDEST_DEVIATION / max(variances[0], 1) ** (0.5 - _FLATTENING)
    weights = np.pad(axes[:, :count] * scales, [(0, 0), (0, count - len(variances))])
    return integer_hop(weights[None, None], MIDDLE + 0.5 - moments.mean @ weights, moments.mean)
