"""Small models with random weights, for tests that need no training."""

from dataclasses import replace

import numpy as np

from pixhop.model.affine import Affine
from pixhop.model.heads.cascade import Cascade, Round
from pixhop.model.heads.encoder import Encoder
from pixhop.model.model import Model
from pixhop.model.preparation import Preparation
from pixhop.model.stages.hog import Hog
from pixhop.model.stages.hop import Hop
from pixhop.model.trees import Trees


def weights(rng, *shape):
    scaled = rng.normal(size=shape) / np.sqrt(np.prod(shape[:-1]))
    return {"weights": scaled.astype(np.float32), "bias": rng.normal(0, 0.1, shape[-1]).astype(np.float32)}


def stumps(rng, width, classes):
    """One tree of a fork and two leaves for each class."""
    roots = np.arange(classes, dtype=np.int32) * 3
    columns, lefts = np.full(3 * classes, -1, np.int32), np.zeros(3 * classes, np.int32)
    columns[roots], lefts[roots] = rng.integers(width, size=classes), roots + 1
    values = rng.normal(0, 0.3, 3 * classes).astype(np.float32)
    return Trees(roots=roots, votes=np.arange(classes, dtype=np.int32), columns=columns, values=values, lefts=lefts)


def linear_model(classes=("cat", "dog", "owl"), shape=(12, 16, 3)):
    """The default preset's form: hops with roots of grid means, and scores that are linear in them."""
    rng = np.random.default_rng(0)
    hops = (
        Hop(**weights(rng, 3, 3, shape[2], 6), rectifier="relu", pad=1, pool=2, cells=(2, 3), root=True),
        Hop(**weights(rng, 1, 1, 6, 4)),
        Hop(**weights(rng, 3, 3, 4, 5), rectifier="relu", pad=1, stride=2, cells=(2, 2), root=True),
    )
    return Model(
        preparation=Preparation(height=shape[0], width=shape[1], channels=shape[2]),
        stages=hops,
        head=Cascade(
            classes=tuple(classes),
            rounds=(Round(affines=(Affine(**weights(rng, 56, len(classes))),), linear=True, inverse_temperature=8.0),),
        ),
        settings={"preset": "fast", "seed": 7},
        learned=np.zeros(0, np.uint32),
    )


def two_round_model():
    """The paper's form: a channel-wise hop, HOG, a factored LNT, trees and a gate. One map has 8-bit weights."""
    rng = np.random.default_rng(0)
    hops = (
        Hop(**weights(rng, 5, 5, 1, 3), rectifier="abs", pool=2),
        Hop(**weights(rng, 5, 5, 1, 4), parents=np.array([0, 0, 1, 2]), cells=(2, 2)),
    )
    narrow = Affine(
        weights=rng.integers(-127, 128, (5, 2)).astype(np.int8),
        scale=np.full(2, 0.01, np.float32),
        bias=np.zeros(2, np.float32),
        columns=np.array([0, 3, 9, 20, 51]),
    )
    first = Round(affines=(narrow, Affine(**weights(rng, 2, 3))), trees=stumps(rng, 55, 3))
    return Model(
        preparation=Preparation(height=16, width=16, channels=1),
        stages=(*hops, Hog()),
        head=Cascade(classes=(3, 10, 200), rounds=(first, Round(trees=stumps(rng, 52, 3))), gate=1.05),
        settings={"preset": "paper", "seed": 0, "rounds": 2, "lnt": "low-rank"},
    )


def table_reducer():
    rng = np.random.default_rng(0)
    return Model(
        table_width=6, head=Encoder(affines=(Affine(**weights(rng, 6, 2)),), decoder=(Affine(**weights(rng, 2, 6)),))
    )


def with_head(model, **changes):
    return replace(model, head=replace(model.head, **changes))


def noise(model, count, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, *model.preparation.shape), dtype=np.uint8)


def stripes(count, classes=3, side=16, seed=0):
    """Grey pictures that are easy to learn, and their class numbers: each class has stripes at its own angle."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    angles, (y, x) = (np.pi * labels / classes)[:, None, None], np.mgrid[:side, :side]
    waves = np.sin(1.3 * (x * np.cos(angles) + y * np.sin(angles)) + rng.uniform(0, 7, (count, 1, 1)))
    return (128 + 80 * waves + rng.normal(0, 12, waves.shape)).clip(0, 255).astype(np.uint8), labels
