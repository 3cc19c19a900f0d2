"""The settings of the pipeline. Presets and the paper's systems are different values of them."""

from dataclasses import dataclass, field
from typing import Protocol

from pixhop.arrays import Scalar
from pixhop.learn.augmentation import Distortion
from pixhop.learn.heads.fitted import Fitted
from pixhop.model.parts import Head, Stage
from pixhop.model.preparation import Preparation
from pixhop.model.stages.normaliser import Ignored
from pixhop.sources.source import BATCH_ROWS, Source


class StagePlan(Protocol):
    def fit(self, pictures: Source, classes: int, seed: int) -> tuple[tuple[Stage, ...], Source]:
        """Stages, each frozen before the next, and the features that they give for these pictures."""


class HeadPlan(Protocol):
    def fit(self, train: Source, held: Source | None, classes: tuple[Scalar, ...], seed: int) -> Fitted[Head]:
        """A head for these features. No stage has learned from the `held` ones, so they may choose its settings."""


@dataclass(frozen=True, kw_only=True)
class Batching:
    rows: int = BATCH_ROWS  # the most pictures in a batch
    head_rows: int = 0  # batches of features are joined up to this many
    keep_pictures: bool = True  # once they are prepared; needless where they are read only once


@dataclass(frozen=True, kw_only=True)
class Recipe:
    preparation: Preparation
    stages: StagePlan
    head: HeadPlan
    ignores: Ignored = "nothing"  # what the normaliser among the stages takes out
    batching: Batching = field(default_factory=Batching)
    held_share: float = 0.1  # of the training pictures
    copies: int = 0  # distorted ones of each picture, which the stages and the head learn from too
    distortion: Distortion = field(default_factory=Distortion)
    enlargement: float = 1.0  # of the pictures that the copies are made from, over the working size
    unknown: bool = False  # the classifier also learns to tell pictures that are like none of these
    rival: "Recipe | None" = None  # is followed too, and wins if its head has the lower held-out loss
    findings: dict[str, Scalar] = field(default_factory=dict)  # what the data were found to need, for people to read
