"""Reductions that are one matrix. Each gives an encoder and a decoder for a table of features."""

import math
from typing import TypeAlias

import numpy as np
from sklearn.decomposition import PCA
from sklearn.random_projection import GaussianRandomProjection

from pixhop.arrays import Array, Floats
from pixhop.errors import require
from pixhop.learn.features.lnt import NormalEquations
from pixhop.learn.features.subclasses import Subclasses
from pixhop.learn.ridge import Ridge
from pixhop.model.affine import Affine, Rectifier
from pixhop.reduce.plan import Plan
from pixhop.sources.source import Source
from pixhop.sources.statistics import MAX_COLUMNS, Moments, principal_axes

Pair: TypeAlias = tuple[Affine, Affine]


def affine(weights: Array, bias: Array, rectifier: Rectifier = "none") -> Affine:
    return Affine(weights=np.ascontiguousarray(weights, np.float32), bias=bias.astype(np.float32), rectifier=rectifier)


def pca(table: Floats, plan: Plan, whitening: float = 0.0) -> Pair:
    """Each component is divided by its variance to the power of `whitening`."""
    rows, columns = table.shape
    dims = plan.share or plan.count(min(rows, columns), f"{rows:,} rows of {columns:,} features")
    mean = table.mean(axis=0, dtype=np.float64)
    solver = "covariance_eigh" if plan.share and rows > columns else "auto"
    # Shifted first, as scikit-learn's fastest solver loses the digits of a table that lies far from zero.
    fitted = PCA(dims, copy=False, svd_solver=solver, iterated_power=4, random_state=plan.seed)
    fitted.fit(table - mean.astype(np.float32))
    variances = fitted.explained_variance_
    scales = np.maximum(variances, 1e-6 * variances[0]) ** whitening
    return Affine.centred(fitted.components_.T / scales, mean), affine(fitted.components_ * scales[:, None], mean)


def random_projection(table: Floats, plan: Plan) -> Pair:
    dims = plan.count(table.shape[1], f"{table.shape[1]:,} features")
    weights = GaussianRandomProjection(dims, random_state=plan.seed).fit(table[:1]).components_.T
    mean = table.mean(axis=0, dtype=np.float64)
    return Affine.centred(weights, mean), affine(np.linalg.pinv(weights), mean)


def most_varying(table: Floats, plan: Plan) -> Pair:
    """Keep the columns with the most variance as they are. The way back gives the others their means."""
    dims = plan.count(table.shape[1], f"{table.shape[1]:,} features")
    columns = np.argsort(-table.var(axis=0, dtype=np.float64), kind="stable")[:dims]
    back, mean = np.zeros((dims, table.shape[1])), table.mean(axis=0, dtype=np.float64)
    back[np.arange(dims), columns], mean[columns] = 1, 0
    encoder = Affine(weights=np.eye(dims, dtype=np.float32), bias=np.zeros(dims, np.float32), columns=columns)
    return encoder, affine(back, mean)


def lnt(features: Source, width: int, plan: Plan) -> Affine:
    """The LNT of the classes gives classes - 1 dimensions, and that of k-means sub-classes gives the rest."""
    classes = len(np.unique(features.labels))
    require(classes > 1, "lnt needs two classes or more, and there is one class")
    require(width <= MAX_COLUMNS, f"lnt takes at most {MAX_COLUMNS:,} columns: reduce with pca first")
    wanted = plan.count(width, f"{width:,} features")
    subclasses = Subclasses.fit(features, 1 if wanted < classes else math.ceil(2 * wanted / classes), plan.seed)
    dims = plan.count(min(width, len(subclasses) - 1), f"the {len(subclasses):,} sub-classes of these rows")

    equations = features.reduce(lambda batch: NormalEquations(Moments.of(batch.x), subclasses.sums(batch)))
    moments, sums = equations.moments, equations.groups
    weights = Ridge(moments, 1e-3 + 0.3 * width / moments.count, damp=True).solve(sums.covariance)

    members = subclasses.owners[:, None] == np.unique(subclasses.owners)
    of_classes = weights @ members
    within = weights - of_classes @ (members * sums.counts[:, None] / (sums.counts @ members)).T
    leading = []
    for filters, count in (of_classes, min(dims, classes - 1)), (within, max(0, dims - classes + 1)):
        leading.append(filters @ principal_axes(filters.T @ moments.covariance @ filters)[1][:, :count])
    return Affine.centred(np.hstack(leading), moments.mean)
