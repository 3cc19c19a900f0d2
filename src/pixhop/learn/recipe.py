"""What users ask for, and the settings of the pipeline that follow from it."""

from dataclasses import dataclass
from typing import Protocol

from pixhop.learn.rounds import DecisionPlan
from pixhop.learn.source import Source
from pixhop.model.hog import Hog
from pixhop.model.preparation import Preparation
from pixhop.model.stages import Hop


class HopPlan(Protocol):
    def fit(self, pictures: Source, classes: int, seed: int) -> tuple[Hop, ...]:
        """Fit hops in turn, each frozen before the next."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    preparation: Preparation
    hops: HopPlan
    hog: Hog | None = None
    decision: DecisionPlan
