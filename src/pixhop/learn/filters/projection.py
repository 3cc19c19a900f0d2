"""A 1x1 hop that narrows a hop's maps for the next one. It has a closed form."""

import numpy as np

from pixhop.arrays import Array, Pixels
from pixhop.kernels.integer import LARGEST
from pixhop.learn.filters import mirror
from pixhop.learn.quantising import integer_hop
from pixhop.model.stages.integer_hop import IntegerHop
from pixhop.sources.statistics import Moments, principal_axes

_VARIANCE_WEIGHT = 0.25  # of what varies most beside what the head uses, as later hops may need more than it did
_CLIPPED = 0.9995  # the quantile of the outputs' sizes that the bytes reach
_POSITIONS = 16_000


def projection(maps: Pixels, sensitivities: Array, count: int, mirrored: bool) -> IntegerHop:
    """Onto the directions that the auxiliary head leaned on, and after those the ones that vary most."""
    rows = maps.reshape(-1, maps.shape[3])
    rows = rows[:: len(rows) // _POSITIONS | 1].astype(np.float32)
    moments, used = Moments.of(rows), sensitivities.T @ sensitivities
    if mirrored:
        # The sum and the difference of a direction that mirroring keeps and one that it negates are a mirrored pair.
        half = np.eye(len(used) // 2) / np.sqrt(2)
        bases = np.vstack([half, half]), np.vstack([half, -half])
        weights = sum(
            basis @ _directions(basis.T @ moments.covariance @ basis, basis.T @ used @ basis, count // 2)
            for basis in bases
        )
    else:
        weights = _directions(moments.covariance, used, count)
    top = np.quantile(np.abs((rows[::5] - moments.mean) @ weights), _CLIPPED) + 1e-9
    weights = weights * min((LARGEST + 1) / 2 / top, LARGEST / (np.abs(weights).max() + 1e-30))
    bias, taps = (LARGEST + 1) / 2 - moments.mean @ weights, mirror.swapped(len(used)) if mirrored else None
    return integer_hop(weights[None, None], bias, moments.mean, mirrored_taps=taps)


def _directions(covariance: Array, used: Array, count: int) -> Array:
    variances, axes = principal_axes(covariance)
    root = axes * np.sqrt(variances + 1e-6 * variances[0] + 1e-3) @ axes.T
    used = root @ used @ root
    shares, directions = principal_axes(used / (used.trace() + 1e-30) + _VARIANCE_WEIGHT * root / root.trace())
    return np.linalg.solve(root, directions[:, :count]) * shares[:count] ** 0.25
