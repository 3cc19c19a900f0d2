"""Fitting a reducer: a Model whose head is an Encoder."""

from dataclasses import replace

from sklearn.preprocessing import normalize

from pixhop import threads
from pixhop.arrays import Floats, Integers, Scalar
from pixhop.data.pictures import Pictures
from pixhop.errors import PixhopError, require
from pixhop.inference import Inputs, outputs
from pixhop.learn.filters import mobilenet
from pixhop.learn.filters.kmeans import fit_hops
from pixhop.learn.filters.pretrained import SAMPLE_PICTURES, pretrained_stages
from pixhop.learn.presets.geometry import enlarged_sizes
from pixhop.model.affine import Affine
from pixhop.model.heads.encoder import Encoder
from pixhop.model.model import Model
from pixhop.reduce import linear
from pixhop.reduce.inputs import ALL_THE_SAME, sample, sampled_features, source, unreduced, varies
from pixhop.reduce.plan import Plan
from pixhop.sources.statistics import damped

_HOP_SAMPLE_VALUES = 1 << 23
_HOP_WHITENING = 0.3  # so that the first few components do not decide every distance
_PRETRAINED_SIDE = 224
_PRETRAINED_WHITENING = 0.4  # with less, the clusters of some sets flip with the seed
_CELLS = {"blocks.3.0.wide": 1, "blocks.4.0": 1}  # the layers that give features, each averaged over the whole picture

_LINEAR = {"pca": linear.pca, "random": linear.random_projection, "variance": linear.most_varying}


def fit_reducer(inputs: Inputs, labels: Integers | None, plan: Plan) -> Model[Encoder]:
    """Only `lnt` reads the labels."""
    return _fitted(inputs, labels, plan)[0]


def fit_codes(inputs: Inputs, labels: Integers | None, plan: Plan) -> tuple[Model[Encoder], Floats]:
    """The reducer and these inputs' codes. If its sample held them all, its stages do not run on them again."""
    model, table = _fitted(inputs, labels, plan)
    if model.stages and table is not None and len(table) == len(inputs):
        return model, model.head(table)
    return model, outputs(model, inputs)


def _fitted(inputs: Inputs, labels: Integers | None, plan: Plan) -> tuple[Model[Encoder], Floats | None]:
    """The reducer, and the features of the sample that it was fitted on, if any."""
    require(len(inputs) > 1, "a reducer cannot be fitted on 1 sample")
    with threads.limited_blas():
        model, table = _with_head(_features(inputs, plan), inputs, labels, plan)
    settings = {"method": plan.method, "seed": plan.seed, "share": plan.share, "epochs": plan.epochs, **model.settings}
    return replace(model, settings={name: value for name, value in settings.items() if value is not None}), table


def _features(inputs: Inputs, plan: Plan) -> Model[Encoder]:
    """The model whose codes are what the plan's method reduces."""
    if plan.pretrained:
        if not isinstance(inputs, Pictures):
            raise PixhopError("a pretrained network needs pictures, and this is a table")
        return _pretrained(inputs, plan)
    if isinstance(inputs, Pictures) and plan.method in ("hops", "lnt"):
        return fit_hops(inputs, plan.size, plan.seed)
    require(plan.method != "hops", "hops need pictures, and this is a table")
    return unreduced(inputs, plan.size)


def _with_head(
    model: Model[Encoder], inputs: Inputs, labels: Integers | None, plan: Plan
) -> tuple[Model[Encoder], Floats | None]:
    if plan.method in ("autoencoder", "lnt"):  # the others see it in their sample
        require(varies(model, inputs), ALL_THE_SAME)
    if plan.method == "autoencoder":
        from pixhop.reduce.autoencoder import fit_autoencoder

        return fit_autoencoder(model, inputs, plan), None
    if plan.method == "lnt":
        if labels is None:
            raise PixhopError("lnt needs labels: give class folders, or --label-column for a table")
        encoder = linear.lnt(source(model, inputs, labels), model.n_features, plan)
        return replace(model, head=Encoder(affines=(encoder,))), None
    if plan.method == "hops":
        table = sampled_features(model, inputs, plan, _HOP_SAMPLE_VALUES)
        encoder = _balanced_pca(table, plan) if plan.pretrained else linear.pca(table, plan, _HOP_WHITENING)[0]
        return replace(model, head=Encoder(affines=(encoder,))), table
    table = sampled_features(model, inputs, plan)
    encoder, decoder = _LINEAR[plan.method](table, plan)
    return replace(model, head=Encoder(affines=(encoder,), decoder=() if model.stages else (decoder,))), table


def _pretrained(pictures: Pictures, plan: Plan) -> Model[Encoder]:
    """The model whose codes are a pretrained network's features."""
    network = mobilenet.load(plan.pretrained)
    size = plan.size or enlarged_sizes(pictures.shape[0], pictures.shape[1], (_PRETRAINED_SIDE,))[0]
    preparation = pictures.preparation(*size)
    preparation.check()
    stages = pretrained_stages(network, sample(pictures, SAMPLE_PICTURES, plan.seed).prepared(preparation), _CELLS)
    settings: dict[str, Scalar] = {"pretrained": True, "weights": network.origin}
    return Model(preparation=preparation, stages=stages, head=Encoder(), settings=settings)


def _balanced_pca(table: Floats, plan: Plan) -> Affine:
    """With columns standardised and rows of one length, so that neither loud channels nor busy pictures decide."""
    mean, gains = table.mean(axis=0), 1 / damped(table.std(axis=0))
    axes, _ = linear.pca(normalize((table - mean) * gains), plan, _PRETRAINED_WHITENING)
    return Affine.centred(axes.weights * gains[:, None], mean)
