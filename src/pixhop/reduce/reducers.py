"""Fitting a reducer: a Model with an encoder, a decoder where there is a way back, and no classes."""

from dataclasses import replace

import numpy as np

from pixhop.arrays import Floats, Integers
from pixhop.data.pictures import Pictures
from pixhop.errors import PixhopError, require
from pixhop.model.model import Model
from pixhop.reduce import linear
from pixhop.reduce.hops import fit_hops
from pixhop.reduce.inputs import Inputs, encoded, sample, source, unreduced, varies
from pixhop.reduce.plan import Plan

_SAMPLE_VALUES = 1 << 26  # that a matrix is fitted on; all of MNIST is within it
_HOP_SAMPLE_VALUES = 1 << 23
_ALL_THE_SAME = "the inputs are all the same, so there is nothing to find in them"
_HOP_WHITENING = 0.3  # so that the first few components do not decide every distance

_LINEAR = {"pca": linear.pca, "random": linear.random_projection, "variance": linear.most_varying}


def fit_reducer(inputs: Inputs, labels: Integers | None, plan: Plan) -> Model:
    """Only `lnt` reads the labels."""
    require(len(inputs) > 1, "a reducer cannot be fitted on 1 sample")
    model = _fitted(inputs, labels, plan)
    settings = {"method": plan.method, "seed": plan.seed, "share": plan.share, "epochs": plan.epochs, **model.settings}
    return replace(model, settings={name: value for name, value in settings.items() if value is not None})


def _fitted(inputs: Inputs, labels: Integers | None, plan: Plan) -> Model:
    if isinstance(inputs, Pictures) and plan.method in ("hops", "lnt"):
        model = fit_hops(inputs, plan.size, plan.seed)
    else:
        require(plan.method != "hops", "hops need pictures, and this is a table")
        model = unreduced(inputs, plan.size)

    if plan.method in ("autoencoder", "lnt"):  # the others see it in their sample
        require(varies(model, inputs), _ALL_THE_SAME)
    if plan.method == "autoencoder":
        from pixhop.reduce.autoencoder import fit_autoencoder

        return fit_autoencoder(model, inputs, plan)
    if plan.method == "lnt":
        if labels is None:
            raise PixhopError("lnt needs labels: give class folders, or --label-column for a table")
        return replace(model, encoder=(linear.lnt(source(model, inputs, labels), model.n_features, plan),))
    if plan.method == "hops":
        encoder, _ = linear.pca(_table(model, inputs, _HOP_SAMPLE_VALUES, plan), plan, _HOP_WHITENING)
        return replace(model, encoder=(encoder,))
    encoder, decoder = _LINEAR[plan.method](_table(model, inputs, _SAMPLE_VALUES, plan), plan)
    return replace(model, encoder=(encoder,), decoder=(decoder,))


def _table(model: Model, inputs: Inputs, values: int, plan: Plan) -> Floats:
    """The features of a sample that holds about this many values."""
    table = encoded(model, sample(inputs, max(values // model.n_features, 2 * int(plan.dims or 0), 1000), plan.seed))
    require(np.ptp(table, axis=0).any(), _ALL_THE_SAME)
    return table
