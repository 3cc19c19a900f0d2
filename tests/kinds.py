"""Models with random weights that, between them, have every kind of stage in every form."""

from dataclasses import replace
from functools import cache

import integers
import numpy as np
from handmade import linear_model, two_round_model, weights, with_head
from integers import INTEGER_KINDS, integer_model

from pixhop.learn.heads.novelty import with_novelty
from pixhop.model import extraction
from pixhop.model.affine import Affine, chained
from pixhop.model.heads.cascade import Cascade, Round
from pixhop.model.heads.classifier import OperatingPoint, entropy, shortfalls
from pixhop.model.heads.encoder import Encoder
from pixhop.model.heads.novelty import pooled
from pixhop.model.model import Model
from pixhop.model.preparation import Preparation, resized
from pixhop.model.stages.hog import Hog
from pixhop.model.stages.hop import Hop
from pixhop.model.stages.normaliser import Normaliser
from pixhop.model.trees import Trees
from pixhop.sources.source import Source


def eight_bit(rng, *shape):
    real = weights(rng, *shape)
    scale = np.abs(real["weights"]).reshape(-1, shape[-1]).max(axis=0) / 127
    return {**real, "weights": np.rint(real["weights"] / scale).astype(np.int8), "scale": scale}


def pictures(model, count, seed=1):
    """Blotches with noise and flat parts, as pure noise would give nearly the same features every time."""
    rng, (height, width, channels) = np.random.default_rng(seed), model.preparation.shape
    blotches = resized(rng.integers(0, 256, (count, 4, 4, channels), np.uint8), height, width)
    return (2.0 * blotches - 128 + rng.integers(-9, 10, blotches.shape)).clip(0, 255).astype(np.uint8)


def forest(rng, table, classes, count):
    """Trees of uneven depth, some only a leaf, with thresholds among the table's values."""
    roots, columns, values, lefts = [], [], [], []
    for _ in range(count):
        roots.append(len(columns))
        depths = [0]
        for depth in depths:
            if depth < 4 and rng.random() < 0.8:
                columns.append(rng.integers(table.shape[1]))
                values.append(rng.choice(table[:, columns[-1]], 3).mean() + 1e-3)
                lefts.append(roots[-1] + len(depths))
                depths += [depth + 1] * 2
            else:
                columns.append(-1), values.append(rng.normal(0, 0.4)), lefts.append(0)
    indices = {"roots": roots, "votes": rng.integers(classes, size=count), "columns": columns, "lefts": lefts}
    return Trees(**{key: np.array(each, np.int32) for key, each in indices.items()}, values=np.float32(values))


def _classifier(shape, stages, classes, *rounds, crop=False):
    """Each round is given as the outputs of its LNT maps, whether it is linear, and its number of trees."""
    rng = np.random.default_rng(0)
    preparation = Preparation(height=shape[0], width=shape[1], channels=shape[2], crop=crop)
    model = Model(preparation=preparation, stages=stages, head=Encoder())
    features, decisions = model.features(pictures(model, 30, seed=0)), []
    for make_lnt, linear, trees in rounds:
        lnt = make_lnt(rng, model.n_features)
        table = np.hstack([features, chained(lnt, features)]) if lnt else features
        grown = forest(rng, table, classes, trees) if trees else None
        decisions.append(Round(affines=lnt, linear=linear, trees=grown, inverse_temperature=1.7))
    model = replace(model, head=Cascade(classes=tuple(range(classes)), rounds=tuple(decisions)))
    doubts = entropy(with_head(model, rounds=model.head.rounds[:1]).head(features))
    return with_head(model, gate=float(np.median(doubts)))


def _scores(classes, kind=weights):
    return lambda rng, width: (Affine(**kind(rng, width, classes)),)


def _tiny():
    rng, rooted = np.random.default_rng(0), {"rectifier": "relu", "root": True}
    hops = (
        Hop(**eight_bit(rng, 4, 4, 3, 32), pad=1, pool=2, cells=(2, 2), **rooted),
        Hop(**eight_bit(rng, 1, 1, 32, 8)),
        Hop(**eight_bit(rng, 3, 3, 8, 48), pool=2, pooling="root-mean", cells=(4, 4), rectifier="relu"),
        Hop(**eight_bit(rng, 1, 1, 48, 24)),
        Hop(**eight_bit(rng, 3, 3, 24, 64), pad=1, cells=(3, 3), **rooted),
    )
    return _classifier((32, 32, 3), hops, 10, (_scores(10, eight_bit), True, 0))


def _everything():
    rng = np.random.default_rng(0)
    hops = (
        Hop(**eight_bit(rng, 2, 2, 3, 19), rectifier="abs", pad=2, pool=2, cells=(5, 3), root=True),
        Hop(**weights(rng, 3, 3, 1, 27), parents=np.repeat([0, 4, 5, 18], [1, 20, 2, 4]), stride=2, pad=1),
        Hop(**eight_bit(rng, 2, 2, 1, 5), parents=np.array([2, 2, 7, 26, 26]), pad=1, stride=2, pool=2, cells=(1, 2)),
        Hop(**weights(rng, 1, 1, 5, 17), rectifier="relu", pad=1, cells=(4, 5)),
    )

    def deep(rng, width):
        first = Affine(**eight_bit(rng, 70, 21), columns=rng.integers(width, size=70), rectifier="abs")
        second = Affine(**weights(rng, 21, 9), rectifier="relu")
        return first, second, Affine(**weights(rng, 4, 7), columns=np.array([8, 0, 3, 3]))

    stages = (*hops, Hog(orientations=8, cell=5, block=3))
    return _classifier((23, 38, 3), stages, 4, (deep, True, 12), (_scores(6), False, 40), crop=True)


def _paper():
    def low_rank(rng, width):
        return Affine(**weights(rng, width, 4)), Affine(**weights(rng, 4, 6))

    return _classifier((16, 16, 1), two_round_model().stages, 3, (lambda *_: (), False, 30), (low_rank, False, 30))


def _many_classes():
    rng = np.random.default_rng(0)
    hops = (Hop(**weights(rng, 6, 6, 1, 16), rectifier="relu", stride=3, cells=(2, 2), root=True),)
    return _classifier((28, 28, 1), hops, 300, (_scores(300), True, 300))


def _wide():
    """More columns than 16 bits can number."""
    return _classifier((150, 150, 3), (), 3, (lambda *_: (), False, 300))


_MAKERS = {
    "default": linear_model,
    "paper": _paper,
    "tiny": _tiny,
    "everything": _everything,
    "many-classes": _many_classes,
    "hog-alone": lambda: _classifier((17, 12, 1), (Hog(cell=4),), 2, (lambda *_: (), False, 20)),
    "pixels-alone": lambda: _classifier((3, 5, 1), (), 2, (_scores(2), True, 0), crop=True),
    "wide": _wide,
}
KINDS = tuple(_MAKERS)
ALL_KINDS = (*KINDS, *INTEGER_KINDS, "integer-twins", "integer-guarded", "paper-guarded")


@cache
def model_of(kind):
    if kind.endswith("-guarded"):
        return guarded(model_of(kind.removesuffix("-guarded")))
    if kind == "integer-twins":
        return with_twins(integer_model("integer"))
    return integer_model(kind) if kind in INTEGER_KINDS else _MAKERS[kind]()


def guarded(model):
    """With limits that some of `pictures` pass, and an operating point that changes the guess for some."""
    features = model.features(pictures(model, 200, seed=0))
    scores = model.head.scored(features)[1]
    model = with_novelty(model, Source.of(features, scores.argmax(axis=1)), None, None, 0)
    usual, label = np.median(model.head.novelty(model.features(pictures(model, 40)))), int(scores.mean(axis=0).argmin())
    limits = (usual + 7 * np.arange(len(model.head.classes))).astype(np.int32)
    novelty = model.head.novelty  # gets a second plane, which cuts off a quarter of the pictures
    first = int(np.quantile(novelty.rounded(pooled(novelty.grids, features))[:, 0], 0.75))
    weights = np.column_stack([novelty.weights, np.eye(len(novelty.weights), 1, dtype=np.int8)])
    novelty = replace(novelty, weights=weights, bias=np.append(novelty.bias, np.int32(-first)), limits=limits)
    point = OperatingPoint(label=label, margin=float(np.median(shortfalls(scores, label))), recall=0.9, held=20)
    return with_head(model, novelty=novelty, operating_point=point)


def with_twins(model):
    """After its first hop, the second half of each hop's filters become mirror images of the first."""

    def twinned(hop):
        half = hop.outputs // 2
        first = hop.weights[..., :half]
        both = np.concatenate([first, np.roll(first[:, ::-1], first.shape[2] // 2, axis=2)], axis=3)
        return replace(hop, weights=both, bias=np.tile(hop.bias[:half], 2), shifts=np.tile(hop.shifts[:half], 2))

    stages = (*model.stages[:2], *map(twinned, model.stages[2:]))
    return integers._classifier(model.preparation.shape, stages, len(model.head.classes))


def random_integer_model(seed):
    rng = np.random.default_rng(seed)
    shape = (*rng.integers(9, 40, 2).tolist(), int(rng.choice([1, 3])))
    stages = [Normaliser(ignores=str(rng.choice(["nothing", "exposure", "colour"])), gain=90, offset=10)]
    while len(stages) < 7:
        specs = extraction.specs(stages, shape)
        window, pool, channels = int(rng.integers(1, 6)), int(rng.choice([1, 1, 2])), specs[-1].shape[2]
        depthwise, outputs = bool(rng.random() < 0.2), int(rng.choice([channels, 3, 8, 12, 40]))
        geometry = {"pad": int(rng.integers(window + 1)), "stride": int(rng.integers(min(window, 2))) + 1, "pool": pool}
        sizes = (1, channels) if depthwise else (channels, outputs)
        hop = integers.random_hop(rng, window, *sizes, depthwise=depthwise, fill=int(rng.integers(128)), **geometry)
        made = hop.output(specs)
        if min(made.shape) < 1:
            continue
        if made in specs and pool == 1:
            hop = replace(hop, skip=len(specs) - specs.index(made), skip_weights=np.full(hop.outputs, 50, np.int32))
        if len(stages) == 6 or rng.random() < 0.4:
            cells = tuple(int(rng.integers(side)) + 1 for side in made.shape[:2])
            hop = replace(hop, cells=cells, mirrored=hop.outputs % 2 == 0 and bool(rng.integers(2)))
        stages.append(hop)
    return integers._classifier(shape, tuple(stages), 3)
