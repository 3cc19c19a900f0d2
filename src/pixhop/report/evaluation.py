"""A classifier's answers on labelled pictures, and the figures that follow from them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pixhop.arrays import Array, Floats, Integers, Scalar
from pixhop.dask_cluster import Cluster
from pixhop.data.dataset import Split, counted
from pixhop.inference import in_slices
from pixhop.model.model import Model
from pixhop.report.wording import percent

_Z = 1.959964  # 95% of a normal distribution lies within this many deviations


@dataclass(frozen=True, eq=False)
class ClassFigures:
    name: Scalar
    pictures: int
    recall: float | None  # None for a class without pictures
    precision: float | None  # and for one that was never the answer
    taken_for: Scalar  # its commonest wrong answer, if it has any


@dataclass(frozen=True, eq=False)
class Evaluation:
    classes: tuple[Scalar, ...]
    truth: Integers
    answers: Integers
    confidences: Floats

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def right(self) -> Array:
        return self.truth == self.answers

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays sound for few pictures and near 100%."""
        accuracy, pull = self.accuracy, _Z**2 / len(self)
        centre, reach = accuracy + pull / 2, math.sqrt(pull * accuracy * (1 - accuracy) + pull**2 / 4)
        return max(0.0, (centre - reach) / (1 + pull)), min(1.0, (centre + reach) / (1 + pull))

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that have pictures."""
        return float(np.mean([each.recall for each in self.by_class if each.recall is not None]))

    @cached_property
    def confusion(self) -> Integers:
        """Counts, with a row for each true class and a column for each answer."""
        count = len(self.classes)
        return np.bincount(self.truth * count + self.answers, minlength=count**2).reshape(count, count)

    @property
    def mistakes(self) -> Integers:
        return self.confusion - np.diag(self.confusion.diagonal())

    @cached_property
    def by_class(self) -> list[ClassFigures]:
        hits, answered = self.confusion.diagonal().tolist(), self.confusion.sum(axis=0).tolist()
        return [
            ClassFigures(
                name=name,
                pictures=(pictures := hit + int(wrong.sum())),
                recall=hit / pictures if pictures else None,
                precision=hit / answers if answers else None,
                taken_for=self.classes[wrong.argmax()] if wrong.any() else None,
            )
            for name, hit, answers, wrong in zip(self.classes, hits, answered, self.mistakes, strict=True)
        ]

    @property
    def worst_first(self) -> list[ClassFigures]:
        return sorted(self.by_class, key=lambda each: math.inf if each.recall is None else each.recall)

    def kept(self, threshold: float) -> tuple[float, float | None]:
        """The share of the pictures whose confidence reaches the threshold, and the accuracy on those."""
        sure = self.confidences >= threshold
        return float(sure.mean()), float(self.right[sure].mean()) if sure.any() else None

    def summary(self) -> dict[str, Any]:
        return {
            "accuracy": self.accuracy,
            "accuracy_interval": self.interval,
            "balanced_accuracy": self.balanced_accuracy,
            "n_test": len(self),
            "classes": self.classes,
            "recalls": [each.recall for each in self.by_class],
        }

    def headline(self, part: str) -> str:
        low, high = (percent(end, 2) for end in self.interval)
        pictures = counted(len(self), f"{part} picture")
        return f"Accuracy {percent(self.accuracy, 2)} on {pictures} (95% interval {low} to {high})"


def evaluate(model: Model, split: Split, cluster: Cluster | None = None) -> Evaluation:
    """Score a split whose labels number the model's classes."""
    assert split.labels is not None
    parts = [(part.argmax(axis=1), part.max(axis=1)) for part in in_slices(model, model, split.inputs, cluster)]
    answers, confidences = map(np.concatenate, zip(*parts, strict=True))
    return Evaluation(model.head.classes, split.labels, answers, confidences)
