"""Saab hops joined by label-guided projections, fitted one after the other."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pixhop import progress, threads
from pixhop.arrays import Array, Floats, Integers, Pixels
from pixhop.kernels.convolve import padded
from pixhop.learn import balance, mirror
from pixhop.learn.atoms import Dictionary, Layer, Lesson, guide, handfuls_of
from pixhop.learn.augmentation import Distortion
from pixhop.learn.quantising import quantised
from pixhop.learn.source import Batch, Source
from pixhop.learn.statistics import Moments, principal_axes
from pixhop.model.model import Extractor
from pixhop.model.stages import Hop

_SAMPLE_BYTES = 256 << 20
_GLIMPSE_PIXELS = 256 * 32 * 32  # what Saab and the projections see
_UNGUIDED_SHARE = 0.1  # of a projection's attention, for what the labels do not ask for yet


@dataclass(frozen=True, kw_only=True)
class GuidedPlan:
    layers: tuple[Layer, ...]
    distortion: Distortion
    twinned: bool = False  # see mirror.py
    int8: bool = False  # each stage is rounded as it is frozen, so that later ones make up for it

    def fit(self, pictures: Source, classes: int, seed: int) -> tuple[Hop, ...]:
        one = pictures.sample(1, seed).x
        random, sample = np.random.default_rng(seed), _sample(pictures, self._looks(), one.nbytes, seed)
        glimpse = sample.take(balance.drawn(sample.y, max(8, _GLIMPSE_PIXELS // one[..., 0].size), random))
        seen, freeze = self.distortion(seed, glimpse), quantised if self.int8 else lambda stage: stage
        hops: list[Hop] = []
        parities = np.ones(one.shape[3]) if self.twinned else None
        for depth, layer in enumerate(self.layers, 1):
            dictionary = Dictionary(layer, padded(_maps(hops, seen), layer.pad), parities, random)
            rows = balance.drawn(sample.y, layer.steps * layer.batch, random).reshape(layer.steps, layer.batch)
            keys = random.integers(2**62, size=layer.steps).tolist()
            lessons = threads.each(partial(self._lesson, tuple(hops), layer, sample), zip(keys, rows, strict=True))
            slopes = guide(dictionary, iter(progress.track(lessons, f"Fitting hop {depth}", layer.steps)), classes)
            hops.append(freeze(dictionary.frozen()))
            if layer.projected:
                hops.append(freeze(_projection(_maps(hops, seen), slopes, layer.projected, self.twinned)))
                parities = mirror.parities_of(hops[-1].real_weights[0, 0]) if self.twinned else None
        return tuple(hops)

    def _looks(self) -> int:
        return sum(layer.steps * layer.batch for layer in self.layers)

    def _lesson(self, frozen: Sequence[Hop], layer: Layer, sample: Batch, step: tuple[int, Integers]) -> Lesson:
        key, rows = step
        # Numbered by place, so that a picture drawn twice is distorted in two ways.
        pixels = self.distortion(key, sample.take(rows)._replace(ids=np.arange(len(rows))))
        return Lesson(
            [padded(_maps(frozen, pixels[span]), layer.pad) for span in handfuls_of(len(rows))], sample.y[rows]
        )


def _sample(pictures: Source, looks: int, picture_bytes: int, seed: int) -> Batch:
    """As many pictures as will be looked at, if they fit, with the rare classes' kept first."""
    labels = pictures.labels
    rows = balance.drawn(labels, min(looks, _SAMPLE_BYTES // picture_bytes), np.random.default_rng(seed))
    return pictures.where(np.isin(np.arange(len(labels)), rows)).whole()


def _maps(hops: Sequence[Hop], pixels: Pixels) -> Floats:
    return Extractor(hops=tuple(hops)).maps(pixels)[-1]


def _projection(maps: Floats, slopes: Array, count: int, twinned: bool) -> Hop:
    """A 1x1 hop onto the channel directions that the read-out leans on, and after those the ones that vary most."""
    moments = Moments.of(maps.reshape(-1, maps.shape[3]))
    even = mirror.symmetrised if twinned else np.asarray
    variances, axes = principal_axes(even(moments.covariance))
    root = axes * np.sqrt(variances + 1e-6 * variances[0] + 1e-12) @ axes.T
    used = even(root @ (slopes.T @ slopes) @ root)
    shares, directions = principal_axes(used / (used.trace() + 1e-30) + _UNGUIDED_SHARE * root / root.trace())
    weights = np.linalg.solve(root, directions[:, :count]) * shares[:count] ** 0.25
    mean = (moments.mean + np.roll(moments.mean, len(root) // 2)) / 2 if twinned else moments.mean
    return Hop(weights=weights.astype(np.float32)[None, None], bias=(-mean @ weights).astype(np.float32))
