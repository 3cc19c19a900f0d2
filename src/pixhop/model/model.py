"""A fitted model: the one description that prediction, the file, the costs and the exporters read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from pixhop import threads
from pixhop.arrays import Array, Floats, Pixels
from pixhop.errors import require
from pixhop.model.hog import Hog
from pixhop.model.preparation import Preparation
from pixhop.model.stages import Affine, Hop, Shape, Trees

Scalar: TypeAlias = str | int | float | bool | None

MAX_MAP_VALUES = 1 << 26  # in one picture's maps; real models stay under a hundredth of it
_HANDFUL_WINDOWS = 8 * 32 * 32  # pictures go through the hops together while their maps fit the cache
_TASK_ROWS = 64


@dataclass(frozen=True, eq=False, kw_only=True)
class Extractor:
    """Pictures to features: every hop's grid in turn, then HOG. With neither, the pixels themselves in 0..1."""

    hops: tuple[Hop, ...] = ()
    hog: Hog | None = None

    def __call__(self, pixels: Pixels) -> Floats:
        stride = self.hops[0].stride if self.hops else 1
        step = max(1, _HANDFUL_WINDOWS * stride**2 // (pixels.shape[1] * pixels.shape[2]))
        if len(pixels) <= step:
            return self._handful(pixels)
        features = np.empty((len(pixels), self.n_features(pixels.shape[1:])), np.float32)
        for span in threads.spans(len(pixels), step):
            features[span] = self._handful(pixels[span])
        return features

    def maps(self, pixels: Pixels) -> list[Floats]:
        """The pictures in 0..1, and then each hop's output."""
        maps = [np.multiply(pixels, np.float32(1 / 255), order="C")]
        for hop in self.hops:
            maps.append(hop(maps[-1]))
        return maps

    def shapes(self, shape: Shape) -> list[Shape]:
        """The shapes of one picture's `maps`."""
        shapes = [shape]
        for hop in self.hops:
            shapes.append(hop.output_shape(shapes[-1]))
        return shapes

    def n_features(self, shape: Shape) -> int:
        if not self.hops and not self.hog:
            return shape[0] * shape[1] * shape[2]
        return sum(hop.n_features for hop in self.hops) + (self.hog.n_features(shape) if self.hog else 0)

    def check(self, shape: Shape) -> None:
        if self.hog:
            self.hog.check(shape)
        for hop in self.hops:
            hop.check(shape)
            shape = hop.output_shape(shape)
            require(shape[0] * shape[1] * shape[2] <= MAX_MAP_VALUES, "a hop's maps are too large")
        require(not self.hops or self.hops[-1].cells, "the last hop gives no features")

    def _handful(self, pixels: Pixels) -> Floats:
        pictures, *maps = self.maps(pixels)
        parts = [hop.features(output) for hop, output in zip(self.hops, maps, strict=True) if hop.cells]
        if self.hog:
            parts.append(self.hog(pixels))
        return np.concatenate(parts, axis=1) if parts else pictures.reshape(len(pixels), np.prod(pixels.shape[1:]))


@dataclass(frozen=True, eq=False, kw_only=True)
class Round:
    """One decision: features to the probabilities of the classes.

    The `lnt` maps, one after the other, generate new features. Trees read the given features followed by these.
    """

    lnt: tuple[Affine, ...] = ()
    linear: bool = False  # the scores start from the first generated features, one a class, and not from zero
    trees: Trees | None = None
    sharpness: float = 1.0  # multiplies the scores before the softmax, which calibrates them

    def scores(self, features: Floats, classes: int) -> Floats:
        generated = chained(self.lnt, features) if self.lnt else features[:, :0]
        scores = generated[:, :classes].copy() if self.linear else np.zeros((len(features), classes), np.float32)
        if self.trees:
            self.trees.add_to(scores, np.concatenate([features, generated], axis=1))
        return scores * np.float32(self.sharpness)

    def check(self, width: int, classes: int) -> None:
        generated = _check_chain(self.lnt, width) if self.lnt else 0
        require(generated >= classes if self.linear else self.trees, "a round has nothing to score the classes with")
        require(0 < self.sharpness < 1e6, "a round's sharpness is wrong")
        if self.trees:
            self.trees.check(width + generated, classes)


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """A classifier (it has `rounds`) or a reducer (it has none). Making one validates it whole.

    Its inputs are pictures that `preparation` has prepared or, without one, rows of `table_width` numbers.
    """

    preparation: Preparation | None = None
    table_width: int = 0
    extractor: Extractor = field(default_factory=Extractor)
    classes: tuple[Scalar, ...] = ()
    rounds: tuple[Round, ...] = ()
    gate: float = 0.0  # pictures whose first answer has more entropy than this, in nats, go to the second round
    encoder: tuple[Affine, ...] = ()  # a reducer's way from the features to its codes
    decoder: tuple[Affine, ...] = ()  # and back to the inputs, if it has one
    settings: dict[str, Scalar] = field(default_factory=dict)  # how it was made; never needed to run it

    def __post_init__(self) -> None:
        if self.preparation:
            self.preparation.check()
            self.extractor.check(self.preparation.shape)
        else:
            require(self.table_width > 0 and not self.extractor.hops and not self.extractor.hog, "it has no input")
        require(len(self.rounds) <= 2 and self.gate >= 0, "its rounds or their gate are wrong")
        require(not self.rounds or len(set(self.classes)) == len(self.classes) >= 2, "its classes are wrong")
        for decision in self.rounds:
            decision.check(self.n_features, len(self.classes))
        _check_chain(self.decoder, _check_chain(self.encoder, self.n_features))

    @property
    def n_features(self) -> int:
        return self.extractor.n_features(self.preparation.shape) if self.preparation else self.table_width

    def features(self, inputs: Array) -> Floats:
        return self._in_tasks(lambda features: features, inputs)

    def probabilities(self, inputs: Array) -> Floats:
        require(self.rounds, "this model is a reducer, not a classifier")
        return self._in_tasks(self.decide, inputs)

    def encode(self, inputs: Array) -> Floats:
        return self._in_tasks(lambda features: chained(self.encoder, features), inputs)

    def decode(self, codes: Array) -> Floats:
        """Flat rows of the table's numbers, or of pixels in 0..1."""
        require(self.decoder, "this reducer has no way back to its inputs")
        width = _check_chain(self.encoder, self.n_features)
        require(codes.shape[1:] == (width,), f"expected rows of {width} codes, not the shape {codes.shape}")
        return chained(self.decoder, np.ascontiguousarray(codes, np.float32))

    def decide(self, features: Floats) -> Floats:
        """Probabilities from features. Only the hard rows pay for a second round."""
        probabilities = softmax(self.rounds[0].scores(features, len(self.classes)))
        if len(self.rounds) == 2:
            hard = entropy(probabilities) > self.gate
            probabilities[hard] = softmax(self.rounds[1].scores(features[hard], len(self.classes)))
        return probabilities

    def _in_tasks(self, finish: Callable[[Floats], Floats], inputs: Array) -> Floats:
        expected = self.preparation.shape if self.preparation else (self.table_width,)
        require(inputs.shape[1:] == expected, f"expected inputs of shape {expected}, not {inputs.shape[1:]}")
        require(not self.preparation or inputs.dtype == np.uint8, "pictures have to be prepared first")

        def task(span: slice) -> Floats:
            rows = inputs[span]
            return finish(self.extractor(rows) if self.preparation else np.ascontiguousarray(rows, np.float32))

        if len(inputs) <= _TASK_ROWS:
            return task(slice(None))
        return np.concatenate(list(threads.each(task, threads.spans(len(inputs), _TASK_ROWS))))


def chained(maps: Sequence[Affine], table: Floats) -> Floats:
    for affine in maps:
        table = affine(table)
    return table


def softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def entropy(probabilities: Floats) -> Floats:
    return -(probabilities * np.log(np.maximum(probabilities, np.float32(1e-30)))).sum(axis=1)


def _check_chain(maps: Sequence[Affine], width: int) -> int:
    for affine in maps:
        affine.check(width)
        width = affine.outputs
    return width
