"""What a part of a model adds to the exported C. `program.py` puts the pieces together."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import NamedTuple, TypeAlias

import numpy as np

from pixhop.arrays import Array
from pixhop.errors import require
from pixhop.model.parts import Spec

# An array of int64 becomes one of `model_index`, the narrowest type that will do. A list of bytes becomes strings.
Table: TypeAlias = Array | list[bytes]
# How often something is done, and the instructions that it takes each time on the M0+ and on the M4.
Term: TypeAlias = tuple[float, float, float]


class Field(NamedTuple):
    """A member of the work buffer."""

    type: type[np.number]
    length: int | None = None  # None for a single value

    @property
    def bytes(self) -> int:
        """With the padding after it."""
        return rounded_up(np.dtype(self.type).itemsize * (self.length or 1), 4)


class Instructions(NamedTuple):
    """For one picture on each core, as GCC compiles the runtime at -Os. The M4 has its FPU."""

    m0: float = 0
    m4: float = 0


@dataclass(frozen=True, kw_only=True)
class Piece:
    """Its C is written for a model called "model". The sizes are bounds for a Cortex-M4, which the tests check."""

    runtime: dict[str, int] = field(default_factory=dict)  # the files that it needs, and their bytes of code
    tables: dict[str, Table] = field(default_factory=dict)
    multiplied: Sequence[str] = ()  # the tables of filters that runtime/multiply.h reads
    definitions: Sequence[str] = ()  # these follow the tables in model.c
    statements: Sequence[str] = ()  # of the entry point, which has `frame` and `work`. A head's last one returns.
    constants: dict[str, int] = field(default_factory=dict)  # macros that the runtime is compiled with
    scratch: dict[str, dict[str, Field]] = field(default_factory=dict)  # work->scratch.GROUP.FIELD; groups overlap
    kept: dict[str, Field] = field(default_factory=dict)  # work->FIELD, which later pieces can read
    largest_index: int = 0  # of the `model_index` values that are in no table
    code_bytes: int = 0  # of its definitions and statements
    stack_bytes: int = 0
    instructions: Instructions = field(default_factory=Instructions)


class Placement(NamedTuple):
    """Where some consecutive stages of one kind stand in their model."""

    specs: Sequence[Spec]  # of the picture, and of each stage's output up to their own last one
    first_feature: int  # where their features start in work->features
    last: bool  # no stage follows them


def require_order(condition: object) -> None:
    """The runtime runs only some of the sequences of stages that make a valid model."""
    require(condition, "these stages cannot be exported in this order")


def joined(pieces: Sequence[Piece]) -> Piece:
    """One piece that does the work of these, in their order."""
    return Piece(
        runtime=reduce(or_, (each.runtime for each in pieces)),
        tables=reduce(or_, (each.tables for each in pieces)),
        multiplied=[name for each in pieces for name in each.multiplied],
        definitions=[text for each in pieces for text in each.definitions],
        statements=[text for each in pieces for text in each.statements],
        constants=reduce(or_, (each.constants for each in pieces)),
        scratch=reduce(or_, (each.scratch for each in pieces)),
        kept=reduce(or_, (each.kept for each in pieces)),
        largest_index=max(each.largest_index for each in pieces),
        code_bytes=sum(each.code_bytes for each in pieces),
        stack_bytes=max(each.stack_bytes for each in pieces),
        instructions=instructions(*((1, *each.instructions) for each in pieces)),
    )


def instructions(*terms: Term) -> Instructions:
    return Instructions(sum(count * m0 for count, m0, _ in terms), sum(count * m4 for count, _, m4 in terms))


def braced(*values: object) -> str:
    """The initialiser of a struct."""
    return "{" + ", ".join(str(int(each) if isinstance(each, bool) else each) for each in values) + "}"


def real(value: float) -> str:
    """The shortest digits that give back the same float32."""
    return f"{np.float32(value)!s}f"


def rounded_up(count: int, step: int) -> int:
    return -(-count // step) * step
