"""The head that finds a defect."""

from dataclasses import dataclass

import numpy as np

from pixhop.arrays import Array, Pixels
from pixhop.errors import require
from pixhop.kernels.integer import LARGEST
from pixhop.model.parts import Cost, Head

LABELS = "good", "anomaly"
HIGHEST_SCORE = 16 * LARGEST


@dataclass(frozen=True, eq=False, kw_only=True)
class Detector(Head):
    """Its features are a map of distances, one a place. A picture's score is that of its worst window of 3 x 3 places,
    and above the threshold it is an anomaly.

    Its outputs are the score, and the x and y of the first worst window's middle in the prepared picture.
    """

    task = "detector"
    integer = True

    rows: int
    columns: int
    first: int  # the pixel in the middle of the first place, down and across
    step: int  # pixels from one place to the next
    threshold: int

    def __call__(self, features: Pixels) -> Array:
        scores = self.windows(features).reshape(features.shape)
        y, x = np.divmod(scores.argmax(axis=1), self.columns)
        return np.stack([scores.max(axis=1), self.first + self.step * x, self.first + self.step * y], 1, dtype=np.int32)

    def windows(self, features: Pixels) -> Array:
        return window_scores(features.reshape(-1, self.rows, self.columns))

    def check(self, width: int) -> None:
        require(self.rows > 0 and self.rows * self.columns == width, "its map does not fit its features")
        require(0 <= self.first < 1 << 12 and 0 < self.step < 1 << 12, "its places are wrong")
        require(0 <= self.threshold < HIGHEST_SCORE, "its threshold is wrong")

    def costs(self) -> list[Cost]:
        return [Cost("worst window", f"threshold {self.threshold}", (3,), 1, 9 * self.rows * self.columns)]


def window_scores(distances: Pixels) -> Array:
    """Sums around each place of pictures x rows x columns, weighted 1, 2, 1 down and across. The edges repeat."""
    padded = np.pad(distances.astype(np.int32), [(0, 0), (1, 1), (1, 1)], "edge")
    down = padded[:, :-2] + 2 * padded[:, 1:-1] + padded[:, 2:]
    return down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:]
