"""From a model file to the estimator that fits it."""

import os
from typing import Any

from pixhop.estimators.classifier import PixHopClassifier
from pixhop.model.file import load_model


def load(path: str | os.PathLike[str]) -> Any:
    """A fitted `PixHopClassifier`, or a fitted reducer if that is what the file holds."""
    model = load_model(path)
    if model.rounds:
        return PixHopClassifier.from_model(model)
    from pixhop.estimators.reducer import from_model

    return from_model(model)
