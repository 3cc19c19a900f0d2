"""A classifier's answers on labelled pictures, and the figures that follow from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial

import numpy as np

from pixhop.arrays import Array, Floats, Integers, Scalar
from pixhop.dask_cluster import Cluster
from pixhop.data.dataset import Split
from pixhop.inference import decisions, in_slices
from pixhop.model.model import Model

_Z = 1.959964  # 95% of a normal distribution lies within this many deviations


@dataclass(frozen=True, eq=False)
class ClassFigures:
    name: Scalar
    pictures: int
    recall: float | None  # None for a class without pictures
    interval: tuple[float, float] | None  # the recall's
    precision: float | None  # and for one that was never the answer
    taken_for: Scalar  # its commonest wrong answer, if it has any


@dataclass(frozen=True, eq=False)
class Evaluation:
    classes: tuple[Scalar, ...]
    truth: Integers
    answers: Integers
    confidences: Floats
    runners_up: Integers
    likeliest: Integers  # the answers without an operating point
    unknown: Array
    groups: Integers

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
        return share_interval(self.right, self.groups)

    @property
    def unknown_share(self) -> float:
        return float(self.unknown.mean())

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
        members = np.split(np.argsort(self.truth), self.confusion.sum(axis=1).cumsum()[:-1])
        right = self.right
        return [
            ClassFigures(
                name=name,
                pictures=len(rows),
                recall=hit / len(rows) if len(rows) else None,
                interval=share_interval(right[rows], self.groups[rows]) if len(rows) else None,
                precision=hit / answers if answers else None,
                taken_for=self.classes[wrong.argmax()] if wrong.any() else None,
            )
            for name, rows, hit, answers, wrong in zip(
                self.classes, members, hits, answered, self.mistakes, strict=True
            )
        ]

    @property
    def worst_first(self) -> list[ClassFigures]:
        return sorted(self.by_class, key=lambda each: math.inf if each.recall is None else each.recall)


def evaluate(model: Model, split: Split, cluster: Cluster | None = None) -> Evaluation:
    """Score a split whose labels number the model's classes."""
    assert split.labels is not None
    parts = map(_columns, in_slices(partial(decisions, model), model, split.inputs, cluster))
    columns: list[Array] = [split.labels, *map(np.concatenate, zip(*parts, strict=True)), split.groups]
    return Evaluation(model.head.classes, *columns)


def pooled(evaluations: Sequence[Evaluation]) -> Evaluation:
    """The pictures of several folds, one fold after the other."""
    columns = ([getattr(each, field.name) for each in evaluations] for field in fields(Evaluation)[1:])
    return Evaluation(evaluations[0].classes, *map(np.concatenate, columns))


def _columns(records: Array) -> tuple[Array, ...]:
    probabilities, answers = records["probabilities"], records["guess"].copy()
    chosen = np.arange(probabilities.shape[1]) == answers[:, None]
    runners_up = np.where(chosen, -1, probabilities).argmax(axis=1)
    return answers, probabilities[chosen], runners_up, probabilities.argmax(axis=1), records["unknown"].copy()


def share_interval(right: Array, groups: Integers) -> tuple[float, float]:
    """Wilson's 95% interval, which stays sound for few pictures and near 100%.

    Ten frames of a clip say no more than one, so the count is Kish's effective number of groups.
    """
    sizes = np.unique(groups, return_counts=True)[1]
    share, pull = float(right.mean()), _Z**2 * float((sizes**2).sum()) / len(groups) ** 2
    centre, margin = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return max(0.0, (centre - margin) / (1 + pull)), min(1.0, (centre + margin) / (1 + pull))
