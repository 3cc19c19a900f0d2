"""The presets' tuned numbers, each with its reason. `benchmarks/ablation.py` measures what they are worth."""

from dataclasses import dataclass, replace

from pixhop.learn.augmentation import Distortion

FEW = 10_000  # pictures. Fewer are soon learned by heart, and need distorted copies more than they need steps.
FEW_FOR_LOGISTIC = 5000  # under this, LDA validates better than logistic regression
HELD_SHARE, MOST_HELD = 0.1, 2500  # enough to choose a penalty and a temperature by
POSITION_WEIGHT = 0.3  # with LDA; few pictures tell what is there better than where it is
ROTATION_EFFORT = 3  # times the samples and copies, where a part has to be learned at every angle
TINY_FLASH = 64 << 10

DISTORTION = Distortion(
    bend=0.2,  # photographs gain up to 0.3, and characters lose from here on
    bent_share=0.5,  # where there is no larger picture to bend, half stay as sharp as unseen pictures are
    shift=0.06,
    exposure=0.25,  # the normaliser takes out all of it but the highlights that clip
    cast=0.15,  # a warm or a cold lamp
    contrast=0.1,
    gamma=0.03,
)
ENLARGEMENT = 2**0.5  # bending from this much larger blurs a copy as much as resizing blurs a picture


@dataclass(frozen=True, kw_only=True)
class Architecture:
    filters: tuple[int, ...]  # for each hop
    projected: tuple[int, ...]  # channels that each but the last passes on; 0 for all its own
    cells: tuple[int, ...]  # the side of each one's grid of features; 0 for none
    padded: bool = True  # keep the border of the maps after the first hop, at about twice the work
    pooled: int = 2  # how many of the hops halve their maps


@dataclass(frozen=True, kw_only=True)
class Preset:
    few: Architecture  # a wide first hop, whose means tell colours and textures
    many: Architecture  # finer grids, which many pictures can fill
    side: int = 64  # of the working size, at the most; it costs little, as the first hop then takes a stride
    effort: float = 1  # times the default's samples
    rows: int = 14_000  # distorted copies fill the training set up to this
    copies: int = 11  # but no picture gets more than these
    steps: int = 5  # of logistic regression, for each penalty


_DEFAULT = Preset(
    few=Architecture(filters=(96, 128, 256), projected=(24, 48), cells=(1, 2, 2)),
    many=Architecture(filters=(64, 128, 256), projected=(16, 32), cells=(1, 3, 3), padded=False),
)
_WIDEST_TINY = Architecture(filters=(96, 192, 512), projected=(32, 64), cells=(1, 3, 2), padded=False)

PRESETS = {
    "default": _DEFAULT,
    "fast": Preset(
        few=Architecture(filters=(48, 64, 128), projected=(16, 24), cells=(1, 2, 2)),
        many=Architecture(filters=(32, 64, 128), projected=(16, 16), cells=(0, 3, 2), padded=False),
        effort=0.3,
        rows=4000,
        copies=3,
        steps=3,
    ),
    "accurate": Preset(
        few=Architecture(filters=(128, 256, 768), projected=(32, 64), cells=(1, 2, 2)),
        many=Architecture(filters=(96, 256, 512), projected=(32, 64), cells=(1, 4, 3)),
        effort=3,
        rows=120_000,
        copies=23,
        steps=6,
    ),
    "tiny": replace(
        _DEFAULT, few=_WIDEST_TINY, many=_WIDEST_TINY, side=32, effort=2.5, rows=120_000, copies=23, steps=8
    ),
}


@dataclass(frozen=True, kw_only=True)
class Training:
    """Of one hop."""

    share: float  # of the last hop's samples; earlier hops have less to learn
    head_cells: int  # a side
    positions: int  # a sample of this many windows gives nearly the gradient of them all
    whitening: float
    floor: float
    threshold: float
    head_rate: float = 0.1


# Pixels are whitened nearly fully and have no threshold, so that a faint texture counts as much as a strong outline.
FIRST_HOP = Training(share=0.3, head_cells=4, positions=128, whitening=0.45, floor=0.001, threshold=0, head_rate=0.13)
MIDDLE_HOP = Training(share=0.6, head_cells=3, positions=72, whitening=0.3, floor=0.01, threshold=0.6)
LAST_HOP = replace(MIDDLE_HOP, share=1, head_cells=2, positions=28)
LARGE_BATCH_SAMPLES = 20_000  # from here on minibatches are 128 and not 64, which halves the optimiser's share of time


def samples(count: int, error: float) -> float:
    """That the default's last hop trains on. Sets that are harder, by the probe's error, go on gaining for longer."""
    if count < FEW:
        return min(20 * count, 12_000)
    return max(5000 + 240_000 * min(error, 0.35), 40_000)


def first_penalty(count: int, classes: int, error: float) -> float:
    """Of logistic regression: a little above the best, as the search only lowers it. Hard and small sets need more."""
    if count < FEW:
        return 0.015 * min(10 / classes, 1) ** 0.6
    return max(0.15 * min(error, 0.35) ** 2 * (50_000 / count) ** 0.5, 0.0005)
