"""Sub-classes found by k-means. As targets, they lift the LNT's rank past classes - 1."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.learn.ridge import GroupSums
from pixhop.sources.sampling import stratified
from pixhop.sources.source import Batch, Source

_SAMPLE_ROWS = 8192
_DIMENSIONS = 100
_LEAST_MEMBERS = 2


@dataclass(frozen=True, eq=False)
class Subclasses:
    """Centres in a narrow projection of the features. A row belongs to the nearest centre of its own class."""

    projection: Array
    centres: Array
    owners: Integers  # each centre's class, sorted

    @classmethod
    def fit(cls, table: Source, per_class: int, seed: int, gains: Array | float = 1.0) -> Self:
        """Up to `per_class` for each class. `gains` scales the columns first, as `Ridge.gains` does."""
        from sklearn.cluster import KMeans
        from sklearn.exceptions import ConvergenceWarning
        from threadpoolctl import threadpool_limits

        classes = int(table.labels.max()) + 1
        most = max(_SAMPLE_ROWS, _LEAST_MEMBERS * per_class * classes)
        rows, labels, _ = table.where(stratified(table.labels, most, seed, least_share=classes)).whole()
        mean, gains = rows.mean(axis=0), np.broadcast_to(gains, rows.shape[1]).astype(rows.dtype)
        rows -= mean
        rows *= gains
        # One power iteration is near enough to the principal subspace for k-means.
        probes = np.random.default_rng(seed).standard_normal((rows.shape[1], _DIMENSIONS)).astype(rows.dtype)
        projection = np.linalg.qr(rows.T @ (rows @ probes))[0]
        points = rows @ projection
        # Half-way whitening keeps the first few directions from deciding every cluster.
        spread = np.sqrt(points.std(axis=0))
        spread += 1e-3 * spread.max() or 1
        points, projection = points / spread, gains[:, None] * projection / spread
        centres, present = [], np.unique(labels)
        with threadpool_limits(1, user_api="openmp"), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # equal rows only leave a sub-class empty
            for label in present:
                members = points[labels == label]
                count = int(np.clip(len(members) // _LEAST_MEMBERS, 1, per_class))
                centres.append(KMeans(count, n_init=1, max_iter=20, random_state=seed).fit(members).cluster_centers_)
        owners = np.repeat(present, [len(found) for found in centres])
        return cls(projection, np.concatenate(centres) + mean @ projection, owners)

    def __len__(self) -> int:
        return len(self.owners)

    def assign(self, batch: Batch) -> Integers:
        middle = self.centres.mean(axis=0)
        points, centres = batch.x @ self.projection - middle, self.centres - middle
        distances = (centres**2).sum(axis=1) - 2 * points @ centres.T
        return np.where(batch.y[:, None] == self.owners, distances, np.inf).argmin(axis=1)

    def sums(self, batch: Batch) -> GroupSums:
        """The statistic whose `covariance` is the right-hand side for `Ridge.solve`."""
        return GroupSums.of(batch.x, self.assign(batch), len(self))
