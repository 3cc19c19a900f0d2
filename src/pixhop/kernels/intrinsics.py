"""What the vectors of floats and of integers share in writing LLVM's code."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

FEATURES = frozenset(cpu_target.target_context.codegen().magic_tuple()[2].split(","))
WORD = ir.IntType(32)


def operation(definition: Callable[..., Any]) -> Any:
    """Kernels call it without its first parameter, which a type checker cannot know."""
    return intrinsic(definition)


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def spread(builder: Any, scalar: Any, count: int) -> Any:
    """A vector with this in each of its `count` lanes."""
    lanes = ir.VectorType(scalar.type, count)(None)
    first = builder.insert_element(lanes, scalar, WORD(0))
    return builder.shuffle_vector(first, lanes, ir.VectorType(WORD, count)(None))
