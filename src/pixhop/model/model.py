"""A fitted model: the one description that prediction, the file, the costs and the exporters read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Generic, TypeVar

import numpy as np

from pixhop import threads
from pixhop.arrays import Array, Scalar
from pixhop.errors import PixhopError, require
from pixhop.model import extraction
from pixhop.model.parts import Cost, Head, Stage, numbered
from pixhop.model.preparation import Preparation

HeadType = TypeVar("HeadType", bound=Head, covariant=True)

_TASK_ROWS = 64


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(Generic[HeadType]):
    """A preparation, stages that turn the prepared picture into features, and a head. Making one validates it whole.

    A model of a table has neither preparation nor stages, and its features are the table's `table_width` columns.
    """

    preparation: Preparation | None = None
    table_width: int = 0
    stages: tuple[Stage, ...] = ()
    head: HeadType
    settings: dict[str, Scalar] = field(default_factory=dict)  # how it was made; never needed to run it
    learned: Array | None = None  # hashes of the pictures that it learned from, if it knows; only scoring reads them

    def __post_init__(self) -> None:
        if self.preparation:
            self.preparation.check()
            extraction.check(self.stages, self.preparation.shape)
        else:
            require(self.table_width > 0 and not self.stages, "it has no input")
        require(self.head.integer in (None, self.integer), "its head does not fit its stages")
        self.head.check(self.n_features)
        require(
            self.learned is None or (self.learned.dtype, self.learned.ndim) == (np.uint32, 1), "its hashes are wrong"
        )

    def __call__(self, inputs: Array) -> Array:
        """The head's outputs for prepared pictures, or for the rows of a table."""
        return self.through(self.head, inputs)

    def features(self, inputs: Array) -> Array:
        return self.through(np.asarray, inputs)

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.preparation.shape if self.preparation else (self.table_width,)

    @property
    def integer(self) -> bool:
        """Whether its stages run in integers, and so give features of 0..127."""
        return bool(
            self.preparation and self.stages and extraction.specs(self.stages, self.preparation.shape)[-1].largest
        )

    @cached_property
    def n_features(self) -> int:
        if self.preparation and self.stages:
            return sum(extraction.feature_counts(self.stages, self.preparation.shape))
        return prod(self.input_shape)

    def costs(self) -> list[Cost]:
        """Those of each stage, and then of the head's parts."""
        specs = extraction.specs(self.stages, self.preparation.shape) if self.preparation else []
        return numbered([stage.cost(specs[:at]) for at, stage in enumerate(self.stages, 1)]) + self.head.costs()

    @property
    def parameters(self) -> int:
        return sum(cost.parameters for cost in self.costs())

    @property
    def macs(self) -> int:
        return sum(cost.macs for cost in self.costs())

    def through(self, finish: Callable[[Array], Array], inputs: Array) -> Array:
        """`finish` of the inputs' features, a few rows at a time on each thread."""
        if inputs.shape[1:] != self.input_shape:
            raise PixhopError(f"expected inputs of shape {self.input_shape}, not {inputs.shape[1:]}")
        require(not self.preparation or inputs.dtype == np.uint8, "pictures have to be prepared first")

        def task(span: slice) -> Array:
            if self.preparation:
                return finish(extraction.features(self.stages, inputs[span]))
            return finish(np.ascontiguousarray(inputs[span], np.float32))

        if len(inputs) <= _TASK_ROWS:
            return task(slice(None))
        return np.concatenate(list(threads.each(task, threads.spans(len(inputs), _TASK_ROWS))))
