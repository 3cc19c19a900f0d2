"""Dimension reduction, as scikit-learn expects it."""

import os
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from pixhop import threads
from pixhop.arrays import Floats
from pixhop.data.given import as_pictures
from pixhop.data.pictures import Pictures
from pixhop.errors import require
from pixhop.model import file
from pixhop.model.model import Model
from pixhop.reduce.inputs import Inputs, code_width, encoded
from pixhop.reduce.plan import Method, Plan, is_count
from pixhop.reduce.reducers import fit_reducer


class BaseReducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """What `Reducer` and `AutoEncoder` share: all but their parameters."""

    size: int | tuple[int, int] | None
    image_shape: tuple[int, ...] | None
    n_jobs: int | None
    random_state: int | np.random.RandomState | None

    def fit(self, X: Any, y: Any = None) -> Self:
        sides: Any = self.size if isinstance(self.size, tuple | list) else (self.size, self.size)
        whole = len(sides) == 2 and all(map(is_count, sides))
        require(self.size is None or whole, f"size is a number of pixels or (height, width), not {self.size!r}")
        plan = self._plan(size=(int(sides[0]), int(sides[1])) if whole else None, seed=seed_of(self.random_state))
        with threads.limited(self.n_jobs):
            inputs, labels = checked_inputs(self, X), None
            if plan.method == "lnt":
                require(y is not None, "lnt requires y to be passed, but the target y is None")
                check_classification_targets(y := column_or_1d(y, warn=True))
                require(len(y) == len(inputs), f"X has {len(inputs)} samples and y has {len(y)}")
                labels = np.unique(y, return_inverse=True)[1]
            self.model_ = fit_reducer(inputs, labels, plan)
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        with threads.limited(self.n_jobs):
            return encoded(self.model_, checked_inputs(self, X, self.model_))

    def inverse_transform(self, X: Any) -> Floats:
        """Rows of the table, or pictures at the working size: count x height x width x channels, with white at 1."""
        check_is_fitted(self)
        rows = self.model_.decode(check_array(X))
        return rows.reshape(-1, *self.model_.preparation.shape) if self.model_.preparation else rows

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, for `pixhop.load` and `pixhop reduce --using`."""
        check_is_fitted(self)
        file.save(self.model_, path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        tags.target_tags.required = getattr(self, "method", None) == "lnt"
        return tags

    @property
    def _n_features_out(self) -> int:
        return code_width(self.model_)

    def _plan(self, **common: Any) -> Plan:
        raise NotImplementedError


class Reducer(BaseReducer):
    """Reduce pictures or a table to a few float32 columns.

    X is a table, an array of count x height x width [x channels], or a list of paths, PIL images or arrays.

    Parameters
    ----------
    method : "pca", "random", "variance", "autoencoder", "hops" or "lnt"
        "hops" needs pictures, and "lnt" needs y. Neither has an `inverse_transform`.
    dims : int or float, optional
        Columns to keep or, for "pca", a share of the variance. By default 25, or as many as the data allow.
    size : int or (height, width), optional
        The size that pictures are brought to. By default it follows from the data.
    image_shape : (height, width) or (height, width, channels), optional
        The shape of a picture, when X is flat rows of pixels.
    n_jobs : int, optional
        Threads. By default PIXHOP_THREADS, or every core.
    random_state : int, RandomState or None

    Attributes
    ----------
    model_ : the fitted `Model`, which is plain data
    """

    def __init__(
        self,
        method: Method = "pca",
        dims: float | None = None,
        *,
        size: int | tuple[int, int] | None = None,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.method = method
        self.dims = dims
        self.size = size
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _plan(self, **common: Any) -> Plan:
        return Plan(method=self.method, dims=self.dims, **common)


def from_model(model: Model) -> BaseReducer:
    """A fitted `Reducer` or `AutoEncoder`, with the parameters that the model remembers."""
    from pixhop.estimators.autoencoder import AutoEncoder

    settings: dict[str, Any] = {**model.settings, "random_state": model.settings.get("seed", 0)}
    settings["dims"] = settings.get("share", code_width(model))
    settings["size"] = model.preparation.shape[:2] if model.preparation else None
    kind = AutoEncoder if settings.get("method") == "autoencoder" else Reducer
    reducer = kind(**{name: settings[name] for name in kind._get_param_names() if name in settings})
    reducer.model_ = model
    if not model.preparation:
        reducer.n_features_in_ = model.table_width
    return reducer


def checked_inputs(estimator: Any, X: Any, fitted: Model | None = None) -> Inputs:
    """X as pictures or as a table. Once there is a fitted model, that decides."""
    if fitted and fitted.preparation:
        return as_pictures(X, estimator.image_shape or fitted.preparation.shape, fitted.preparation.white)
    if not fitted and (estimator.image_shape is not None or _holds_pictures(X)):
        for name in "n_features_in_", "feature_names_in_":  # of a table that it was fitted on before
            vars(estimator).pop(name, None)
        return as_pictures(X, estimator.image_shape)
    return validate_data(estimator, X, dtype=[np.float64, np.float32], reset=not fitted)


def seed_of(random_state: Any) -> int:
    return int(random_state if isinstance(random_state, Integral) else check_random_state(random_state).randint(2**31))


def _holds_pictures(X: Any) -> bool:
    if isinstance(X, Pictures):
        return True
    if getattr(X, "ndim", 1) > 1:
        return bool(X.ndim > 2)
    first: Any = next(iter(X), None) if hasattr(X, "__iter__") else None
    return isinstance(first, str | os.PathLike) or hasattr(first, "getpixel") or np.ndim(first) > 1
