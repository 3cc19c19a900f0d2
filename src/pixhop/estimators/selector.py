"""What DFT and RFT share: rank the columns by a loss, and keep the best."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from pixhop.arrays import Array
from pixhop.errors import is_count, require
from pixhop.estimators.parameters import check_count
from pixhop.estimators.tables import FLOATS
from pixhop.learn.features.dft import elbow

MAX_BINS = 1024


class LossSelector(SelectorMixin, BaseEstimator):
    def __init__(self, keep: str | int | float = "elbow", *, bins: int = 16) -> None:
        self.keep = keep
        self.bins = bins

    def fit(self, X: Any, y: Any) -> Self:
        _check_keep(self.keep)
        check_count(self.bins, "bins", 2)
        require(self.bins <= MAX_BINS, f"bins can be {MAX_BINS} at most")
        table, y = validate_data(self, X, y, dtype=FLOATS, ensure_all_finite=False)  # the first pass sees to it
        self.losses_ = self._losses(table, y, int(self.bins))
        self.order_ = np.argsort(self.losses_, kind="stable")
        self.loss_curve_, self.elbow_ = self.losses_[self.order_], elbow(self.losses_)
        self.n_kept_ = int(np.clip(self._count(table.shape[1]), 1, table.shape[1]))
        return self

    def _count(self, columns: int) -> int:
        if isinstance(self.keep, str):
            return self.elbow_
        return round(self.keep if isinstance(self.keep, Integral) else self.keep * columns)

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


def _check_keep(keep: Any) -> None:
    valid = is_count(keep) or (0 < float(keep) <= 1 if isinstance(keep, Real) else keep == "elbow")
    require(valid, f'keep must be "elbow", a count, or a fraction above 0 and up to 1, not {keep!r}')
