"""The presets' tuned numbers, each with its reason. `benchmarks/ablation.py` measures what they are worth."""

from dataclasses import dataclass, replace

from pixhop.learn.augmentation import Distortion

FEW = 10_000  # pictures. Fewer are soon learned by heart, and need distorted copies more than they need steps.
FEW_FOR_LOGISTIC = 5000  # under this, LDA validates better than logistic regression
HELD_SHARE, MOST_HELD = 0.1, 2500  # enough to choose a penalty and a temperature by
ROTATION_EFFORT = 4  # times the effort and copies, where a part has to be learned at every angle
TURNED_COPIES = 2  # the fewest there, however large the set is
WIDTH_POWER = 0.7  # of how the error falls with a width; much less starves the projections under a budget
HARD = 0.15  # the probe's error from which a set counts as hard: clothes do, and digits do not
PROBE_PICTURES = 1200  # enough to see two of a few dozen classes merge

TINY_FLASH = 64 << 10
FULL_FLASH = 0.8  # of its limit; a padded design that takes less ran out of instructions first
BUDGET_SIDES = (
    16,
    32,
    64,
)  # of the working sizes that are tried; an easy set does better with fewer pixels and more filters
TRIAL_PICTURES, TRIAL_SAMPLES, TRIAL_HELD_SHARE = 4000, 6000, 0.3  # a design's trial then takes under a second

DISTORTION = Distortion(
    bend=0.2,  # photographs gain up to 0.3, and characters lose from here on
    bent_share=0.5,  # the other half are as sharp and upright as unseen pictures are
    shift=0.08,
    exposure=0.35,  # the normaliser takes out all of it but the highlights that clip
    brighter=True,
    cast=0.22,
    cast_share=0.25,  # enough to learn other lamps, and few enough to cost little under the usual one
    contrast=0.1,
    gamma=0.03,
)
GREY_OVERLAP = 2  # a wider first window, which follows thin strokes better, costs a grey picture no more than colour
BUDGET_CAST_SHARE = 0.4  # a narrow model sees a cast too poorly to call it unknown, so it has to learn more of them


@dataclass(frozen=True, kw_only=True)
class Architecture:
    filters: tuple[int, ...]  # for each hop
    projected: tuple[int, ...]  # channels that each but the last passes on; 0 for all its own
    cells: tuple[int, ...]  # the side of each one's grid of features; 0 for none
    head_cells: tuple[int, ...]  # the side of the grid that each one's auxiliary head sees
    padded: bool = True  # keep the border of the maps after the first hop, for half a point and twice the work
    least_unpadded: int = 7  # maps that are smaller keep their border all the same
    overlap: int = 1  # pixels by which the first hop's window passes its stride on each side


@dataclass(frozen=True, kw_only=True)
class Preset:
    few: Architecture  # a wide first hop, whose means tell colours and textures
    many: Architecture  # finer grids, which many pictures can fill
    side: int = 64  # of the working size, at the most; it costs little, as the first hop then takes a stride
    effort: float = 1  # times the default's samples; few pictures get only its square root
    many_effort: float = 1  # a further factor, for many pictures alone
    passes: int = 40  # over each of very few pictures, at an effort of one
    few_samples: int = 48_000  # the most that those passes add up to; twice as many gain little
    rows: int = 15_000  # distorted copies fill the training set up to this
    copies: int = 15  # but no picture gets more than these
    enlargement: float = 3**0.5  # bending from this much larger blurs a copy as much as resizing blurs a picture
    probe_pictures: int = PROBE_PICTURES
    steps: int = 5  # of logistic regression, for each penalty


_COARSE, _FINE = (4, 3, 2), (8, 5, 2)  # only many pictures can teach a head where things are
_DEFAULT = Preset(
    few=Architecture(filters=(64, 128, 192), projected=(24, 48), cells=(1, 2, 2), head_cells=_COARSE),
    many=Architecture(filters=(64, 128, 256), projected=(16, 32), cells=(0, 3, 2), head_cells=_FINE, padded=False),
)

PRESETS = {
    "default": _DEFAULT,
    "fast": Preset(
        few=Architecture(filters=(48, 64, 160), projected=(16, 16), cells=(1, 2, 2), head_cells=_COARSE, padded=False),
        many=Architecture(filters=(32, 64, 128), projected=(16, 16), cells=(0, 2, 2), head_cells=_FINE, padded=False),
        effort=0.27,
        many_effort=0.6,  # running a large set through the hops takes much of its time
        passes=20,
        few_samples=20_000,
        rows=5000,
        copies=3,
        enlargement=1,
        probe_pictures=600,
        steps=2,
    ),
    "accurate": Preset(
        few=Architecture(filters=(128, 256, 768), projected=(32, 64), cells=(1, 2, 2), head_cells=_COARSE),
        many=Architecture(filters=(96, 256, 512), projected=(32, 64), cells=(1, 3, 3), head_cells=_FINE),
        effort=8,
        rows=200_000,
        copies=23,
        steps=6,
    ),
    "tiny": replace(
        _DEFAULT,
        few=Architecture(filters=(96, 192, 512), projected=(32, 64), cells=(1, 3, 3), head_cells=_COARSE),
        # Instructions buy more as filters of the last hop than as those of the first, or as the maps' borders.
        many=replace(_DEFAULT.many, filters=(48, 160, 512), projected=(24, 64), least_unpadded=6),
        side=32,
        effort=2.5,
        many_effort=2.8,  # a small model is far from knowing a large set by heart
        rows=120_000,
        copies=23,
        steps=8,
    ),
}

# A larger first window tells an edge's direction and place more exactly, and a value goes on gaining from more steps
# where a class is long since right.
_EXACT = Architecture(filters=(64, 128, 384), projected=(16, 32), cells=(0, 1, 2), head_cells=_COARSE, overlap=2)
REGRESSION_PRESETS = PRESETS | {
    "default": replace(_DEFAULT, few=_EXACT, many=_EXACT, passes=50, few_samples=24_000, copies=23)
}


@dataclass(frozen=True, kw_only=True)
class Training:
    """Of one hop."""

    share: float  # of the last hop's samples; earlier hops have less to learn
    positions: int  # a sample of this many windows gives nearly the gradient of them all
    whitening: float
    floor: float
    threshold: float
    run: int  # a long one is faster, and leaves the weights about six bits, too few to whiten pixels with


# Pixels are whitened nearly fully and have a low threshold, so that a faint texture counts as much as a strong outline.
FIRST_HOP = Training(share=0.35, positions=256, whitening=0.45, floor=0.001, threshold=0.25, run=1)
MIDDLE_HOP = Training(share=0.6, positions=80, whitening=0.3, floor=0.01, threshold=1.1, run=18)
LAST_HOP = replace(MIDDLE_HOP, share=1, positions=28)
LARGE_BATCH_SAMPLES = 25_000  # from here on minibatches are 128 and not 64, which halves the optimiser's share of time


def gentle(distortion: Distortion) -> Distortion:
    """For a large set that is also hard. The hops cannot learn it by heart, so bent copies only use them up."""
    return replace(distortion, bent_share=0, shift=0.04, exposure=min(distortion.exposure, 0.1), contrast=0, gamma=0)


def learning_rates(steps: int) -> tuple[float, float]:
    """Of the filters, in radians, and of the auxiliary head. A longer training gains from smaller steps."""
    length = max(steps / 300, 1)
    return 0.17 * length**-0.2, 0.125 * length**-0.5


def tiny_instructions(flash: float) -> float:
    """The limit of `tiny` where the user sets none. Chips with more than 64 KiB of flash are much faster too."""
    return 58 * flash + 40 * max(flash - (64 << 10), 0)


def samples(count: int, error: float, preset: Preset) -> float:
    """That the last hop trains on. Large sets that are harder, by the probe's error, go on gaining for longer."""
    if count < FEW:
        return preset.effort**0.5 * min(preset.passes * count, preset.few_samples)
    return preset.effort * preset.many_effort * min(max(350_000 * error, 40_000), 81_000)


def first_penalty(count: int, classes: int, error: float) -> float:
    """Of logistic regression: a little above the best, as the search only lowers it. Hard and small sets need more."""
    if count < FEW:
        return 0.015 * min(10 / classes, 1) ** 0.6
    return max(0.15 * min(error, 0.35) ** 2 * (50_000 / count) ** 0.5, 0.0005)
