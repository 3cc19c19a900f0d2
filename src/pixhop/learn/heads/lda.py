"""Linear discriminant analysis (Fisher, 1936), with a ridge penalty and equal priors.

It suits few pictures, as every row has a say in it. Logistic regression listens to the rows near a boundary, and hops
that were trained on few pictures leave none there.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pixhop.arrays import Array, Floats
from pixhop.learn.features.lnt import NormalEquations
from pixhop.learn.ridge import Ridge
from pixhop.model.affine import Affine
from pixhop.sources.source import Source


@dataclass(frozen=True, kw_only=True)
class Lda:
    penalty: float = 0.12  # a third or three times as much does about as well, so it is not searched for
    single: bool = False  # factorise in float32, which is twice as fast, and exact enough under a large penalty

    def fit(self, train: Source, held: Source | None, classes: int, seed: int) -> tuple[Affine, Floats]:
        """The map to the scores, and the held-out rows' scores from before it learned from them too."""
        sums = partial(NormalEquations.of, classes)
        equations = train.reduce(sums)
        affine = self._solved(equations)
        scores = (held or train.originals()).through(affine.by_blas)
        return self._solved(equations + held.reduce(sums)) if held else affine, scores

    def _solved(self, equations: NormalEquations) -> Affine:
        ridge = Ridge(equations.moments, self.penalty, damp=True, dtype=np.float32 if self.single else np.float64)
        weights = ridge.solve(covariance := equations.groups.covariance)
        mixing, bias = discriminants(weights.T @ covariance, equations.groups.shares)
        return Affine.centred(weights @ mixing, ridge.mean, bias)


def discriminants(explained: Array, shares: Array) -> tuple[Array, Array]:
    """The weights and bias that turn a ridge regression's centred guesses at one-hot targets into LDA's scores.

    `explained` is the covariance of those guesses with the targets, and `shares` are the targets' means.
    """
    shares = shares.clip(1e-12)
    # Woodbury's identity turns the regression on all the scatter into one on the scatter within the classes.
    mixing = np.linalg.inv(np.diag(shares) - explained).T
    distances = (explained * mixing).sum(axis=0) / shares
    unit = distances.mean() or 1  # brings the scores into the range that calibration searches
    return mixing / unit, -distances / unit / 2
