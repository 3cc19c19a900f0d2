"""The one loop that runs a model over any number of pictures, or rows of a table, in bounded memory."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeAlias, TypeVar

import numpy as np

from pixhop import dask_cluster, progress, threads
from pixhop.arrays import Array
from pixhop.data.dataset import taken
from pixhop.data.pictures import SLICE_ROWS, Pictures, slice_rows
from pixhop.errors import PixhopError, require
from pixhop.model.heads.classifier import Classifier
from pixhop.model.heads.regressor import Regressor
from pixhop.model.model import Model

Inputs: TypeAlias = Pictures | Array
Result = TypeVar("Result")

_SLICE_FEATURES = 1 << 24
_MAX_MAGNITUDE = 1e15  # squares of it still add up in float32


def outputs(
    model: Model,
    inputs: Inputs,
    cluster: dask_cluster.Cluster | None = None,
    function: Callable[[Model, Array], Array] = Model.__call__,
) -> Array:
    return _joined(in_slices(partial(function, model), model, inputs, cluster), len(inputs))


def decisions(model: Model[Classifier | Regressor], pixels: Array) -> Array:
    """The head's `decisions` for prepared pictures."""
    return model.through(model.head.decisions, pixels)


def features(model: Model, inputs: Inputs) -> Array:
    return _joined(in_slices(model.features, model, inputs), len(inputs))


def in_slices(
    function: Callable[[Array], Result], model: Model, inputs: Inputs, cluster: dask_cluster.Cluster | None = None
) -> Iterable[Result]:
    """`function` of each slice of the inputs, once that is prepared for the model."""
    spans = slices(model, len(inputs))
    results = dask_cluster.each(partial(_applied, function, model), map(partial(taken, inputs), spans), cluster)
    return progress.track(results, "Running the model", len(spans))


def slices(model: Model, count: int) -> list[slice]:
    """No inputs make one empty slice."""
    rows = slice_rows(model.preparation) if model.preparation else SLICE_ROWS
    return threads.spans(max(count, 1), min(rows, 1 + _SLICE_FEATURES // model.n_features))


def prepared(model: Model, inputs: Inputs) -> Array:
    """What the model itself takes."""
    if isinstance(inputs, Pictures):
        if not model.preparation:
            raise PixhopError(f"the {model.head.task} takes a table of {model.table_width:,} columns, not pictures")
        return inputs.prepared(model.preparation)
    require(not model.preparation, f"the {model.head.task} takes pictures, not a table")
    width = inputs.shape[1]
    require(width == model.table_width, f"the {model.head.task} takes {model.table_width} columns, not {width}")
    check_magnitude(inputs)
    return np.array(inputs, np.float32, order="C")


def check_magnitude(table: Array) -> None:
    largest = max(table.max(initial=0), -table.min(initial=0))
    require(largest < _MAX_MAGNITUDE, f"the table holds a number past the limit of {_MAX_MAGNITUDE:g}: rescale it")


def _applied(function: Callable[[Array], Result], model: Model, inputs: Inputs) -> Result:
    return function(prepared(model, inputs))


def _joined(parts: Iterable[Array], count: int) -> Array:
    """Unlike `np.concatenate`, it never holds the result twice."""
    start = 0
    for part in parts:
        if not start:
            whole = np.empty((count, *part.shape[1:]), part.dtype)
        whole[start : start + len(part)] = part
        start += len(part)
    return whole
