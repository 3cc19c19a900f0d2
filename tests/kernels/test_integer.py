from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from integers import INTEGER_KINDS, convolved, grid_features, integer_model, naive_features, normalised, random_hop
from kinds import pictures
from llvmlite import binding, ir

from pixhop import PixhopError
from pixhop.kernels.simd_integer import emit_dot
from pixhop.model.file import load_model, save
from pixhop.model.stages.integer_hop import IntegerHop
from pixhop.model.stages.normaliser import Normaliser

quick = settings(max_examples=60, derandomize=True, deadline=None)


@quick
@given(st.data())
def test_an_integer_hop_is_the_naive_formula(data):
    def number(least, most):
        return data.draw(st.integers(least, most))

    rng, window, depthwise = np.random.default_rng(number(0, 99)), number(1, 5), number(0, 3) == 0
    maps = rng.integers(128, size=(number(1, 3), number(12, 21), number(12, 21), number(1, 40)), dtype=np.uint8)
    inputs, outputs = (1, maps.shape[3]) if depthwise else (maps.shape[3], number(1, 70))
    hop = random_hop(
        rng, window, inputs, outputs, depthwise=depthwise, pad=number(0, window), fill=number(0, 127),
        stride=number(1, min(window, 2)), pool=number(1, 2), cells=(2, number(1, 2)), mirrored=outputs % 2 == 0,
    )  # fmt: skip
    expected = convolved(hop, [maps])
    np.testing.assert_array_equal(hop([maps]), expected)
    np.testing.assert_array_equal(hop.features(hop([maps])), grid_features(hop, expected))


@quick
@given(st.integers(1, 4), st.integers(1, 30), st.integers(1, 60), st.sampled_from([-1, 0, 1]))
def test_sums_in_sixteen_bits_are_exact_for_the_brightest_maps(window, inputs, heaviest, sign):
    rng = np.random.default_rng(heaviest)
    weights = rng.integers(-heaviest, heaviest + 1, (window, window, inputs, 5)).astype(np.int8)
    weights = sign * np.abs(weights) if sign else weights
    maps = (
        np.repeat(127 * (weights > 0 if sign >= 0 else weights < 0), 2, axis=3).transpose(3, 0, 1, 2).astype(np.uint8)
    )
    bias = 64 - np.einsum("fyxc,yxcf->f", maps[::2].astype(int), weights).astype(np.int32)
    hop = IntegerHop(weights=weights, bias=bias, shifts=np.zeros(5, np.uint8))
    assert hop.run > 1 or heaviest > 32
    np.testing.assert_array_equal(hop([np.ascontiguousarray(maps)]), convolved(hop, [maps]))


@pytest.mark.parametrize("weight", [-127, 127])
def test_the_largest_products_are_the_naive_formula(weight):
    bias, shifts = np.int32([-weight * 127 * 72 + 5]), np.uint8([0])
    hop = IntegerHop(weights=np.full((3, 3, 8, 1), weight, np.int8), bias=bias, shifts=shifts)
    assert hop([np.full((1, 3, 3, 8), 127, np.uint8)]).item() == 5


@quick
@given(
    st.sampled_from(["nothing", "exposure", "colour"]),
    st.integers(1, 4095),
    st.integers(0, 300),
    st.integers(1, 256),
    st.sampled_from([1, 3]),
)
def test_a_normaliser_is_the_naive_formula(ignores, gain, offset, brightest, channels):
    stage = Normaliser(ignores=ignores, gain=gain, offset=offset)
    pixels = np.random.default_rng(gain).integers(brightest, size=(2, 7, 19, channels), dtype=np.uint8)
    np.testing.assert_array_equal(stage([pixels]), normalised(stage, pixels))


def test_the_largest_picture_overflows_nothing_in_the_normaliser():
    stage, white = Normaliser(ignores="exposure", gain=100), np.full((1, 1024, 1024, 3), 255, np.uint8)
    assert (stage([white]) == 100).all()


@pytest.mark.parametrize("kind", INTEGER_KINDS)
@pytest.mark.parametrize("count", [0, 1, 19])
def test_a_saved_integer_model_is_the_naive_formula(kind, count, tmp_path):
    save(integer_model(kind), tmp_path / "m")
    model = load_model(tmp_path / "m")
    pixels = pictures(model, 19)
    features, scores = naive_features(model.stages, pixels)[:count], model.head.scores
    np.testing.assert_array_equal(model.features(pixels[:count]), features)
    np.testing.assert_array_equal(scores(model.features(pixels[:count])), features @ scores.weights + scores.bias)


def test_a_model_whose_sums_could_overflow_is_refused():
    model = integer_model("integer-grey")
    hop = replace(model.stages[1], bias=np.full(8, 1 << 22, np.int32))
    with pytest.raises(PixhopError, match="could overflow"):
        replace(model, stages=(model.stages[0], hop))


@pytest.mark.parametrize(
    ("triple", "features", "instruction"),
    [
        ("x86_64", "+avx2,+avxvnni", "vpdpbusd"),
        ("x86_64", "+avx2,+avx512f,+avx512bw,+avx512vnni", "vpdpbusd"),
        ("x86_64", "+avx2,+avx512f,+avx512bw", "vpmaddubsw"),
        ("aarch64", "+neon,+dotprod", "sdot"),
        ("aarch64", "+neon", "mul"),
    ],
)
def test_other_processors_get_their_own_dot_product(triple, features, instruction):
    words, module = ir.VectorType(ir.IntType(32), 32), ir.Module()
    function = ir.Function(module, ir.FunctionType(words, [words] * 3), "dot")
    builder = ir.IRBuilder(function.append_basic_block())
    builder.ret(emit_dot(builder, frozenset(features.split(",")), *function.args))
    binding.initialize_all_targets(), binding.initialize_all_asmprinters()
    try:
        target = binding.Target.from_triple(f"{triple}-unknown-linux-gnu")
    except RuntimeError:
        pytest.skip(f"this LLVM cannot compile for {triple}")
    assert instruction in target.create_target_machine(features=features).emit_assembly(
        binding.parse_assembly(str(module))
    )
