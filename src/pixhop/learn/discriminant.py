"""The presets' LNT for few pictures: plain least squares, read by the distance to each class's mean.

That is Fisher's discriminant, whose weights span the same space as those of least squares. Every row has a say in it.
The softmax fit listens to the rows near a boundary, and hops that were fitted to few pictures leave none there.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pixhop.learn.calibration import calibrated
from pixhop.learn.lnt import NormalEquations
from pixhop.learn.ridge import Ridge
from pixhop.learn.source import Source
from pixhop.model.stages import Affine


@dataclass(frozen=True, kw_only=True)
class DiscriminantLnt:
    penalty: float = 0.02  # a tenth or five times as much does about as well, so it is not searched for

    linear = absorbs = True

    def fit(self, train: Source, held: Source | None, classes: int, seed: int) -> tuple[Affine, ...]:
        sums = partial(NormalEquations.of, classes)
        equations, judges = train.reduce(sums), (held or train).originals()
        affine = self._solved(equations)
        sharpness = np.float32(calibrated(judges.through(affine), judges.labels)[0])
        if held:
            affine = self._solved(equations + held.reduce(sums))
        return (replace(affine, weights=affine.weights * sharpness, bias=affine.bias * sharpness),)

    def _solved(self, equations: NormalEquations) -> Affine:
        ridge = Ridge(equations.moments, self.penalty, floor=0.3)
        covariance, shares = equations.groups.covariance, equations.groups.shares.clip(1e-12)
        weights = ridge.solve(covariance)
        # Woodbury's identity turns the regression on all the scatter into one on the scatter within the classes.
        weights = np.linalg.solve(np.diag(shares) - weights.T @ covariance, weights.T).T
        distances = (covariance / shares * weights).sum(axis=0)
        unit = distances.mean() or 1  # brings the scores into the range that calibration searches
        return ridge.affine(weights / unit, -distances / unit / 2)
