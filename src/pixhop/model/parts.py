"""What every stage and every head has to offer. All are frozen dataclasses of plain data."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from pixhop.arrays import Array, Integers, Shape
from pixhop.errors import require


class Spec(NamedTuple):
    """What is known of one picture's maps without computing them."""

    shape: Shape
    largest: int | None = None  # of their values if they are bytes; None for floats


@dataclass(frozen=True)
class Cost:
    """The numbers that a part stores, and the most multiply-accumulates (MACs) that it spends on one picture.

    A step down a tree counts as one MAC. As is usual, pooling and rectifiers are free.
    """

    name: str
    detail: str
    output: tuple[int, ...]
    parameters: int
    macs: int


class Part:
    def __getstate__(self) -> dict[str, object]:
        """Without cached forms of the weights, which are laid out for one processor and aligned in memory."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


class Stage(Part, ABC):
    """Makes maps from `earlier` ones: the prepared pictures, and then the output of each stage before it."""

    @abstractmethod
    def __call__(self, earlier: Sequence[Array]) -> Array: ...

    @abstractmethod
    def output(self, earlier: Sequence[Spec]) -> Spec: ...

    @abstractmethod
    def check(self, earlier: Sequence[Spec]) -> None:
        """Prove that it is sound and fits its input, because the kernels check no index."""

    @abstractmethod
    def cost(self, earlier: Sequence[Spec]) -> Cost: ...

    def features(self, maps: Array) -> Array | None:
        """The columns that it gives to the head, if any, from its own output: by row, column and then channel."""
        return None

    def n_features(self, output: Spec) -> int:
        return 0


class Head(Part, ABC):
    """Makes a model's outputs from rows of `width` features, and so says what kind of model it is."""

    task: ClassVar[str]  # such as "classifier"
    integer: ClassVar[bool | None] = False  # whether it takes the features of integer stages; None takes either kind

    @abstractmethod
    def __call__(self, features: Array) -> Array: ...

    @abstractmethod
    def check(self, width: int) -> None: ...

    @abstractmethod
    def costs(self) -> list[Cost]: ...


def numbered(costs: Sequence[Cost]) -> list[Cost]:
    """Parts of one name become hop 1, hop 2 and so on."""
    names = [cost.name for cost in costs]
    return [
        replace(cost, name=f"{cost.name} {names[:at].count(cost.name) + 1}") if names.count(cost.name) > 1 else cost
        for at, cost in enumerate(costs)
    ]


def check_indices(indices: Integers, count: int, limit: int, name: str) -> None:
    require(indices.shape == (count,) and indices.dtype in (np.int32, np.int64), f"{name} have the wrong shape or type")
    require(((indices >= 0) & (indices < limit)).all(), f"{name} are out of range")
