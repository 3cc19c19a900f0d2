"""The presets: from what the probe found, and how many pictures there are, to a Recipe."""

import math
from dataclasses import dataclass

from pixhop.arrays import Scalar
from pixhop.data.dataset import Split
from pixhop.learn.augmentation import Distortion
from pixhop.learn.filters.layerwise import LayerwisePlan
from pixhop.learn.heads.boosting import TreePlan
from pixhop.learn.heads.lda import Lda
from pixhop.learn.heads.linear import LinearPlan
from pixhop.learn.heads.logistic import Logistic
from pixhop.learn.presets.budget import Budget, Choice, best_within
from pixhop.learn.presets.layout import Widths, layers
from pixhop.learn.presets.probe import Profile, probe
from pixhop.learn.recipe import Recipe
from pixhop.options import Options

_FEW = 10_000  # pictures. Fewer are too few for trees, and need distorted copies.
_FEW_FOR_SOFTMAX = 5000  # under this, plain least squares does better
_HELD = 2500
_MOST_TREE_CLASSES = 30  # a round has a tree for each
_TINY_FLASH = 64 << 10


@dataclass(frozen=True, kw_only=True)
class Effort:
    fine: Widths
    coarse: Widths
    few: Widths  # for few pictures of things that keep their place
    samples: float  # times the default's, in fitting the hops
    rows: int  # distorted copies fill the LNT's table up to this
    copies: int  # but no picture gets more than these
    steps: int = 5  # of the softmax fit, for each penalty
    penalty: float = 1  # times the default's, as fewer features need less
    trees: int = 0  # the most rounds
    generated: int = 54  # features for them; many more would push one picture's weights out of the cache
    trees_from: float = 0.0  # the probe's error under which they have too little to mend to be worth their time


_WIDEST_TINY = Widths((96, 192, 512), (32, 64), (0, 3, 2))

EFFORTS = {
    "fast": Effort(
        fine=Widths((32, 64, 160), (12, 24), (0, 3, 3)),
        coarse=Widths((32, 32, 64), (12, 16), (0, 3, 2)),
        few=Widths((32, 32, 128), (12, 16), (0, 3, 2), padded=True),
        samples=0.28,
        rows=5000,
        copies=2,
        steps=3,
        penalty=1 / 3,
    ),
    "default": Effort(
        fine=Widths((64, 96, 256), (16, 32), (0, 3, 3)),
        coarse=Widths((32, 64, 256), (16, 24), (0, 3, 2)),
        few=Widths((32, 64, 384), (16, 24), (0, 3, 2), padded=True),
        samples=1,
        rows=20_000,
        copies=11,
        trees=40,
        trees_from=0.12,
    ),
    "accurate": Effort(
        fine=Widths((96, 256, 512), (24, 64), (0, 4, 3), bordered=True),
        coarse=Widths((96, 192, 1280), (32, 64), (0, 3, 2)),
        few=Widths((64, 128, 768), (24, 48), (0, 3, 2), padded=True),
        samples=3.5,
        rows=120_000,
        copies=23,
        steps=6,
        trees=100,
        generated=96,
    ),
    "tiny": Effort(
        fine=_WIDEST_TINY,
        coarse=_WIDEST_TINY,
        few=_WIDEST_TINY._replace(padded=True),
        samples=2.5,
        rows=120_000,
        copies=23,
        steps=8,
    ),
}


def preset_recipe(options: Options, split: Split, classes: tuple[Scalar, ...]) -> Recipe:
    effort, profile, count = EFFORTS[options.preset], probe(options, split), len(split)
    widths, budget = effort.fine if profile.fine else effort.coarse, _budget(options)
    if count < _FEW and not profile.translation_invariant:
        widths = effort.few
    widths, inputs = best_within(budget, widths, profile, classes) if budget else Choice(widths, None)
    twinned, samples = "mirror" in profile.symmetries, _samples(effort.samples, count, profile)
    distortion = _distortion(profile, samples / count)
    trees = grows_trees(options, count, len(classes)) and profile.error >= effort.trees_from
    method: Lda | Logistic = Lda()
    if count >= _FEW_FOR_SOFTMAX:
        penalty = effort.penalty * _first_penalty(count, len(classes), profile)
        method = Logistic(penalty=penalty, tries=2 if count >= _FEW else 3, steps=effort.steps)
    head = LinearPlan(
        method=method,
        inputs=inputs and inputs // (1 + twinned),
        generated=effort.generated,
        trees=TreePlan(iterations=effort.trees, eta=0.2, block_columns=30, subsample=0.5, patience=8)
        if trees
        else None,
    )
    return Recipe(
        preparation=profile.preparation,
        hops=LayerwisePlan(
            layers=layers(widths, profile, samples),
            distortion=distortion,
            twinned=twinned,
            int8=bool(budget),
        ),
        head=head,
        held_share=min(0.1, _HELD / count),
        copies=min(effort.copies, max(effort.rows // count - 1, 0)) // (1 + profile.translation_invariant),
        distortion=distortion,
        folded=twinned,
        int8=bool(budget),
        findings={
            "symmetries": " ".join(profile.symmetries) or "none",
            "position_matters": not profile.translation_invariant,
        },
    )


def grows_trees(options: Options, count: int, classes: int) -> bool:
    wanted = EFFORTS[options.preset].trees > 0 and not _budget(options)
    return wanted and count >= _FEW and classes <= _MOST_TREE_CLASSES


def _samples(effort: float, count: int, profile: Profile) -> float:
    """Pictures that the last hop is fitted on. Harder sets go on gaining for longer."""
    if count >= _FEW:
        return effort * max(5000 + 240_000 * min(profile.error, 0.35), 40_000)
    # Few pictures are soon learned by heart.
    return min(effort, 2.5) * min(20 * count, 42_000 if profile.translation_invariant else 32_000)


def _first_penalty(count: int, classes: int, profile: Profile) -> float:
    """A little above the best, as the search only lowers it. Hard sets and small ones need more."""
    if count < _FEW:
        return (0.003 if profile.translation_invariant else 0.015) * min(10 / classes, 1) ** 0.6
    return max(0.15 * profile.error**2 * (50_000 / count) ** 0.5, 0.0005)


def _distortion(profile: Profile, passes: float) -> Distortion:
    """Distort only as much as there is to learn by heart, and leave the fine grain of textures unblurred."""
    symmetries = tuple(symmetry for symmetry in profile.symmetries if symmetry != "mirror")
    if profile.translation_invariant or (profile.fine and passes < 6):
        return Distortion(symmetries=symmetries, shift=0.05)
    bend, shift = (0.15, 0.04) if profile.fine else (0.18, 0.09)
    # A set that survives inversion cannot depend on its exposure.
    return Distortion(symmetries=symmetries, bend=bend, shift=shift, tone=0.8 if "invert" in symmetries else 0.1)


def _budget(options: Options) -> Budget | None:
    if options.preset != "tiny":
        asked = options.max_flash or options.max_ram
        return Budget(options.max_flash or math.inf, options.max_ram or math.inf) if asked else None
    flash = options.max_flash or _TINY_FLASH
    # Chips with more flash also run faster: 1.5 M multiply-adds at 48 KiB, and 5.9 M at 128 KiB.
    return Budget(flash, options.max_ram or math.inf, 1.5e6 * max(flash / (48 << 10), 0.5) ** 1.4)
