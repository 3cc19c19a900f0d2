"""The pieces of the presets' pipeline, each against an oracle."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from integers import convolved
from scipy.ndimage import affine_transform
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

from pixhop.kernels.warp import warp
from pixhop.learn.augmentation import Distortion
from pixhop.learn.filters.mirror import mirrored_taps
from pixhop.learn.filters.muon import orthogonalised
from pixhop.learn.filters.training import Layer, TrainableHop
from pixhop.learn.heads.calibration import calibrated
from pixhop.learn.heads.lda import Lda
from pixhop.learn.heads.linear import LinearPlan
from pixhop.learn.heads.logistic import Logistic
from pixhop.learn.light import fit_normaliser
from pixhop.learn.quantising import integer_hop
from pixhop.learn.ridge import Ridge
from pixhop.model.heads.classifier import softmax
from pixhop.model.parts import Spec
from pixhop.sources import sampling
from pixhop.sources.source import Batch, Source
from pixhop.sources.statistics import Moments

quick = settings(max_examples=30, derandomize=True, deadline=None)
RNG = np.random.default_rng(0)
PICTURES = RNG.integers(256, size=(6, 11, 14, 3), dtype=np.uint8)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("size", [(11, 14), (1, 1), (4, 37)])
@pytest.mark.parametrize("shape", [(11, 14), (1, 1), (1, 9), (7, 1)])
def test_warp_is_scipys_affine_transform_and_then_a_parabola(shape, size, channels):
    random, pixels = np.random.default_rng(0), PICTURES[:, : shape[0], : shape[1], :channels]
    matrices = (np.eye(2, 3) + random.uniform(-0.4, 0.4, (6, 2, 3))).astype(np.float32)
    tones = random.uniform([-40, 0.7, -0.001], [40, 1.4, 0.001], (6, channels, 3)).astype(np.float32)
    warped = warp(pixels, matrices, tones, *size)
    for at, channel in np.ndindex(6, channels):
        linear, shift = matrices[at, :, :2], matrices[at, :, 2]
        offset = np.subtract(shape, 1) / 2 + shift - linear @ np.subtract(size, 1) / 2
        moved = affine_transform(pixels[at, ..., channel].astype(float), linear, offset, size, order=1, mode="nearest")
        expected = np.polyval(tones[at, channel, ::-1], moved).clip(0, 255)
        np.testing.assert_allclose(warped[at, ..., channel], expected, atol=0.51)


def test_a_distortion_follows_its_picture_into_any_batch():
    distortion = Distortion(symmetries=("flip",), bend=0.1, shift=0.1, cast=0.3)
    batch, rows = Batch(PICTURES, np.zeros(6, int), np.arange(6)), np.array([4, 1])
    np.testing.assert_array_equal(distortion(5, (8, 10), batch)[rows], distortion(5, (8, 10), batch.take(rows)))
    assert (distortion(5, (8, 10), batch) != distortion(6, (8, 10), batch)).any(axis=(1, 2, 3)).all()


@quick
@given(st.lists(st.integers(1, 40), min_size=2, max_size=5), st.sampled_from([0, 1e4]))
def test_moments_merge_to_numpys_covariance_at_any_offset(sizes, offset):
    rows = (np.random.default_rng(0).standard_normal((sum(sizes), 4)) + offset).astype(np.float32)
    first, *rest = map(Moments.of, np.split(rows, np.cumsum(sizes)[:-1]))
    np.testing.assert_allclose(sum(rest, first).covariance, np.cov(rows.T.astype(float), bias=True), atol=1e-4)


@quick
@given(st.lists(st.integers(1, 300), min_size=2, max_size=6))
def test_rows_are_drawn_as_often_as_their_weights_say(counts):
    labels = np.repeat(np.arange(len(counts)), counts)
    times = np.bincount(sampling.drawn(labels, 3 * len(labels), 0), minlength=len(labels))
    assert np.abs(times - 3 * sampling.class_weights(labels, len(counts))[labels]).max() <= 1 + 1e-9


def test_logistic_regression_is_scikit_learns():
    x, y = make_classification(3000, 12, n_informative=8, n_classes=4, random_state=0)
    x = (x * np.geomspace(0.1, 10, 12) + 5).astype(np.float32)
    lnt, _ = Logistic(penalty=0.01, steps=25).fit(Source.of(x, y), None, 4, 0)
    scaled = (x - x.mean(0)) / (x.std(0) + 0.3 * x.std(0).mean())
    oracle = LogisticRegression(C=1 / (0.01 * len(x)), tol=1e-8).fit(scaled, y)
    np.testing.assert_allclose(softmax(lnt(x)), oracle.predict_proba(scaled), atol=2e-3)


def blobs():
    x, y = make_classification(3000, 12, n_informative=8, n_classes=4, weights=[0.1, 0.2, 0.3], random_state=0)
    return (x * np.geomspace(0.1, 10, 12) + 5).astype(np.float32), y


@pytest.mark.parametrize("held", [0, 500])
def test_lda_is_scikit_learns_on_all_rows(held):
    x, y = blobs()
    unseen = Source.of(x[:held], y[:held]) if held else None
    lnt, _ = Lda(penalty=1e-7).fit(Source.of(x[held:], y[held:]), unseen, 4, 0)
    oracle = LinearDiscriminantAnalysis(solver="lsqr").fit(x.astype(np.float64), y)
    ours, theirs = (
        scores - scores.mean(axis=1, keepdims=True)
        for scores in (lnt(x), oracle.decision_function(x) - np.log(oracle.priors_))
    )
    factor = np.vdot(ours, theirs) / np.vdot(theirs, theirs)
    assert factor > 0
    np.testing.assert_allclose(ours / factor, theirs, atol=5e-3)


def test_the_discriminant_copes_with_classes_that_do_not_vary_and_with_nothing_to_tell_them_by():
    y = np.arange(60) % 3
    x = np.random.default_rng(0).random((3, 200), np.float32)[y]
    lnt, _ = Lda().fit(Source.of(x, y), None, 3, 0)
    assert (lnt(x).argmax(axis=1) == y).all()
    lnt, _ = Lda().fit(Source.of(np.ones_like(x), y), None, 3, 0)
    np.testing.assert_allclose(softmax(lnt(x)), 1 / 3, atol=1e-6)


def test_the_head_in_integers_answers_as_its_floats_do():
    x, y = blobs()
    x = ((x - x.min(0)) / np.ptp(x, axis=0) * 127).astype(np.uint8)
    head, *_ = LinearPlan(method=Lda(), known_error=0).fit(Source.of(x, y), None, (0, 1, 2, 3), 0)
    _, scores = Lda().fit(Source.of(x, y), None, 4, 0)
    np.testing.assert_allclose(head(x), softmax(scores * calibrated(scores, y, smoothed=False)[0]), atol=0.03)


@quick
@given(st.sampled_from([1e-4, 0.1, 30]), st.sampled_from([1, 3, 400]), st.sampled_from([1, 2]))
def test_a_rounded_hop_is_near_its_floats_and_cannot_overflow(size, channels, pool):
    random = np.random.default_rng(0)
    weights, mean = size * random.uniform(-1, 1, (3, 3, channels, 5)), np.full(9 * channels, 60.0)
    bias = 40 - mean @ weights.reshape(-1, 5)
    hop = integer_hop(weights, bias, mean, pool=pool)
    hop.check([Spec((8, 8, channels), 127)])
    assert (np.abs(hop.weights / 2.0**hop.shifts - weights) <= 0.5 / 2.0**hop.shifts).all()
    np.testing.assert_allclose((mean @ hop.weights.reshape(-1, 5) + hop.bias) / 2.0**hop.shifts, 40, atol=0.5)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("channels", [6, 16, 24])  # rows of a window that end within a word, and runs that span rows
def test_a_hop_has_the_run_that_was_asked_for_and_so_have_its_mirror_images(channels, mirrored):
    random, taps = np.random.default_rng(0), mirrored_taps(3, channels, pixels=False) if mirrored else None
    weights, mean = random.normal(0, 0.02, (3, 3, channels, 200)), np.full(9 * channels, 60.0)
    bias = 40 - mean @ weights.reshape(-1, 200)
    fine, hop = (integer_hop(weights, bias, mean, run=run, mirrored_taps=taps) for run in (1, 18))
    assert (fine.run, hop.run, hop.outputs) == (1, 18, 200 * (1 + mirrored))
    assert np.abs(hop.weights, dtype=int).max(axis=(0, 1, 2)).min() >= 8  # every filter keeps four bits and a sign
    # Each picture is the one that drives a filter's sums highest.
    maps = np.ascontiguousarray(127 * (hop.weights > 0).transpose(3, 0, 1, 2), np.uint8)
    np.testing.assert_array_equal(hop([maps]), convolved(hop, [maps]))


def test_a_minibatch_that_the_kernels_would_overrun_is_refused():
    maps, layer = PICTURES // 2, Layer(filters=4, whitening=0.3, threshold=0, steps=1, batch=6)
    hop = TrainableHop(layer, maps, mirrored=False, pixels=True, random=np.random.default_rng(0))
    with pytest.raises(AssertionError, match="four pictures at a time"):
        hop.train([Batch(maps, np.arange(6) % 2, np.arange(6))], classes=2)


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
def test_muon_evens_out_a_steps_singular_values_and_keeps_its_directions(shape):
    left, _, right = np.linalg.svd(np.random.default_rng(0).standard_normal(shape), full_matrices=False)
    evened = left.T @ orthogonalised(left * np.geomspace(1, 0.05, 8) @ right) @ right.T
    np.testing.assert_allclose(evened, np.eye(8) * evened, atol=1e-9)
    np.testing.assert_allclose(evened.diagonal(), 1, atol=0.35)


@pytest.mark.parametrize(("count", "side"), [(20, 32), (120, 32), (172, 32), (50, 64), (150, 64)])
@pytest.mark.parametrize("ignores", ["nothing", "exposure"])
def test_a_normaliser_leaves_room_for_every_colour(count, side, ignores):
    green = (np.random.default_rng(0).uniform(0.3, 1, (count, side, side, 1)) * [60, 220, 120]).astype(np.uint8)
    assert (fit_normaliser(green, ignores)([green]) == 127).mean() < 0.01


def test_minibatches_are_the_rows_that_were_asked_for(monkeypatch):
    monkeypatch.setattr("pixhop.sources.source._GATHERED_BYTES", 5 * PICTURES[0].nbytes)
    rows = np.random.default_rng(0).integers(6, size=(7, 2))
    np.testing.assert_array_equal([batch.x for batch in Source.of(PICTURES).minibatches(rows)], PICTURES[rows])


def test_columns_whose_squares_underflow_count_as_constant():
    values = np.random.default_rng(0).standard_normal((20, 1), np.float32)
    table = values * np.r_[1, np.geomspace(1e-24, 1e-20, 200)].astype(np.float32)
    assert np.flatnonzero(Ridge(Moments.of(table), 1e-3).gains).tolist() == [0]
