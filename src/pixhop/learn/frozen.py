"""Rows on their way through stages that are frozen one after the other, so that no stage runs twice on a picture."""

from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Self

import numpy as np

from pixhop.arrays import Array, Shape
from pixhop.model import extraction
from pixhop.model.parts import Stage
from pixhop.sources.source import Batch, Source


@dataclass(frozen=True)
class Frozen:
    stages: tuple[Stage, ...]
    shape: Shape  # of the last stage's maps
    rows: Source  # those maps, flat, and then the features so far

    @classmethod
    def of(cls, pictures: Source) -> Self:
        """With no stages yet."""
        return cls((), pictures.sample(1, 0).x.shape[1:], pictures)

    def then(self, *stages: Stage) -> Self:
        """After these stages too, which are run anew on every pass until the result is `kept`."""
        shape = extraction.specs(stages, self.shape)[-1].shape
        return type(self)((*self.stages, *stages), shape, self.rows.map(partial(_through, stages, self.shape, True)))

    def kept(self, description: str) -> Self:
        return replace(self, rows=self.rows.kept(description))

    @property
    def maps(self) -> Source:
        return self.rows.map(partial(_maps, self.shape))

    def features(self, *last: Stage) -> Source:
        """Those of all the stages, once the `last` have run too."""
        return self.rows.map(partial(_through, last, self.shape, False))


def features_of(stages: tuple[Stage, ...], pictures: Batch) -> Array:
    return extraction.features(stages, pictures.x)


def _maps(shape: Shape, batch: Batch) -> Array:
    return batch.x.reshape(len(batch.x), -1)[:, : prod(shape)].reshape(-1, *shape)


def _through(stages: tuple[Stage, ...], shape: Shape, with_maps: bool, batch: Batch) -> Array:
    parts = []
    for chunk in map(batch.take, extraction.chunks(len(batch.x), shape)):
        maps, count = extraction.maps(stages, np.ascontiguousarray(_maps(shape, chunk))), len(chunk.x)
        features = [chunk.x.reshape(count, -1)[:, prod(shape) :], *extraction.columns(stages, maps)]
        parts.append(np.hstack([maps[-1].reshape(count, -1), *features] if with_maps else features))
    return np.concatenate(parts)
