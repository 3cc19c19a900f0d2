"""Holds an export's answers against Python's."""

from dataclasses import dataclass

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.data.pictures import Pictures
from pixhop.export.rounding import is_rounding
from pixhop.export.runners import Runner
from pixhop.inference import in_slices
from pixhop.model.model import Model

_CLOSE = 1e-4  # probabilities this near to Python's need no explaining


@dataclass(frozen=True, eq=False)
class Verification:
    expected: Integers  # Python's label for each picture
    labels: Integers  # the export's
    differences: Array  # the largest between the two's probabilities
    mismatched: Array  # whether they differ by more than rounding at a threshold or a tie can explain
    seconds: float  # a picture

    @property
    def agreement(self) -> float:
        return float((self.labels == self.expected).mean())

    @property
    def explained(self) -> int:
        """Pictures that got another label through rounding alone."""
        return int(((self.labels != self.expected) & ~self.mismatched).sum())


def verify(model: Model, pictures: Pictures, run: Runner) -> Verification:
    parts, seconds = [], 0.0
    for pixels in in_slices(np.asarray, model, pictures):
        features, answers = model.features(pixels), run(pixels)
        expected = model.head(features)
        differences = np.abs(answers.probabilities - expected).max(axis=1)
        chosen = np.take_along_axis(answers.probabilities, answers.labels[:, None], axis=1)[:, 0]
        mismatched = chosen != answers.probabilities.max(axis=1)  # also true of a NaN
        for row in np.flatnonzero(differences > _CLOSE):
            mismatched[row] |= not is_rounding(model, features[row], answers.probabilities[row])
        parts.append((expected.argmax(axis=1), answers.labels, differences, mismatched))
        seconds += answers.seconds
    expected_labels, labels, differences, mismatched = map(np.concatenate, zip(*parts, strict=True))
    return Verification(expected_labels, labels, differences, mismatched, seconds / len(pictures))
