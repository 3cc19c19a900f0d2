import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import weights_file
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import pixhop
from pixhop import PixhopError, Reducer
from pixhop.model import extraction

DIGITS = load_digits()
TABLE, PICTURES, LABELS = DIGITS.data[:600], DIGITS.images[:600], DIGITS.target[:600]


def neighbour_accuracy(reducer, inputs):
    reducer.fit(inputs[:400], LABELS[:400])
    codes = reducer.transform(inputs)
    return KNeighborsClassifier(3).fit(codes[:400], LABELS[:400]).score(codes[400:], LABELS[400:])


@parametrize_with_checks([Reducer(), Reducer("lnt")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("dims", [5, 0.9])
@pytest.mark.parametrize("offset", [0, 1e4])
def test_pca_matches_scikit_learn_in_float64_at_any_offset(dims, offset):
    table = DIGITS.data
    oracle, reducer = PCA(dims, svd_solver="full").fit(table), Reducer("pca", dims).fit(table + offset)
    codes = reducer.transform(table + offset)
    np.testing.assert_allclose(codes, oracle.transform(table), atol=0.03)
    np.testing.assert_allclose(reducer.inverse_transform(codes) - offset, oracle.inverse_transform(codes), atol=0.03)


def test_variance_keeps_the_most_varying_columns_as_they_are():
    table = np.random.default_rng(0).normal(size=(200, 4)) * [1, 5, 0, 3] + 7
    reducer = Reducer("variance", 2).fit(table)
    np.testing.assert_allclose(reducer.transform(table), table[:, [1, 3]], rtol=1e-6)
    np.testing.assert_allclose(reducer.inverse_transform([[1, 2]]), [[table[:, 0].mean(), 1, 7, 2]], rtol=1e-6)


def test_random_projection_keeps_distances_roughly():
    table = np.random.default_rng(0).normal(size=(40, 2000))
    codes = Reducer("random", 400).fit_transform(table)
    ratios = np.linalg.norm(np.diff(codes, axis=0), axis=1) / np.linalg.norm(np.diff(table, axis=0), axis=1)
    assert np.abs(ratios - 1).max() < 0.15


def test_lnt_of_two_classes_is_fishers_direction():
    random = np.random.default_rng(0)
    labels = np.arange(2000) % 2
    table = (random.normal(size=(2000, 4)) + labels[:, None] * [1, 0, 0, 2]) @ (np.eye(4) + 0.3)
    codes = Reducer("lnt", 1).fit_transform(table, labels)
    oracle = LinearDiscriminantAnalysis().fit_transform(table, labels)
    assert abs(np.corrcoef(codes[:, 0], oracle[:, 0])[0, 1]) > 0.999


def test_sub_classes_give_lnt_more_independent_dimensions_than_classes():
    assert np.linalg.matrix_rank(Reducer("lnt", 20).fit_transform(TABLE, LABELS), tol=1e-2) == 20


@pytest.mark.parametrize("method", ["hops", "lnt"])
def test_hop_features_beat_pca_on_digits_it_has_not_seen(method):
    assert neighbour_accuracy(Reducer(method, 20), PICTURES) > neighbour_accuracy(Reducer("pca", 20), PICTURES)


@pytest.mark.parametrize("pretrained", [False, True])
def test_fit_transform_extracts_each_pictures_features_once(pretrained, tmp_path, monkeypatch):
    reducer = Reducer("hops", 3, size=32, pretrained=pretrained and weights_file(tmp_path))
    counts, features = [], extraction.features
    monkeypatch.setattr(extraction, "features", lambda stages, rows: counts.append(len(rows)) or features(stages, rows))
    expected = reducer.fit(PICTURES[:40]).transform(PICTURES[:40])
    twice = sum(counts)
    counts.clear()
    np.testing.assert_array_equal(reducer.fit_transform(PICTURES[:40]), expected)
    assert sum(counts) == twice - 40


def test_textures_are_averaged_over_the_whole_picture():
    random = np.random.default_rng(0)
    ramps = [np.add.outer(np.arange(32) * down, np.arange(32) * across) for down, across in [(1, 0), (0, 1), (1, 1)]]
    textures = np.array([0.5 + 0.5 * np.sin(ramp + random.uniform(0, 7)) for ramp in ramps * 20])
    assert Reducer("hops", 3).fit(textures).model_.stages[0].cells == (1, 1)
    assert Reducer("hops", 3).fit(PICTURES[:60]).model_.stages[0].cells == (5, 5)


@pytest.mark.parametrize("method", ["pca", "random", "variance", "hops", "lnt"])
def test_a_saved_reducer_of_colour_pictures_gives_the_same_codes(method, tmp_path):
    pictures = np.random.default_rng(0).integers(256, size=(30, 12, 20, 3), dtype=np.uint8)
    reducer = Reducer(method, 3).fit(pictures, np.arange(30) % 3)
    reducer.save(tmp_path / "r.pixhop")
    loaded = pixhop.load(tmp_path / "r.pixhop")
    assert (loaded.method, loaded.dims, len(loaded.get_feature_names_out())) == (method, 3, 3)
    np.testing.assert_array_equal(loaded.transform(pictures), reducer.transform(pictures))


def test_a_saved_reducer_remembers_the_shape_of_flat_rows(tmp_path):
    reducer = Reducer("pca", 3, size=(4, 16), image_shape=(8, 8)).fit(TABLE)
    reducer.save(tmp_path / "r.pixhop")
    np.testing.assert_array_equal(pixhop.load(tmp_path / "r.pixhop").transform(TABLE), reducer.transform(TABLE))


def test_all_components_rebuild_the_pictures():
    reducer = Reducer("pca", 64, image_shape=(8, 8)).fit(TABLE)
    rebuilt = reducer.inverse_transform(reducer.transform(TABLE))
    np.testing.assert_allclose(rebuilt[..., 0], PICTURES / reducer.model_.preparation.white, atol=0.003)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sampled_from(["pca", "random", "variance", "lnt"]), st.integers(1, 9), st.integers(1, 5), st.integers(1, 6))
def test_tiny_tables_with_copies_and_constant_columns_give_codes_or_a_message(method, rows, columns, dims):
    table = np.random.default_rng(rows).integers(2, size=(rows, columns)) * np.arange(columns) + 0.1
    try:
        codes = Reducer(method, dims).fit_transform(table, np.arange(rows) % 2)
    except PixhopError as error:
        assert any(cause in str(error) for cause in ("at most", "all the same", "1 sample"))
    else:
        assert codes.shape == (rows, dims) and np.isfinite(codes).all()


@pytest.mark.parametrize(
    ("reducer", "inputs", "message"),
    [
        (Reducer("pca", 65), TABLE, "at most 64"),
        (Reducer("pca", 11), TABLE[:10], "at most 10"),
        (Reducer("random", 0.5), TABLE, "for pca, a share"),
        (Reducer("hops"), TABLE, "need pictures"),
        (Reducer("hops", size=5), PICTURES, "at least 8"),
        (Reducer("hops"), np.zeros((5, 9, 9), np.uint8), "all the same"),
        (Reducer("umap"), TABLE, "one of pca"),
        (Reducer(), TABLE * 1e20, "rescale"),
        (Reducer(), TABLE + 1e9, "column 2 varies too little"),
    ],
)
def test_impossible_requests_name_their_cause(reducer, inputs, message):
    with pytest.raises(PixhopError, match=message):
        reducer.fit(inputs)


@pytest.mark.parametrize("method", ["pca", "random", "variance", "lnt", "autoencoder"])
@pytest.mark.parametrize("inputs", [np.full((40, 3), 0.1), np.full((40, 9, 9), 7, np.uint8)], ids=["table", "pictures"])
def test_every_method_refuses_inputs_that_are_all_the_same(method, inputs):
    with pytest.raises(PixhopError, match="all the same"):
        Reducer(method, 1).fit(inputs, np.arange(40) % 2)


def test_lnt_takes_a_table_in_which_only_the_last_row_differs():
    table = np.r_[np.zeros((99, 2)), np.ones((1, 2))]
    assert np.ptp(Reducer("lnt", 1).fit_transform(table, np.arange(100) % 2)) > 0


def test_without_jax_an_autoencoder_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    monkeypatch.delitem(sys.modules, "pixhop.reduce.autoencoder", raising=False)
    with pytest.raises(PixhopError, match=r"needs jax: run pip install 'pixhop\[autoencoder\]'"):
        pixhop.AutoEncoder().fit(TABLE)
