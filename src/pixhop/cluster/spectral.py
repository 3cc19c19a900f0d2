"""Spectral clustering that cuts a graph into more parts than are wanted, and then merges the best-linked ones.

k-means on k eigenvectors tends to halve a long class and leave two close ones together. Small parts are nearly
pure, and the links between them tell which belong together.
"""

import math
import warnings
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from pixhop.arrays import Array, Floats, Integers
from pixhop.reduce.graph import Graph, group_means, one_hot
from pixhop.reduce.inputs import sample

_PARTS_PER_CLUSTER, _LEAST_PARTS, _MOST_SPARE_PARTS, _LEAST_MEMBERS = 6, 20, 2000, 8
_EIGENVECTORS_PER_PART, _MOST_EIGENVECTORS = 0.4, 128
_DENSE_POINTS, _DENSE_CLUSTERS = 500, 100  # up to which dense arrays are the faster
_CELLS, _SMOOTHING_STEPS = 2000, 12
_FITTED_POINTS = 100  # for each part
_FAINT_LINK = 1e-3  # of a mean part's links


class Cut(NamedTuple):
    parts: Integers  # each point's
    zones: Integers  # each point's connected component; where there are very many, the small ones share a zone
    places: Floats  # each point's coordinates, which can be compared within its zone


def spectral_clusters(graph: Graph, k: int, seed: int) -> Integers:
    """Each point's cluster."""
    wanted = min(max(_PARTS_PER_CLUSTER * k, _LEAST_PARTS), k + _MOST_SPARE_PARTS)
    count = max(k, min(wanted, len(graph) // _LEAST_MEMBERS))
    return _smoothed(graph, _merged(graph, cut(graph, count, seed).parts, k))


def cut(graph: Graph, count: int, seed: int) -> Cut:
    """Cut a graph into `count` parts, by k-means on its eigenvectors. Larger zones get more of them."""
    components, sizes = graph.components, np.bincount(graph.components)
    pooled = (sizes * count < len(graph)) & (len(sizes) > count)
    keys = np.where(pooled[components], -1, components)
    names, zones, members = np.unique(keys, return_inverse=True, return_counts=True)
    extra = np.cumsum(members - 1) * (count - len(members)) // max(1, len(graph) - len(members))
    shares = 1 + np.diff(extra, prepend=0)

    parts, placed = np.zeros(len(graph), np.intp), []
    for zone, (name, share, first) in enumerate(zip(names, shares, shares.cumsum() - shares, strict=True)):
        rows = np.flatnonzero(zones == zone)
        wanted = min(max(math.ceil(_EIGENVECTORS_PER_PART * share), 10), _MOST_EIGENVECTORS, share)
        own = graph.points[rows] if name < 0 or share == 1 else _embedding(graph.links[rows][:, rows], wanted, seed)
        parts[rows] = first + _split(own, share, seed)
        placed.append((rows, own))
    places = np.zeros((len(graph), max(own.shape[1] for _, own in placed)), np.float32)
    for rows, own in placed:
        places[rows, : own.shape[1]] = own
    return Cut(np.unique(parts, return_inverse=True)[1], zones, places)


def kmeans(points: Array, count: int, seed: int, iterations: int = 300) -> KMeans:
    """With restarts where they are cheap. On one thread, as the order of its sums would otherwise move the result."""
    restarts = int(np.clip(1e8 // (points.size * count), 1, 10))
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # equal points only leave a part empty
        return KMeans(count, n_init=restarts, max_iter=iterations, random_state=seed).fit(points)


def _split(places: Floats, count: int, seed: int) -> Integers:
    if count == len(places):
        return np.arange(count)
    return kmeans(sample(places, _FITTED_POINTS * count, seed), count, seed, 20).predict(places)


def _embedding(links: scipy.sparse.csr_array, count: int, seed: int) -> Floats:
    """The leading eigenvectors of a random walk on one connected component, with rows of length 1."""
    solve = _eigenvectors if links.shape[0] <= 2 * _CELLS else _coarse_eigenvectors
    with threadpool_limits(1):
        return normalize(solve(links, count, np.random.default_rng(seed)))


def _eigenvectors(links: scipy.sparse.csr_array, count: int, random: np.random.Generator) -> Floats:
    size, scale = links.shape[0], scipy.sparse.diags_array(links.sum(axis=1, dtype=np.float64) ** -0.5)
    matrix = scale @ links @ scale
    if size <= _DENSE_POINTS:
        vectors = scipy.linalg.eigh(matrix.toarray())[1][:, -count:]
    else:
        vectors = scipy.sparse.linalg.eigsh(matrix, count, which="LA", v0=random.standard_normal(size), tol=1e-5)[1]
    return (scale @ vectors).astype(np.float32)


def _coarse_eigenvectors(links: scipy.sparse.csr_array, count: int, random: np.random.Generator) -> Floats:
    """Solve on a fixed number of cells, then smooth. Lanczos alone needs ever more steps as the graph grows."""
    lengths, centres = links.power(-1.0), random.choice(links.shape[0], _CELLS, replace=False)
    nearest = scipy.sparse.csgraph.dijkstra(lengths, indices=centres, return_predecessors=True, min_only=True)[2]
    cells = one_hot(np.unique(nearest, return_inverse=True)[1])
    vectors = cells @ _eigenvectors(cells.T @ links @ cells, count + count // 2, random)
    walk = normalize(links, "l1")
    for _ in range(_SMOOTHING_STEPS):
        vectors = walk @ vectors
    # The best vectors within their span (Rayleigh-Ritz).
    mass = (vectors.T @ (vectors * links.sum(axis=1)[:, None])).astype(np.float64)
    ridge = 1e-6 * np.eye(len(mass))
    return vectors @ scipy.linalg.eigh(vectors.T @ (links @ vectors), mass + ridge)[1][:, -count:].astype(np.float32)


def _merged(graph: Graph, parts: Integers, k: int) -> Integers:
    """Merge the two parts with the most links for their sizes, until k are left."""
    members = one_hot(parts)
    links = (members.T @ graph.links @ members).toarray().astype(np.float64)
    volumes = links.sum(axis=1)
    # A faint link to the nearest parts joins components that no edge does, and lets a small one go before a class.
    gaps = euclidean_distances(group_means(graph.points, parts)) + 1e-20
    bridges = scipy.sparse.csgraph.minimum_spanning_tree(scipy.sparse.csr_array(np.triu(gaps, 1))).tocoo()
    faint = _FAINT_LINK * volumes.mean() * bridges.data.mean() / (bridges.data + bridges.data.mean())
    links[bridges.row, bridges.col] += faint
    links[bridges.col, bridges.row] += faint

    closeness, owners = links / np.outer(volumes, volumes), np.arange(len(links))
    np.fill_diagonal(closeness, -np.inf)
    partners = closeness.argmax(axis=1)
    for _ in range(len(links) - k):
        kept = closeness[np.arange(len(links)), partners].argmax()
        gone = partners[kept]
        mean = np.average(closeness[[kept, gone]], axis=0, weights=volumes[[kept, gone]])
        closeness[kept] = closeness[:, kept] = mean
        closeness[gone] = closeness[:, gone] = -np.inf
        volumes[kept] += volumes[gone]
        owners[owners == gone] = kept
        # A mean is never above both of its terms, so only these rows can have a new best partner.
        stale = ((partners == kept) | (partners == gone)) & (owners == np.arange(len(links)))
        partners[stale] = closeness[stale].argmax(axis=1)
    return np.unique(owners, return_inverse=True)[1][parts]


def _smoothed(graph: Graph, clusters: Integers) -> Integers:
    """Let points at the borders follow their neighbours, unless that would empty a cluster."""
    for _ in range(3):
        votes = one_hot(clusters)
        if votes.shape[1] <= _DENSE_CLUSTERS:
            votes = votes.toarray()
        for _ in range(3):
            votes = graph.walk @ votes
        followed = votes.argmax(axis=1)
        if len(np.unique(followed)) < votes.shape[1]:
            break
        clusters = followed
    return clusters
