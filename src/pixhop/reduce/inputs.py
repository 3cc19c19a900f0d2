"""Pictures and tables, seen alike through a Model."""

import math
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from pixhop import progress, threads
from pixhop.arrays import Array, Floats, Integers
from pixhop.data.dataset import taken
from pixhop.data.pictures import Pictures
from pixhop.errors import PixhopError, require
from pixhop.learn.source import BATCH_ROWS, Part, Source
from pixhop.model.model import Model
from pixhop.model.preparation import Preparation

Inputs: TypeAlias = Pictures | Array

_LONGEST_SIDE = 64
_SLICE_VALUES = 1 << 25
_FEW_ROWS = 32
_MAX_MAGNITUDE = 1e15  # squares of it still add up in float32
_MAX_OFFSET = 1e6  # in deviations; past it, float32 keeps less than a digit of what varies


def unreduced(inputs: Inputs, size: tuple[int, int] | None = None) -> Model:
    """The model whose codes are the inputs themselves: a table's numbers, or pixels in 0..1."""
    if isinstance(inputs, Pictures):
        return Model(preparation=sized_within(inputs, _LONGEST_SIDE) if size is None else sized(inputs, *size))
    require(size is None, "a size is for pictures, and this is a table")
    _check_magnitude(inputs)
    spread = deviations(inputs)
    drowned = (spread > 0) & (np.abs(inputs[0]) > _MAX_OFFSET * spread)
    require(not drowned.any(), f"column {drowned.argmax() + 1} varies too little for its size: subtract its mean")
    return Model(table_width=inputs.shape[1])


def deviations(table: Array) -> Array:
    """Each column's standard deviation, or 0 if it is constant but for rounding."""
    constant = np.ptp(table, axis=0) <= 4 * np.finfo(table.dtype).eps * np.abs(table[0])
    return np.where(constant, 0, table.std(axis=0, dtype=np.float64))


def sized(pictures: Pictures, height: int, width: int) -> Preparation:
    return Preparation(height=height, width=width, channels=pictures.shape[2], white=pictures.white)


def sized_within(pictures: Pictures, longest: int) -> Preparation:
    """The pictures' own shape, made smaller if a side is longer than that."""
    scale = min(1, longest / max(pictures.shape[:2]))
    return sized(pictures, *(max(1, round(side * scale)) for side in pictures.shape[:2]))


def prepared(model: Model, inputs: Inputs) -> Array:
    """What the model's own methods take."""
    if isinstance(inputs, Pictures):
        if not model.preparation:
            raise PixhopError(f"the reducer takes a table of {model.table_width:,} columns, not pictures")
        return inputs.prepared(model.preparation)
    require(not model.preparation, "the reducer takes pictures, not a table")
    require(
        inputs.shape[1] == model.table_width, f"the reducer takes {model.table_width} columns, not {inputs.shape[1]}"
    )
    _check_magnitude(inputs)
    return np.array(inputs, np.float32, order="C")


def varies(model: Model, inputs: Inputs) -> bool:
    """Whether the model sees any difference among the inputs. The first few usually settle it."""
    first = prepared(model, taken(inputs, slice(1)))
    return any((prepared(model, taken(inputs, span)) != first).any() for span in threads.spans(len(inputs), _FEW_ROWS))


def code_width(model: Model) -> int:
    return model.encoder[-1].outputs if model.encoder else model.n_features


def encoded(model: Model, inputs: Inputs) -> Floats:
    """Everything through the model, a slice at a time."""
    codes = np.empty((len(inputs), code_width(model)), np.float32)
    for span in progress.track(_spans(model, inputs), "Reducing"):
        codes[span] = model.encode(prepared(model, taken(inputs, span)))
    return codes


def sample(inputs: Inputs, count: int, seed: int) -> Any:
    """At most `count` rows, in their order and of the same kind."""
    return (
        inputs if count >= len(inputs) else taken(inputs, np.random.default_rng(seed).permutation(len(inputs)) < count)
    )


def source(model: Model, inputs: Inputs, labels: Integers) -> Source:
    """The model's features, worked out anew on every pass."""

    def read(span: slice) -> Floats:
        return model.features(prepared(model, taken(inputs, span)))

    ids = np.arange(len(inputs))
    return Source(tuple(Part(partial(read, span), labels[span], ids[span]) for span in _spans(model, inputs)))


def _spans(model: Model, inputs: Inputs) -> list[slice]:
    values = math.prod(model.preparation.shape) if model.preparation else model.table_width
    return threads.spans(len(inputs), min(BATCH_ROWS, 1 + _SLICE_VALUES // values))


def _check_magnitude(table: Array) -> None:
    largest = max(table.max(initial=0), -table.min(initial=0))
    require(largest < _MAX_MAGNITUDE, f"the table holds a number past the limit of {_MAX_MAGNITUDE:g}: rescale it")
