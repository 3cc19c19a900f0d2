"""What the estimators that take tables share: checks, and sources of rows."""

import numpy as np
from sklearn.utils.multiclass import check_classification_targets

from pixhop.arrays import Array, Integers
from pixhop.data.limits import MAX_CLASSES
from pixhop.errors import PixhopError, require
from pixhop.sources.source import Batch, Source
from pixhop.sources.statistics import MAX_COLUMNS

FLOATS = [np.float64, np.float32]  # other types become the first


def numbered(y: Array, least: int = 2) -> tuple[Array, Integers]:
    """The classes, and each row's place among them."""
    check_classification_targets(y)
    classes, labels = np.unique(y, return_inverse=True)
    require(least <= len(classes) <= MAX_CLASSES, f"y needs 2 to {MAX_CLASSES:,} classes, not {len(classes)} class(es)")
    return classes, labels


def measurements(y: Array) -> Array:
    """Continuous targets, as finite float64 numbers."""
    try:
        values = np.asarray(y, np.float64)
    except (TypeError, ValueError) as error:
        raise PixhopError(f"y must hold numbers: {error}") from error
    require(np.isfinite(values).all(), "y has NaN or infinity")
    return values


def precise_rows(table: Array, labels: Integers | None = None) -> Source:
    """Batches in float64 for a covariance matrix, so that how the rows are cut up does not show in it."""
    check_width(table)
    return Source.of(table, labels).map(_as_float64)


def check_width(table: Array) -> None:
    width = table.shape[1]
    require(width <= MAX_COLUMNS, f"{width:,} columns are more than {MAX_COLUMNS:,}: select or reduce them first")


def _as_float64(batch: Batch) -> Array:
    return np.asarray(batch.x, np.float64)
