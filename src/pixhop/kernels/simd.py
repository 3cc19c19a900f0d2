"""A vector of float32 for Numba, so that a kernel can keep its sums in registers.

LLVM lowers these operations to whatever the processor has: AVX-512, AVX2, NEON or plain scalars.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

# Eight vectors of sums have to fit the register file with room to spare.
LANES = 32 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)
_INDICES = ir.VectorType(_INDEX, LANES)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _FLOATS)


_vector = _Vector()


def _operation(definition: Callable[..., Any]) -> Any:
    """Kernels call it without its first parameter, which a type checker cannot know."""
    return intrinsic(definition)


def _spread(builder: Any, scalar: Any) -> Any:
    lanes = ir.Constant(ir.VectorType(scalar.type, LANES), None)
    return builder.shuffle_vector(builder.insert_element(lanes, scalar, _INDEX(0)), lanes, _INDICES(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


def _lanewise(emit: Callable[..., Any], *inputs: Any) -> tuple[Any, Callable[..., Any]]:
    return _vector(*inputs), lambda context, builder, signature, values: emit(builder, *values)


@_operation
def splat(typing: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _lanewise(_spread, types.float32)


@_operation
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return _lanewise(lambda builder, *abc: _call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, *abc), a, b, c)


@_operation
def magnitude(typing: Any, a: Any) -> Any:
    return _lanewise(lambda builder, a: _call(builder, f"llvm.fabs.v{LANES}f32", _FLOATS, a), a)


@_operation
def root(typing: Any, a: Any) -> Any:
    return _lanewise(lambda builder, a: _call(builder, f"llvm.sqrt.v{LANES}f32", _FLOATS, a), a)


@_operation
def add(typing: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda builder, a, b: builder.fadd(a, b), a, b)


@_operation
def larger(typing: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), a, b)


@_operation
def load(typing: Any, array: Any, at: Any) -> Any:
    """The LANES values of a contiguous array that start at flat index `at`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, *values)
        return builder.load(builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return _vector(array, types.intp), emit


@_operation
def broadcast(typing: Any, array: Any, at: Any) -> Any:
    """The value at flat index `at` of a contiguous array, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(builder, builder.load(_address(context, builder, array, *values)))

    return _vector(array, types.intp), emit


@_operation
def store(typing: Any, array: Any, at: Any, vector: Any, count: Any) -> Any:
    """Write the first `count` lanes from flat index `at` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *values[:2]), _FLOATS.as_pointer())
        mask = builder.icmp_signed("<", _INDICES(list(range(LANES))), _spread(builder, values[3]))
        _call(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), values[2], address, _INDEX(4), mask)

    return types.void(array, types.intp, vector, types.int32), emit
