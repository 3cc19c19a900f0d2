"""The settings of the pipeline. Presets and the paper's systems are different values of them."""

from dataclasses import dataclass, field
from typing import Protocol

from pixhop.arrays import Scalar
from pixhop.learn.augmentation import Distortion
from pixhop.learn.heads.cascade import CascadePlan
from pixhop.learn.heads.linear import LinearPlan
from pixhop.model.preparation import Preparation
from pixhop.model.stages.hog import Hog
from pixhop.model.stages.hop import Hop
from pixhop.sources.source import Source


class HopPlan(Protocol):
    def fit(self, pictures: Source, classes: int, seed: int) -> tuple[Hop, ...]:
        """Fit hops in turn, each frozen before the next."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    preparation: Preparation
    hops: HopPlan
    hog: Hog | None = None
    head: CascadePlan | LinearPlan
    held_share: float = 0.1  # of the training pictures, to choose settings by
    copies: int = 0  # distorted ones of each picture, for the head to learn from
    distortion: Distortion = field(default_factory=Distortion)
    folded: bool = False  # the hops have mirrored pairs of filters, and the head sees their sums
    int8: bool = False
    findings: dict[str, Scalar] = field(default_factory=dict)  # what the data were found to need, for people to read
