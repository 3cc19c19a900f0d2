"""Moving the borders between clusters to where linear discriminant analysis draws them (after Ding and Li, 2007)."""

import numpy as np

from pixhop.arrays import Floats, Integers
from pixhop.reduce.graph import group_means
from pixhop.reduce.neighbours import nearest
from pixhop.sources.statistics import mahalanobis_map

_STEPS = 10
_PENALTY = 0.1  # as a share of a column's mean variance within the clusters


def refined(points: Floats, clusters: Integers) -> Integers:
    """Fit to the clusters and let each point take its answer, a few times, unless that would empty a cluster.

    In a pretrained network's features, classes are nearly Gaussian, and a plane is steadier than a few neighbours.
    """
    for _ in range(_STEPS):
        sizes, means = np.bincount(clusters), group_means(points, clusters).astype(np.float32)
        offsets = points - means[clusters]
        covariance = (offsets.T @ offsets).astype(np.float64) / len(points)
        whiten = mahalanobis_map(covariance, _PENALTY * covariance.diagonal().mean() + 1e-6).astype(np.float32)
        # One more axis puts a small cluster further from every point, by as much as its prior is lower.
        centres = np.column_stack([means @ whiten, np.sqrt(2 * np.log(sizes.max() / sizes), dtype=np.float32)])
        moved = nearest(centres, np.pad(points @ whiten, [(0, 0), (0, 1)]), 1)[0][:, 0]
        if (moved == clusters).all() or len(np.unique(moved)) < len(sizes):
            break
        clusters = moved
    return clusters
