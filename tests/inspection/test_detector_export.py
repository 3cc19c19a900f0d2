"""A detector gives the same integers in NumPy, in Python's kernels, in C and in ONNX."""

from dataclasses import replace

import numpy as np
import pytest
from detectors import naive_answers, naive_distances, random_detector
from kinds import pictures
from toolchains import CORTEX_M0, CORTEX_M4, WARNINGS, add_to_selftest, exported, needs, on_cortex

from pixhop.errors import PixhopError
from pixhop.export.footprint import footprint
from pixhop.export.onnx import onnx_bytes
from pixhop.export.runners import c_runner, onnx_runner
from pixhop.model.file import load_model, save

FORMS = [(12, 37, (41, 54, 3)), (48, 5, (30, 19, 1), 1), (4, 1, (10, 10, 1), 1)]


def assert_same_answers(model, run):
    pixels = pictures(model, 12)
    pixels[0], pixels[1] = 0, 255
    expected, answers = naive_answers(model, pixels), run(pixels).answers
    assert len(set(expected["score"])) > 3, "the model has to look at its pictures"
    for name, values in expected.items():
        np.testing.assert_array_equal(answers[name], values, name)


@pytest.mark.parametrize("form", FORMS)
def test_python_follows_the_formula_after_saving_and_loading(form, tmp_path):
    save(random_detector(*form), tmp_path / "model")
    model = load_model(tmp_path / "model")
    pixels = pictures(model, 6)
    np.testing.assert_array_equal(model.features(pixels), naive_distances(model.stages, pixels).reshape(6, -1))
    np.testing.assert_array_equal(model(pixels).T, list(naive_answers(model, pixels).values())[1:])
    assert model(pixels[:0]).shape == (0, 3)


@needs("cc")
@pytest.mark.parametrize(("form", "flags"), [(FORMS[0], "-march=native"), (FORMS[1], "-DMODEL_PLAIN"), (FORMS[2], "")])
def test_c(form, flags, tmp_path, monkeypatch):
    sanitizer = "-fsanitize=undefined -fno-sanitize-recover=all"
    monkeypatch.setenv("CFLAGS", " ".join(["-std=c99", flags, sanitizer, *WARNINGS]))
    model = random_detector(*form)
    with c_runner(model, exported(model, tmp_path), "model") as run:
        assert_same_answers(model, run)


@pytest.mark.parametrize("form", FORMS)
def test_onnx(form, tmp_path):
    model, path = random_detector(*form), tmp_path / "model.onnx"
    path.write_bytes(onnx_bytes(model, "model"))
    with onnx_runner(model, path) as run:
        assert_same_answers(model, run)


@needs("arm-none-eabi-gcc", "qemu-system-arm")
@pytest.mark.parametrize(("form", "core"), [(FORMS[0], CORTEX_M4), (FORMS[0], CORTEX_M0), ((48, 64), CORTEX_M4)])
def test_a_chip_repeats_python_within_the_stated_footprint(form, core, tmp_path):
    model = random_detector(*form)
    add_to_selftest(model, exported(model, tmp_path / "c"), pictures(model, 2))
    real, stated = on_cortex(tmp_path / "c", tmp_path, core), footprint(model)
    assert real.selftest_failures == 0
    assert real.flash_bytes <= stated.flash_bytes <= 1.1 * real.flash_bytes
    assert real.ram_bytes <= stated.ram_bytes <= 1.1 * real.ram_bytes
    instructions = stated.m4_instructions if core is CORTEX_M4 else stated.m0_instructions
    assert instructions == pytest.approx(real.instructions, rel=0.15)


def test_a_mixture_that_the_kernels_could_overrun_is_refused():
    model = random_detector()
    *hops, mixture = model.stages
    for change in {"shifts": mixture.shifts[1:]}, {"whiteners": mixture.whiteners[:, 1:]}, {"span": 128}:
        with pytest.raises(PixhopError):
            replace(model, stages=(*hops, replace(mixture, **change)))
    with pytest.raises(PixhopError):
        replace(model, head=replace(model.head, columns=model.head.columns + 1))
