"""The best architecture that fits a chip."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from pixhop.arrays import Scalar
from pixhop.errors import PixhopError
from pixhop.export.footprint import Footprint, footprint
from pixhop.learn.presets.layers import layers
from pixhop.learn.presets.settings import TINY_FLASH, Architecture
from pixhop.model import extraction
from pixhop.model.heads.linear import IntegerAffine, Linear
from pixhop.model.model import Model
from pixhop.model.parts import Stage
from pixhop.model.preparation import Preparation
from pixhop.model.stages.integer_hop import IntegerHop
from pixhop.model.stages.normaliser import Normaliser
from pixhop.options import Options

_FILTERS = (4, 8, 16, 32, 64), (8, 16, 32, 64, 96, 128), (16, 32, 64, 128, 192, 256, 384)


class Budget(NamedTuple):
    flash: float = math.inf
    ram: float = math.inf
    instructions: float = math.inf  # on a Cortex-M4

    @classmethod
    def of(cls, options: Options) -> Self | None:
        flash = options.max_flash or (TINY_FLASH if options.preset == "tiny" else None)
        limits = flash, options.max_ram, options.max_instructions
        return cls(*(limit or math.inf for limit in limits)) if any(limits) else None

    def allows(self, size: Footprint) -> bool:
        return (
            size.flash_bytes <= self.flash and size.ram_bytes <= self.ram and size.m4_instructions <= self.instructions
        )


def best_within(
    budget: Budget, widest: Architecture, preparation: Preparation, mirrored: bool, classes: tuple[Scalar, ...]
) -> Architecture:
    sizes = []
    for architecture in sorted(_candidates(widest), key=lambda each: math.prod(each.filters), reverse=True):
        sizes.append(footprint(_untrained(architecture, preparation, mirrored, classes)))
        if budget.allows(sizes[-1]):
            return architecture
    size = sizes[-1]
    raise PixhopError(
        f"no model fits: the smallest for {len(classes)} classes at {preparation.width}x{preparation.height} pixels "
        f"needs {size.flash_bytes} bytes of flash and {size.ram_bytes} of RAM, and {size.m4_instructions} instructions"
    )


def _candidates(widest: Architecture) -> Iterator[Architecture]:
    for filters in product(*_FILTERS):
        if filters[0] <= filters[1] <= filters[2] <= 4 * filters[1] <= 16 * filters[0] and all(
            own <= most for own, most in zip(filters, widest.filters, strict=False)
        ):
            yield replace(widest, filters=filters, projected=tuple(max(8, each // 4) for each in filters[:-1]))


def _untrained(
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
    weights = np.zeros((sum(extraction.feature_counts(stages, preparation.shape)), len(classes)), np.int8)
    head = Linear(
        classes=classes, scores=IntegerAffine(weights=weights, bias=np.zeros(len(classes), np.int32)), scale=1.0
    )
    return Model(preparation=preparation, stages=tuple(stages), head=head)
