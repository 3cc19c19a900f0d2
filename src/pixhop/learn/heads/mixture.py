"""Fitting a mixture of Gaussians to the places of good pictures: k-means, and then each cluster's covariance."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import scipy.linalg
import scipy.sparse

from pixhop.arrays import Array, Integers, Pixels
from pixhop.kernels.integer import LARGEST
from pixhop.kernels.mixture import SQUARES_SHIFT
from pixhop.model.stages.integer_hop import MAX_SHIFT
from pixhop.model.stages.mixture import Centres, Mixture, as_points
from pixhop.sources.source import Batch, Source

_SAMPLE_PICTURES, _SAMPLE_POINTS = 256, 48  # that k-means runs on; the points are for each centre
_POINTS_A_CHANNEL = 3  # that a Gaussian needs on average
_ITERATIONS = 5
_FEWEST_MEMBERS = 3
_PRIOR_POINTS = 20  # a cluster with so many is half its own covariance and half that of all clusters
# Added to every covariance, so that a plain background does not raise an alarm for a speck.
_SHARED, _ROUND, _ROUNDING = 0.1, 0.01, 0.1  # of the shared one; of its mean variance; and the integers' own
_USUAL_DISTANCE = 20  # of a good place, which leaves room up to six times as far


@dataclass
class Scatter:
    """For each centre, how many points are nearest to it, and the sum of their offsets' outer products."""

    counts: Integers
    products: Array

    @classmethod
    def of(cls, centres: Centres, span: int, maps: Batch) -> Self:
        points, (count, width) = as_points(maps.x, span), centres.values.shape
        nearest = centres.nearest(points)
        counts, products = np.bincount(nearest, minlength=count), np.zeros((count, width, width), np.float32)
        clusters = np.split(points[np.argsort(nearest, kind="stable")], counts.cumsum()[:-1])
        for number in np.flatnonzero(counts):
            offsets = np.subtract(clusters[number], centres.values[number], dtype=np.float32)
            products[number] = offsets.T @ offsets
        return cls(counts, products)

    def __iadd__(self, other: Self) -> Self:
        self.counts += other.counts
        self.products += other.products
        return self

    def __add__(self, other: Self) -> Self:
        return type(self)(self.counts + other.counts, self.products + other.products)


def fit_mixture(maps: Source, most: int, span: int, seed: int) -> Mixture:
    """With at `most` so many Gaussians, and fewer if the maps have too few places to fill them."""
    random, sample = np.random.default_rng(seed), maps.sample(_SAMPLE_PICTURES, seed).x
    points = as_points(sample, span)
    count = int(np.clip(len(points) / len(sample) * len(maps) / (_POINTS_A_CHANNEL * points.shape[1]), 1, most))
    centres = _centres(points[random.permutation(len(points))[: count * _SAMPLE_POINTS]], count, random)
    return _mixture(centres, span, maps.reduce(partial(Scatter.of, centres, span)))


def coordinate_span(maps: Pixels) -> int:
    """How much a place's position should count: the more, the more of the maps' variance it explains."""
    values = maps.astype(np.float32)
    explained = values.mean(axis=0).var(axis=(0, 1)).sum() / (values.var(axis=(0, 1, 2)).sum() + 1e-6)
    return round(LARGEST * float(np.sqrt(np.clip(explained, 0, 1))))


def _centres(points: Pixels, count: int, random: np.random.Generator) -> Centres:
    """At most `count`, by k-means. Most start far from the first few, as in k-means++, so that rare looks get some."""
    first, values = Centres(points[: -(-count // 8)].astype(np.int8)), points.astype(np.float32)
    squares = np.square(values - first.values[first.nearest(points)]).sum(axis=1, dtype=np.float64) + 1e-9
    others = random.choice(len(points), count - len(first.values), replace=False, p=squares / squares.sum())
    centres, each = Centres(np.vstack([first.values, points[others].astype(np.int8)])), np.arange(len(points))
    for _ in range(_ITERATIONS):
        members = scipy.sparse.csr_array((np.ones(len(points), np.float32), (centres.nearest(points), each)))
        sizes = members.sum(axis=1)
        kept = sizes >= min(_FEWEST_MEMBERS, sizes.max())
        centres = Centres(np.rint((members @ values)[kept] / sizes[kept, None]).astype(np.int8))
    return centres


def _mixture(centres: Centres, span: int, own: Scatter) -> Mixture:
    width = centres.values.shape[1]
    shared = own.products.sum(axis=0) / np.float32(own.counts.sum())
    floor = _SHARED * shared + (_ROUND * shared.trace() / width + _ROUNDING) * np.eye(width, dtype=np.float32)
    unit, lower = _USUAL_DISTANCE * np.sqrt(2**SQUARES_SHIFT / width), np.tri(width, dtype=bool)
    whiteners = np.empty((len(own.counts), lower.sum()), np.float32)
    for whitener, count, products in zip(whiteners, own.counts.tolist(), own.products, strict=True):
        covariance = (products + _PRIOR_POINTS * shared) / (count + _PRIOR_POINTS) + floor
        whitener[:] = unit * scipy.linalg.lapack.strtri(np.linalg.cholesky(covariance), lower=True)[0][lower]
    shifts = np.log2(LARGEST / np.abs(whiteners).max(axis=1)).clip(0, MAX_SHIFT).astype(np.uint8)
    rounded = np.rint(whiteners * np.float32(2) ** shifts[:, None]).clip(-LARGEST, LARGEST).astype(np.int8)
    return Mixture(centres=centres, whiteners=rounded, shifts=shifts, span=span)
