"""A detector's settings: its working size, its stages, and the copies that it learns from.

They were chosen on held-out good pictures, with the defects of benchmarks/drawn_defects.py.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pixhop.arrays import Pixels, Scalar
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
from pixhop.model import extraction
from pixhop.model.heads.detector import Detector
from pixhop.model.model import Model
from pixhop.model.parts import Stage
from pixhop.model.preparation import Preparation, resized
from pixhop.model.stages.integer_hop import IntegerHop
from pixhop.model.stages.mixture import Centres, Mixture
from pixhop.model.stages.normaliser import Ignored
from pixhop.options import Options
from pixhop.sources.source import Batch

_SAMPLE_PICTURES = 16  # that the stages are fitted on
_SIDES = 128, 320  # the working size has the area of a square with a side in this range
_FAST_SIDE, _LEAST_SIDE = 192, 48
_MOST_OBLONG = 8
_ROWS = 400  # of pictures and their copies, at the least
_TURNED_ROWS = 900
_MOST_COPIES = 8
_TURNING_GAIN = 0.6  # parts turn if that takes the squared distance between two of them below this share


@dataclass(frozen=True, kw_only=True)
class Design:
    filters: tuple[int, int] = (0, 0)  # of the two Saab hops
    cut: str = ""  # the pretrained network's last convolution
    components: int  # with the two coordinates, they fill whole words
    gaussians: int
    least_side: int  # under a budget, the next design does better than this one at a smaller size


_OWN = (
    Design(filters=(12, 32), components=46, gaussians=512, least_side=160),
    Design(filters=(8, 16), components=22, gaussians=256, least_side=112),
    Design(filters=(4, 8), components=14, gaussians=64, least_side=_LEAST_SIDE),
)
_PRETRAINED = (
    Design(cut="blocks.2.5", components=94, gaussians=256, least_side=192),
    Design(cut="blocks.2.0", components=46, gaussians=256, least_side=144),
    Design(cut="blocks.1.1", components=30, gaussians=128, least_side=_LEAST_SIDE),
)


@dataclass(frozen=True, kw_only=True)
class Inspection:
    preparation: Preparation
    stages: tuple[Stage, ...]  # up to the maps that the mixture reads
    gaussians: int
    copies: int
    distortion: Distortion
    quarter_turns: int  # from one copy to the next
    findings: dict[str, Scalar]

    def copy(self, number: int, key: int, pictures: Batch) -> Pixels:
        distorted = self.distortion(key, self.preparation.shape[:2], pictures)
        return np.rot90(distorted, number * self.quarter_turns, axes=(1, 2))


def inspection_for(pictures: Pictures, options: Options) -> Inspection:
    require(options.preset != "paper", "the paper preset only classifies")
    vary = ("exposure",) if options.vary is None else options.vary
    ignores = ignored_light(vary)
    network = mobilenet.load(options.pretrained) if options.pretrained else None
    few = pictures.take(np.random.default_rng(options.seed).permutation(len(pictures)) < _SAMPLE_PICTURES).cached()
    fit = partial(_stages, few, network, ignores, options.seed)
    design, preparations = (_PRETRAINED if network else _OWN)[0], list(_preparations(pictures, options))
    preparation, thorough = preparations[0], 1 + (options.preset == "accurate")
    if budget := Budget.of(options):
        design, preparation = _best_within(budget, _PRETRAINED if network else _OWN, preparations, fit)
    # Parts that already lie at all angles get quarter turns, which blur nothing.
    quarter_turns = options.vary is None and parts_turn(few.prepared(preparation))
    turns = quarter_turns or "rotation" in vary
    distortion = Distortion(
        symmetries=("mirror",) if "mirror" in vary else (),
        rotation=math.pi * ("rotation" in vary),
        # Dividing out the light cannot bring back a highlight that clipped, so the Gaussians have to see some.
        exposure=0.25 * (ignores != "nothing"),
        cast=0.15 * (ignores == "colour"),
    )
    rows = thorough * (_TURNED_ROWS if turns else _ROWS)
    return Inspection(
        preparation=preparation,
        stages=fit(design, preparation),
        gaussians=design.gaussians * (1 if budget else thorough * (1 + turns)),
        copies=int(np.clip(round(rows / len(pictures) - 1), 1, _MOST_COPIES)) * (distortion != Distortion()),
        distortion=distortion,
        quarter_turns=quarter_turns * (1 if preparation.height == preparation.width else 2),
        findings={"ignores": ignores, "turns": turns} | ({"weights": network.origin} if network else {}),
    )


def parts_turn(pixels: Pixels) -> bool:
    """Whether turning one picture about its middle usually makes it much more like another."""
    scale = 32 / min(pixels.shape[1:3])
    size = round(scale * pixels.shape[1]), round(scale * pixels.shape[2])
    small, numbers = resized(pixels, *size, area=True), np.arange(len(pixels))
    disc = np.hypot(*(np.indices(size) - (np.array(size)[:, None, None] - 1) / 2)) < 16

    def rows(pictures: Pixels) -> Pixels:
        values = pictures.mean(axis=3)[:, disc]
        return values / (values.mean(axis=1, keepdims=True) + 1)

    turned = (Distortion(rotation=math.pi)(key, size, Batch(small, numbers, numbers)) for key in range(48))
    own, pairs = rows(small), ~np.eye(len(pixels), dtype=bool)
    squares = np.array([np.square(own[:, None] - other).sum(axis=2)[pairs] for other in (own, *map(rows, turned))])
    return bool(np.median((squares.min(axis=0) + 1e-9) / (squares[0] + 1e-9)) < _TURNING_GAIN)


def detector_for(stages: tuple[Stage, ...], preparation: Preparation, threshold: int) -> Detector:
    """The head for the places of these stages' last map."""
    first, step = 0.0, 1
    for hop in (stage for stage in stages if isinstance(stage, IntegerHop)):
        first += step * ((hop.window - 1) / 2 - hop.pad)
        step *= hop.stride
    rows, columns, _ = extraction.specs(stages, preparation.shape)[-1].shape
    return Detector(rows=rows, columns=columns, first=round(first), step=step, threshold=threshold)


def _preparations(pictures: Pictures, options: Options) -> Iterator[Preparation]:
    """In the pictures' own proportions: the best, and then ever smaller ones for a budget to fall back on."""
    height, width, _ = pictures.shape
    most = _FAST_SIDE if options.preset == "fast" else _SIDES[1]
    # A photograph was shrunk for its first look, and has more detail than that.
    side = most if min(height, width) == PHOTO_SIDE else int(np.clip(math.sqrt(height * width), _SIDES[0], most))
    stretch = math.sqrt(np.clip(height / width, 1 / _MOST_OBLONG, _MOST_OBLONG))
    sizes = [(8 * round(each * stretch / 8), 8 * round(each / stretch / 8)) for each in range(side, 0, -8)]
    require(min(options.size or sizes[0]) >= 32, "a detector needs a size of at least 32 pixels a side")
    for size in [options.size] if options.size else (size for size in sizes if min(size) >= 32):
        preparation = replace(pictures.preparation(*size, options.crop), roi=options.roi)
        preparation.check()
        yield preparation


def _stages(
    few: Pictures,
    network: mobilenet.Network | None,
    ignores: Ignored,
    seed: int,
    design: Design,
    preparation: Preparation,
) -> tuple[Stage, ...]:
    pixels, random = few.prepared(preparation), np.random.default_rng(seed)
    makers: list[Callable[[Pixels], IntegerHop]] = []
    if network:
        stages = list(pretrained_stages(network.cut(design.cut), pixels[::2], {}, ignores))
    else:
        stages = [fit_normaliser(pixels, ignores)]
        pooling = partial(mean_hop, taps=(1, 3, 3, 1), stride=2, gain=1.5)
        makers += partial(saab_hop, window=4, filters=design.filters[0], stride=2, random=random), pooling
        makers += partial(saab_hop, window=3, filters=design.filters[1], stride=1, random=random), pooling
    makers.append(partial(mean_hop, taps=(2, 3, 2), stride=1, pad=1, gain=1 if network else 1.5))
    makers.append(partial(components_hop, count=design.components, random=random))
    maps = last_maps(tuple(stages), pixels)
    for make in makers:
        stages.append(make(maps))
        maps = stages[-1]([maps])
    return tuple(stages)


def last_maps(stages: tuple[Stage, ...], pixels: Pixels) -> Pixels:
    chunks = extraction.chunks(len(pixels), pixels.shape[1:])
    return np.concatenate([extraction.maps(stages, pixels[chunk])[-1] for chunk in chunks])


def _best_within(
    budget: Budget,
    designs: tuple[Design, ...],
    preparations: list[Preparation],
    fit: Callable[[Design, Preparation], tuple[Stage, ...]],
) -> tuple[Design, Preparation]:
    """The richest design that fits, at the largest size, with the most Gaussians."""
    for design in designs:
        stages = fit(design, preparations[-1])  # their cost does not depend on the size that they were fitted at
        counts = range(design.gaussians, design.gaussians // 4 - 1, -8)
        for preparation in preparations:
            if preparation is not preparations[0] and preparation.height * preparation.width < design.least_side**2:
                break
            size = footprint(_untrained(stages, preparation, design.components + 2, counts[-1]))
            if budget.allows(size):
                models = ((count, _untrained(stages, preparation, design.components + 2, count)) for count in counts)
                most = next(count for count, model in models if budget.allows(footprint(model)))
                return replace(design, gaussians=most), preparation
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
    return Model(preparation=preparation, stages=(*stages, mixture), head=detector_for(stages, preparation, 0))
