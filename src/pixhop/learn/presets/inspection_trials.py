"""Small trials that decide a detector's working size, whether parts turn, and how much their position counts.

Each fits a mixture to some good pictures, and has it tell held-out ones from the defects that are drawn onto them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import ndimage

from pixhop.arrays import Array, Floats, Integers, Pixels
from pixhop.kernels.integer import LARGEST
from pixhop.learn.drawn_defects import KINDS, with_defects
from pixhop.learn.heads.mixture import coordinate_span, fit_mixture
from pixhop.learn.presets.trials import clearly_lower
from pixhop.model.extraction import last_maps
from pixhop.model.heads.detector import Detector
from pixhop.model.parts import Stage
from pixhop.model.preparation import Preparation, resized
from pixhop.model.stages.mixture import Mixture
from pixhop.sources.source import Source

_DRAWN_PICTURES, _DEFECTS_EACH = 32, 4
SAMPLE_PICTURES = 2 * _DRAWN_PICTURES
_FEWEST_PICTURES = 24  # with fewer, chance would decide
_GAUSSIANS = 48
_SURE = 3.0  # standard errors that a rival has to win by, as a small sample flatters a simple model
_TURNED_AUROC = 0.65  # of turned pictures against unturned ones, below which parts are taken to turn


class Sample(NamedTuple):
    train: Pixels
    held: Pixels
    defective: Pixels  # the held-out pictures in turn, as often as it takes
    middles: Floats  # of the defects: pictures x defects x 2, as shares of the height and the width

    @classmethod
    def of(cls, pixels: Pixels, seed: int) -> Self:
        train, held, random = pixels[::2], pixels[1::2], np.random.default_rng(seed)
        kinds = np.resize(KINDS, (_DRAWN_PICTURES, _DEFECTS_EACH)).tolist()
        drawn = (with_defects(held[at % len(held)], each, random) for at, each in enumerate(kinds))
        defective, middles = map(np.stack, zip(*drawn, strict=True))
        return cls(train, held, defective, middles / pixels.shape[1:3])

    def shrunk(self, preparation: Preparation) -> "Sample":
        train, held, defective = (resized(each, *preparation.shape[:2], area=True) for each in self[:3])
        return Sample(train, held, defective, self.middles)


@dataclass(frozen=True, eq=False)
class Trial:
    """One way to work, and what its stages make of the sample."""

    preparation: Preparation
    stages: tuple[Stage, ...]
    maps: Sample
    span: int
    seed: int
    turns: bool = False

    @classmethod
    def of(cls, preparation: Preparation, stages: tuple[Stage, ...], sample: Sample, seed: int) -> Self:
        train, held, defective = (last_maps(stages, each) for each in sample[:3])
        span = coordinate_span(np.concatenate([train, held]))
        return cls(preparation, stages, Sample(train, held, defective, sample.middles), span, seed)

    @cached_property
    def changes(self) -> Floats:
        """What the drawn defects did to the maps, with a row for each place that they reached."""
        _, held, defective, _ = self.maps
        changes = np.subtract(defective, np.resize(held, defective.shape), dtype=np.float32).reshape(-1, held.shape[3])
        return changes[np.abs(changes).max(axis=1) > 1]

    def windows(self, maps: Pixels) -> Array:
        return self._head.windows(self._mixture([maps]))

    @cached_property
    def losses(self) -> Array:
        """Each held-out picture's part in the AUROC's distance from 1, as a good picture and through its defects.

        Their mean is that distance, and their spread gives its error (DeLong et al., 1988).
        """
        (_, held, defective, middles), head = self.maps, self._head
        good, marked = self.windows(held), self.windows(defective[: len(held)])
        places = np.rint((middles[: len(held)] * self.preparation.shape[:2] - head.first) / head.step).astype(np.intp)
        rows, columns = places.clip(0, [head.rows - 1, head.columns - 1]).T
        found = ndimage.maximum_filter(marked, 3, axes=(1, 2))[np.arange(len(held)), rows, columns]
        missed = found[..., None] <= good.max(axis=(1, 2))  # defects x their pictures x good pictures
        return missed.mean(axis=(0, 1)) + missed.mean(axis=(0, 2)) - missed.mean()

    @cached_property
    def _head(self) -> Detector:
        return Detector.after(self.stages, self.preparation.shape)

    @cached_property
    def _mixture(self) -> Mixture:
        return fit_mixture(Source.of(self.maps.train), self.changes, _GAUSSIANS, self.span, self.seed)


def best_trial(
    pixels: Pixels,
    preparations: Sequence[Preparation],
    fit: Callable[[Pixels], tuple[Stage, ...]],
    may_turn: bool,
    seed: int,
) -> Trial:
    """The first size, which the pictures have, and the span that the maps suggest, unless a rival is clearly better.

    `fit` makes the stages for some pictures.
    """
    sample = best_sample = Sample.of(pixels, seed)
    best = Trial.of(preparations[0], fit(sample.train), sample, seed)
    if len(pixels) < _FEWEST_PICTURES:
        return best
    for preparation in preparations[1:]:
        smaller = sample.shrunk(preparation)
        rival = Trial.of(preparation, fit(smaller.train), smaller, seed)
        if not clearly_lower(rival.losses, best.losses, _SURE):
            break
        best, best_sample = rival, smaller
    rival = min((replace(best, span=span) for span in (0, LARGEST)), key=lambda each: each.losses.mean())
    if clearly_lower(rival.losses, best.losses, _SURE):
        best = rival
    return replace(best, turns=may_turn and _turned_parts_pass(best, best_sample.held))


def turned(pixels: Pixels, numbers: Integers) -> Pixels:
    """By one, two or three quarter turns as their numbers say, which blurs nothing. An oblong picture takes two."""
    quarters = 1 + numbers % 3 if pixels.shape[1] == pixels.shape[2] else np.full(len(pixels), 2)
    return np.stack([np.rot90(each, count) for each, count in zip(pixels, quarters, strict=True)])


def _turned_parts_pass(trial: Trial, held: Pixels) -> bool:
    """They do not where the light or a grain has a direction, even if the parts lie at all angles."""
    maps = trial.maps.held, last_maps(trial.stages, turned(held, np.arange(len(held))))
    upright, rotated = (trial.windows(each).max(axis=(1, 2)) for each in maps)
    return bool((rotated[:, None] > upright).mean() < _TURNED_AUROC)
