"""PixelHop++ and DFT in plain vectorised NumPy: the tests' oracle, and the peer of benchmarks/transformer_speed.py."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import xlogy


def saab(patches):
    """Kernels as columns, their bias, and each one's share of the variance."""
    taps = patches.shape[1]
    dc = patches.mean(axis=1, keepdims=True)
    free = patches - dc
    mean = free.mean(axis=0, dtype=float).astype(free.dtype)
    free -= mean
    variances, axes = np.linalg.eigh((free.T @ free).astype(float) / len(free))
    kernels = np.column_stack([np.full(taps, taps**-0.5), axes[:, :0:-1]])
    kernels *= np.sign(kernels[np.abs(kernels).argmax(axis=0), np.arange(taps)])
    variances = np.r_[dc.var(dtype=float) * taps, variances[:0:-1]]
    return kernels.astype(patches.dtype), (-mean @ kernels).astype(patches.dtype), variances / variances.sum()


def fit_pixelhop(pictures, counts, window=5, pad=0):
    """From count x height x width x planes: for each hop, the (kernels, bias) that each parent keeps."""
    maps, hops = _planes(pictures, pad), []
    energies = np.full(len(maps), 1 / len(maps))
    for count in counts:
        fits = [saab(_patches(plane, window).reshape(-1, window**2)) for plane in maps]
        candidates = energies[:, None] * np.array([shares for _, _, shares in fits])
        kept = candidates >= np.sort(candidates, axis=None)[::-1][:count][-1]
        hops.append([(kernels[:, own], bias[own]) for (kernels, bias, _), own in zip(fits, kept, strict=True)])
        energies = candidates[kept]
        if len(hops) < len(counts):
            maps = _pooled(_responses(maps, hops[-1], window))
    return hops, energies


def pixelhop(pictures, hops, window=5, pad=0):
    """The last hop's responses, in the order row, column, channel."""
    maps = _planes(pictures, pad)
    for hop in hops[:-1]:
        maps = _pooled(_responses(maps, hop, window))
    return _responses(maps, hops[-1], window).transpose(1, 2, 3, 0).reshape(len(pictures), -1)


def dft(table, labels, bins=16):
    classes, width = labels.max() + 1, table.shape[1]
    low, span = table.min(axis=0), np.ptp(table, axis=0)
    places = np.minimum(((table - low) * (bins / np.where(span, span, 1))).astype(int), bins - 1)
    cells = (np.arange(width) * bins + places) * classes + labels[:, None]
    counts = np.bincount(cells.ravel(), minlength=width * bins * classes).reshape(width, bins, classes)
    masses = (counts / np.bincount(labels) / classes).cumsum(axis=1)
    sides = np.stack([masses[:, :-1], masses[:, -1:] - masses[:, :-1]])
    entropies = -xlogy(sides, sides / np.maximum(sides.sum(axis=3, keepdims=True), 1e-300)).sum(axis=(0, 3))
    return entropies.min(axis=1) / np.log(classes)


def _planes(pictures, pad):
    return np.pad(pictures.transpose(3, 0, 1, 2), ((0, 0), (0, 0), (pad, pad), (pad, pad)))


def _patches(plane, window):
    return sliding_window_view(plane, (window, window), axis=(1, 2))


def _responses(maps, hop, window):
    """Channels x count x height x width."""
    parts = [
        kernels.T @ _patches(plane, window).reshape(-1, window**2).T + bias[:, None]
        for plane, (kernels, bias) in zip(maps, hop, strict=True)
        if len(bias)
    ]
    return np.concatenate(parts).reshape(-1, *_patches(maps[0], window).shape[:3])


def _pooled(maps):
    maps = np.abs(maps[..., : maps.shape[2] // 2 * 2, : maps.shape[3] // 2 * 2])
    maps = np.maximum(maps[:, :, ::2], maps[:, :, 1::2])
    return np.maximum(maps[..., ::2], maps[..., 1::2])
