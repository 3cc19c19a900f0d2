"""Clustering, as scikit-learn expects it."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pixhop import threads
from pixhop.arrays import Integers
from pixhop.cluster.clustering import cluster
from pixhop.estimators.inputs import checked_inputs
from pixhop.estimators.parameters import seed_of
from pixhop.options import Pretrained
from pixhop.reduce.plan import ClusterMethod, Kind


class ImageClusterer(ClusterMixin, BaseEstimator):
    """Group pictures, or the rows of a table, that have no labels.

    X is an array of count x height x width [x channels], a list of paths, PIL images or arrays, or a table.

    Parameters
    ----------
    n_clusters : int
    method : "spectral", "kmeans" or "autoencoder"
        Spectral clustering of hop features, k-means on the pixels, or k-means on an auto-encoder's codes.
    kind : optional
        The kind of `AutoEncoder`; "neighbour" by default.
    pretrained : bool or path
        Use the features of a network that was trained on photographs: downloaded once for True, or read from this file.
    image_shape : (height, width) or (height, width, channels), optional
        The shape of a picture, when X is flat rows of pixels.
    n_jobs : int, optional
        Threads. By default PIXHOP_THREADS, or every core.
    random_state : int, RandomState or None

    Attributes
    ----------
    labels_ : each picture's cluster; 0 is the largest
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        method: ClusterMethod = "spectral",
        kind: Kind | None = None,
        pretrained: Pretrained = False,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.kind = kind
        self.pretrained = pretrained
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        with threads.limited(self.n_jobs):
            inputs = checked_inputs(self, X)
            self._clustering = cluster(
                inputs, self.n_clusters, self.method, seed_of(self.random_state), self.kind, self.pretrained
            )
        self.labels_ = self._clustering.clusters
        return self

    def predict(self, X: Any) -> Integers:
        """The cluster of the nearest fitted picture or, after k-means, of the nearest centre."""
        check_is_fitted(self)
        with threads.limited(self.n_jobs):
            return self._clustering.assign(checked_inputs(self, X, self._clustering.space))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags
