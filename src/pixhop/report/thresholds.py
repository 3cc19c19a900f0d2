"""Thresholds for `predict --min-confidence`, from the confidences that a classifier really gave."""

import math
from typing import NamedTuple

import numpy as np

from pixhop.arrays import Array, Floats

_SHARES_KEPT = (1.0, 0.98, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.25)


class Threshold(NamedTuple):
    value: float
    kept: int  # pictures whose confidence reaches it
    wrong: int  # of those
    suggested: bool


def thresholds(confidences: Floats, right: Array) -> list[Threshold]:
    """From none to one that keeps about a quarter of the pictures.

    The suggested one keeps half or more. It has the best share of mistakes stopped, less the share of right answers
    lost (Youden's index). None is suggested where that gains nothing.
    """
    values, places = np.unique(confidences.astype(float).round(7), return_inverse=True)  # as predict rounds them
    kept, wrong = (np.bincount(rows, minlength=len(values))[::-1].cumsum()[::-1] for rows in (places, places[~right]))
    gains = (kept - wrong) / max(right.sum(), 1) - wrong / max(wrong[0], 1)
    best = int(np.where(2 * kept >= len(right), gains, -np.inf).argmax()) if right.any() and wrong[0] else 0
    cuts = {best, *(int(np.abs(kept - share * len(right)).argmin()) for share in _SHARES_KEPT)}
    return [
        Threshold(
            _shortest(*values[at - 1 : at + 1].tolist()) if at else 0, int(kept[at]), int(wrong[at]), 0 < at == best
        )
        for at in sorted(cuts)
    ]


def _shortest(low: float, high: float) -> float:
    """The number with the fewest decimals that is above `low` and not above `high`."""
    rounded = (math.floor(high * 10**digits) / 10**digits for digits in range(1, 16))
    return next((value for value in rounded if low < value <= high), high)
