"""The widest architecture that fits a chip."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from pixhop.arrays import Scalar
from pixhop.export.footprint import Footprint, footprint
from pixhop.learn.heads.novelty import untrained_novelty
from pixhop.learn.presets import settings
from pixhop.learn.presets.layers import layers
from pixhop.learn.presets.settings import Architecture
from pixhop.model import extraction
from pixhop.model.heads.classifier import OperatingPoint
from pixhop.model.heads.linear import IntegerAffine, Linear
from pixhop.model.model import Model
from pixhop.model.parts import Stage
from pixhop.model.preparation import Preparation
from pixhop.model.stages.integer_hop import IntegerHop
from pixhop.model.stages.normaliser import Normaliser
from pixhop.options import Options

# Multiples of eight fill words, and let C store only one of each mirrored pair.
_WIDTHS = (4, 8, 16, 24, 32, 40, 48, 64, 80, 96, 128, 160, 192, 256, 320, 384, 512, 768)


class Budget(NamedTuple):
    flash: float = math.inf
    ram: float = math.inf
    instructions: float = math.inf  # on a Cortex-M4

    @classmethod
    def of(cls, options: Options) -> Self | None:
        """The limits that the user has set, and for `tiny` its flash."""
        flash = options.max_flash or (settings.TINY_FLASH if options.preset == "tiny" else None)
        limits = flash, options.max_ram, options.max_instructions
        return cls(*(limit or math.inf for limit in limits)) if any(limits) else None

    def allows(self, size: Footprint) -> bool:
        return max(self.shares(size)) <= 1

    def shares(self, size: Footprint) -> tuple[float, float, float]:
        return size.flash_bytes / self.flash, size.ram_bytes / self.ram, size.m4_instructions / self.instructions


def smallest(widest: Architecture) -> Architecture:
    hops = len(widest.filters)
    return replace(widest, filters=(4, *[8] * (hops - 1)), projected=(8,) * (hops - 1), cells=(*[0] * (hops - 1), 1))


def grown(budget: Budget, widest: Architecture, size_of: Callable[[Architecture], Footprint]) -> Architecture | None:
    """From the smallest on, take the step that promises the most for what it costs, while any fits."""

    def strain(size: Footprint) -> float:
        """Squares make the limit that is nearest count most."""
        return sum(share**2 for share in budget.shares(size))

    best = smallest(widest)
    if not budget.allows(size := size_of(best)):
        return None
    while steps := [(each, own) for each in _wider(best, widest) if budget.allows(own := size_of(each))]:
        shortfall, before = _shortfall(best, widest), strain(size)
        best, size = max(
            steps, key=lambda step: (shortfall - _shortfall(step[0], widest)) / max(strain(step[1]) - before, 1e-9)
        )
    return best


def _wider(architecture: Architecture, widest: Architecture) -> Iterator[Architecture]:
    """With one number a step larger."""
    for name, ladder in ("filters", _WIDTHS), ("projected", _WIDTHS), ("cells", range(5)):
        values, limits = getattr(architecture, name), getattr(widest, name)
        for at, (value, most) in enumerate(zip(values, limits, strict=True)):
            if value < most and (name != "projected" or value < architecture.filters[at] // 2):
                larger = next(each for each in ladder if each > value)
                changes: dict[str, Any] = {name: (*values[:at], larger, *values[at + 1 :])}
                yield replace(architecture, **changes)


def _shortfall(architecture: Architecture, widest: Architecture) -> float:
    """A guess at the error, in no unit. It falls as a power of each width, so the narrowest one matters most."""
    widths, most = ((*each.filters, *each.projected, *np.add(each.cells, 0.5)) for each in (architecture, widest))
    return float((np.divide(most, widths) ** settings.WIDTH_POWER).sum())


def untrained(
    architecture: Architecture, preparation: Preparation, mirrored: bool, classes: tuple[Scalar, ...]
) -> Model:
    """A model of the right shapes, whose weights are all zero."""

    def hop(window: int, inputs: int, outputs: int) -> IntegerHop:
        weights = np.zeros((window, window, inputs, outputs), np.int8)
        return IntegerHop(
            weights=weights, bias=np.zeros(outputs, np.int32), shifts=np.zeros(outputs, np.uint8), mirrored=mirrored
        )

    stages: list[Stage] = [Normaliser(ignores="colour", gain=1)]
    channels = preparation.channels
    for layer in layers(architecture, preparation.shape, samples=0):
        stages.append(
            replace(
                hop(layer.window, channels, layer.filters),
                pad=layer.pad,
                stride=layer.stride,
                pool=layer.pool,
                cells=layer.cells,
            )
        )
        stages += [hop(1, layer.filters, layer.projected)] if layer.projected else []
        channels = layer.projected or layer.filters
    return _with_head(stages, preparation, classes)


def classifier_footprint(
    stages: Sequence[Stage], preparation: Preparation, classes: tuple[Scalar, ...], options: Options
) -> Footprint:
    """Of the model that training will make of these stages."""
    return footprint(completed(_with_head(stages, preparation, classes), options))


def completed(model: Model, options: Options) -> Model:
    """With the parts that training adds to a classifier's head, untrained too."""
    novelty = untrained_novelty(model) if options.unknown else None
    point = OperatingPoint(label=0, margin=0, recall=options.recall[1], held=0) if options.recall else None
    return replace(model, head=replace(model.head, novelty=novelty, operating_point=point))


def _with_head(stages: Sequence[Stage], preparation: Preparation, classes: tuple[Scalar, ...]) -> Model:
    weights = np.zeros((sum(extraction.feature_counts(stages, preparation.shape)), len(classes)), np.int8)
    head = Linear(
        classes=classes, scores=IntegerAffine(weights=weights, bias=np.zeros(len(classes), np.int32)), scale=1.0
    )
    return Model(preparation=preparation, stages=tuple(stages), head=head)
