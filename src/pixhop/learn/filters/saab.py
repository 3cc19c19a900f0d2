"""The Saab transform: a constant DC kernel, and the principal components of what it leaves as AC kernels."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy.linalg

from pixhop.arrays import Array


class SaabKernels(NamedTuple):
    """An orthonormal basis, DC first and then AC by falling variance. Leading axes stand for separate transforms."""

    kernels: Array  # ... x taps x kernels
    bias: Array  # centres the AC responses; DC keeps its level, which an absolute value would otherwise fold
    variances: Array

    @property
    def shares(self) -> Array:
        """Each kernel's share of the variance. Where nothing varies, DC has it all."""
        variances = self.variances.copy()
        variances[..., 0] += variances.sum(axis=-1) == 0
        return variances / variances.sum(axis=-1, keepdims=True)


def saab_kernels(mean: Array, covariance: Array) -> SaabKernels:
    """From the mean (... x taps) and covariance (... x taps x taps) of patches."""
    basis = _dc_first_basis(mean.shape[-1])
    dc, free = basis[:, :1], basis[:, 1:]
    # Solving within the DC-free subspace keeps AC kernels orthogonal to DC even where the patches have no variance.
    axes = free @ np.linalg.eigh(free.T @ covariance @ free)[1][..., ::-1]
    kernels = np.concatenate([np.broadcast_to(dc, (*mean.shape, 1)), axes], axis=-1)
    kernels *= np.sign(np.take_along_axis(kernels, np.abs(kernels).argmax(axis=-2, keepdims=True), axis=-2))
    bias = -np.einsum("...t,...tk->...k", mean, kernels)
    bias[..., 0] = 0
    return SaabKernels(kernels, bias, (kernels * (covariance @ kernels)).sum(axis=-2).clip(0))


def kernel_name(number: int) -> str:
    return f"ac{number}" if number else "dc"


@lru_cache(maxsize=4)
def _dc_first_basis(taps: int) -> Array:
    return scipy.linalg.helmert(taps, full=True).T
