"""The space in which inputs are compared, for clustering and labelling."""

from dataclasses import replace

import numpy as np
from sklearn.preprocessing import normalize

from pixhop.arrays import Floats
from pixhop.data.pictures import Pictures
from pixhop.inference import Inputs, outputs
from pixhop.model.affine import Affine
from pixhop.model.heads.encoder import Encoder
from pixhop.model.model import Model
from pixhop.reduce.inputs import deviations, unreduced
from pixhop.reduce.plan import Plan
from pixhop.reduce.reducers import fit_reducer

_DIMENSIONS = 64


def fit_space(inputs: Inputs, seed: int) -> Model:
    """A model whose codes are near when inputs are alike: hop features of pictures, or standardised columns."""
    dims = min(_DIMENSIONS, len(inputs))
    if isinstance(inputs, Pictures):
        return fit_reducer(inputs, None, Plan(method="hops", dims=dims, seed=seed))
    model, mean = unreduced(inputs), inputs.mean(axis=0, dtype=np.float64)
    spread = deviations(inputs)
    gains = 1 / np.where(spread > 0, spread, np.inf)
    if model.table_width <= _DIMENSIONS:
        return replace(model, head=Encoder(affines=(Affine.centred(np.diag(gains), mean),)))
    (axes,) = fit_reducer((inputs - mean) * gains, None, Plan(dims=dims, seed=seed)).head.affines
    return replace(model, head=Encoder(affines=(Affine.centred(axes.weights * gains[:, None], mean),)))


def points_in(space: Model, inputs: Inputs) -> Floats:
    """Hop features are compared by their angle, which leaves out a picture's contrast."""
    codes = outputs(space, inputs)
    return normalize(codes, copy=False) if space.settings.get("method") == "hops" else codes
