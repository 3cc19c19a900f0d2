"""The widest hops that fit a chip."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from pixhop.arrays import Scalar
from pixhop.errors import PixhopError
from pixhop.export.footprint import Footprint, footprint
from pixhop.learn.presets.layout import Widths, layers
from pixhop.learn.presets.probe import Profile
from pixhop.model import extraction
from pixhop.model.affine import Affine
from pixhop.model.heads.cascade import Cascade, Round
from pixhop.model.model import Model
from pixhop.model.stages.hop import Hop

_FILTERS = (4, 8, 16, 32, 48, 64, 96), (8, 16, 32, 48, 64, 80, 96, 128, 192), (16, 32, 64, 96, 128, 192, 256, 384, 512)
_PROJECTED = (0, 8, 12, 16, 24, 32), (0, 8, 16, 24, 32, 48, 64)
_FEWEST_INPUTS = 16


class Budget(NamedTuple):
    flash: float = math.inf
    ram: float = math.inf
    macs: float = math.inf


class Choice(NamedTuple):
    widths: Widths
    inputs: int | None  # how many features the LNT may read; None for all


def best_within(budget: Budget, widest: Widths, profile: Profile, classes: tuple[Scalar, ...]) -> Choice:
    """Try models of zeros, the most promising first. None is wider than `widest`."""
    best, least = None, 0.0
    for widths in sorted(_candidates(widest), key=_promise, reverse=True):
        if best and _promise(widths) <= least:
            break
        model = _blank(widths, profile, classes)
        size, features = footprint(model), model.n_features
        # A feature that is kept costs its weights and, once some are dropped, two bytes for its number.
        spare = budget.flash - size.flash_bytes + features * len(classes)
        affordable = features if size.flash_bytes <= budget.flash else int(spare - 8) // (len(classes) + 2)
        inputs = max(affordable, _FEWEST_INPUTS)
        if model.macs > budget.macs:
            continue
        choice = Choice(widths, inputs if inputs < features else None)
        promise = _promise(widths) + 1.5 * math.log(inputs / features)
        if (not best or promise > least) and _fits(footprint(_blank(widths, profile, classes, choice.inputs)), budget):
            best, least = choice, promise
    if best:
        return best
    if budget.macs < math.inf:  # the preset's own limit on work gives way, as the user did not ask for it
        return best_within(
            budget._replace(macs=2 * budget.macs if budget.macs < 1e10 else math.inf), widest, profile, classes
        )
    sizes = (footprint(_blank(widths, profile, classes, _FEWEST_INPUTS)) for widths in _candidates(widest))
    size = min(sizes, key=lambda size: (size.flash_bytes, size.ram_bytes))
    raise PixhopError(
        f"no model fits: the smallest for {len(classes)} classes at {profile.preparation.width}x"
        f"{profile.preparation.height} pixels needs {size.flash_bytes} bytes of flash and {size.ram_bytes} of RAM"
    )


def _fits(size: Footprint, budget: Budget) -> bool:
    return size.flash_bytes <= budget.flash and size.ram_bytes <= budget.ram


def _candidates(widest: Widths) -> Iterator[Widths]:
    for *filters, first, second in product(*_FILTERS, *_PROJECTED):
        passed = first or filters[0], second or filters[1]
        narrows = 2 * first <= filters[0] <= 4 * passed[0] and 2 * second <= filters[1] <= 4 * passed[1]
        grows = filters[0] <= filters[1] <= 6 * passed[0] and filters[1] <= filters[2] <= 8 * passed[1]
        if narrows and grows and all(own <= most for own, most in zip(filters, widest.filters, strict=False)):
            yield widest._replace(filters=tuple(filters), projected=(first, second))


def _promise(widths: Widths) -> float:
    """Accuracy grows about as the logarithm of each width, whether of filters or of what they pass on."""
    passed = (projected or filters for projected, filters in zip(widths.projected, widths.filters, strict=False))
    return math.log(math.prod(widths.filters) * widths.filters[-1] ** 0.5 * math.prod(passed) ** 0.7)


def _blank(widths: Widths, profile: Profile, classes: tuple[Scalar, ...], inputs: int | None = None) -> Model:
    def zeros(*shape: int) -> dict[str, np.ndarray]:
        outputs = np.zeros(shape[-1], np.float32)
        return {"weights": np.zeros(shape, np.int8), "bias": outputs, "scale": outputs}

    hops, channels = [], profile.preparation.channels
    for layer in layers(widths, profile, samples=0):
        arrays = zeros(layer.window, layer.window, channels, layer.filters)
        hops.append(replace(layer.hop(arrays["weights"], arrays["bias"]), scale=arrays["scale"]))
        channels = layer.projected or layer.filters
        if layer.projected:
            hops.append(Hop(**zeros(1, 1, layer.filters, channels)))  # type: ignore[arg-type]
    arrays = zeros(inputs or sum(extraction.feature_counts(hops, profile.preparation.shape)), len(classes))
    lnt = Affine(**arrays, columns=np.arange(inputs) if inputs else None)  # type: ignore[arg-type]
    head = Cascade(classes=classes, rounds=(Round(affines=(lnt,), linear=True),))
    return Model(preparation=profile.preparation, stages=tuple(hops), head=head)
