"""Dimension reduction, as scikit-learn expects it."""

import os
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, column_or_1d

from pixhop import threads
from pixhop.arrays import Floats, Integers
from pixhop.errors import require
from pixhop.estimators.inputs import checked_inputs
from pixhop.estimators.parameters import seed_of, size_of, with_image_shape
from pixhop.estimators.tables import numbered
from pixhop.inference import Inputs, outputs
from pixhop.model import file
from pixhop.options import Pretrained
from pixhop.reduce.inputs import code_width, decoded
from pixhop.reduce.plan import Method, Plan
from pixhop.reduce.reducers import fit_codes, fit_reducer


class BaseReducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """What `Reducer` and `AutoEncoder` share: all but their parameters."""

    size: int | tuple[int, int] | None
    image_shape: tuple[int, ...] | None
    n_jobs: int | None
    random_state: int | np.random.RandomState | None

    def fit(self, X: Any, y: Any = None) -> Self:
        with threads.limited(self.n_jobs):
            self.model_ = with_image_shape(fit_reducer(*self._checked(X, y)), self.image_shape)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """The same codes as from `fit` and then `transform`, but features that fitting extracted are used again."""
        with threads.limited(self.n_jobs):
            model, codes = fit_codes(*self._checked(X, y))
        self.model_ = with_image_shape(model, self.image_shape)
        return codes

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        with threads.limited(self.n_jobs):
            return outputs(self.model_, checked_inputs(self, X, self.model_))

    def inverse_transform(self, X: Any) -> Floats:
        """Rows of the table, or pictures at the working size: count x height x width x channels, with white at 1."""
        check_is_fitted(self)
        rows = decoded(self.model_, check_array(X))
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

    def _checked(self, X: Any, y: Any) -> tuple[Inputs, Integers | None, Plan]:
        plan = self._plan(size=size_of(self.size), seed=seed_of(self.random_state))
        inputs, labels = checked_inputs(self, X), None
        if plan.method == "lnt":
            require(y is not None, "lnt requires y to be passed, but the target y is None")
            _, labels = numbered(column_or_1d(y, warn=True), least=1)
            require(len(labels) == len(inputs), f"X has {len(inputs)} samples and y has {len(labels)}")
        return inputs, labels, plan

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
    pretrained : bool or path
        Use the features of a network that was trained on photographs: downloaded once for True, or read from this file.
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
        pretrained: Pretrained = False,
        size: int | tuple[int, int] | None = None,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.method = method
        self.dims = dims
        self.pretrained = pretrained
        self.size = size
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _plan(self, **common: Any) -> Plan:
        return Plan(method=self.method, dims=self.dims, pretrained=self.pretrained, **common)
