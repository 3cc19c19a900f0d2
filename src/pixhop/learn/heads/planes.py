"""Planes between a novelty's inputs for real pictures and for made-up ones: blank frames, and other lamps."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.optimize

from pixhop import threads
from pixhop.arrays import Array, Floats, Pixels
from pixhop.data.dataset import Split
from pixhop.model import extraction
from pixhop.model.heads.classifier import Classifier
from pixhop.model.heads.novelty import Novelty, pooled
from pixhop.model.model import Model
from pixhop.model.stages.normaliser import Normaliser
from pixhop.sources.sampling import affordable, stratified
from pixhop.sources.statistics import Moments, mahalanobis_map

_PICTURES = 192  # that are made up of one kind
_FEW_PICTURES = 48  # for a pretrained network, whose pictures are far more work
_PENALTY = 0.07  # of a plane that has as many inputs as real pictures; it falls as the pictures grow in number
_CASTS = 0.12, 0.2  # logarithms of the gain of red and the loss of blue, around the 15% of a warm lamp
_ROOM = 90  # margins of the support vector machine beyond the set's own pictures, over their number
_FALSE_ALARMS = 0.002  # the share of those that a plane need not clear, so that one stray does not place it
_ALLOWED = 0.85  # of the usual errors; under 1, as the plane was fitted to the pictures that they are counted on


class Plane(NamedTuple):
    """It cuts off the rows for which it is above zero."""

    normal: Array
    offset: float

    def __call__(self, rows: Array) -> Array:
        return rows @ self.normal + self.offset

    def clear_of(self, own: Pixels, margin: float) -> "Plane":
        """Moved by this margin or more, and past the set's own pictures. The fewer they are, the more room they get.

        It should have been fitted to only half of them, so that the others show how near new pictures come.
        """
        furthest = np.quantile(self(own), 1 - _FALSE_ALARMS, method="higher")
        return Plane(self.normal, self.offset - max(margin, furthest + _ROOM / len(own)))


def made_up_inputs(model: Model, novelty: Novelty, draw: Callable[..., Pixels], seed: int) -> Pixels:
    """The novelty's inputs for pictures from one of the functions of made_up.py."""
    random = np.random.default_rng(seed)
    pixels = np.stack([draw(model.input_shape, random) for _ in range(_affordable(model))])
    return _inputs(novelty, _features(model, pixels))


def sees_casts(model: Model) -> bool:
    """Whether it is a classifier whose answers the colour of the light may change."""
    balanced = any(isinstance(stage, Normaliser) and stage.ignores == "colour" for stage in model.stages)
    return isinstance(model.head, Classifier) and model.input_shape[2] == 3 and not balanced


def cast_planes(model: Model, novelty: Novelty, own: Pixels, pictures: Split, seed: int) -> list[Plane]:
    """For a warm and a cold lamp, if it adds wrong answers. Each cuts off just enough pictures to make up for them."""
    assert model.preparation and pictures.labels is not None
    chosen = stratified(pictures.labels, _affordable(model), seed)
    pixels, labels = pictures.inputs.take(chosen).prepared(model.preparation), pictures.labels[chosen]
    casts = np.random.default_rng(seed).uniform(*_CASTS, (len(pixels), 1, 1, 1)) * [1, 0, -1]

    def errors(features: Array) -> Array:
        return model.head(features).argmax(axis=1) != labels

    def bounding(gains: Floats) -> Plane | None:
        features = _features(model, (pixels * gains + 0.5).clip(0, 255).astype(np.uint8))
        inputs, wrong = _inputs(novelty, features), errors(features)
        if wrong.sum() <= usual + max(0.01 * len(labels), 1):
            return None
        plane = separating(own[::2], inputs)
        # The plane goes just before the first picture that would be one wrong answer too many.
        order = np.argsort(plane(inputs))
        last = order[np.searchsorted(wrong[order].cumsum(), _ALLOWED * usual, side="right")]
        return plane.clear_of(own, max(float(plane(inputs[last])), 0))

    usual = errors(_features(model, pixels)).sum()
    return list(filter(None, threads.each(bounding, np.exp([casts, -casts]).astype(np.float32))))


def _affordable(model: Model) -> int:
    """How many pictures to try. Only a pretrained model records where its `weights` came from."""
    return affordable(_FEW_PICTURES if "weights" in model.settings else _PICTURES, model.input_shape)


def _features(model: Model, pixels: Pixels) -> Array:
    parts = (pixels[span] for span in threads.spans(len(pixels), 8))
    return np.vstack(list(threads.each(partial(extraction.features, model.stages), parts)))


def _inputs(novelty: Novelty, features: Array) -> Pixels:
    return novelty.rounded(pooled(novelty.grids, features))


def separating(below: Pixels, above: Pixels) -> Plane:
    """A linear support vector machine with a squared hinge, on whitened rows. The two sides weigh the same."""
    mean, counts = below.mean(axis=0, dtype=np.float32), [len(below), len(above)]
    rows = np.vstack([below, above]) - mean
    whiten = mahalanobis_map(Moments.of(rows).covariance, 1.0).astype(np.float32)
    signed = np.column_stack([rows @ whiten, np.ones(len(rows), np.float32)])
    signed[: len(below)] *= -1
    shares, penalty = np.repeat(1 / np.array(counts, np.float32), counts), _PENALTY * len(mean) / len(below)

    def objective(point: Array) -> tuple[float, Array]:
        short, decay = (1 - signed @ point.astype(np.float32)).clip(0), penalty * np.r_[point[:-1], 0]
        return shares @ short**2 + decay @ point, 2 * (decay - (shares * short) @ signed)

    start = np.zeros(signed.shape[1])
    point = scipy.optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 25}).x
    return Plane(whiten @ point[:-1], point[-1] - mean @ whiten @ point[:-1])
