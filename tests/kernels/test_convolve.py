import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from pixhop.model.affine import Affine
from pixhop.model.parts import Spec
from pixhop.model.stages.hop import Hop

quick = settings(max_examples=60, derandomize=True, deadline=None)
RECTIFY = {"none": lambda x: x, "relu": lambda x: x.clip(0), "abs": np.abs}


def windows_of(maps, window, pad, stride):
    maps = np.pad(maps.astype(float), [(0, 0), (pad, pad), (pad, pad), (0, 0)])
    return sliding_window_view(maps, (window, window), (1, 2))[:, ::stride, ::stride]


def squares(maps):
    count, height, width, channels = maps.shape
    return maps[:, : height // 2 * 2, : width // 2 * 2].reshape(count, height // 2, 2, width // 2, 2, channels)


def cell_means(maps, rows, columns):
    def spans(cells, length):
        return [slice(int(np.floor(i * length / cells)), int(np.ceil((i + 1) * length / cells))) for i in range(cells)]

    cells = [maps[:, r, c].mean((1, 2)) for r in spans(rows, maps.shape[1]) for c in spans(columns, maps.shape[2])]
    return np.stack(cells, 1).reshape(len(maps), rows, columns, -1)


@st.composite
def convolutions(draw):
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    window, channels, outputs = draw(st.integers(1, 4)), draw(st.integers(1, 5)), draw(st.integers(1, 70))
    shape = draw(st.integers(1, 3)), draw(st.integers(12, 21)), draw(st.integers(12, 21)), channels
    arrays = [rng.standard_normal(each, np.float32) for each in (shape, (window, window, channels, outputs), outputs)]
    return *arrays, draw(st.integers(0, window)), draw(st.integers(1, min(window, 2)))


@quick
@given(convolutions(), st.sampled_from(list(RECTIFY)), st.sampled_from([None, "max", "root-mean"]))
def test_a_hop_is_the_naive_formula(convolution, rectifier, pooling):
    maps, weights, bias, pad, stride = convolution
    rectifier = "abs" if (rectifier, pooling) == ("none", "root-mean") else rectifier
    pool = {"pool": 2, "pooling": pooling} if pooling else {}
    hop = Hop(weights=weights, bias=bias, pad=pad, stride=stride, rectifier=rectifier, cells=(2, 1), **pool)
    sums = np.einsum("nhwcyx,yxco->nhwo", windows_of(maps, len(weights), pad, stride), weights) + bias
    expected = RECTIFY[rectifier](sums)
    if pooling:
        expected = squares(expected).max((2, 4)) if pooling == "max" else np.sqrt(squares(expected).mean((2, 4)))
    assert hop.output([Spec(maps.shape[1:])]).shape == expected.shape[1:]
    np.testing.assert_allclose(hop([maps]), expected, atol=1e-3)
    np.testing.assert_allclose(hop.features(hop([maps])), cell_means(expected, 2, 1).reshape(len(maps), -1), atol=1e-3)


@quick
@given(convolutions())
def test_a_channelwise_hop_reads_only_each_outputs_parent(convolution):
    maps, weights, bias, pad, stride = convolution
    parents = np.sort(np.random.default_rng(0).integers(maps.shape[3], size=len(bias)))
    hop = Hop(weights=weights[:, :, :1], bias=bias, parents=parents, pad=pad, stride=stride)
    windows = windows_of(maps, len(weights), pad, stride)[:, :, :, parents]
    np.testing.assert_allclose(hop([maps]), np.einsum("nhwoyx,yxo->nhwo", windows, weights[:, :, 0]) + bias, atol=1e-4)


@pytest.mark.parametrize("rows", [0, 1, 7, 8, 9, 33])
def test_an_affine_map_gives_each_row_the_same_bits_in_any_batch(rows):
    rng, columns = np.random.default_rng(0), np.array([4, 0, 9])
    table, weights = rng.standard_normal((40, 11), np.float32), rng.standard_normal((3, 37), np.float32)
    affine = Affine(weights=weights, bias=weights[0], columns=columns)
    np.testing.assert_allclose(affine(table), table[:, columns] @ weights + weights[0], atol=1e-5)
    np.testing.assert_array_equal(affine(table[:rows]), affine(table)[:rows])


def test_the_kernels_hold_on_a_processor_without_wide_vectors(tmp_path):
    plain = {**os.environ, "NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    line = [
        sys.executable,
        "-m",
        "pytest",
        "-qx",
        "-p",
        "no:cacheprovider",
        str(Path(__file__).parent),
        "-k",
        "formula and not saved",
    ]
    result = subprocess.run(line, env=plain, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
