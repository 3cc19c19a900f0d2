"""Pictures and tables, seen alike through a Model."""

from functools import partial
from typing import Any

import numpy as np

from pixhop import threads
from pixhop.arrays import Array, Floats, Integers
from pixhop.data.dataset import taken
from pixhop.data.pictures import Pictures
from pixhop.errors import require
from pixhop.inference import Inputs, check_magnitude, outputs, prepared, slices
from pixhop.model.affine import chained
from pixhop.model.heads.encoder import Encoder
from pixhop.model.model import Model
from pixhop.model.preparation import Preparation
from pixhop.reduce.plan import Plan
from pixhop.sources.source import LazyBatch, Source

ALL_THE_SAME = "the inputs are all the same, so there is nothing to find in them"

_SAMPLE_VALUES = 1 << 26  # that a matrix is fitted on; all of MNIST is within it
_LONGEST_SIDE = 64
_FEW_ROWS = 32
_MAX_OFFSET = 1e6  # in deviations; past it, float32 keeps less than a digit of what varies


def unreduced(inputs: Inputs, size: tuple[int, int] | None = None) -> Model:
    """The model whose codes are the inputs themselves: a table's numbers, or pixels in 0..1."""
    if isinstance(inputs, Pictures):
        preparation = sized_within(inputs, _LONGEST_SIDE) if size is None else inputs.preparation(*size)
        return Model(preparation=preparation, head=Encoder())
    require(size is None, "a size is for pictures, and this is a table")
    check_magnitude(inputs)
    spread = deviations(inputs)
    drowned = (spread > 0) & (np.abs(inputs[0]) > _MAX_OFFSET * spread)
    require(not drowned.any(), f"column {drowned.argmax() + 1} varies too little for its size: subtract its mean")
    return Model(table_width=inputs.shape[1], head=Encoder())


def deviations(table: Array) -> Array:
    """Each column's standard deviation, or 0 if it is constant but for rounding."""
    constant = np.ptp(table, axis=0) <= 4 * np.finfo(table.dtype).eps * np.abs(table[0])
    return np.where(constant, 0, table.std(axis=0, dtype=np.float64))


def sized_within(pictures: Pictures, longest: int) -> Preparation:
    """The pictures' own shape, made smaller if a side is longer than that."""
    scale = min(1, longest / max(pictures.shape[:2]))
    height, width = (max(1, round(side * scale)) for side in pictures.shape[:2])
    return pictures.preparation(height, width)


def varies(model: Model, inputs: Inputs) -> bool:
    """Whether the model sees any difference among the inputs. The first few usually settle it."""
    first = prepared(model, taken(inputs, slice(1)))
    return any((prepared(model, taken(inputs, span)) != first).any() for span in threads.spans(len(inputs), _FEW_ROWS))


def code_width(model: Model[Encoder]) -> int:
    return model.head.affines[-1].outputs if model.head.affines else model.n_features


def decoded(model: Model[Encoder], codes: Array) -> Floats:
    """Flat rows of the table's numbers, or of pixels in 0..1."""
    require(model.head.decoder, "this reducer has no way back to its inputs")
    width = code_width(model)
    require(codes.shape[1:] == (width,), f"expected rows of {width} codes, not the shape {codes.shape}")
    return chained(model.head.decoder, np.ascontiguousarray(codes, np.float32))


def sampled_features(model: Model[Encoder], inputs: Inputs, plan: Plan, values: int = _SAMPLE_VALUES) -> Floats:
    """The features of a sample that holds about this many values."""
    table = outputs(model, sample(inputs, max(values // model.n_features, 2 * int(plan.dims or 0), 1000), plan.seed))
    require(np.ptp(table, axis=0).any(), ALL_THE_SAME)
    return table


def sample(inputs: Inputs, count: int, seed: int) -> Any:
    """At most `count` rows, in their order and of the same kind."""
    if count >= len(inputs):
        return inputs
    return taken(inputs, np.random.default_rng(seed).permutation(len(inputs)) < count)


def source(model: Model, inputs: Inputs, labels: Integers) -> Source:
    """The model's features, worked out anew on every pass."""

    def read(span: slice) -> Floats:
        return model.features(prepared(model, taken(inputs, span)))

    ids = np.arange(len(inputs))
    return Source(tuple(LazyBatch(partial(read, span), labels[span], ids[span]) for span in slices(model, len(inputs))))
