"""A sample of a hop's windows, and their whitening. Every way to learn filters but the paper's starts from these."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pixhop.arrays import Array, Floats
from pixhop.learn.filters.saab import saab_kernels
from pixhop.sources.statistics import Moments


def sample_windows(maps: Array, window: int, count: int, random: np.random.Generator) -> Floats:
    """Count x taps, in the order row, column, channel."""
    every = sliding_window_view(maps, (window, window), axis=(1, 2)).transpose(0, 1, 2, 4, 5, 3)
    windows = every[tuple(random.integers(size, size=count) for size in every.shape[:3])]
    return windows.reshape(count, -1).astype(np.float32, copy=False)


def whitening(moments: Moments, coefficients: int, power: float, floor: float, dc_gain: float = 1.0) -> Floats:
    """Taps x coefficients: the Saab transform, scaled so that a typical coefficient has a deviation of one.

    Each coefficient is divided by its variance to the `power`, so 0.5 whitens fully. `floor`, a share of the mean
    variance, keeps the faintest from being raised without end.
    """
    kernels, _, variances = saab_kernels(moments.mean, moments.covariance.astype(np.float64))
    gains = np.r_[dc_gain, np.ones(len(variances) - 1)][:coefficients]
    variances = variances[:coefficients] * gains**2 + 1e-8
    scales = (variances + floor * variances.mean()) ** -power
    return (kernels[:, :coefficients] * gains * scales / np.sqrt((scales**2 * variances).mean())).astype(np.float32)
