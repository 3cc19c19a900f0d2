"""From a model file to the estimator that fits it."""

import os
from typing import Any

from pixhop.estimators.classifier import PixHopClassifier
from pixhop.estimators.parameters import remembered
from pixhop.model.file import load_model
from pixhop.model.heads.classifier import Classifier
from pixhop.model.model import Model
from pixhop.reduce.inputs import code_width


def load(path: str | os.PathLike[str]) -> Any:
    """A fitted `PixHopClassifier`, or a fitted reducer if that is what the file holds."""
    model = load_model(path)
    return PixHopClassifier.from_model(model) if isinstance(model.head, Classifier) else _reducer(model)


def _reducer(model: Model) -> Any:
    from pixhop.estimators.autoencoder import AutoEncoder
    from pixhop.estimators.reducer import Reducer

    kind = AutoEncoder if model.settings.get("method") == "autoencoder" else Reducer
    size = model.preparation.shape[:2] if model.preparation else None
    reducer = remembered(kind, model, dims=model.settings.get("share", code_width(model)), size=size)
    if not model.preparation:
        reducer.n_features_in_ = model.table_width
    return reducer
