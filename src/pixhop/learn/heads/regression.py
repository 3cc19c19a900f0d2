"""The regressor's head: ridge regression on the value itself or on its bins, whichever held-out pictures favour.

Narrow bins suit a value that a picture shows exactly, such as a needle's angle, and wide ones a value that it only
hints at. Regression on the value itself suits one that adds up, such as a count. One factorisation serves them all.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from pixhop.arrays import Array, Floats, Scalar
from pixhop.learn.bins import LEVELS, Bins, Scale
from pixhop.learn.features.lnt import Regression
from pixhop.learn.heads.fitted import Fitted
from pixhop.learn.quantising import integer_affine
from pixhop.learn.ridge import Ridge
from pixhop.model.affine import Affine
from pixhop.model.heads.regressor import BIN_STEPS, Regressor, differences
from pixhop.sources.source import Batch, Source
from pixhop.sources.statistics import Moments

_HELD_ROWS = 2500
_REACH = 3  # widths of a bump
# A turn moves the value only roughly on a dial that is seen from the side. The head leaves the turned copies out if
# its error then falls to this share.
_CLEARLY_LOWER = 0.9


class Choice(NamedTuple):
    bins: Bins | None  # None regresses on the value itself
    penalty: float


@dataclass(frozen=True, kw_only=True)
class RegressionPlan:
    scale: Scale
    candidates: tuple[Bins, ...]  # the first serves if no pictures are held out
    penalties: tuple[float, ...] = (0.01, 0.1, 1)

    def fit(self, train: Source, held: Source | None, classes: tuple[Scalar, ...], seed: int) -> Fitted[Regressor]:
        """It learns from the `held` rows too, once they have made the choice."""
        if not held:
            return Fitted(self.head(self.sums(train), Choice(self.candidates[0], self.penalties[0])))
        unseen, turned = held.originals().sample(_HELD_ROWS, seed), _turned(train)
        sums = self.sums(train.where(~turned))
        errors = self.errors(sums, unseen)
        if turned.any():
            all_sums = sums + self.sums(train.where(turned))
            all_errors = self.errors(all_sums, unseen)
            if min(errors.values()) < _CLEARLY_LOWER * min(all_errors.values()):
                held = held.where(~_turned(held))
            else:
                sums, errors = all_sums, all_errors
        choice = min(errors, key=errors.__getitem__)
        return Fitted(self.head(sums + self.sums(held), choice), loss=errors[choice])

    def sums(self, rows: Source) -> Moments:
        """Of the features, and then of every candidate's targets."""
        return rows.reduce(partial(_joint_moments, np.hstack(list(self._targets().values()))))

    def errors(self, sums: Moments, held: Batch) -> dict[Choice, float]:
        """The mean absolute error of each choice, winsorised so that one unreadable picture does not decide."""
        values = self.scale.low + held.y / LEVELS * (self.scale.high - self.scale.low)
        return {
            choice: _winsorised_mean(np.abs(differences(head(held.x), values, self.scale.period)))
            for penalty in self.penalties
            for choice, head in self._heads(sums, penalty)
        }

    def head(self, sums: Moments, choice: Choice) -> Regressor:
        return dict(self._heads(sums, choice.penalty))[choice]

    def _targets(self) -> dict[Bins | None, Floats]:
        targets: dict[Bins | None, Floats] = {bins: bins.targets(bool(self.scale.period)) for bins in self.candidates}
        if not self.scale.period:
            targets[None] = np.linspace(0, 1, LEVELS + 1, dtype=np.float32)[:, None]
        return targets

    def _heads(self, sums: Moments, penalty: float) -> Iterator[tuple[Choice, Regressor]]:
        widths = {bins: targets.shape[1] for bins, targets in self._targets().items()}
        regression = Regression.of(sums, len(sums.mean) - sum(widths.values()))
        ridge = Ridge(regression.moments, penalty, damp=True, dtype=np.float32)
        edges = np.cumsum(list(widths.values()))[:-1]
        weights, means = np.hsplit(ridge.solve(regression.covariance), edges), np.split(regression.means, edges)
        for bins, own, mean in zip(widths, weights, means, strict=True):
            yield Choice(bins, penalty), self._rounded(Affine.centred(own, ridge.mean, mean), ridge.mean, bins)

    def _rounded(self, affine: Affine, mean: Array, bins: Bins | None) -> Regressor:
        (scores, unit), scale = integer_affine(affine, mean), self.scale
        span, circular = scale.high - scale.low, bool(scale.period)
        if bins is None:
            steps = int(np.clip(round(1 / unit), 1, 1 << 29))
            return Regressor(scores=scores, reach=0, bounds=(0, steps), origin=scale.low, step=span * unit)
        first, steps = BIN_STEPS * bins.first(circular), BIN_STEPS * bins.gaps(circular)
        return Regressor(
            scores=scores,
            reach=min(math.ceil(_REACH * bins.width), (len(scores.bias) - 1) // 2),
            bounds=(first, first + steps - circular),
            origin=scale.low - first * span / steps,
            step=span / steps,
            period=scale.period,
        )


def _turned(rows: Source) -> Array:
    """A mask of the copies whose value is not their picture's."""
    _, firsts, pictures = np.unique(rows.ids, return_index=True, return_inverse=True)
    turned: Array = rows.labels != rows.labels[firsts][pictures]
    return turned


def _winsorised_mean(errors: Array) -> float:
    return float(errors.clip(max=np.quantile(errors, 0.95, method="higher")).mean())


def _joint_moments(targets: Floats, batch: Batch) -> Moments:
    return Moments.of(np.hstack([batch.x, targets[batch.y]], dtype=np.float32))
