"""Holds an export's answers against Python's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.data.pictures import Pictures
from pixhop.export.heads.base import Answers
from pixhop.export.kinds import head_exporter
from pixhop.export.runners import Runner
from pixhop.inference import in_slices
from pixhop.model.model import Model


@dataclass(frozen=True, eq=False, kw_only=True)
class Verification:
    model: Model
    given: Answers  # by the export
    python: Answers
    mismatched: Array  # for each picture, whether the two differ by more than the head allows for rounding
    seconds: float  # that the export takes for a picture

    @property
    def labels(self) -> Integers:
        return self.given["label"]

    @property
    def expected(self) -> Integers:
        return self.python["label"]

    @property
    def guesses(self) -> tuple[Integers, Integers]:
        """A classifier's best classes, even for unknown pictures: the export's, and then Python's."""
        return self.given["guess"], self.python["guess"]

    @property
    def agreement(self) -> float:
        return float((self.labels == self.expected).mean())

    @property
    def explained(self) -> int:
        """Pictures that got another label through rounding alone."""
        return int(((self.labels != self.expected) & ~self.mismatched).sum())

    @property
    def differences(self) -> Array:
        """For each picture, the largest between the two's results in floating point, such as probabilities."""
        gaps = (np.abs(self.given[key] - own) for key, own in self.python.items() if own.dtype.kind == "f")
        return np.column_stack([np.zeros(len(self.labels)), *gaps]).max(axis=1)


def verify(model: Model, pictures: Pictures, run: Runner) -> Verification:
    head, results, python, mismatched = head_exporter(model), [], [], []
    for pixels in in_slices(np.asarray, model, pictures):
        features, result = model.features(pixels), run(pixels)
        results.append(result)
        python.append(head.answers(features))
        mismatched.append(head.mismatched(features, result.answers))
    return Verification(
        model=model,
        given=_concatenated([result.answers for result in results]),
        python=_concatenated(python),
        mismatched=np.concatenate(mismatched),
        seconds=sum(result.seconds for result in results) / len(pictures),
    )


def _concatenated(slices: Sequence[Answers]) -> Answers:
    return {key: np.concatenate([each[key] for each in slices]) for key in slices[0]}
