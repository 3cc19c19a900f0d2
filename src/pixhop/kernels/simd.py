"""A vector of float32 for Numba, so that a kernel can keep its sums in registers.

LLVM lowers these operations to whatever the processor has: AVX-512, AVX2, NEON or plain scalars.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from pixhop.kernels.intrinsics import FEATURES, WORD, call, operation, spread

# Eight vectors of sums have to fit the register file with room to spare.
LANES = 32 if "+avx512f" in FEATURES else 8

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(WORD, LANES)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _FLOATS)


_vector = _Vector()


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


def _lanewise(emit: Callable[..., Any], *inputs: Any) -> tuple[Any, Callable[..., Any]]:
    return _vector(*inputs), lambda context, builder, signature, values: emit(builder, *values)


@operation
def splat(typing: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _lanewise(lambda builder, value: spread(builder, value, LANES), types.float32)


@operation
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return _lanewise(lambda builder, *abc: call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, *abc), a, b, c)


@operation
def magnitude(typing: Any, a: Any) -> Any:
    return _lanewise(lambda builder, a: call(builder, f"llvm.fabs.v{LANES}f32", _FLOATS, a), a)


@operation
def root(typing: Any, a: Any) -> Any:
    return _lanewise(lambda builder, a: call(builder, f"llvm.sqrt.v{LANES}f32", _FLOATS, a), a)


@operation
def add(typing: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda builder, a, b: builder.fadd(a, b), a, b)


@operation
def larger(typing: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), a, b)


@operation
def load(typing: Any, array: Any, at: Any) -> Any:
    """The LANES values of a contiguous array that start at flat index `at`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, *values)
        return builder.load(builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return _vector(array, types.intp), emit


@operation
def broadcast(typing: Any, array: Any, at: Any) -> Any:
    """The value at flat index `at` of a contiguous array, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return spread(builder, builder.load(_address(context, builder, array, *values)), LANES)

    return _vector(array, types.intp), emit


@operation
def store(typing: Any, array: Any, at: Any, vector: Any, count: Any) -> Any:
    """Write the first `count` lanes from flat index `at` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *values[:2]), _FLOATS.as_pointer())
        mask = builder.icmp_signed("<", _INDICES(list(range(LANES))), spread(builder, values[3], LANES))
        call(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), values[2], address, WORD(4), mask)

    return types.void(array, types.intp, vector, types.int32), emit
