"""Holds an export's answers against Python's."""

from dataclasses import dataclass

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.data.pictures import Pictures
from pixhop.export.heads.base import Answers
from pixhop.export.kinds import head_exporter
from pixhop.export.runners import Runner
from pixhop.inference import in_slices
from pixhop.model.model import Model


@dataclass(frozen=True, eq=False)
class Verification:
    expected: Integers  # Python's label for each picture
    labels: Integers  # the export's
    guesses: tuple[Integers, Integers]  # the export's and Python's labels, with the best class in place of "unknown"
    differences: Array  # the largest between the two's results in floating point, such as probabilities
    mismatched: Array  # whether they differ by more than the head allows for rounding
    seconds: float  # a picture
    model: Model
    given: Answers  # all that the export answered

    @property
    def agreement(self) -> float:
        return float((self.labels == self.expected).mean())

    @property
    def explained(self) -> int:
        """Pictures that got another label through rounding alone."""
        return int(((self.labels != self.expected) & ~self.mismatched).sum())


def verify(model: Model, pictures: Pictures, run: Runner) -> Verification:
    parts, seconds, head = [], 0.0, head_exporter(model)
    answers: list[Answers] = []
    floats = [key for key, field in head.interface().results.items() if field.type is np.float32]
    for pixels in in_slices(np.asarray, model, pictures):
        features, (given, taken) = model.features(pixels), run(pixels)
        expected = head.answers(features)
        gaps = [np.abs(given[key] - expected[key]).reshape(len(pixels), -1) for key in floats]
        differences = np.hstack([np.zeros((len(pixels), 1)), *gaps]).max(axis=1)
        guesses = (each.get("guess", each["label"]) for each in (given, expected))
        parts.append((expected["label"], given["label"], *guesses, differences, head.mismatched(features, given)))
        seconds += taken
        answers.append(given)
    expected_labels, labels, own, python, differences, mismatched = map(np.concatenate, zip(*parts, strict=True))
    whole = {key: np.concatenate([given[key] for given in answers]) for key in answers[0]}
    seconds /= len(pictures)
    return Verification(expected_labels, labels, (own, python), differences, mismatched, seconds, model, whole)
