"""What DFT and RFT share: rank the columns by a loss, and keep the best."""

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
from pixhop.estimators.tables import FLOATS
from pixhop.learn.features.dft import elbow

MAX_BINS = 1024


class LossSelector(SelectorMixin, BaseEstimator):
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
        self.losses_ = self._losses(table, y, int(self.bins))
        self.order_ = np.argsort(self.losses_, kind="stable")
        self.loss_curve_, self.elbow_ = self.losses_[self.order_], elbow(self.losses_)
        width = table.shape[1]
        count = keep if is_count else round(keep * width) if is_number else self.elbow_
        self.n_kept_ = int(np.clip(count, 1, width))
        return self

    def _losses(self, table: Array, y: Array, bins: int) -> Array:
        raise NotImplementedError

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.argsort(self.order_) < self.n_kept_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
