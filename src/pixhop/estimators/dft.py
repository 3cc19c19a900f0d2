"""The discriminant feature test, as a scikit-learn selector."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from pixhop.arrays import Array
from pixhop.errors import require
from pixhop.estimators.parameters import check_count
from pixhop.estimators.tables import FLOATS, numbered
from pixhop.learn.features.dft import dft_losses, elbow
from pixhop.sources.source import Source

MAX_BINS = 1024


class DFT(SelectorMixin, BaseEstimator):
    """Keep the columns through which one cut parts the classes best.

    A column's loss is the least weighted entropy that a cut between uniform bins leaves, with all classes weighted
    equally, divided by log(classes). It runs from 0 to 1, and a constant column scores 1.

    Parameters
    ----------
    keep : "elbow", int or float
        The columns up to the elbow of the loss curve, this many (or all, if there are fewer), or this fraction.
    bins : int

    Attributes
    ----------
    losses_ : one for each column
    order_ : the columns by rising loss
    loss_curve_ : the losses in that order
    elbow_ : how many columns come before the curve's elbow
    n_kept_ : how many are kept
    """

    def __init__(self, keep: str | int | float = "elbow", *, bins: int = 16) -> None:
        self.keep = keep
        self.bins = bins

    def fit(self, X: Any, y: Any) -> Self:
        keep: Any = self.keep
        is_count, is_number = isinstance(keep, Integral), isinstance(keep, Real)
        valid = keep > 0 and (is_count or keep <= 1) if is_number else keep == "elbow"
        require(valid, f'keep must be "elbow", a count, or a fraction above 0 and up to 1, not {keep!r}')
        check_count(self.bins, "bins", 2)
        require(self.bins <= MAX_BINS, f"bins can be {MAX_BINS} at most")
        table, y = validate_data(self, X, y, dtype=FLOATS, ensure_all_finite=False)  # the first pass sees to it
        classes, labels = numbered(y)
        self.losses_ = dft_losses(Source.of(table, labels), len(classes), int(self.bins))
        self.order_ = np.argsort(self.losses_, kind="stable")
        self.loss_curve_, self.elbow_ = self.losses_[self.order_], elbow(self.losses_)
        width = table.shape[1]
        count = keep if is_count else round(keep * width) if is_number else self.elbow_
        self.n_kept_ = int(np.clip(count, 1, width))
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.argsort(self.order_) < self.n_kept_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
