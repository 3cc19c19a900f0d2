"""Made-up frames of a camera that sees nothing, which a model learns to call unknown."""

import numpy as np

from pixhop import threads
from pixhop.arrays import Array, Pixels
from pixhop.model import extraction
from pixhop.model.model import Model

_BLANKS = 192
_FEW_BLANKS = 48  # for a pretrained network, whose frames are far more work


def blank_features(model: Model, seed: int) -> Array:
    def features(span: slice) -> Array:
        randoms = (np.random.default_rng([seed, number]) for number in range(span.start, span.stop))
        return extraction.features(model.stages, np.stack([_blank_frame(model.input_shape, each) for each in randoms]))

    count = _FEW_BLANKS if "weights" in model.settings else _BLANKS
    return np.vstack(list(threads.each(features, threads.spans(count, 8))))


def _blank_frame(shape: tuple[int, ...], random: np.random.Generator) -> Pixels:
    """What a covered lens or a loose cable gives: any level and tint, darker corners, and any amount of noise."""
    height, width, channels = shape
    if random.random() < 0.1:
        swing = random.integers(8, 129)
        return random.integers(128 - swing, 128 + swing, shape, np.uint8)
    level = 255 * random.random() ** 2 * np.exp(random.normal(0, random.choice([0, 0.2, 0.5]), channels))
    down, across = np.linspace(-1, 1, height)[:, None, None], np.linspace(-1, 1, width)[:, None]
    shading = 1 - max(random.uniform(-0.15, 0.15), 0) * (down**2 + across**2)
    noise = random.standard_normal((height, width, random.choice([1, channels])), np.float32)
    frame = level * shading + np.exp(random.uniform(np.log(0.1), np.log(80))) * noise
    return np.rint(frame).clip(0, 255).astype(np.uint8)
