"""Fitting a mixture of Gaussians to the places of good pictures: k-means, and then each cluster's covariance.

Drawn defects say which directions of that covariance count most.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import scipy.linalg
import scipy.sparse

from pixhop.arrays import Array, Floats, Integers, Pixels
from pixhop.kernels.integer import LARGEST
from pixhop.kernels.mixture import SQUARES_SHIFT
from pixhop.model.stages.integer_hop import MAX_SHIFT
from pixhop.model.stages.mixture import USUAL_DISTANCE, Centres, Mixture, as_points
from pixhop.sources.source import Batch, Source

_SAMPLE_PICTURES, _SAMPLE_POINTS = 256, 64  # that k-means runs on; the points are for each centre
_POINTS_A_CHANNEL = 3  # that a Gaussian needs on average
_ITERATIONS = 5
_FEWEST_MEMBERS = 3
_PRIOR_POINTS = 50  # a cluster with so many is half its own covariance and half that of all clusters
# Added to every covariance, so that a plain background does not raise an alarm for a speck.
_SHARED = 0.1  # of the covariance of all clusters
_ISOTROPIC = 0.03  # of its mean variance, in every direction
_ROUNDING = 0.1  # about the variance of rounding to integers
_LEAST_CHANGE = 0.5  # that counts as a defect's, as a share of a good place's squared distance
_DEFECT_VARIANCE = 0.15  # of the defects to look for, as a share of the good places'
_UNFORESEEN = 0.1  # of that variance is spread over all directions, for defects unlike the drawn ones
_CENTRE_SHIFT = 0.4  # of the defects' mean change, that the centres move away from them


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


def fit_mixture(maps: Source, changes: Floats, most: int, span: int, seed: int) -> Mixture:
    """With at `most` so many Gaussians, and fewer if the maps have too few places to fill them.

    Each row of `changes` is what a defect did to the channels of one place.
    """
    random, sample = np.random.default_rng(seed), maps.sample(_SAMPLE_PICTURES, seed).x
    points = as_points(sample, span)
    count = int(np.clip(len(points) / len(sample) * len(maps) / (_POINTS_A_CHANNEL * points.shape[1]), 1, most))
    centres = _centres(points[random.permutation(len(points))[: count * _SAMPLE_POINTS]], count, random)
    return _mixture(centres, span, maps.reduce(partial(Scatter.of, centres, span)), np.pad(changes, [(0, 0), (0, 2)]))


def coordinate_span(maps: Pixels) -> int:
    """How much a place's position should count: the more, the more of the maps' variance it explains."""
    values = maps.astype(np.float32)
    explained = values.mean(axis=0).var(axis=(0, 1)).sum() / (values.var(axis=(0, 1, 2)).sum() + 1e-6)
    return round(LARGEST * float(np.sqrt(np.clip(explained, 0, 1))))


def _centres(points: Pixels, count: int, random: np.random.Generator) -> Centres:
    """At most `count`, by k-means. Most start far from the first few, as in k-means++, so that rare places get some."""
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


def _mixture(centres: Centres, span: int, scatter: Scatter, changes: Floats) -> Mixture:
    """If good places have the covariance C and defects add D, the likelihood ratio weighs an offset by
    inv(C) - inv(C + D). That is the inverse of C + C inv(D) C, which takes the covariance's place.
    """
    width = centres.values.shape[1]
    identity, lower = np.eye(width), np.tri(width, dtype=bool)
    shared = scatter.products.sum(axis=0, dtype=np.float64) / scatter.counts.sum()
    floor = _SHARED * shared + (_ISOTROPIC * shared.trace() / width + _ROUNDING) * identity
    mean_change, added = _defects(changes, shared + _ROUNDING * identity)
    inverse, whiteners = np.linalg.inv(added), np.empty((len(scatter.counts), lower.sum()), np.float32)
    for whitener, count, products in zip(whiteners, scatter.counts.tolist(), scatter.products, strict=True):
        good = (products + _PRIOR_POINTS * shared) / (count + _PRIOR_POINTS) + floor
        matrix = scipy.linalg.lapack.dtrtri(np.linalg.cholesky(good + good @ inverse @ good), lower=True)[0]
        whitener[:] = matrix[lower] * USUAL_DISTANCE * np.sqrt(2**SQUARES_SHIFT / np.vdot(matrix @ good, matrix))
    shifts = np.log2(LARGEST / np.abs(whiteners).max(axis=1)).clip(0, MAX_SHIFT).astype(np.uint8)
    rounded = np.rint(whiteners * np.float32(2) ** shifts[:, None]).clip(-LARGEST, LARGEST).astype(np.int8)
    moved = np.rint(centres.values - _CENTRE_SHIFT * mean_change).clip(0, LARGEST).astype(np.int8)
    return Mixture(centres=Centres(moved), whiteners=rounded, shifts=shifts, span=span)


def _defects(changes: Floats, good: Array) -> tuple[Array, Array]:
    """Their mean change, and the covariance that a faint one adds. A strong one counts no more than a fair one."""
    inverse = np.linalg.inv(good) / len(good)
    squares = np.einsum("ij,ij->i", changes @ inverse.astype(np.float32), changes)
    counted = squares > _LEAST_CHANGE
    changes = changes[counted] / np.sqrt(1 + squares[counted, None])
    products = changes.T @ changes
    added = products / (np.vdot(products, inverse) + 1e-9) + _UNFORESEEN * good
    return changes.sum(axis=0) / max(len(changes), 1), _DEFECT_VARIANCE * added
