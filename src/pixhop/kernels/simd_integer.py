"""A vector of int32 for Numba, with the dot product of four bytes that the integer kernels are built on.

Inputs are 0..127 and weights -127..127, so a pair of products fits 16 bits and no instruction saturates. Every path
therefore gives the same sums: VNNI, AVX2, NEON's dot product, and plain arithmetic for any other processor.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

_FEATURES = frozenset(cpu_target.target_context.codegen().magic_tuple()[2].split(","))
# Four vectors of sums take eight registers, which hides the latency of the products and leaves room for the weights.
LANES = 32 if "+avx512bw" in _FEATURES else 16

_BYTE, _SHORT, _WORD = ir.IntType(8), ir.IntType(16), ir.IntType(32)
_WORDS, _FLOATS = ir.VectorType(_WORD, LANES), ir.VectorType(ir.FloatType(), LANES)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("IntegerVector")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _WORDS)


_vector = _Vector()


def emit_dot(builder: Any, features: frozenset[str], sums: Any, inputs: Any, weights: Any) -> Any:
    """The code of `dot` for a processor with these features."""
    wide = "+avx512bw" in features
    width = 16 if wide else 8 if "+avx2" in features else 4
    words, shorts, octets = (ir.VectorType(kind, 32 * width // kind.width) for kind in (_WORD, _SHORT, _BYTE))

    def one_register(sums: Any, inputs: Any, weights: Any) -> Any:
        if features & ({"+avx512vnni"} if wide else {"+avxvnni"}):
            return _call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * width}", words, sums, inputs, weights)
        left, right = builder.bitcast(inputs, octets), builder.bitcast(weights, octets)
        if "+dotprod" in features:
            return _call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", words, sums, left, right)
        if "+avx2" in features:
            names = ("avx512.pmaddubs.w.512", "avx512.pmaddw.d.512") if wide else ("avx2.pmadd.ub.sw", "avx2.pmadd.wd")
            pairs = _call(builder, f"llvm.x86.{names[0]}", shorts, left, right)
            return builder.add(sums, _call(builder, f"llvm.x86.{names[1]}", words, pairs, shorts([1] * 2 * width)))
        doubled = ir.VectorType(_SHORT, 4 * width)
        products = builder.mul(builder.sext(left, doubled), builder.sext(right, doubled))
        pairs = builder.add(*(_pick(builder, products, range(first, 4 * width, 2)) for first in (0, 1)))
        halves = (builder.sext(_pick(builder, pairs, range(first, 2 * width, 2)), words) for first in (0, 1))
        return builder.add(sums, builder.add(*halves))

    spans = [range(first, first + width) for first in range(0, sums.type.count, width)]
    parts = [one_register(*(_pick(builder, each, span) for each in (sums, inputs, weights))) for span in spans]
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [_pick(builder, low, both, high) for low, high in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _pick(builder: Any, vector: Any, lanes: range, more: Any = None) -> Any:
    return builder.shuffle_vector(vector, more or vector, ir.VectorType(_WORD, len(lanes))(list(lanes)))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _spread(builder: Any, word: Any) -> Any:
    return builder.shuffle_vector(builder.insert_element(_WORDS(None), word, _WORD(0)), _WORDS(None), _WORDS(None))


def _operation(definition: Callable[..., Any]) -> Any:
    """Kernels call it without its first parameter, which a type checker cannot know."""
    return intrinsic(definition)


def _lanewise(emit: Callable[..., Any]) -> Any:
    """An operation on two vectors."""
    return _operation(lambda typing, a, b: (_vector(a, b), lambda context, builder, _, values: emit(builder, *values)))


def _in_memory(result: Any, array: Any, emit: Callable[..., Any], *more: Any) -> tuple[Any, Callable[..., Any]]:
    """An operation at a flat index of a contiguous array. `emit` gets a function from a type to a pointer there."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        made = emit(builder, lambda kind: builder.bitcast(address, kind.as_pointer()), *values[2:])
        return None if result is types.void else made

    return result(array, types.intp, *more), generate


add = _lanewise(lambda builder, a, b: builder.add(a, b))
multiply = _lanewise(lambda builder, a, b: builder.mul(a, b))
shift_right = _lanewise(lambda builder, a, b: builder.ashr(a, b))
bit_and = _lanewise(lambda builder, a, b: builder.and_(a, b))
larger = _lanewise(lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b))
smaller = _lanewise(lambda builder, a, b: builder.select(builder.icmp_signed("<", a, b), a, b))
where_positive = _lanewise(
    lambda builder, a, b: builder.select(builder.icmp_signed(">", a, _WORDS(None)), b, _WORDS(None))
)


@_operation
def splat(typing: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _vector(types.int32), lambda context, builder, _, values: _spread(builder, *values)


@_operation
def dot(typing: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    """Adds to each lane of `sums` the four products of the bytes in that lane of `inputs` and of `weights`."""
    return _vector(sums, inputs, weights), lambda context, builder, _, values: emit_dot(builder, _FEATURES, *values)


@_operation
def root(typing: Any, a: Any) -> Any:
    """The square root, rounded down. Through float32 that is exact for numbers under 2^22."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        real = _call(builder, f"llvm.sqrt.v{LANES}f32", _FLOATS, builder.sitofp(values[0], _FLOATS))
        return builder.fptosi(real, _WORDS)

    return _vector(a), emit


@_operation
def load(typing: Any, array: Any, at: Any) -> Any:
    """LANES words of four bytes."""
    return _in_memory(_vector, array, lambda builder, to: builder.load(to(_WORDS), align=1))


@_operation
def load_bytes(typing: Any, array: Any, at: Any) -> Any:
    """LANES unsigned bytes, one a lane."""
    narrow = ir.VectorType(_BYTE, LANES)
    return _in_memory(_vector, array, lambda builder, to: builder.zext(builder.load(to(narrow), align=1), _WORDS))


@_operation
def broadcast(typing: Any, array: Any, at: Any) -> Any:
    """One word of four bytes, in every lane."""
    return _in_memory(_vector, array, lambda builder, to: _spread(builder, builder.load(to(_WORD), align=1)))


@_operation
def store(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    return _in_memory(types.void, array, lambda builder, to, words: builder.store(words, to(_WORDS), align=1), vector)


@_operation
def store_bytes(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    """The low byte of each lane."""
    narrow = ir.VectorType(_BYTE, LANES)

    def emit(builder: Any, to: Any, words: Any) -> None:
        builder.store(builder.trunc(words, narrow), to(narrow), align=1)

    return _in_memory(types.void, array, emit, vector)
