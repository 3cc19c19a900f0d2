"""Greedy layer-wise learning: each hop is trained alone and frozen, and a 1x1 projection narrows it for the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pixhop import progress, threads
from pixhop.arrays import Array, Floats, Integers, Pixels
from pixhop.kernels.convolve import padded
from pixhop.learn.augmentation import Distortion
from pixhop.learn.filters import mirror
from pixhop.learn.filters.training import Layer, Minibatch, TrainableHop, chunks_of, train_hop
from pixhop.learn.quantising import quantised
from pixhop.model import extraction
from pixhop.model.stages.hop import Hop, as_floats
from pixhop.sources.sampling import drawn, stratified
from pixhop.sources.source import Batch, Source
from pixhop.sources.statistics import Moments, principal_axes

_SAMPLE_BYTES = 256 << 20
_SUBSAMPLE_PIXELS = 256 * 32 * 32  # what Saab and the projections see
_UNGUIDED_SHARE = 0.1  # of a projection's attention, for what the labels do not ask for yet


@dataclass(frozen=True, kw_only=True)
class LayerwisePlan:
    layers: tuple[Layer, ...]
    distortion: Distortion
    twinned: bool = False  # see mirror.py
    int8: bool = False  # each stage is rounded as it is frozen, so that later ones make up for it

    def fit(self, pictures: Source, classes: int, seed: int) -> tuple[Hop, ...]:
        one = pictures.sample(1, seed).x
        random, sample = np.random.default_rng(seed), _sample(pictures, self._samples(), one.nbytes, seed)
        subsample = sample.take(drawn(sample.y, max(8, _SUBSAMPLE_PIXELS // one[..., 0].size), seed))
        seen, freeze = self.distortion(seed, subsample), quantised if self.int8 else lambda stage: stage
        hops: list[Hop] = []
        reflection = np.eye(one.shape[3]) if self.twinned else None
        for depth, layer in enumerate(self.layers, 1):
            hop = TrainableHop(layer, padded(_maps(hops, seen), layer.pad), reflection, random)
            rows = drawn(sample.y, layer.steps * layer.batch, seed + depth).reshape(layer.steps, layer.batch)
            keys = random.integers(2**62, size=layer.steps).tolist()
            minibatches = threads.each(
                partial(self._minibatch, tuple(hops), layer, sample), zip(keys, rows, strict=True)
            )
            gradients = train_hop(hop, iter(progress.track(minibatches, f"Fitting hop {depth}", layer.steps)), classes)
            hops.append(freeze(hop.frozen()))
            if layer.projected:
                hops.append(freeze(_projection(_maps(hops, seen), gradients, layer.projected, self.twinned)))
            if self.twinned:
                reflection = mirror.reflection(hops[-1], bool(layer.projected))
        return tuple(hops)

    def _samples(self) -> int:
        return sum(layer.steps * layer.batch for layer in self.layers)

    def _minibatch(self, frozen: Sequence[Hop], layer: Layer, sample: Batch, step: tuple[int, Integers]) -> Minibatch:
        key, rows = step
        # Numbered by place, so that a picture drawn twice is distorted in two ways.
        pixels = self.distortion(key, sample.take(rows)._replace(ids=np.arange(len(rows))))
        return Minibatch(
            [padded(_maps(frozen, pixels[span]), layer.pad) for span in chunks_of(len(rows))], sample.y[rows]
        )


def _sample(pictures: Source, samples: int, picture_bytes: int, seed: int) -> Batch:
    """As many pictures as will be looked at, if they fit, with the rare classes' kept first."""
    return pictures.where(stratified(pictures.labels, min(samples, _SAMPLE_BYTES // picture_bytes), seed)).whole()


def _maps(hops: Sequence[Hop], pixels: Pixels) -> Floats:
    return as_floats(extraction.maps(hops, pixels)[-1])


def _projection(maps: Floats, gradients: Array, count: int, twinned: bool) -> Hop:
    """A 1x1 hop onto the channel directions that the read-out leans on, and after those the ones that vary most."""
    moments = Moments.of(maps.reshape(-1, maps.shape[3]))
    even = mirror.symmetrised if twinned else np.asarray
    variances, axes = principal_axes(even(moments.covariance))
    root = axes * np.sqrt(variances + 1e-6 * variances[0] + 1e-12) @ axes.T
    used = even(root @ (gradients.T @ gradients) @ root)
    shares, directions = principal_axes(used / (used.trace() + 1e-30) + _UNGUIDED_SHARE * root / root.trace())
    weights = np.linalg.solve(root, directions[:, :count]) * shares[:count] ** 0.25
    mean = (moments.mean + np.roll(moments.mean, len(root) // 2)) / 2 if twinned else moments.mean
    return Hop(weights=weights.astype(np.float32)[None, None], bias=(-mean @ weights).astype(np.float32))
