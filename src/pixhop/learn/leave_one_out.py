"""Leave-one-out scores of ridge regression on one-hot targets, in closed form."""

import numpy as np
import scipy.linalg

from pixhop.arrays import Array, Floats, Integers
from pixhop.sources.statistics import damped


def left_out_scores(
    features: Floats, labels: Integers, penalty: float, others: Floats | None = None
) -> tuple[Array, Array]:
    """Each row's scores, and its counterpart's in `others`, from the ridge regression on all the other rows."""
    mean, spread = features.mean(axis=0), features.std(axis=0)
    gains = 1 / (damped(spread) + 1e-6)
    table = (features - mean) * gains
    gram = table.T @ table + penalty * len(table) * np.eye(table.shape[1], dtype=np.float32)
    solved = table @ scipy.linalg.inv(gram)
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    shares = targets.mean(axis=0)
    weights = solved.T @ targets

    def fitted(rows: Floats) -> tuple[Array, Array]:
        return rows @ weights + shares, np.vecdot(solved, rows)[:, None] + 1 / len(table)

    own, leverage = fitted(table)
    residuals = (targets - own) / np.maximum(1 - leverage, 1e-6)
    other, influence = (own, leverage) if others is None else fitted((others - mean) * gains)
    return targets - residuals, other - influence * residuals


def wide_left_out_scores(table: Array, labels: Integers, penalty: float) -> Array:
    """Each row's scores from the dual form, which suits a table with more columns than rows."""
    rows, count = table.astype(np.float32), len(table)
    rows = (rows - rows.mean(axis=0)) / (damped(rows.std(axis=0)) + 1e-6)
    # The constant is a feature too large to be penalised, which makes it the intercept.
    inverse = scipy.linalg.inv((rows @ rows.T).astype(np.float64) + penalty * count * (np.eye(count) + 1e3))
    targets = np.eye(labels.max() + 1)[labels]
    return targets - inverse @ targets / inverse.diagonal()[:, None]
