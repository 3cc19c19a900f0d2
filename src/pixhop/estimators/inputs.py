"""X for the estimators that take pictures."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from pixhop.dask_cluster import Cluster
from pixhop.data.given import as_pictures, is_path_or_image
from pixhop.data.pictures import Pictures
from pixhop.estimators.tables import FLOATS
from pixhop.inference import Inputs
from pixhop.model.model import Model
from pixhop.model.preparation import Preparation


def pictures_for(
    preparation: Preparation,
    X: Any,
    image_shape: Sequence[int] | None,
    cluster: Cluster | None = None,
    bgr: bool = False,
) -> Pictures:
    """Pictures for a fitted model. Flat rows of its working size need no `image_shape`."""
    flat = getattr(X, "shape", ())[1:] == (math.prod(preparation.shape),)
    return as_pictures(X, preparation.shape if flat and image_shape is None else image_shape, cluster, bgr)


def checked_inputs(estimator: Any, X: Any, fitted: Model | None = None) -> Inputs:
    """X as pictures or as a table. Once there is a fitted model, that decides."""
    if fitted and fitted.preparation:
        return as_pictures(X, estimator.image_shape or fitted.preparation.shape)
    if not fitted and (estimator.image_shape is not None or _holds_pictures(X)):
        for name in "n_features_in_", "feature_names_in_":  # of a table that it was fitted on before
            vars(estimator).pop(name, None)
        return as_pictures(X, estimator.image_shape)
    return validate_data(estimator, X, dtype=FLOATS, reset=not fitted)


def _holds_pictures(X: Any) -> bool:
    if isinstance(X, Pictures):
        return True
    if getattr(X, "ndim", 1) > 1:
        return bool(X.ndim > 2)
    first: Any = next(iter(X), None) if hasattr(X, "__iter__") else None
    return is_path_or_image(first) or np.ndim(first) > 1
