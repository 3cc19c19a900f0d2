"""The settings of the pipeline. Presets and the paper's systems are different values of them."""

from dataclasses import dataclass, field
from typing import Protocol

from pixhop.learn.augmentation import Distortion
from pixhop.learn.rounds import DecisionPlan
from pixhop.learn.source import Source
from pixhop.model.hog import Hog
from pixhop.model.model import Scalar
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
    copies: int = 0  # distorted ones of each picture, for the decision to learn from
    distortion: Distortion = field(default_factory=Distortion)
    folded: bool = False  # the hops have twin atoms, and the decision sees their sums
    int8: bool = False
    findings: dict[str, Scalar] = field(default_factory=dict)  # what the data were found to need, for people to read
