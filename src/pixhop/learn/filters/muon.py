"""The Muon optimiser (Jordan et al., 2024): Nesterov momentum, with each step orthogonalised."""

import numpy as np

from pixhop.arrays import Floats

_MOMENTUM = 0.3  # low, as a hop trains for only a few hundred steps, and each gradient comes a step late


class Muon:
    def __init__(self, weights: Floats) -> None:
        self._velocity = np.zeros_like(weights)

    def direction(self, gradient: Floats) -> Floats:
        self._velocity = _MOMENTUM * self._velocity + gradient
        return orthogonalised(gradient + _MOMENTUM * self._velocity)


def orthogonalised(step: Floats) -> Floats:
    """Evens out the singular values, so that the filters do not all move alike: three Newton-Schulz iterations."""
    tall = len(step) > step.shape[1]
    wide = (step.T if tall else step) / (np.linalg.norm(step) + 1e-20)
    for _ in range(3):
        gram = wide @ wide.T
        wide = 3.4445 * wide + (2.0315 * gram @ gram - 4.775 * gram) @ wide
    return wide.T if tall else wide
