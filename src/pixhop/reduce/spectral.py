"""Spectral clustering that cuts a graph into more parts than are wanted, and then joins the best-linked ones.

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

_PARTS_PER_CLUSTER, _LEAST_MEMBERS, _MOST_SPARE_PARTS = 10, 8, 2000
_EIGENVECTORS_PER_PART, _MOST_EIGENVECTORS = 0.4, 128
_DENSE_POINTS = 500
_FAINT_LINK = 1e-3  # of a mean part's links


class Cut(NamedTuple):
    parts: Integers  # each point's
    zones: Integers  # each point's connected piece; where there are very many, the small ones share a zone
    places: Floats  # each point's coordinates, which can be compared within its zone


def spectral_clusters(graph: Graph, k: int, seed: int) -> Integers:
    """Each point's cluster."""
    count = max(k, min(_PARTS_PER_CLUSTER * k, len(graph) // _LEAST_MEMBERS, k + _MOST_SPARE_PARTS))
    return _settled(graph, _joined(graph, cut(graph, count, seed).parts, k))


def cut(graph: Graph, count: int, seed: int) -> Cut:
    """Cut a graph into `count` parts, by k-means on its eigenvectors. Larger zones get more of them."""
    pieces, sizes = graph.pieces, np.bincount(graph.pieces)
    pooled = (sizes * count < len(graph)) & (len(sizes) > count)
    names, zones, members = np.unique(np.where(pooled[pieces], -1, pieces), return_inverse=True, return_counts=True)
    extra = np.cumsum(members - 1) * (count - len(members)) // max(1, len(graph) - len(members))
    shares = 1 + np.diff(extra, prepend=0)

    parts, placed = np.zeros(len(graph), np.intp), []
    for zone, (name, share, first) in enumerate(zip(names, shares, shares.cumsum() - shares, strict=True)):
        rows = np.flatnonzero(zones == zone)
        wanted = min(max(math.ceil(_EIGENVECTORS_PER_PART * share), 10), _MOST_EIGENVECTORS, share)
        own = graph.points[rows] if name < 0 or share == 1 else _embedding(graph.links[rows][:, rows], wanted, seed)
        parts[rows] = first + (np.arange(share) if share == len(rows) else kmeans(own, share, seed, 20).labels_)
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


def _embedding(links: scipy.sparse.csr_array, count: int, seed: int) -> Floats:
    """The leading eigenvectors of one connected piece, with rows of length 1."""
    size, scale = links.shape[0], scipy.sparse.diags_array(links.sum(axis=1) ** np.float32(-0.5))
    matrix = scale @ links @ scale
    with threadpool_limits(1):
        if size <= _DENSE_POINTS:
            vectors = scipy.linalg.eigh(matrix.toarray())[1][:, -count:]
        else:
            start = np.random.default_rng(seed).standard_normal(size, np.float32)
            vectors = scipy.sparse.linalg.eigsh(matrix, count, which="LA", v0=start, tol=1e-3)[1]
    return normalize(vectors)


def _joined(graph: Graph, parts: Integers, k: int) -> Integers:
    """Join the two parts with the most links for their sizes, until k are left."""
    members = one_hot(parts)
    links = (members.T @ graph.links @ members).toarray().astype(np.float64)
    volumes = links.sum(axis=1)
    # A faint link to the nearest parts joins pieces that no edge does, and lets a small clump go before a class.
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


def _settled(graph: Graph, clusters: Integers) -> Integers:
    """Let points at the borders follow their neighbours, unless that would empty a cluster."""
    for _ in range(3):
        votes = one_hot(clusters)
        for _ in range(3):
            votes = graph.walk @ votes
        followed = votes.argmax(axis=1)
        if len(np.unique(followed)) < votes.shape[1]:
            break
        clusters = followed
    return clusters
