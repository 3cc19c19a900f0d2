"""Fitting a reducer: a Model whose head is an Encoder."""

from dataclasses import replace

from pixhop import threads
from pixhop.arrays import Integers
from pixhop.data.pictures import Pictures
from pixhop.errors import PixhopError, require
from pixhop.inference import Inputs
from pixhop.learn.filters.kmeans import fit_hops
from pixhop.model.heads.encoder import Encoder
from pixhop.model.model import Model
from pixhop.reduce import linear
from pixhop.reduce.inputs import ALL_THE_SAME, sampled_features, source, unreduced, varies
from pixhop.reduce.plan import Plan

_HOP_SAMPLE_VALUES = 1 << 23
_HOP_WHITENING = 0.3  # so that the first few components do not decide every distance

_LINEAR = {"pca": linear.pca, "random": linear.random_projection, "variance": linear.most_varying}


def fit_reducer(inputs: Inputs, labels: Integers | None, plan: Plan) -> Model[Encoder]:
    """Only `lnt` reads the labels."""
    require(len(inputs) > 1, "a reducer cannot be fitted on 1 sample")
    with threads.limited_blas():
        model = _fitted(inputs, labels, plan)
    settings = {"method": plan.method, "seed": plan.seed, "share": plan.share, "epochs": plan.epochs, **model.settings}
    return replace(model, settings={name: value for name, value in settings.items() if value is not None})


def _fitted(inputs: Inputs, labels: Integers | None, plan: Plan) -> Model[Encoder]:
    if isinstance(inputs, Pictures) and plan.method in ("hops", "lnt"):
        model = fit_hops(inputs, plan.size, plan.seed)
    else:
        require(plan.method != "hops", "hops need pictures, and this is a table")
        model = unreduced(inputs, plan.size)

    if plan.method in ("autoencoder", "lnt"):  # the others see it in their sample
        require(varies(model, inputs), ALL_THE_SAME)
    if plan.method == "autoencoder":
        from pixhop.reduce.autoencoder import fit_autoencoder

        return fit_autoencoder(model, inputs, plan)
    if plan.method == "lnt":
        if labels is None:
            raise PixhopError("lnt needs labels: give class folders, or --label-column for a table")
        return replace(
            model, head=Encoder(affines=(linear.lnt(source(model, inputs, labels), model.n_features, plan),))
        )
    if plan.method == "hops":
        encoder, _ = linear.pca(sampled_features(model, inputs, plan, _HOP_SAMPLE_VALUES), plan, _HOP_WHITENING)
        return replace(model, head=Encoder(affines=(encoder,)))
    encoder, decoder = _LINEAR[plan.method](sampled_features(model, inputs, plan), plan)
    return replace(model, head=Encoder(affines=(encoder,), decoder=(decoder,)))
