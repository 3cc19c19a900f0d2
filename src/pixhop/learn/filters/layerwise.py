"""Greedy layer-wise learning: each hop is trained alone and frozen, and a 1x1 projection narrows it for the next."""

from dataclasses import dataclass
from math import prod

import numpy as np

from pixhop import progress
from pixhop.arrays import Floats
from pixhop.learn.filters.projection import projection
from pixhop.learn.filters.training import Layer, TrainableHop
from pixhop.learn.frozen import Frozen
from pixhop.model.parts import Stage
from pixhop.sources.sampling import drawn, stratified
from pixhop.sources.source import Source

_SAMPLE_POSITIONS = 256 * 32 * 32  # that whitening and a projection are fitted on
_KEPT_BYTES = 200 << 20  # of the first hop's inputs; more are distorted anew on each pass, to spare memory


@dataclass(frozen=True, kw_only=True)
class LayerwisePlan:
    first: tuple[Stage, ...]  # that are given, from a normaliser on
    layers: tuple[Layer, ...]
    mirrored: bool = False  # see mirror.py
    targets: Floats | None = None  # for regression: the scores that each label should get

    def fit(self, pictures: Source, classes: int, seed: int) -> tuple[tuple[Stage, ...], Source]:
        frozen, random, labels = Frozen.of(pictures).then(*self.first), np.random.default_rng(seed), pictures.labels
        has_copies = len(pictures.original_rows) < len(pictures)
        if has_copies and len(pictures) * prod(frozen.shape) <= _KEPT_BYTES:
            frozen = frozen.kept("Distorting pictures")
        few = stratified(labels, int(np.clip(_SAMPLE_POSITIONS // (frozen.shape[0] * frozen.shape[1]), 64, 256)), seed)
        for depth, layer in enumerate(self.layers, 1):
            sample = frozen.maps.where(few).whole().x
            trainable = TrainableHop(layer, sample, self.mirrored, len(frozen.stages) == 1, random)
            rows = drawn(labels, layer.steps * layer.batch, seed + depth).reshape(layer.steps, layer.batch)
            minibatches = progress.track(frozen.maps.minibatches(rows), f"Training hop {depth}", layer.steps)
            sensitivities = trainable.train(minibatches, classes, self.targets)
            hops = [trainable.frozen()]
            if depth == len(self.layers):
                break
            if layer.projected:
                hops.append(projection(hops[0]([sample]), sensitivities, layer.projected, self.mirrored))
            frozen = frozen.then(*hops).kept(f"Running hop {depth}")
        return (*frozen.stages, *hops), frozen.features(*hops)
