"""The Saab transform of patches, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from pixhop import threads
from pixhop.arrays import Array
from pixhop.errors import require
from pixhop.estimators.parameters import check_count
from pixhop.estimators.tables import FLOATS, precise_rows
from pixhop.learn.filters.saab import kernel_name, saab_kernels
from pixhop.sources.statistics import Moments


class Saab(TransformerMixin, BaseEstimator):
    """One constant DC kernel, and as AC kernels the principal components of the patches without their DC.

    X has one patch a row. Patches with more axes, such as count x 5 x 5 x 3, are flattened.

    Parameters
    ----------
    n_components : int, optional
        The most kernels to keep, DC included.
    threshold : float
        The least share of the variance that a kept AC kernel has.

    Attributes
    ----------
    components_ : kernels x taps, orthonormal, DC first
    bias_ : added to the responses. It centres those of the AC kernels, and is 0 for DC.
    explained_variance_ : of each response
    energies_ : each kernel's share of the patches' variance
    """

    def __init__(self, n_components: int | None = None, *, threshold: float = 0.0) -> None:
        self.n_components = n_components
        self.threshold = threshold

    def fit(self, X: Any, y: Any = None) -> Self:
        return self._learn(X, None)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add a batch. The result is that of one `fit` on all the batches so far."""
        return self._learn(X, getattr(self, "moments_", None))

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        patches = validate_data(self, _flat(X), dtype=FLOATS, reset=False)
        return patches @ self.components_.T.astype(patches.dtype) + self.bias_.astype(patches.dtype)

    def inverse_transform(self, X: Any) -> Array:
        """Flat patches from responses. The kernels that were left out are taken at their mean."""
        check_is_fitted(self)
        responses = check_array(X, dtype=FLOATS)
        require(responses.shape[1] == len(self.bias_), f"expected {len(self.bias_)} columns, not {responses.shape[1]}")
        mean = self.moments_.mean
        deviations = responses - (self.components_ @ mean + self.bias_)
        return (deviations @ self.components_ + mean).astype(responses.dtype, copy=False)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)  # checks them
        return np.array([kernel_name(number) for number in range(len(self.bias_))], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _learn(self, X: Any, before: Moments | None) -> Self:
        check_count(self.n_components, "n_components", optional=True)
        require(0 <= self.threshold <= 1, f"threshold must be from 0 to 1, not {self.threshold!r}")
        patches = validate_data(self, _flat(X), dtype=FLOATS, reset=before is None)
        with threads.serial_blas():
            moments = precise_rows(patches).moments()
            self.moments_ = moments if before is None else before + moments
            saab = saab_kernels(self.moments_.mean, self.moments_.covariance)
        kept = slice(min(1 + np.count_nonzero(saab.shares[1:] >= self.threshold), self.n_components or np.inf))
        self.components_, self.bias_ = saab.kernels.T[kept], saab.bias[kept]
        self.explained_variance_, self.energies_ = saab.variances[kept], saab.shares[kept]
        return self


def _flat(X: Any) -> Any:
    return X.reshape(len(X), np.prod(X.shape[1:])) if isinstance(X, np.ndarray) and X.ndim > 2 else X
