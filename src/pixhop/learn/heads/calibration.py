"""Temperature scaling (Guo et al., 2017): the one factor that makes scores honest probabilities."""

import numpy as np
import scipy.optimize

from pixhop.arrays import Array, Floats, Integers
from pixhop.model.heads.classifier import softmax

_LOG_BOUNDS = (-5.0, 9.0)
_CHANCE = 0.12  # how far the factor's logarithm varies on a few hundred pictures


def laplace_doubt(right: int) -> float:
    """The chance of a wrong answer that is left after so many right ones, by Laplace's rule of succession."""
    return 1 / (right + 2)


def calibrated(scores: Array, labels: Integers, smoothed: bool = True) -> tuple[float, Array]:
    """The inverse temperature of least log loss on rows that the scores were not fitted to, and each row's loss."""
    gaps = np.ascontiguousarray((scores - scores.max(axis=1, keepdims=True)).T)
    doubt = laplace_doubt(len(labels)) if smoothed else 0.0  # keeps the factor finite where every answer is right
    wanted = (1 - doubt) * gaps[labels, np.arange(len(labels))] + doubt * gaps.mean(axis=0)

    def losses(factor: float) -> Array:
        return np.log(np.exp(gaps * np.float32(factor)).sum(axis=0), dtype=np.float64) - factor * wanted

    best = scipy.optimize.minimize_scalar(
        lambda log: losses(np.exp(log)).mean(), bounds=_LOG_BOUNDS, options={"xatol": 1e-3}
    )
    return float(np.exp(best.x)), losses(np.exp(best.x))


def inverse_temperature(
    scores: Array, labels: Integers, typical: Floats, doubt: float, originals: Integers | slice = slice(None)
) -> float:
    """That of least log loss, unless the `typical` scores would then leave less than `doubt` to the other classes.

    A few pictures that are all right call for an endless factor. Smoothing their labels would bound it too, but that
    charges most for a class far from the rest, and leaves two classes that are near each other unsure.

    Rows other than the `originals` are distorted copies. They steady the factor from seed to seed, but may be harder
    than real pictures, so they move it only a little.
    """

    def excess(log: float) -> float:
        return float(softmax(typical * np.float32(np.exp(log))).max(axis=1).mean(dtype=float) - 1 + doubt)

    own, steadied = (
        np.log(calibrated(scores[rows], labels[rows], smoothed=False)[0]) for rows in (originals, slice(None))
    )
    low, high = _LOG_BOUNDS[0], np.clip(steadied, own - _CHANCE, own + _CHANCE)
    if excess(high) > 0:
        high = low if excess(low) >= 0 else scipy.optimize.brentq(excess, low, high, xtol=1e-3)
    return float(np.exp(high))
