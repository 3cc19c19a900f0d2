"""A detector's settings: its working size, its stages, and the copies that it learns from.

They were chosen on held-out good pictures, with drawn defects.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pixhop.arrays import Floats, Pixels, Scalar
from pixhop.data.decoding import PHOTO_SIDE
from pixhop.data.pictures import Pictures
from pixhop.errors import PixhopError, require
from pixhop.export.footprint import footprint
from pixhop.learn.augmentation import Distortion
from pixhop.learn.filters import mobilenet
from pixhop.learn.filters.pretrained import pretrained_stages
from pixhop.learn.filters.whitened import components_hop, mean_hop, saab_hop
from pixhop.learn.light import fit_normaliser, ignored_light
from pixhop.learn.presets.budget import Budget
from pixhop.learn.presets.inspection_trials import SAMPLE_PICTURES, best_trial, turned
from pixhop.model.extraction import last_maps
from pixhop.model.heads.detector import Detector
from pixhop.model.model import Model
from pixhop.model.parts import Stage
from pixhop.model.preparation import Preparation
from pixhop.model.stages.integer_hop import IntegerHop
from pixhop.model.stages.mixture import Centres, Mixture
from pixhop.model.stages.normaliser import Ignored
from pixhop.options import Options, Variation
from pixhop.sources.source import Batch

_STAGE_PICTURES = 16  # that the stages are fitted on
_TRIAL_STEP = 1.5  # from one side that is tried to the next
_SIDES = 128, 320  # the working size has the area of a square with a side in this range
_FAST_SIDE, _LEAST_SIDE = 192, 48
_MOST_OBLONG = 8
_ROWS = 400  # of pictures and their copies, at the least
_LOOSE_ROWS = 850  # where parts move or turn
_LOOSE_SPAN = 96  # below which they count as moving
_MOST_COPIES = 8
_SHIFT = 0.0125  # of a copy, so that the Gaussians see each edge between two places too


@dataclass(frozen=True, kw_only=True)
class Design:
    """The widths of a detector's stages. Of several, the richest comes first."""

    filters: tuple[int, int] = (0, 0)  # of the two Saab hops
    cut: str = ""  # the pretrained network's last convolution
    components: int  # with the two coordinates, they fill whole words
    gaussians: int
    least_side: int  # under a budget, the next design does better than this one at a smaller size


_SAAB_DESIGNS = (
    Design(filters=(16, 32), components=46, gaussians=512, least_side=160),
    Design(filters=(8, 16), components=22, gaussians=256, least_side=112),
    Design(filters=(4, 8), components=14, gaussians=64, least_side=_LEAST_SIDE),
)
_PRETRAINED_DESIGNS = (
    Design(cut="blocks.2.3", components=94, gaussians=256, least_side=192),
    Design(cut="blocks.2.0", components=46, gaussians=192, least_side=144),
    Design(cut="blocks.1.1", components=30, gaussians=128, least_side=_LEAST_SIDE),
)


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """All that is settled before the mixture is fitted."""

    preparation: Preparation
    stages: tuple[Stage, ...]  # up to the maps that the mixture reads
    changes: Floats  # that drawn defects make to those maps
    span: int  # of the mixture's coordinates
    gaussians: int
    copies: int
    distortion: Distortion
    turns: bool  # the copies get quarter turns
    findings: dict[str, Scalar]

    def copy(self, number: int, key: int, pictures: Batch) -> Pixels:
        distorted = self.distortion(key, self.preparation.shape[:2], pictures)
        return turned(distorted, pictures.ids + number) if self.turns else distorted


def inspection_for(pictures: Pictures, options: Options) -> Inspection:
    require(options.preset != "paper", "the paper preset only classifies")
    vary = ("exposure",) if options.vary is None else options.vary
    ignores = ignored_light(vary)
    network = mobilenet.load(options.pretrained) if options.pretrained else None
    few = pictures.take(np.random.default_rng(options.seed).permutation(len(pictures)) < SAMPLE_PICTURES)
    fit = partial(_stages, network, ignores, options.seed)

    designs = _PRETRAINED_DESIGNS if network else _SAAB_DESIGNS
    design, preparations = designs[0], list(_preparations(pictures, options))
    if budget := Budget.of(options):
        design, preparations = _best_within(budget, designs, preparations, partial(fit, few.prepared(preparations[-1])))
    pixels, may_turn = few.prepared(preparations[0]), options.vary is None
    trial = best_trial(pixels, _spaced(preparations), partial(fit, design=design), may_turn, options.seed)

    distortion, turns = _distortion(vary, ignores), trial.turns or "rotation" in vary
    factor = 2 if options.preset == "accurate" else 1
    rows = factor * (_LOOSE_ROWS if turns or trial.span < _LOOSE_SPAN else _ROWS)
    return Inspection(
        preparation=trial.preparation,
        stages=trial.stages,
        changes=trial.changes,
        span=trial.span,
        gaussians=design.gaussians * (1 if budget else factor),
        copies=int(np.clip(round(rows / len(pictures) - 1), 1, _MOST_COPIES)) * (distortion != Distortion()),
        distortion=distortion,
        turns=trial.turns,
        findings={"ignores": ignores, "turns": turns} | ({"weights": network.origin} if network else {}),
    )


def _distortion(vary: tuple[Variation, ...], ignores: Ignored) -> Distortion:
    return Distortion(
        symmetries=("mirror",) if "mirror" in vary else (),
        rotation=math.pi * ("rotation" in vary),
        shift=_SHIFT * bool(vary),
        # Dividing out the light cannot bring back a highlight that clipped, so the Gaussians have to see some.
        exposure=0.25 * (ignores != "nothing"),
        cast=0.15 * (ignores == "colour"),
    )


def _preparations(pictures: Pictures, options: Options) -> Iterator[Preparation]:
    """In the pictures' own proportions: the best, and then ever smaller ones for a budget to fall back on."""
    height, width, _ = pictures.shape
    most = _FAST_SIDE if options.preset == "fast" else _SIDES[1]
    # This is the shape of a photograph that was shrunk as it was decoded. Its file has more detail.
    side = most if min(height, width) == PHOTO_SIDE else int(np.clip(math.sqrt(height * width), _SIDES[0], most))
    stretch = math.sqrt(np.clip(height / width, 1 / _MOST_OBLONG, _MOST_OBLONG))
    sizes = [(8 * round(each * stretch / 8), 8 * round(each / stretch / 8)) for each in range(side, 0, -8)]
    require(min(options.size or sizes[0]) >= 32, "a detector needs a size of at least 32 pixels a side")
    for size in [options.size] if options.size else (size for size in sizes if min(size) >= 32):
        preparation = replace(pictures.preparation(*size, options.crop), roi=options.roi)
        preparation.check()
        yield preparation


def _spaced(preparations: list[Preparation]) -> list[Preparation]:
    """The first, and those of the smaller ones that are worth a trial."""
    kept = preparations[:1]
    for each in preparations:
        if _SIDES[0] ** 2 <= each.height * each.width <= kept[-1].height * kept[-1].width / _TRIAL_STEP**2:
            kept.append(each)
    return kept


def _stages(
    network: mobilenet.Network | None, ignores: Ignored, seed: int, pixels: Pixels, design: Design
) -> tuple[Stage, ...]:
    pixels, random = pixels[:: -(-len(pixels) // _STAGE_PICTURES)], np.random.default_rng(seed)
    makers: list[Callable[[Pixels], IntegerHop]] = []
    if network:
        stages = list(pretrained_stages(network.cut(design.cut), pixels[::2], {}, ignores))
    else:
        stages = [fit_normaliser(pixels, ignores)]
        makers = [
            partial(saab_hop, window=6, filters=design.filters[0], random=random, stride=2, pool=2),
            partial(saab_hop, window=2, filters=design.filters[1], random=random),
            partial(mean_hop, taps=(1, 3, 3, 1), stride=2, gain=1.5),
        ]
    makers.append(partial(mean_hop, taps=(2, 3, 2), stride=1, pad=1, gain=1 if network else 1.5))
    makers.append(partial(components_hop, count=design.components, random=random))
    maps = last_maps(stages, pixels)
    for make in makers:
        stages.append(make(maps))
        maps = stages[-1]([maps])
    return tuple(stages)


def _best_within(
    budget: Budget,
    designs: tuple[Design, ...],
    preparations: list[Preparation],
    fit: Callable[[Design], tuple[Stage, ...]],
) -> tuple[Design, list[Preparation]]:
    """The richest design that fits, with the most Gaussians at its largest size, and the sizes from that one down."""
    for design in designs:
        stages = fit(design)  # their cost does not depend on the size that they were fitted at
        counts = range(design.gaussians, design.gaussians // 4 - 1, -8)
        for at, preparation in enumerate(preparations):
            if at and preparation.height * preparation.width < design.least_side**2:
                break
            size = footprint(_untrained(stages, preparation, design.components + 2, counts[-1]))
            if budget.allows(size):
                models = ((count, _untrained(stages, preparation, design.components + 2, count)) for count in counts)
                most = next(count for count, model in models if budget.allows(footprint(model)))
                return replace(design, gaussians=most), preparations[at:]
    raise PixhopError(
        f"no detector fits: the smallest needs {size.flash_bytes} bytes of flash and {size.ram_bytes} of RAM, "
        f"and {size.m4_instructions} instructions"
    )


def _untrained(stages: tuple[Stage, ...], preparation: Preparation, width: int, count: int) -> Model[Detector]:
    mixture = Mixture(
        centres=Centres(np.zeros((count, width), np.int8)),
        whiteners=np.zeros((count, width * (width + 1) // 2), np.int8),
        shifts=np.zeros(count, np.uint8),
        span=0,
    )
    return Model(preparation=preparation, stages=(*stages, mixture), head=Detector.after(stages, preparation.shape))
