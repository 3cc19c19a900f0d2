"""The head against a formula in floats, and its C and ONNX against the head."""

from dataclasses import replace

import numpy as np
import pytest
from kinds import pictures
from regressors import REGRESSORS, regressor_of
from toolchains import CORTEX_M0, CORTEX_M4, SANITIZERS, WARNINGS, exported, needs, on_cortex

from pixhop.errors import PixhopError
from pixhop.export.footprint import footprint
from pixhop.export.kinds import head_exporter
from pixhop.export.onnx import onnx_bytes
from pixhop.export.runners import c_runner, onnx_runner
from pixhop.learn.bins import LEVELS, Bins, Scale
from pixhop.model.file import load_model, save
from pixhop.model.heads.regressor import differences, peak


@pytest.mark.parametrize("circular", [False, True])
def test_the_peak_is_the_centroid_of_what_rises_above_a_quarter(circular):
    scores = np.random.default_rng(0).integers(-(10**8), 10**9, (200, 11), np.int32)
    for row, found in zip(scores, peak(scores, 3, circular) / 256, strict=True):
        near = [at for at in range(row.argmax() - 3, row.argmax() + 4) if circular or 0 <= at < 11]
        expected = np.average(near, weights=[max(row[at % 11] - row.max() / 4, 0) for at in near])
        assert abs(differences(found, expected, 11 if circular else None)) < 0.01


def test_scores_that_are_all_negative_or_equal_still_give_a_position():
    assert peak(np.array([[-9, -2, -7], [0, 0, 0]], np.int32), 1, False).tolist() == [256, 128]


@pytest.mark.parametrize("circular", [False, True])
def test_a_values_targets_lead_back_to_it(circular):
    bins = Bins(24, 1.2, margin=3)
    found = peak((1e6 * bins.targets(circular)).astype(np.int32), 4, circular) / 256
    shares = (found - bins.first(circular)) / bins.gaps(circular)
    assert np.abs(differences(shares, np.arange(LEVELS + 1) / LEVELS, 1 if circular else None)).max() < 0.002


@pytest.mark.parametrize(
    ("values", "period", "ends"),
    [
        ([0, 9.9], 10, (0, 10)),
        ([-180, 180], 360, (-180, 180)),
        ([1, 12], 12, (0, 12)),
        ([*range(100), 990], None, (0, 99)),
    ],
)
def test_the_scale_follows_the_users_numbers_and_not_a_slip(values, period, ends):
    assert Scale.of(np.array(values, float), period) == Scale(*ends, period)


def assert_same_values(model, run):
    pixels = pictures(model, 60)
    answers, features = run(pixels).answers, model.features(pixels)
    assert len(set(answers["position"])) > 15
    assert (answers["position"] == model.head.positions(features)).all()
    assert not head_exporter(model).mismatched(features, answers).any()
    assert head_exporter(model).mismatched(features, answers | {"value": answers["value"] + model.head.step}).all()


@needs("cc")
@pytest.mark.parametrize("kind", REGRESSORS)
def test_c(kind, tmp_path, monkeypatch):
    monkeypatch.setenv("CFLAGS", " ".join(["-std=c99", *WARNINGS, *SANITIZERS, "-fno-sanitize=address"]))
    with c_runner(regressor_of(kind), exported(regressor_of(kind), tmp_path), "model") as run:
        assert_same_values(regressor_of(kind), run)


@pytest.mark.parametrize("kind", REGRESSORS)
def test_onnx_of_a_model_from_its_file(kind, tmp_path):
    save(regressor_of(kind), tmp_path / "m")
    (tmp_path / "m.onnx").write_bytes(onnx_bytes(load_model(tmp_path / "m"), "model"))
    with onnx_runner(regressor_of(kind), tmp_path / "m.onnx") as run:
        assert_same_values(regressor_of(kind), run)


@needs("arm-none-eabi-gcc", "qemu-system-arm")
@pytest.mark.parametrize(("kind", "core"), [("dial", CORTEX_M4), ("level", CORTEX_M0)])
def test_a_cortex_passes_the_self_test_within_the_stated_memory(kind, core, tmp_path):
    folder, stated = exported(regressor_of(kind), tmp_path / "c"), footprint(regressor_of(kind))
    real = on_cortex(folder, tmp_path, core)
    assert real.selftest_failures == 0
    assert real.flash_bytes <= stated.flash_bytes and real.ram_bytes <= stated.ram_bytes


@pytest.mark.parametrize(
    "change", [{"reach": 7}, {"bounds": (5, 4)}, {"step": 0.0}, {"origin": 1e39}, {"period": -1.0}]
)
def test_an_unsound_head_is_refused(change):
    model = regressor_of("dial")
    with pytest.raises(PixhopError):
        replace(model, head=replace(model.head, **change))
