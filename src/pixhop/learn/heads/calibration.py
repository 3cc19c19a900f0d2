"""Temperature scaling (Guo et al., 2017): the one factor that makes scores honest probabilities."""

import numpy as np
import scipy.optimize

from pixhop.arrays import Array, Integers

_LOG_BOUNDS = (-5.0, 6.0)


def calibrated(scores: Array, labels: Integers) -> tuple[float, Array]:
    """The inverse temperature of least log loss on rows that the scores were not fitted to, and each row's loss."""
    gaps = np.ascontiguousarray((scores - scores.max(axis=1, keepdims=True)).T)
    # Laplace's rule: n right answers leave a chance of 1 / (n + 2) of a wrong one, which keeps the factor finite.
    doubt = 1 / (len(labels) + 2)
    wanted = (1 - doubt) * gaps[labels, np.arange(len(labels))] + doubt * gaps.mean(axis=0)

    def losses(factor: float) -> Array:
        return np.log(np.exp(gaps * np.float32(factor)).sum(axis=0), dtype=np.float64) - factor * wanted

    best = scipy.optimize.minimize_scalar(
        lambda log: losses(np.exp(log)).mean(), bounds=_LOG_BOUNDS, options={"xatol": 1e-3}
    )
    return float(np.exp(best.x)), losses(np.exp(best.x))
