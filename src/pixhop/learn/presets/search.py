"""Spending a budget: the working size, the depth and the widths.

Each plausible size and depth gets the widths that fill the budget, and a short real training decides among them.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pixhop import progress
from pixhop.arrays import Array, Scalar
from pixhop.data.dataset import Split
from pixhop.data.splitting import held_out
from pixhop.errors import PixhopError
from pixhop.export.footprint import Footprint, footprint
from pixhop.learn.filters.layerwise import LayerwisePlan
from pixhop.learn.frozen import features_of
from pixhop.learn.heads.calibration import calibrated
from pixhop.learn.heads.lda import Lda
from pixhop.learn.light import fit_normaliser
from pixhop.learn.presets import settings
from pixhop.learn.presets.budget import Budget, completed, grown, smallest, untrained
from pixhop.learn.presets.geometry import working_size
from pixhop.learn.presets.layers import layers
from pixhop.learn.presets.profile import Profile
from pixhop.learn.presets.settings import Architecture
from pixhop.learn.presets.trials import clearly_lower
from pixhop.model.preparation import Preparation
from pixhop.options import Options
from pixhop.sources.source import Source


class Design(NamedTuple):
    preparation: Preparation
    architecture: Architecture


def best_design(
    budget: Budget, usual: Design, options: Options, profile: Profile, sample: Split, classes: tuple[Scalar, ...]
) -> Design:
    """No hop is wider than in the `usual` design, which a rival has to beat clearly."""

    def size_of(preparation: Preparation, architecture: Architecture) -> Footprint:
        return footprint(completed(untrained(architecture, preparation, profile.mirrored, classes), options))

    candidates = list(dict.fromkeys(_candidates(usual, options, sample)))
    sizes = [size_of(preparation, smallest(widest)) for preparation, widest in candidates]
    if not any(map(budget.allows, sizes)):
        raise PixhopError(_nothing_fits(budget, sizes, len(classes)))
    if options.preset == "tiny" and not options.max_instructions:
        # The user did not ask for this limit, so it never rules out the last design.
        least = min(size.m4_instructions for size in sizes if budget.allows(size))
        budget = budget._replace(instructions=max(settings.tiny_instructions(budget.flash), 2 * least))
    designs = [
        Design(preparation, architecture)
        for preparation, widest in candidates
        if (architecture := grown(budget, widest, partial(size_of, preparation)))
    ]
    if not usual.architecture.padded and budget.instructions < math.inf:
        # Where flash is full even with the maps' borders, dropping them would only leave instructions unspent.
        full = settings.FULL_FLASH * budget.flash
        designs.sort(key=lambda each: not (each.architecture.padded and size_of(*each).flash_bytes >= full))
    held = held_out(sample.labels, None, settings.TRIAL_HELD_SHARE, options.seed)
    if len(designs) == 1 or not held.any():
        return designs[0]
    losses = [
        _trial(each, profile, sample, held, len(classes), options.seed)
        for each in progress.track(designs, "Trying designs")
    ]
    better = [at for at, own in enumerate(losses) if clearly_lower(own, losses[0])]
    return designs[min(better, key=lambda at: losses[at].mean(), default=0)]


def _candidates(usual: Design, options: Options, sample: Split) -> Iterator[Design]:
    preparation, widest = usual
    yield usual
    yield Design(preparation, replace(widest, padded=not widest.padded))
    yield Design(
        preparation,
        replace(
            widest,
            filters=widest.filters[::2],
            projected=widest.projected[:1],
            cells=widest.cells[::2],
            head_cells=widest.head_cells[::2],
        ),
    )
    for side in () if options.size else settings.BUDGET_SIDES:
        height, width = working_size(sample.inputs.shape[0], sample.inputs.shape[1], side)
        yield Design(replace(preparation, height=height, width=width), widest)


def _trial(design: Design, profile: Profile, sample: Split, held: Array, classes: int, seed: int) -> Array:
    """The log loss of each held-out picture."""
    assert sample.labels is not None
    pixels = sample.inputs.prepared(design.preparation)
    train, unseen = (Source.of(pixels[rows], sample.labels[rows]) for rows in (~held, held))
    distortion, copies = profile.distortion(), min(settings.TRIAL_SAMPLES // len(train), 4)
    train = sum((train.map(partial(distortion, key << 32, pixels.shape[1:3])) for key in range(copies)), train)
    hops = layers(design.architecture, design.preparation.shape, min(settings.TRIAL_SAMPLES, 4 * len(train)))
    plan = LayerwisePlan(first=(fit_normaliser(pixels, profile.ignores),), layers=hops, mirrored=profile.mirrored)
    stages, features = plan.fit(train, classes, seed)
    _, scores = Lda().fit(features, unseen.map(partial(features_of, stages)), classes, seed)
    return calibrated(scores, unseen.labels)[1]


def _nothing_fits(budget: Budget, sizes: list[Footprint], classes: int) -> str:
    size = min(sizes, key=lambda size: max(budget.shares(size)))
    names = ("flash", "RAM", "instructions")
    causes = " and ".join(name for name, share in zip(names, budget.shares(size), strict=True) if share > 1)
    return (
        f"no model fits the limit on {causes}: the smallest for {classes} classes needs {size.flash_bytes} bytes of "
        f"flash and {size.ram_bytes} of RAM, and {size.m4_instructions} instructions"
    )
