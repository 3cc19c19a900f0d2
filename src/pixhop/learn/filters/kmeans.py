"""Picture features that need no labels: one hop, whose filters are found by k-means on whitened windows
(Coates et al., 2011)."""

import math
from dataclasses import dataclass

import numpy as np
import scipy.sparse
from sklearn.preprocessing import normalize

from pixhop.arrays import Array, Pixels
from pixhop.data.pictures import Pictures
from pixhop.errors import require
from pixhop.learn.filters.windows import sample_windows, whitening
from pixhop.model.heads.encoder import Encoder
from pixhop.model.model import Model
from pixhop.model.stages.hop import Hop
from pixhop.sources.statistics import Moments

_PICTURES, _WINDOWS = 500, 20_000  # that a hop is fitted on
_COEFFICIENTS = 32
_THRESHOLD = 0.3  # in deviations of the responses
_TEXTURE_SHARE = 0.55


@dataclass(frozen=True, kw_only=True)
class _Design:
    sides: tuple[int, int]  # the range that the working size is brought into
    window: int
    filters: int  # each gives two channels, one for each sign
    cells: int
    brightness: float  # the DC coefficient's gain
    whitening: float  # 0.5 whitens fully
    floor: float  # of the variances that whitening divides by, as a share of their mean


_SHAPES = _Design(sides=(24, 32), window=7, filters=32, cells=5, brightness=0, whitening=0.35, floor=0.05)
_TEXTURES = _Design(sides=(24, 64), window=3, filters=64, cells=1, brightness=0.2, whitening=0.5, floor=0.002)


def fit_hops(pictures: Pictures, size: tuple[int, int] | None, seed: int) -> Model:
    """A model that gives its features as they are. It keeps where things are unless that tells little."""
    few = pictures.take(np.random.default_rng(seed).permutation(len(pictures)) < _PICTURES)
    model, pixels = _fitted(few, _SHAPES, size, seed)
    cells = model.features(pixels).reshape(len(pixels), -1, 2 * _SHAPES.filters)
    # Pictures of textures differ from each other in the same way all over.
    if cells.mean(axis=1).var(axis=0).sum() >= _TEXTURE_SHARE * cells.var(axis=0).mean(axis=0).sum():
        model, _ = _fitted(few, _TEXTURES, size, seed)
    return model


def _fitted(pictures: Pictures, design: _Design, size: tuple[int, int] | None, seed: int) -> tuple[Model, Pixels]:
    preparation = pictures.preparation(*(size or _working_size(*pictures.shape[:2], *design.sides)))
    rows, columns = ((side - design.window + 1) // 2 for side in preparation.shape[:2])
    require(min(rows, columns) > 0, f"hops need a size of at least {design.window + 1} pixels")
    pixels, random = pictures.prepared(preparation), np.random.default_rng(seed)

    windows = sample_windows(pixels, design.window, _WINDOWS, random) * np.float32(1 / 255)
    moments = Moments.of(windows)
    windows -= moments.mean
    whitener = whitening(moments, _COEFFICIENTS, design.whitening, design.floor, design.brightness)
    filters = whitener @ _centres(windows @ whitener, design.filters, random).T
    filters /= (windows @ filters).std() or 1
    filters = np.hstack([filters, -filters])

    hop = Hop(
        weights=filters.reshape(design.window, design.window, preparation.channels, -1),
        bias=(-moments.mean @ filters - _THRESHOLD).astype(np.float32),
        rectifier="relu",
        pool=2,
        cells=(min(design.cells, rows), min(design.cells, columns)),
        root=True,
    )
    return Model(preparation=preparation, stages=(hop,), head=Encoder()), pixels


def _working_size(height: int, width: int, least: int, most: int) -> tuple[int, int]:
    """The same proportions, up to 4 to 1, with the area of a square whose side is in that range."""
    side = min(max(math.sqrt(height * width), least), most)
    stretch = min(max(math.sqrt(height / width), 0.5), 2)
    return round(side * stretch), round(side / stretch)


def _centres(coefficients: Array, count: int, random: np.random.Generator) -> Array:
    """Spherical k-means that ignores the sign. Faint windows count for less."""
    lengths = np.linalg.norm(coefficients, axis=1, keepdims=True)
    points = coefficients / (lengths + 0.1 * lengths.mean() + 1e-12)
    centres = normalize(points[:count] + 0.1 * random.standard_normal((count, points.shape[1]), np.float32))
    each = np.arange(len(points))
    for _ in range(10):
        responses = points @ centres.T
        best = np.abs(responses).argmax(axis=1)
        votes = scipy.sparse.csr_array((responses[each, best], (best, each)), (count, len(points)))
        centres = normalize(centres + votes @ points)
    return centres
