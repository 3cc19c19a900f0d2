"""Clustering pictures or a table."""

from dataclasses import dataclass

import numpy as np

from pixhop.arrays import Array, Floats, Integers
from pixhop.cluster.discriminant import refined
from pixhop.cluster.space import fit_space, points_in
from pixhop.cluster.spectral import kmeans, spectral_clusters
from pixhop.errors import check_choice, is_count, require
from pixhop.inference import Inputs
from pixhop.model.model import Model
from pixhop.options import Pretrained
from pixhop.reduce.graph import Graph, group_means
from pixhop.reduce.inputs import unreduced
from pixhop.reduce.neighbours import nearest
from pixhop.reduce.plan import MAX_GROUPS, ClusterMethod, Kind, Plan
from pixhop.reduce.reducers import fit_codes


@dataclass(frozen=True, eq=False)
class Clustering:
    clusters: Integers  # each row's, numbered from the largest
    distances: Array  # each row's, from the middle of its cluster
    space: Model
    anchors: Floats  # a new row goes where the nearest of these went
    anchor_clusters: Integers

    def assign(self, inputs: Inputs) -> Integers:
        return self.anchor_clusters[nearest(self.anchors, points_in(self.space, inputs), 1)[0][:, 0]]


def cluster(
    inputs: Inputs, k: int, method: ClusterMethod, seed: int, kind: Kind | None = None, pretrained: Pretrained = False
) -> Clustering:
    check_choice(method, ClusterMethod, "the method")
    require(is_count(k) and k <= MAX_GROUPS, f"the number of clusters must be 1 to {MAX_GROUPS:,}, not {k!r}")
    require(k <= len(inputs), f"cannot make {k:,} clusters of n_samples={len(inputs):,}")
    require(method == "autoencoder" or kind is None, "a kind needs the method autoencoder")
    if method == "autoencoder":
        plan = Plan(method="autoencoder", kind=kind or "neighbour", seed=seed, pretrained=pretrained)
        space, points = fit_codes(inputs, None, plan)
    elif k > 1 and (method == "spectral" or pretrained):
        space, points = fit_space(inputs, seed, pretrained)
    else:
        space = unreduced(inputs)
        points = points_in(space, inputs)

    if method == "spectral" and k > 1:
        graph = Graph.of(points)
        require(k <= len(graph), _too_many(k, len(graph)))
        anchors, anchor_clusters = graph.points, spectral_clusters(graph, k, seed)
        anchor_clusters = refined(anchors, anchor_clusters) if pretrained else anchor_clusters
        clusters = anchor_clusters[graph.point_of]
    else:
        fitted = kmeans(points, k, seed)
        anchors, anchor_clusters, clusters = fitted.cluster_centers_, np.arange(k), fitted.labels_
    sizes = np.bincount(clusters, minlength=k)
    require(sizes.all(), _too_many(k, len(np.unique(clusters))))

    numbers = np.argsort(np.argsort(-sizes, kind="stable"))
    offsets = points - group_means(points, clusters).astype(np.float32)[clusters]
    return Clustering(numbers[clusters], np.linalg.norm(offsets, axis=1), space, anchors, numbers[anchor_clusters])


def _too_many(k: int, different: int) -> str:
    return f"cannot make {k:,} clusters: only {different:,} of the inputs can be told apart"
