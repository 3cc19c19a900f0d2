"""Every kind of stage gives the same answers in Python, C and ONNX."""

import json
import platform
import resource
from dataclasses import replace

import integers
import numpy as np
import onnx
import onnxruntime
import pytest
from handmade import with_head
from integers import naive_distances, naive_features, naive_totals
from kinds import ALL_KINDS, model_of, pictures, random_integer_model
from toolchains import SANITIZERS, WARNINGS, exported, needs

from pixhop.errors import PixhopError
from pixhop.export.footprint import footprint
from pixhop.export.kinds import head_exporter
from pixhop.export.onnx import onnx_bytes
from pixhop.export.runners import c_runner, onnx_runner
from pixhop.export.stages.hog import bin_edges
from pixhop.inference import decisions
from pixhop.kernels.hog import orientation_bins
from pixhop.kernels.integer import longest_run
from pixhop.model.heads.cascade import Round
from pixhop.model.heads.classifier import entropy
from pixhop.model.stages.integer_hop import IntegerHop
from pixhop.model.stages.normaliser import Normaliser
from pixhop.model.trees import Trees

INTEL = pytest.mark.skipif(platform.machine() != "x86_64", reason="these flags are for x86-64")

CAPPED = any(
    resource.getrlimit(each)[0] != resource.RLIM_INFINITY for each in (resource.RLIMIT_DATA, resource.RLIMIT_AS)
)
UNCAPPED = pytest.mark.skipif(CAPPED, reason="a 64-bit AddressSanitizer cannot map its shadow under a cap on memory")


def assert_same_answers(model, run):
    pixels = pictures(model, 40)
    pixels[0], pixels[1] = 0, 255
    expected, answers = model(pixels), run(pixels).answers
    assert np.ptp(expected, axis=0).max() > 1e-3, "the model has to look at its pictures"
    np.testing.assert_allclose(answers["probabilities"], expected, atol=1e-5)
    decided = decisions(model, pixels)
    assert (answers["guess"] == decided["guess"]).all()
    assert (answers["label"] == np.where(decided["unknown"], -2, decided["guess"])).all()
    assert (decided["guess"] != expected.argmax(axis=1)).any() == bool(model.head.operating_point)
    if novelty := model.head.novelty:
        assert 5 < decided["unknown"].sum() < 35
        assert not head_exporter(model).mismatched(model.features(pixels), answers).any()
        assert not model.integer or (answers["distance"] == naive_distances(novelty, model.features(pixels))).all()
    if model.integer:
        assert (answers["scores"] == naive_totals(model.head, naive_features(model.stages, pixels))).all()


def forest_of(**arrays):
    return Trees(**{key: np.array(each, "f4" if key == "values" else "i4") for key, each in arrays.items()})


@needs("cc")
@pytest.mark.parametrize("kind", ALL_KINDS)
def test_c_under_the_sanitizers(kind, tmp_path, monkeypatch):
    monkeypatch.setenv("CFLAGS", " ".join(["-std=c99", *WARNINGS, *SANITIZERS, *["-fno-sanitize=address"] * CAPPED]))
    with c_runner(model_of(kind), exported(model_of(kind), tmp_path), "model") as run:
        assert_same_answers(model_of(kind), run)


@needs("cc")
@pytest.mark.parametrize(
    "flags",
    [
        "-O3 -march=native",
        pytest.param("-march=native -fsanitize=address", marks=UNCAPPED),
        pytest.param("-O1 -march=native -mno-avx512f", marks=INTEL),
    ],
)
@pytest.mark.parametrize("kind", ["everything", "integer-odd", "integer-twins"])
def test_c_with_the_tiles_of_wider_processors(flags, kind, tmp_path, monkeypatch):
    monkeypatch.setenv("CFLAGS", " ".join([flags, *WARNINGS]))
    model = model_of(kind)
    with c_runner(model, exported(model, tmp_path), "model") as run:
        assert_same_answers(model, run)


@needs("cc")
@pytest.mark.parametrize("seed", range(6))
def test_integer_hops_of_any_geometry(seed, tmp_path, monkeypatch):
    monkeypatch.setenv("CFLAGS", ["-march=native", "-DESP8266 -D_MSC_VER=1900"][seed % 2])
    model = random_integer_model(seed)
    pixels, path = pictures(model, 6), tmp_path / "model.onnx"
    expected = naive_features(model.stages, pixels) @ model.head.scores.weights + model.head.scores.bias
    path.write_bytes(onnx_bytes(model, "model"))
    with c_runner(model, exported(model, tmp_path), "model") as in_c, onnx_runner(model, path) as in_onnx:
        assert (in_c(pixels).answers["scores"] == expected).all()
        assert (in_onnx(pixels).answers["scores"] == expected).all()


@needs("cc")
@pytest.mark.parametrize("flags", ["-O3 -march=native -ffast-math", "-march=native -fsanitize=undefined"])
def test_sums_in_16_bits_hold_at_their_limit(flags, tmp_path, monkeypatch):
    """Each hop's weights have one sign and fill a run, or just overfill it, and maps of 127 meet them."""
    monkeypatch.setenv("CFLAGS", " ".join([flags, *WARNINGS, "-fno-sanitize-recover=all"]))

    def hop(outputs, weight, pool=1):
        weights = np.full((3, 3, 16, outputs), weight, np.int8) * np.resize(np.int8([1, -1, 1]), outputs)
        bias = (1000 - 127 * weights.sum((0, 1, 2)).clip(max=0)).astype(np.int32)
        shifts = np.full(outputs, 12, np.uint8)
        return IntegerHop(weights=weights, bias=bias, shifts=shifts, pad=1, fill=127, pool=pool, cells=(2, 2))

    def bright(inputs):
        """Gives 127 for all but the darkest places."""
        return IntegerHop(
            weights=np.ones((1, 1, inputs, 16), np.int8), bias=np.full(16, 100, np.int32), shifts=np.zeros(16, np.uint8)
        )

    tried = hop(24, 7), hop(152, 8, pool=2), hop(12, 16), hop(132, 17), hop(7, 32), hop(20, 33, pool=2)
    assert [longest_run(each.weights) for each in tried] == [18, 8, 8, 4, 4, 1]
    mixed = np.concatenate([tried[0].weights[..., :16], tried[-1].weights], axis=3)  # each sixteen has its own run
    tried += (replace(hop(36, 33), weights=mixed),)
    hops = [bright(1), *(stage for each in tried for stage in (each, bright(each.outputs)))][:-1]
    model = integers._classifier((9, 8, 1), (Normaliser(ignores="nothing", gain=255), *hops), 3)
    pixels = np.concatenate([pictures(model, 4), np.full((1, 9, 8, 1), 255, np.uint8)])
    expected = naive_features(model.stages, pixels) @ model.head.scores.weights + model.head.scores.bias
    with c_runner(model, exported(model, tmp_path), "model") as run:
        assert (run(pixels).answers["scores"] == expected).all()


def test_onnx_scores_are_exact_past_the_whole_numbers_of_float32(tmp_path):
    model, path = model_of("integer"), tmp_path / "model.onnx"
    stages = (model.stages[0], replace(model.stages[1], cells=(16, 16), mirrored=False))
    weights = np.random.default_rng(0).integers(100, 128, (16 * 16 * 32, 10), dtype=np.int8)
    head = replace(model.head, scores=replace(model.head.scores, weights=weights))
    model = replace(model, stages=stages, head=head)
    pixels = pictures(model, 3)
    expected = naive_features(stages, pixels) @ weights + head.scores.bias
    path.write_bytes(onnx_bytes(model, "model"))
    with onnx_runner(model, path) as run:
        assert expected.max() > 1 << 24 and (run(pixels).answers["scores"] == expected).all()


def test_mirrored_filters_are_stored_once():
    whole, halved = model_of("integer"), model_of("integer-twins")
    weights = sum(hop.weights.size for hop in whole.stages[2:])
    assert footprint(whole).flash_bytes - footprint(halved).flash_bytes > 0.48 * weights


@pytest.mark.parametrize("kind", ALL_KINDS)
def test_onnx(kind, tmp_path):
    model, path = model_of(kind), tmp_path / "model.onnx"
    path.write_bytes(onnx_bytes(model, "model"))
    onnx.checker.check_model(path, full_check=True)
    with onnx_runner(model, path) as run:
        assert_same_answers(model, run)


@needs("cc")
def test_a_value_on_a_threshold_goes_right_and_a_round_may_have_no_trees(tmp_path, monkeypatch):
    stump = forest_of(roots=[0], votes=[1], columns=[0, -1, -1], values=[1, -1, 2], lefts=[1, 0, 0])
    empty = forest_of(roots=[], votes=[], columns=[], values=[], lefts=[])
    model = with_head(model_of("pixels-alone"), rounds=(Round(trees=empty), Round(trees=stump)), gate=0.0)
    pixels = np.array([254, 255], np.uint8).repeat(15).reshape(2, 3, 5, 1)
    (path := tmp_path / "m.onnx").write_bytes(onnx_bytes(model, "model"))
    monkeypatch.setenv("CFLAGS", " ".join(WARNINGS))
    with (
        c_runner(model, exported(model, tmp_path), "model") as in_c,
        onnx_runner(model, path) as in_onnx,
    ):
        assert in_c(pixels).answers["label"].tolist() == in_onnx(pixels).answers["label"].tolist() == [0, 1]


def test_the_pictures_take_both_ways_through_the_gate():
    model = model_of("everything")
    hard = entropy(with_head(model, rounds=model.head.rounds[:1])(pictures(model, 40))) > model.head.gate
    assert 5 < hard.sum() < 35


def test_onnx_takes_any_batch_and_describes_itself():
    model = with_head(model_of("everything"), classes=('a "b"', "猫\\", 3, "\udcff"))
    content = onnx_bytes(model, "parts")
    session, pixels = onnxruntime.InferenceSession(content), pictures(model, 7)
    np.testing.assert_allclose(session.run(None, {"pictures": pixels})[0], model(pixels), atol=1e-5)
    metadata, proto = session.get_modelmeta().custom_metadata_map, onnx.load_from_string(content)
    assert tuple(json.loads(metadata["classes"])) == model.head.classes
    assert json.loads(metadata["preparation"]) == vars(model.preparation)
    assert metadata["resize"].startswith("Keep the middle")
    assert (proto.ir_version, proto.graph.name) == (8, "parts")
    assert {opset.domain: opset.version for opset in proto.opset_import} == {"": 17, "ai.onnx.ml": 3}


def test_onnx_keeps_weights_in_8_bits_and_needs_no_ml_operators_without_trees():
    content = onnx_bytes(model_of("tiny"), "model")
    assert len(content) < 45_000
    assert [opset.domain for opset in onnx.load_from_string(content).opset_import] == [""]


def test_onnx_refuses_trees_that_share_nodes():
    shared = forest_of(roots=[0, 0], votes=[0, 1], columns=[0, -1, -1], values=[1, -1, 2], lefts=[1, 0, 0])
    with pytest.raises(PixhopError, match="share nodes"):
        onnx_bytes(with_head(model_of("pixels-alone"), rounds=(Round(trees=shared),)), "model")


@pytest.mark.parametrize("orientations", [1, 2, 4, 6, 8, 9, 12, 28, 36])
def test_cross_products_put_every_gradient_in_the_bin_of_its_angle(orientations):
    down, across = np.mgrid[-255:256, -255:256]
    crosses = ((down * edge[1] - across * edge[0]) * np.sign(down) for edge in bin_edges(orientations)[1:])
    bins = sum((cross >= 0) & (down != 0) for cross in crosses)
    assert (bins == orientation_bins(orientations)).all()
