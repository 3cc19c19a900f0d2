"""Picture features that need no labels: one hop, whose filters are k-means atoms of whitened Saab coefficients."""

import math
from dataclasses import dataclass

import numpy as np
import scipy.sparse
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.preprocessing import normalize

from pixhop.arrays import Array, Pixels
from pixhop.data.pictures import Pictures
from pixhop.errors import require
from pixhop.learn.saab import saab_kernels
from pixhop.learn.statistics import Moments
from pixhop.model.model import Extractor, Model
from pixhop.model.stages import Hop
from pixhop.reduce.inputs import sample, sized

_PICTURES, _WINDOWS = 500, 20_000  # that a hop is fitted on
_COEFFICIENTS = 32
_THRESHOLD = 0.3  # in deviations of the responses
_TEXTURE_SHARE = 0.55


@dataclass(frozen=True, kw_only=True)
class _Design:
    sides: tuple[int, int]  # the range that the working size is brought into
    window: int
    atoms: int  # each gives two channels, one for each sign
    cells: int
    brightness: float  # the DC coefficient's gain
    whitening: float  # 0.5 whitens fully
    floor: float  # of the variances that whitening divides by, as a share of their mean


_SHAPES = _Design(sides=(24, 32), window=7, atoms=32, cells=5, brightness=0, whitening=0.35, floor=0.05)
_TEXTURES = _Design(sides=(24, 64), window=3, atoms=64, cells=1, brightness=0.2, whitening=0.5, floor=0.002)


def fit_hops(pictures: Pictures, size: tuple[int, int] | None, seed: int) -> Model:
    """A model that gives features and has no encoder yet. It keeps where things are unless that tells little."""
    few = sample(pictures, _PICTURES, seed)
    model, pixels = _fitted(few, _SHAPES, size, seed)
    cells = model.features(pixels).reshape(len(pixels), -1, 2 * _SHAPES.atoms)
    # Pictures of textures differ from each other in the same way all over.
    if cells.mean(axis=1).var(axis=0).sum() >= _TEXTURE_SHARE * cells.var(axis=0).mean(axis=0).sum():
        model, _ = _fitted(few, _TEXTURES, size, seed)
    return model


def _fitted(pictures: Pictures, design: _Design, size: tuple[int, int] | None, seed: int) -> tuple[Model, Pixels]:
    preparation = sized(pictures, *(size or _working_size(*pictures.shape[:2], *design.sides)))
    rows, columns = ((side - design.window + 1) // 2 for side in preparation.shape[:2])
    require(min(rows, columns) > 0, f"hops need a size of at least {design.window + 1} pixels")
    pixels, random = pictures.prepared(preparation), np.random.default_rng(seed)

    everywhere = sliding_window_view(pixels, (design.window, design.window), (1, 2)).transpose(0, 1, 2, 4, 5, 3)
    picks = tuple(random.integers(length, size=_WINDOWS) for length in everywhere.shape[:3])
    windows = everywhere[picks].reshape(_WINDOWS, -1) * np.float32(1 / 255)
    moments = Moments.of(windows)
    windows -= moments.mean
    whitener = _whitener(moments, design)
    filters = whitener @ _atoms(windows @ whitener, design.atoms, random).T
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
    return Model(preparation=preparation, extractor=Extractor(hops=(hop,))), pixels


def _working_size(height: int, width: int, least: int, most: int) -> tuple[int, int]:
    """The same proportions, up to 4 to 1, with the area of a square whose side is in that range."""
    side = min(max(math.sqrt(height * width), least), most)
    stretch = min(max(math.sqrt(height / width), 0.5), 2)
    return round(side * stretch), round(side / stretch)


def _whitener(moments: Moments, design: _Design) -> Array:
    saab = saab_kernels(moments.mean, moments.covariance.astype(np.float64))
    gains = np.r_[design.brightness, np.ones(len(moments.mean) - 1)][:_COEFFICIENTS]
    variances = saab.variances[:_COEFFICIENTS] * gains**2
    gains /= (variances + design.floor * variances.mean() + 1e-12) ** design.whitening
    return (saab.kernels[:, :_COEFFICIENTS] * gains).astype(np.float32)


def _atoms(coefficients: Array, count: int, random: np.random.Generator) -> Array:
    """Spherical k-means that ignores the sign. Faint windows count for less."""
    lengths = np.linalg.norm(coefficients, axis=1, keepdims=True)
    points = coefficients / (lengths + 0.1 * lengths.mean() + 1e-12)
    atoms = normalize(points[:count] + 0.1 * random.standard_normal((count, points.shape[1]), np.float32))
    each = np.arange(len(points))
    for _ in range(10):
        responses = points @ atoms.T
        best = np.abs(responses).argmax(axis=1)
        votes = scipy.sparse.csr_array((responses[each, best], (best, each)), (count, len(points)))
        atoms = normalize(atoms + votes @ points)
    return atoms
