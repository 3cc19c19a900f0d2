"""How a classifier does when the light or the camera changes a little."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from pixhop.arrays import Array, Pixels
from pixhop.dask_cluster import Cluster
from pixhop.data.dataset import Split
from pixhop.data.pictures import slice_rows
from pixhop.inference import decisions, in_slices
from pixhop.kernels.warp import warp
from pixhop.model.model import Model
from pixhop.report.wording import percent
from pixhop.sources.sampling import stratified

_PICTURES = 250
_STEEP_FALL = 0.15  # in accuracy
_FEWEST_LOST = 5  # pictures; a small sample loses fewer by chance


class Condition(NamedTuple):
    name: str
    accuracy: float
    unknown_share: float
    wrong_share: float  # wrong and not unknown, and so acted on


@dataclass(frozen=True)
class Robustness:
    pictures: int
    conditions: list[Condition]  # the first is the pictures as they are

    @classmethod
    def of(cls, model: Model, scored: Split, cluster: Cluster | None = None) -> Self:
        """From a sample of the pictures, which are changed at the working size."""
        assert scored.labels is not None and model.preparation
        sample = scored.take(stratified(scored.labels, min(_PICTURES, slice_rows(model.preparation)), 0, least_share=0))
        pixels, conditions = np.concatenate(list(in_slices(np.asarray, model, sample.inputs, cluster))), []
        for name, changed in _variants(pixels):
            records = decisions(model, changed)
            right, unknown = records["guess"] == sample.labels, records["unknown"]
            conditions.append(Condition(name, *(float(each.mean()) for each in (right, unknown, ~right & ~unknown))))
        return cls(len(sample), conditions)

    @property
    def steep_falls(self) -> list[Condition]:
        least = self.conditions[0].accuracy - max(_STEEP_FALL, (_FEWEST_LOST - 0.5) / self.pictures)
        return [each for each in self.conditions if each.accuracy < least]

    def summary(self) -> list[dict[str, Any]]:
        return [each._asdict() for each in self.conditions]

    def lines(self) -> list[str]:
        falls = ", ".join(f"to {percent(each.accuracy, 0)} under {each.name}" for each in self.steep_falls)
        advice = "if that can happen, add such pictures or see --vary"
        return [f"Accuracy falls from {percent(self.conditions[0].accuracy, 0)} {falls}: {advice}"] if falls else []


def _variants(pixels: Pixels) -> Iterator[tuple[str, Pixels]]:
    yield "no change", pixels
    yield "exposure × 0.6", _warped(pixels, gains=0.6)
    yield "exposure × 1.3", _warped(pixels, gains=1.3)
    if pixels.shape[3] == 3:
        yield "a warm cast", _warped(pixels, gains=np.array([1.15, 1, 0.85]))
    yield "blur", _blurred(pixels)
    yield "a shift of 6%", _warped(pixels, shift=0.06)
    yield "a turn of 10°", _warped(pixels, degrees=10)


def _warped(pixels: Pixels, gains: Array | float = 1, shift: float = 0, degrees: float = 0) -> Pixels:
    count, height, width, channels = pixels.shape
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    matrix = np.array([[cos, -sin, round(shift * height)], [sin, cos, round(shift * width)]], np.float32)
    tones = np.zeros((count, channels, 3), np.float32)
    tones[:, :, 1] = gains
    return warp(pixels, np.tile(matrix, (count, 1, 1)), tones, height, width)


def _blurred(pixels: Pixels) -> Pixels:
    """By weights of 1, 2 and 1 along each side."""
    sums = np.pad(pixels, [(0, 0), (1, 1), (1, 1), (0, 0)], "edge").astype(np.uint16)
    sums = sums[:, :-2] + 2 * sums[:, 1:-1] + sums[:, 2:]
    return ((sums[:, :, :-2] + 2 * sums[:, :, 1:-1] + sums[:, :, 2:] + 8) >> 4).astype(np.uint8)
