from dataclasses import replace

import numpy as np
import pytest
from drawn import signs, weaves
from handmade import with_head
from hypothesis import given, settings
from hypothesis import strategies as st
from integers import naive_distances
from kinds import model_of, pictures
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import mahalanobis
from sklearn.datasets import load_sample_images

from pixhop import PixHopClassifier, PixhopError
from pixhop.export.footprint import footprint
from pixhop.inference import decisions
from pixhop.learn.heads.novelty import stretched, untrained_novelty, with_novelty
from pixhop.learn.heads.tail import upper_limit
from pixhop.sources.source import Source
from pixhop.sources.statistics import mahalanobis_map

NAMES = ["square", "roof", "bar"]


def blank_frames(shape):
    rng, levels = np.random.default_rng(0), np.linspace(0, 255, 50).reshape(-1, *[1] * len(shape))
    frames = [levels + rng.normal(0, noise, (50, *shape)) for noise in (0, 2, 6)] + [rng.uniform(0, 255, (50, *shape))]
    return np.concatenate(frames).clip(0, 255).astype(np.uint8)


def fitted_to(model, pixels, labels):
    source = Source.of(model.features(pixels), labels)
    return with_novelty(model, source.where(source.ids % 5 > 0), source.where(source.ids % 5 == 0), None, 0)


# The paper's features are not learned from the labels, and tell other pictures less well.
@pytest.mark.parametrize(("preset", "caught"), [("fast", 0.95), ("paper", 0.8)])
def test_a_classifier_knows_its_own_pictures_and_no_others(preset, caught):
    settings = {"lnt": "none", "size": 20} if preset == "paper" else {}
    fits = [PixHopClassifier(preset, **settings).fit(*signs(NAMES, 50, seed, noise=4)) for seed in (0, 2, 3)]
    blotches = 128 + gaussian_filter(np.random.default_rng(0).normal(0, 300, (100, 32, 32)), (0, 2, 2))
    assert fits[0].is_unknown(signs(NAMES, 100, seed=1, noise=4)[0]).mean() <= 0.01
    assert fits[0].is_unknown(blank_frames((32, 32))).mean() >= 0.99
    # Fifteen held-out pictures place a limit only roughly, so what it catches varies with the training set.
    assert np.mean([each.is_unknown(blotches.clip(0, 255).astype(np.uint8)) for each in fits]) >= caught


@pytest.mark.parametrize("drawn", [lambda seed: signs(NAMES, 50, seed, noise=4), lambda seed: weaves(50, seed)])
def test_real_photographs_are_unknown_to_a_classifier_of_drawings(drawn):
    classifier = PixHopClassifier("fast").fit(*drawn(0))
    photographs = np.stack(load_sample_images().images)[:, :384].reshape(2, 6, 64, 10, 64, 3)
    assert classifier.is_unknown(photographs.swapaxes(2, 3).reshape(-1, 64, 64, 3)).mean() >= 0.98


def test_stretching_keeps_the_triangle_and_favours_the_directions_of_strangers():
    rng = np.random.default_rng(0)
    root = rng.normal(size=(6, 6))
    plain = mahalanobis_map(root.T @ root, 0)
    whiten = stretched(plain, rng.normal(size=(200, 1)) * root[0])
    assert not np.tril(whiten, -1).any()
    # The rows of the root are the Gaussian's axes, each one deviation long.
    weights = np.sqrt([6.1, 0.1, 0.1, 0.1, 0.1, 0.1])
    np.testing.assert_allclose(((root @ whiten) ** 2).sum(axis=1), weights / weights.mean())


@pytest.mark.parametrize("gains", [(1.15, 1, 0.85), (0.85, 1, 1.15)])
def test_another_lamp_gives_no_wrong_answers_where_a_faint_tint_is_the_class(gains):
    def parts(seed):
        pixels, labels = signs(["square"], 240, seed, noise=4)[0], np.arange(240) % 3
        return (0.7 * pixels[..., None] * np.exp(0.04 * np.outer(labels - 1, [1, 0, -1]))[:, None, None]), labels

    (pixels, labels), new = parts(0), parts(1)[0]
    classifier, lit = PixHopClassifier("fast").fit(pixels.astype(np.uint8), labels), (new * gains).astype(np.uint8)
    assert classifier.score(new.astype(np.uint8), labels) >= 0.99
    assert classifier.is_unknown(new.astype(np.uint8)).mean() <= 0.01
    assert ((classifier.predict(lit) != labels) & ~classifier.is_unknown(lit)).mean() <= 0.03


def test_blank_frames_stay_known_where_they_are_a_class():
    model = model_of("integer")
    blanks, labels = blank_frames(model.input_shape)[50:100], np.repeat([0, 1], [300, 25])
    guarded = fitted_to(model, np.concatenate([pictures(model, 300), blanks[::2]]), labels)
    assert decisions(guarded, blanks[1::2])["unknown"].mean() < 0.2
    assert decisions(fitted_to(model, pictures(model, 300), labels[:300]), blanks)["unknown"].all()


def test_a_few_blank_pictures_in_training_leave_flat_frames_unknown():
    model = model_of("integer")
    blanks = blank_frames(model.input_shape)[:100]
    guarded = fitted_to(model, np.concatenate([pictures(model, 400), blanks[[10, 20, 80]]]), np.arange(403) % 2)
    assert decisions(guarded, blanks[:50])["unknown"].all()


@pytest.mark.parametrize("count", [2, 30])
def test_pictures_that_are_all_alike_or_all_blank_can_be_fitted(count):
    model = model_of("integer")
    pixels = np.zeros((count, *model.input_shape), np.uint8)
    assert not decisions(fitted_to(model, pixels, np.arange(count) % 2), pixels)["unknown"].any()


@pytest.mark.parametrize("kind", ["integer", "integer-odd", "integer-grey", "paper", "everything"])
def test_it_costs_at_most_a_tenth(kind):
    plain = model_of(kind)
    whole = with_head(plain, novelty=untrained_novelty(plain))
    assert plain.macs >= 0.9 * whole.macs
    for name in "flash_bytes", "m0_instructions", "m4_instructions":
        assert getattr(footprint(plain), name) >= 0.9 * getattr(footprint(whole), name)


def test_whitened_lengths_are_mahalanobis_distances():
    rows = np.random.default_rng(0).normal(size=(50, 6)) @ np.random.default_rng(1).normal(size=(6, 6))
    expected = mahalanobis(rows[0], rows[1], np.linalg.inv(np.cov(rows.T)))
    assert np.linalg.norm((rows[0] - rows[1]) @ mahalanobis_map(np.cov(rows.T), 0)) == pytest.approx(expected)


@pytest.mark.parametrize("count", [20, 200, 2000])
def test_the_limit_holds_for_new_scores_that_are_higher_than_the_seen_ones(count):
    rng = np.random.default_rng(0)
    limits = [upper_limit(rng.lognormal(0, 0.4, count), rng.lognormal(0.5, 0.4, count // 10), 0.005) for _ in range(99)]
    passed = (rng.lognormal(0.5, 0.4, (20_000, 1)) > limits).mean()
    assert 0 < passed < 0.006


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.sampled_from([-127, 127, None]))
def test_no_weights_that_pass_the_check_overflow(seed, extreme):
    model, rng = model_of("integer-guarded"), np.random.default_rng(seed)
    novelty = model.head.novelty
    weights = np.triu(rng.integers(extreme or -127, (extreme or 127) + 1, novelty.weights.shape)).astype(np.int8)
    bias = (rng.choice([-1, 1], len(novelty.bias)) * (2**24 - 1 - 127 * abs(weights.astype(int)).sum(axis=0))).astype(
        np.int32
    )
    bias[-novelty.planes :] = -abs(bias[-novelty.planes :])
    novelty = with_head(
        model, novelty=replace(novelty, weights=weights, bias=bias, shifts=0 * novelty.shifts)
    ).head.novelty
    features = rng.choice(np.uint8([0, 127]), (5, model.n_features))
    assert (novelty(features) == naive_distances(novelty, features)).all()
    assert novelty(features).max() < 2**24


@pytest.mark.parametrize(
    "change",
    [
        lambda novelty: {"bias": novelty.bias + np.int32(2**24)},
        lambda novelty: {"weights": novelty.weights | np.int8(1)},
        lambda novelty: {"grids": ((10**6, *novelty.grids[0][1:]), *novelty.grids[1:])},
        lambda novelty: {"limits": novelty.limits[1:]},
        lambda novelty: {"shifts": novelty.shifts + np.uint8(32)},
        lambda novelty: {"gains": np.ones(len(novelty.shifts), np.float32)},
    ],
)
def test_an_unsound_novelty_is_refused(change):
    model = model_of("integer-guarded")
    with pytest.raises(PixhopError):
        with_head(model, novelty=replace(model.head.novelty, **change(model.head.novelty)))
