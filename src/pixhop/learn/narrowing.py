"""An LNT that may read only some of the features, because a budget has no room for all its weights."""

from dataclasses import dataclass, replace

import numpy as np

from pixhop.learn.rounds import LntPlan
from pixhop.learn.source import Source
from pixhop.model.stages import Affine

_SAMPLE_ROWS = 6000


@dataclass(frozen=True)
class Narrowed:
    """Fits `plan`, keeps the columns that move its scores most, and fits it again to those."""

    plan: LntPlan
    inputs: int

    @property
    def linear(self) -> bool:
        return self.plan.linear

    @property
    def absorbs(self) -> bool:
        return self.plan.absorbs

    def fit(self, train: Source, held: Source | None, classes: int, seed: int) -> tuple[Affine, ...]:
        (whole,) = self.plan.fit(train, held, classes, seed)
        if self.inputs >= len(whole.weights):
            return (whole,)
        spread = train.sample(_SAMPLE_ROWS, seed).x.std(axis=0)
        influence = np.linalg.norm(whole.weights, axis=1) * (spread + 0.3 * spread.mean())
        columns = np.sort(np.argsort(-influence, kind="stable")[: self.inputs])
        (narrow,) = self.plan.fit(train.columns(columns), held and held.columns(columns), classes, seed)
        return (replace(narrow, columns=columns),)
