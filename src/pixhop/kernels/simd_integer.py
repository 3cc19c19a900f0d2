"""A vector of int32 for Numba, with the dot product of four bytes that the integer kernels are built on.

Inputs are 0..127 and weights -127..127, so a pair of products fits 16 bits and no instruction saturates. Every path
therefore gives the same sums: VNNI, AVX2, NEON's dot product, and plain arithmetic for any other processor.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from pixhop.kernels.intrinsics import FEATURES, WORD, call, operation, spread

# Four vectors of sums take eight registers, which hides the latency of the products and leaves room for the weights.
LANES = 32 if "+avx512bw" in FEATURES else 16

_BYTE, _SHORT = ir.IntType(8), ir.IntType(16)
_WORDS, _FLOATS = ir.VectorType(WORD, LANES), ir.VectorType(ir.FloatType(), LANES)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("IntegerVector")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _WORDS)


_vector = _Vector()


def _has_dot(features: frozenset[str]) -> bool:
    return "+avx512vnni" in features if "+avx512bw" in features else bool(features & {"+avxvnni", "+dotprod"})


# With no instruction for the whole of `dot`, its widening takes as long as its products, and is better done seldom.
SLOW_TO_WIDEN = not _has_dot(FEATURES)


def emit_dot(builder: Any, features: frozenset[str], sums: Any, inputs: Any, weights: Any) -> Any:
    """The code of `dot` for a processor with these features."""
    if not _has_dot(features):
        return builder.add(sums, _emit_widened(builder, features, _emit_pairs(builder, features, inputs, weights)))

    def one_register(sums: Any, inputs: Any, weights: Any) -> Any:
        if "+dotprod" in features:
            factors = _viewed(builder, inputs, _BYTE), _viewed(builder, weights, _BYTE)
            return call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, *factors)
        return call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}", sums.type, sums, inputs, weights)

    return _by_register(builder, features, one_register, sums, inputs, weights)


def _emit_pairs(builder: Any, features: frozenset[str], inputs: Any, weights: Any) -> Any:
    """In each half of a lane, the sum of its two bytes' products."""

    def one_register(inputs: Any, weights: Any) -> Any:
        left, right, count = _viewed(builder, inputs, _BYTE), _viewed(builder, weights, _BYTE), inputs.type.count
        if "+avx2" in features:
            name = "avx512.pmaddubs.w.512" if "+avx512bw" in features else "avx2.pmadd.ub.sw"
            return call(builder, f"llvm.x86.{name}", ir.VectorType(_SHORT, 2 * count), left, right)
        shorts = ir.VectorType(_SHORT, 4 * count)
        return builder.add(*_neighbours(builder, builder.mul(builder.sext(left, shorts), builder.sext(right, shorts))))

    return _by_register(builder, features, one_register, inputs, weights)


def _emit_widened(builder: Any, features: frozenset[str], pairs: Any) -> Any:
    """In each lane, the sum of its two halves."""

    def one_register(words: Any) -> Any:
        halves = _viewed(builder, words, _SHORT)
        if "+avx2" in features:
            name = "avx512.pmaddw.d.512" if "+avx512bw" in features else "avx2.pmadd.wd"
            return call(builder, f"llvm.x86.{name}", words.type, halves, halves.type([1] * halves.type.count))
        return builder.add(*(builder.sext(half, words.type) for half in _neighbours(builder, halves)))

    return _by_register(builder, features, one_register, pairs)


def _by_register(builder: Any, features: frozenset[str], emit: Callable[..., Any], *vectors: Any) -> Any:
    """A processor's own instructions take one register, and a vector spans several."""
    width = 16 if "+avx512bw" in features else 8 if "+avx2" in features else 4
    spans = [range(first, first + width) for first in range(0, vectors[0].type.count, width)]
    parts = [_viewed(builder, emit(*(_pick(builder, each, span) for each in vectors)), WORD) for span in spans]
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [_pick(builder, low, both, high) for low, high in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _viewed(builder: Any, vector: Any, kind: Any) -> Any:
    return builder.bitcast(vector, ir.VectorType(kind, vector.type.count * vector.type.element.width // kind.width))


def _neighbours(builder: Any, vector: Any) -> list[Any]:
    return [_pick(builder, vector, range(first, vector.type.count, 2)) for first in (0, 1)]


def _pick(builder: Any, vector: Any, lanes: range, more: Any = None) -> Any:
    return builder.shuffle_vector(vector, more or vector, ir.VectorType(WORD, len(lanes))(list(lanes)))


def _lanewise(emit: Callable[..., Any]) -> Any:
    """An operation on two vectors."""
    return operation(lambda typing, a, b: (_vector(a, b), lambda context, builder, _, values: emit(builder, *values)))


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


@operation
def splat(typing: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _vector(types.int32), lambda context, builder, _, values: spread(builder, values[0], LANES)


@operation
def dot(typing: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    """Adds to each lane of `sums` the four products of the bytes in that lane of `inputs` and of `weights`."""
    return _vector(sums, inputs, weights), lambda context, builder, _, values: emit_dot(builder, FEATURES, *values)


@operation
def short_dot(typing: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    """Like `dot`, but each half of a lane keeps its own sum in 16 bits. The caller sees to it that they fit."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        terms = values[0], _emit_pairs(builder, FEATURES, *values[1:])
        return _viewed(builder, builder.add(*(_viewed(builder, term, _SHORT) for term in terms)), WORD)

    return _vector(sums, inputs, weights), emit


@operation
def widened(typing: Any, sums: Any) -> Any:
    """From the sums of `short_dot` to those of `dot`."""
    return _vector(sums), lambda context, builder, _, values: _emit_widened(builder, FEATURES, *values)


@operation
def root(typing: Any, a: Any) -> Any:
    """The square root, rounded down. Through float32 that is exact for numbers under 2^22."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        real = call(builder, f"llvm.sqrt.v{LANES}f32", _FLOATS, builder.sitofp(values[0], _FLOATS))
        return builder.fptosi(real, _WORDS)

    return _vector(a), emit


@operation
def load(typing: Any, array: Any, at: Any) -> Any:
    """LANES words of four bytes."""
    return _in_memory(_vector, array, lambda builder, to: builder.load(to(_WORDS), align=1))


@operation
def load_bytes(typing: Any, array: Any, at: Any) -> Any:
    """LANES unsigned bytes, one a lane."""
    narrow = ir.VectorType(_BYTE, LANES)
    return _in_memory(_vector, array, lambda builder, to: builder.zext(builder.load(to(narrow), align=1), _WORDS))


@operation
def broadcast(typing: Any, array: Any, at: Any) -> Any:
    """One word of four bytes, in every lane."""
    return _in_memory(_vector, array, lambda builder, to: spread(builder, builder.load(to(WORD), align=1), LANES))


@operation
def store(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    return _in_memory(types.void, array, lambda builder, to, words: builder.store(words, to(_WORDS), align=1), vector)


@operation
def store_bytes(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    """The low byte of each lane."""
    narrow = ir.VectorType(_BYTE, LANES)

    def emit(builder: Any, to: Any, words: Any) -> None:
        builder.store(builder.trunc(words, narrow), to(narrow), align=1)

    return _in_memory(types.void, array, emit, vector)
