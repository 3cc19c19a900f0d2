"""A sequence of stages, from prepared pictures to features. With no stages, those are the pixels in 0..1."""

from collections.abc import Sequence
from math import prod

import numpy as np

from pixhop import threads
from pixhop.arrays import Array, Pixels, Shape
from pixhop.errors import require
from pixhop.model.parts import Spec, Stage
from pixhop.model.stages.hop import as_floats

MAX_MAP_VALUES = 1 << 26  # in one picture's maps; real models stay under a hundredth of it
_CHUNK_VALUES = 1 << 17
_DEEP_STAGES = 16  # each so many make room for as many pictures again


def maps(stages: Sequence[Stage], pixels: Array) -> list[Array]:
    """The pictures, and then each stage's output."""
    made = [pixels]
    for stage in stages:
        made.append(stage(made))
    return made


def last_maps(stages: Sequence[Stage], pixels: Pixels) -> Array:
    """The last stage's output, a few pictures at a time."""
    spans = chunks(len(pixels), pixels.shape[1:], len(stages))
    return np.concatenate([maps(stages, pixels[span])[-1] for span in spans])


def specs(stages: Sequence[Stage], shape: Shape) -> list[Spec]:
    """What `maps` gives for one picture of this shape."""
    made = [Spec(shape, 255)]
    for stage in stages:
        made.append(stage.output(made))
    return made


def features(stages: Sequence[Stage], pixels: Pixels) -> Array:
    """Every stage's features, side by side."""
    if not stages:
        return as_floats(pixels).reshape(len(pixels), prod(pixels.shape[1:]))
    if len(pixels) > 1 and len(spans := chunks(len(pixels), pixels.shape[1:], len(stages))) > 1:
        return np.concatenate([features(stages, pixels[span]) for span in spans])
    return np.concatenate(columns(stages, maps(stages, pixels)), axis=1)


def columns(stages: Sequence[Stage], made: Sequence[Array]) -> list[Array]:
    """The features of each stage that gives any, from what `maps` made."""
    parts = (stage.features(output) for stage, output in zip(stages, made[1:], strict=True))
    return [part for part in parts if part is not None]


def chunks(count: int, shape: Shape, stages: int = 1) -> list[slice]:
    """Pictures go through the stages together while their maps fit the cache.

    Most maps of a deep network are small, so more pictures fit, and they share the cost of its many calls.
    """
    values = _CHUNK_VALUES * (1 + stages // _DEEP_STAGES)
    return threads.spans(max(count, 1), max(1, values // (shape[0] * shape[1] * max(shape[2], 3))))


def feature_counts(stages: Sequence[Stage], shape: Shape) -> list[int]:
    """How many features each stage gives."""
    return [stage.n_features(output) for stage, output in zip(stages, specs(stages, shape)[1:], strict=True)]


def check(stages: Sequence[Stage], shape: Shape) -> None:
    made = specs((), shape)
    for stage in stages:
        stage.check(made)
        made.append(stage.output(made))
        require(prod(made[-1].shape) <= MAX_MAP_VALUES, "a stage's maps are too large")
    require(len({spec.largest for spec in made[1:]}) <= 1, "its stages mix integers with floats")
    require(not stages or stages[-1].n_features(made[-1]), "the last stage gives no features")
