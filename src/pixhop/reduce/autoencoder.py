"""Auto-encoders: one definition and one training loop, in JAX. What comes out is a plain Model."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pixhop import progress
from pixhop.arrays import Array, Floats, Integers, Pixels, Scalar, Shape
from pixhop.errors import import_extra, require
from pixhop.inference import Inputs, outputs, prepared
from pixhop.kernels.warp import warp
from pixhop.model import extraction
from pixhop.model.affine import Affine
from pixhop.model.heads.encoder import Encoder
from pixhop.model.model import Model
from pixhop.model.stages.hop import Hop
from pixhop.reduce.graph import Graph
from pixhop.reduce.inputs import deviations, sample, sampled_features, unreduced
from pixhop.reduce.linear import affine, pca
from pixhop.reduce.plan import Kind, Plan

jax, optax = import_extra("jax", "autoencoder"), import_extra("optax", "autoencoder")

_BATCH, _STEPS, _LEARNING_RATE = 256, 2000, 3e-3
_SAMPLE_VALUES = 1 << 28
_MAX_WEIGHTS = 1 << 27  # 2 GiB with their gradients and Adam's two moments
_INPUT_DEVIATION = 0.25
_STRIDE = 2
_DISTORTION = (0.25, 0.25, 0.1)  # the most that each row of a warp's matrix changes; the shift is a share of the side


@dataclass(frozen=True, kw_only=True)
class _Design:
    convolutions: tuple[tuple[int, int], ...] = ()  # each one's window and channels
    hidden: tuple[int, ...] = (256, 128)  # the decoder has the same widths the other way round
    rectified_codes: bool = False
    sparsity: float = 0.0
    weight_decay: float = 0.0
    noise: float = 0.0  # added to the inputs, in their deviations
    random_walk: bool = False  # rebuild, from a distorted input, the end of a walk among its neighbours


_DESIGNS: dict[Kind, _Design] = {
    "vanilla": _Design(hidden=(), rectified_codes=True),
    "multilayer": _Design(weight_decay=0.1),  # MNIST's codes cluster a little better with it, and worse at 1.5
    "convolutional": _Design(convolutions=((4, 16), (3, 32))),
    "sparse": _Design(rectified_codes=True, sparsity=0.1),
    "denoising": _Design(noise=1.0),
    "neighbour": _Design(random_walk=True),
}


class _Layer(NamedTuple):
    weights: Any  # inputs x outputs, or window x window x inputs x outputs
    bias: Any


class _Network(NamedTuple):
    convolutions: list[_Layer]
    encoder: list[_Layer]
    decoder: list[_Layer]


class _Scaling(NamedTuple):
    """The network sees (inputs - mean) * gain, with pixels in 0..1."""

    mean: Floats
    gain: Floats

    def __call__(self, rows: Array) -> Floats:
        return ((rows * np.float32(1 / 255) if rows.dtype == np.uint8 else rows) - self.mean) * self.gain


def fit_autoencoder(bare: Model, inputs: Inputs, plan: Plan) -> Model:
    """`bare` says how the inputs are prepared."""
    kind = plan.kind or "multilayer"
    design, random = _DESIGNS[kind], np.random.default_rng(plan.seed)
    dims = plan.count(bare.n_features, f"{bare.n_features:,} features")
    design = replace(design, hidden=plan.widths or tuple(max(width, 2 * dims) for width in design.hidden))
    inputs = sample(inputs, max(_BATCH, _SAMPLE_VALUES // bare.n_features), plan.seed)
    rows = prepared(bare, inputs)
    if design.convolutions:
        require(rows.ndim == 4 and min(rows.shape[1:3]) >= 8, "the convolutional kind needs pictures of 8x8 or more")
    scaling = _scaling(rows, per_channel=bool(design.convolutions))
    targets = _random_walks(inputs, plan, random) if design.random_walk else np.asarray

    steps = plan.epochs * math.ceil(len(rows) / _BATCH) if plan.epochs else _STEPS
    schedule = optax.warmup_cosine_decay_schedule(1e-4, _LEARNING_RATE, steps // 10, steps)
    optimiser = optax.adamw(schedule, weight_decay=design.weight_decay)

    @jax.jit
    def step(network: _Network, state: Any, given: Floats, wanted: Floats) -> tuple[_Network, Any]:
        updates, state = optimiser.update(jax.grad(_loss)(network, design, given, wanted), state, network)
        return optax.apply_updates(network, updates), state

    network = _initial(design, rows.shape[1:], dims, random)
    state = jax.jit(optimiser.init)(network)
    for _, batch in zip(progress.track(range(steps), "Training"), _batches(len(rows), random), strict=False):
        given = scaling(_distorted(rows[batch], random) if design.random_walk and rows.ndim == 4 else rows[batch])
        if design.noise:
            given += design.noise * _INPUT_DEVIATION * random.standard_normal(given.shape, np.float32)
        network, state = jax.block_until_ready(step(network, state, given, scaling(rows[targets(batch)])))
    settings: dict[str, Scalar] = {"kind": kind, "widths": "x".join(map(str, plan.widths or ())) or None}
    return replace(_as_model(jax.tree.map(np.array, network), design, scaling, bare), settings=settings)


def _codes(network: _Network, design: _Design, values: Any) -> Any:
    for weights, bias in network.convolutions:
        axes = ("NHWC", "HWIO", "NHWC")
        values = jax.lax.conv_general_dilated(values, weights, (_STRIDE, _STRIDE), "VALID", dimension_numbers=axes)
        values = jax.nn.relu(values + bias)
    codes = _through(network.encoder, values.reshape(len(values), -1))
    return jax.nn.relu(codes) if design.rectified_codes else codes


def _through(layers: list[_Layer], values: Any) -> Any:
    for weights, bias in layers[:-1]:
        values = jax.nn.relu(values @ weights + bias)
    return values @ layers[-1].weights + layers[-1].bias


def _loss(network: _Network, design: _Design, given: Any, wanted: Any) -> Any:
    codes = _codes(network, design, given)
    error = ((_through(network.decoder, codes) - wanted.reshape(len(wanted), -1)) ** 2).mean() / _INPUT_DEVIATION**2
    # Measured against the codes' own scale, or shrinking them all would escape the penalty.
    return error + design.sparsity * abs(codes).mean() / ((codes**2).mean() + 1e-12) ** 0.5


def _initial(design: _Design, shape: tuple[int, ...], dims: int, random: np.random.Generator) -> _Network:
    def layer(*sides: int) -> _Layer:
        weights = random.standard_normal(sides, np.float32) / math.sqrt(math.prod(sides[:-1]))
        return _Layer(weights, np.zeros(sides[-1], np.float32))

    convolutions, maps = [], shape
    for window, channels in design.convolutions:
        convolutions.append(layer(window, window, maps[2], channels))
        maps = (*((side - window) // _STRIDE + 1 for side in maps[:2]), channels)
    encoder = [math.prod(maps), *design.hidden[bool(convolutions) :], dims]
    decoder = [dims, *reversed(design.hidden), math.prod(shape)]
    count = sum(math.prod(pair) for widths in (encoder, decoder) for pair in pairwise(widths))
    require(count <= _MAX_WEIGHTS, f"{count:,} weights are more than {_MAX_WEIGHTS:,}: use smaller widths or inputs")
    return _Network(convolutions, *([layer(*pair) for pair in pairwise(widths)] for widths in (encoder, decoder)))


def _scaling(rows: Array, per_channel: bool) -> _Scaling:
    """A table's columns are standardised one by one, and pixels all alike. Convolutions can fold only a flat mean."""
    if rows.ndim == 2:
        mean, deviation = rows.mean(axis=0, dtype=np.float64), deviations(rows)
        deviation[deviation == 0] = 1
    else:
        mean = np.broadcast_to(rows.mean(axis=(0, 1, 2) if per_channel else 0) / 255, rows.shape[1:])
        deviation = np.full(mean.shape, (rows[:: 1 + len(rows) // 1000] / 255 - mean).std() + 1e-3)
    return _Scaling(mean.astype(np.float32), (_INPUT_DEVIATION / deviation).astype(np.float32))


def _batches(count: int, random: np.random.Generator) -> Iterator[Integers]:
    """Epoch after epoch. A last batch is filled up from the start, as a second shape would be compiled again."""
    while True:
        yield from np.resize(random.permutation(count), (math.ceil(count / _BATCH), min(count, _BATCH)))


def _random_walks(inputs: Inputs, plan: Plan, random: np.random.Generator) -> Callable[[Integers], Integers]:
    """From rows to where random walks from them end, in the neighbour graph of their principal components."""
    few = replace(plan, method="pca", kind=None, epochs=None, dims=0.9)
    pixels = unreduced(inputs)
    components, _ = pca(sampled_features(pixels, inputs, few), few)
    graph = Graph.of(outputs(replace(pixels, head=Encoder(affines=(components,))), inputs))
    neighbours = graph.neighbours[:, :10]

    def ends(rows: Integers) -> Integers:
        points = graph.point_of[rows]
        for _ in range(math.isqrt(len(graph)) // 8):  # a long walk would cross a small set from end to end
            points = neighbours[points, random.integers(neighbours.shape[1], size=len(points))]
        return graph.row_of[points]

    return ends


def _distorted(pixels: Pixels, random: np.random.Generator) -> Pixels:
    count, height, width, channels = pixels.shape
    most = np.multiply(_DISTORTION, [(1, 1, height), (1, 1, width)])
    matrices = (np.eye(2, 3) + random.uniform(-most, most, (count, 2, 3))).astype(np.float32)
    return warp(pixels, matrices, np.tile(np.array([0, 1, 0], np.float32), (count, channels, 1)), height, width)


def _as_model(network: _Network, design: _Design, scaling: _Scaling, bare: Model) -> Model:
    """The network as stages, with the scaling folded into its first and last layers."""
    mean, gain = (values.ravel().astype(np.float64) for values in scaling)
    first, *later = *network.convolutions, *network.encoder
    weights = first.weights.reshape(-1, len(first.bias))
    weights = (weights * gain[: len(weights), None]).astype(np.float32)
    layers = [_Layer(weights.reshape(first.weights.shape), first.bias - mean[: len(weights)] @ weights), *later]
    *earlier, last = network.decoder

    depth = len(network.convolutions)
    return replace(
        bare,
        stages=_hops(layers[:depth], bare.preparation.shape) if bare.preparation else (),
        head=Encoder(
            affines=_affines(layers[depth:], design.rectified_codes),
            decoder=_affines([*earlier, _Layer(last.weights / gain, last.bias / gain + mean)], False),
        ),
    )


def _hops(layers: list[_Layer], shape: Shape) -> tuple[Hop, ...]:
    hops = [
        Hop(weights=weights, bias=bias.astype(np.float32), rectifier="relu", stride=_STRIDE) for weights, bias in layers
    ]
    rows, columns, _ = extraction.specs(hops, shape)[-1].shape
    return (*hops[:-1], *(replace(hop, cells=(rows, columns)) for hop in hops[-1:]))  # a cell for each position


def _affines(layers: list[_Layer], rectified: bool) -> tuple[Affine, ...]:
    return (*(affine(*layer, "relu") for layer in layers[:-1]), affine(*layers[-1], "relu" if rectified else "none"))
