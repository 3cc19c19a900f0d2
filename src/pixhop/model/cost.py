"""What a model costs, stage by stage: the numbers that it stores, and its work on one picture.

Work is counted in multiply-accumulates (MACs), and a step down a tree counts as one. It is the most that a picture
can cost, so it takes in a second round and each tree's longest branch. As is usual, pooling and rectifiers are free.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pixhop.model.model import Extractor, Model
from pixhop.model.stages import Affine, Shape, Trees, Weighted


@dataclass(frozen=True)
class StageCost:
    name: str
    detail: str
    output: tuple[int, ...]
    parameters: int
    macs: int


@dataclass(frozen=True)
class Cost:
    stages: tuple[StageCost, ...]

    @property
    def parameters(self) -> int:
        return sum(stage.parameters for stage in self.stages)

    @property
    def macs(self) -> int:
        return sum(stage.macs for stage in self.stages)


def cost(model: Model) -> Cost:
    stages = list(_extraction(model.extractor, model.preparation.shape)) if model.preparation else []
    for number, decision in enumerate(model.rounds, 1):
        prefix = f"round {number} " if len(model.rounds) > 1 else ""
        stages += _chain(f"{prefix}LNT", decision.lnt)
        if decision.trees:
            stages.append(_forest(f"{prefix}trees", decision.trees, len(model.classes)))
    return Cost((*stages, *_chain("encoder", model.encoder), *_chain("decoder", model.decoder)))


def _extraction(extractor: Extractor, shape: Shape) -> Iterator[StageCost]:
    for number, (hop, output) in enumerate(zip(extractor.hops, extractor.shapes(shape)[1:], strict=True), 1):
        details = {
            f"{hop.window}×{hop.window}": True,
            "channel-wise": hop.parents is not None,
            f"stride {hop.stride}": hop.stride > 1,
            hop.rectifier: hop.rectifier != "none",
            "pooled": hop.pool > 1,
            f"{hop.n_features:,} features": hop.cells,
        }
        detail = ", ".join(text for text, applies in details.items() if applies)
        windows = output[0] * output[1] * hop.pool**2
        yield StageCost(f"hop {number}", detail, output, _parameters(hop), windows * hop.weights.size)
    if hog := extractor.hog:
        features = hog.n_features(shape)
        # Two squares a gradient and one vote a pixel, then two normalisations of a square and a scaling each.
        macs = shape[0] * shape[1] * (2 * shape[2] + 1) + 4 * features
        detail = f"{hog.orientations} orientations, cells of {hog.cell}"
        yield StageCost("HOG", detail, (features,), 0, macs)


def _chain(name: str, maps: Sequence[Affine]) -> Iterator[StageCost]:
    for number, affine in enumerate(maps, 1):
        detail = f"{len(affine.weights):,} inputs" + ("" if affine.rectifier == "none" else f", {affine.rectifier}")
        title = f"{name} {number}" if len(maps) > 1 else name
        yield StageCost(title, detail, (affine.outputs,), _parameters(affine), affine.weights.size)


def _forest(name: str, trees: Trees, classes: int) -> StageCost:
    is_fork = trees.columns >= 0
    depths, lefts = [0] * len(is_fork), trees.lefts.tolist()
    for fork in np.flatnonzero(is_fork)[::-1].tolist():  # children come after their parents
        depths[fork] = 1 + max(depths[lefts[fork]], depths[lefts[fork] + 1])
    longest = [depths[root] for root in trees.roots]
    detail = f"{len(longest):,} trees, depth {max(longest, default=0)}"
    # A fork stores a column and a threshold, and a leaf its value, which costs one addition.
    return StageCost(name, detail, (classes,), len(is_fork) + int(is_fork.sum()), sum(longest) + len(longest))


def _parameters(stage: Weighted) -> int:
    return stage.weights.size + stage.bias.size + (0 if stage.scale is None else stage.scale.size)
