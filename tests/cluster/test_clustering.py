import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, make_blobs, make_circles, make_moons
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.estimator_checks import parametrize_with_checks

from pixhop import ImageClusterer, PixhopError
from pixhop.reduce import neighbours
from pixhop.reduce.agreement import agreement

DIGITS = load_digits()


def recovers(table, truth):
    return adjusted_rand_score(truth, ImageClusterer(len(set(truth))).fit_predict(table)) == 1


@parametrize_with_checks([ImageClusterer(3)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_spectral_beats_kmeans_on_digits_and_assigns_new_ones():
    pictures, labels = DIGITS.images[:1200], DIGITS.target[:1200]
    spectral, plain = ImageClusterer(10).fit(pictures), ImageClusterer(10, method="kmeans").fit(pictures)
    assert agreement(labels, spectral.labels_)["nmi"] > agreement(labels, plain.labels_)["nmi"] + 0.1 > 0.75
    assert (np.diff(np.bincount(spectral.labels_)) <= 0).all()
    assert agreement(DIGITS.target[1200:], spectral.predict(DIGITS.images[1200:]))["nmi"] > 0.8
    for fitted in spectral, plain:
        np.testing.assert_array_equal(fitted.predict(pictures), fitted.labels_)
    np.testing.assert_array_equal(ImageClusterer(10, n_jobs=2).fit_predict(pictures), spectral.labels_)


def test_rings_are_found_whatever_the_columns_units():
    table, truth = make_circles(600, noise=0.04, factor=0.5, random_state=0)
    assert recovers(np.column_stack([table * [1000, 0.01] + [0, 5], np.full(600, 0.3) + 1e-16 * truth]), truth)


@pytest.mark.parametrize("components", [32, 128, 256])
def test_more_principal_components_do_not_drown_the_clusters(components):
    table, truth = make_blobs(1000, 300, centers=5, cluster_std=1, center_box=(-1, 1), random_state=0)
    clusters = ImageClusterer(5).fit_predict(PCA(components, random_state=0).fit_transform(table))
    assert agreement(truth, clusters)["accuracy"] > 0.95


def test_a_wide_table_is_clustered_whatever_its_columns_units():
    table, truth = make_blobs(300, 40, centers=3, cluster_std=4, random_state=0)
    noise = np.random.default_rng(0).normal(size=(300, 3))
    assert recovers(np.column_stack([table * np.logspace(-3, 1, 40), 1e4 * noise]), truth)


@pytest.mark.parametrize("sizes", [[100, 100, 100], [600, 15, 15], [12] * 30])
def test_as_many_pieces_as_clusters(sizes):
    centres = [(10 * (at % 6), 10 * (at // 6) + at) for at in range(len(sizes))]
    assert recovers(*make_blobs(sizes, centers=centres, cluster_std=0.3, random_state=0))


@pytest.mark.parametrize("clumps", [6, 80])
def test_more_pieces_than_clusters_are_joined_by_distance(clumps):
    sides = np.arange(clumps) % 2
    centres = np.random.default_rng(0).normal(size=(clumps, 3)) + 30 * sides[:, None]
    table, clump = make_blobs(14 * clumps, centers=centres, cluster_std=0.001, random_state=0)
    assert recovers(table, sides[clump])


def test_pictures_that_differ_in_brightness_alone():
    levels = np.r_[np.arange(10, 40), np.arange(200, 230)].astype(np.uint8)
    assert recovers(np.tile(levels[:, None, None], (1, 16, 16)), levels > 100)


def test_copies_change_nothing():
    table, _ = make_circles(300, noise=0.04, factor=0.5, random_state=0)
    copied = np.r_[np.arange(300), np.repeat([0, 1, 2], 40)]
    alone, clusters = ImageClusterer(2).fit_predict(table), ImageClusterer(2).fit_predict(table[copied])
    assert adjusted_rand_score(alone[copied], clusters) == 1


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.sampled_from(["spectral", "kmeans"]), st.integers(1, 40), st.integers(1, 12), st.integers(1, 5))
def test_any_k_gives_k_clusters_or_a_message(method, rows, k, values):
    table = np.random.default_rng(rows).integers(values, size=(rows, 2)).astype(float)
    different = len(np.unique(table, axis=0))
    if k > different:
        with pytest.raises(PixhopError, match=f"cannot make {k} clusters"):
            ImageClusterer(k, method=method).fit(table)
    else:
        clusters = ImageClusterer(k, method=method).fit_predict(table)
        assert set(clusters) == set(range(k))
        assert len(np.unique(np.column_stack([table, clusters]), axis=0)) == different


def test_matched_accuracy_pairs_each_class_with_one_cluster():
    assert agreement(np.array([0, 0, 0, 0, 1, 1]), np.array([5, 5, 7, 7, 9, 9]))["accuracy"] == pytest.approx(4 / 6)


@pytest.mark.parametrize(("exact", "width", "least"), [(True, 8, 0.999), (False, 3, 0.98), (False, 40, 0.9)])
def test_neighbours_agree_with_scikit_learn(exact, width, least, monkeypatch, capfd):
    monkeypatch.setattr(neighbours, "EXACT_POINTS", 7000 if exact else 100)
    points = make_blobs(7000, width, centers=50, random_state=0)[0] + 1e4
    found, _ = neighbours.nearest(points, points[:200], 10)
    wanted = NearestNeighbors(n_neighbors=10).fit(points).kneighbors(points[:200], return_distance=False)
    assert np.mean([np.isin(ours, theirs) for ours, theirs in zip(found, wanted, strict=True)]) > least
    assert not capfd.readouterr().err


def test_approximate_search_always_finds_enough(monkeypatch):
    monkeypatch.setattr(neighbours, "EXACT_POINTS", 10)
    points = np.random.default_rng(0).normal(size=(400, 2))
    assert all(len(set(row) - {-1}) == 300 for row in neighbours.nearest(points, points[:5], 300)[0])


def test_a_large_graph_is_cut_through_its_cells():
    table, truth = make_moons(12_000, noise=0.11, random_state=0)
    assert agreement(truth, ImageClusterer(2).fit_predict(table))["accuracy"] > 0.99
