"""The space in which inputs are compared, for clustering and labelling."""

from dataclasses import replace

import numpy as np
from sklearn.preprocessing import normalize

from pixhop.arrays import Array, Floats
from pixhop.data.pictures import Pictures
from pixhop.inference import Inputs, outputs
from pixhop.model.affine import Affine
from pixhop.model.heads.encoder import Encoder
from pixhop.model.model import Model
from pixhop.options import Pretrained
from pixhop.reduce.inputs import deviations, sample, unreduced
from pixhop.reduce.plan import Plan
from pixhop.reduce.reducers import fit_codes, fit_reducer

_DIMENSIONS, _PRETRAINED_DIMENSIONS = 64, 128
_COMPONENTS = range(16, 1025)  # fewer columns can be unrelated by nature, and more would make the check slow
_CHECKED_ROWS = 10_000


def fit_space(inputs: Inputs, seed: int, pretrained: Pretrained = False) -> tuple[Model, Floats]:
    """A model whose codes are near when inputs are alike, and these inputs' points in it."""
    dims = min(_PRETRAINED_DIMENSIONS if pretrained else _DIMENSIONS, len(inputs))
    if pretrained or isinstance(inputs, Pictures):
        space, codes = fit_codes(inputs, None, Plan(method="hops", dims=dims, seed=seed, pretrained=pretrained))
        return space, _points(space, codes)
    space = _table_space(inputs, dims, seed)
    return space, points_in(space, inputs)


def _table_space(inputs: Array, dims: int, seed: int) -> Model:
    model, mean = unreduced(inputs), inputs.mean(axis=0, dtype=np.float64)
    spread = deviations(inputs)
    gains = 1 / np.where(spread > 0, spread, np.inf)
    if model.table_width in _COMPONENTS and _uncorrelated((sample(inputs, _CHECKED_ROWS, seed) - mean) * gains):
        # Such as principal components, of which only the variance tells signal from noise. Standardised, they would
        # spread alike in every direction, and PCA would keep some at random. So all stay, and are whitened half-way.
        head = Encoder(affines=(Affine.centred(np.diag(np.sqrt(gains)), mean),))
        return replace(model, head=head, settings={"method": "components"})
    if model.table_width <= _DIMENSIONS:
        return replace(model, head=Encoder(affines=(Affine.centred(np.diag(gains), mean),)))
    (axes,) = fit_reducer((inputs - mean) * gains, None, Plan(dims=dims, seed=seed)).head.affines
    return replace(model, head=Encoder(affines=(Affine.centred(axes.weights * gains[:, None], mean),)))


def points_in(space: Model, inputs: Inputs) -> Floats:
    return _points(space, outputs(space, inputs))


def _points(space: Model, codes: Floats) -> Floats:
    """Hop features and principal components are compared by their angle.

    That leaves out a picture's contrast, and keeps the rows near the mean from being every row's neighbours.
    """
    return normalize(codes, copy=False) if space.settings.get("method") in ("hops", "components") else codes


def _uncorrelated(standardised: Array) -> bool:
    """Whether no direction varies more than chance allows (the Marchenko-Pastur law), nor as much as two columns."""
    count, width = standardised.shape
    chance = 1.1 * (1 + np.sqrt(width / count)) ** 2  # with room for a finite sample
    return bool(np.linalg.eigvalsh(standardised.T @ standardised / count)[-1] < min(chance, 2))
