"""From a model file to the estimator that fits it."""

import os
from typing import Any

from pixhop.estimators.base import PixHopEstimator
from pixhop.estimators.classifier import PixHopClassifier
from pixhop.estimators.detector import PixHopDetector
from pixhop.estimators.parameters import remembered
from pixhop.estimators.regressor import PixHopRegressor
from pixhop.model.file import load_model
from pixhop.model.model import Model
from pixhop.reduce.inputs import code_width

_ESTIMATORS: dict[str, type[PixHopEstimator]] = {
    "classifier": PixHopClassifier,
    "detector": PixHopDetector,
    "regressor": PixHopRegressor,
}


def load(path: str | os.PathLike[str]) -> Any:
    """The fitted estimator that the file holds, such as a `PixHopClassifier` or a reducer."""
    model = load_model(path)
    kind = _ESTIMATORS.get(model.head.task)
    return kind.from_model(model) if kind else _reducer(model)


def _reducer(model: Model) -> Any:
    from pixhop.estimators.autoencoder import AutoEncoder
    from pixhop.estimators.reducer import Reducer

    kind = AutoEncoder if model.settings.get("method") == "autoencoder" else Reducer
    size = model.preparation.shape[:2] if model.preparation else None
    reducer = remembered(kind, model, dims=model.settings.get("share", code_width(model)), size=size)
    if not model.preparation:
        reducer.n_features_in_ = model.table_width
    return reducer
