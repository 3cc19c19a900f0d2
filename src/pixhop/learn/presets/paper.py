"""The systems of the LNT paper, as settings of the pipeline."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from pixhop.data.pictures import Pictures
from pixhop.learn.features.lnt import SplitLnt
from pixhop.learn.filters.channelwise import ChannelwisePlan
from pixhop.learn.heads.boosting import TreePlan
from pixhop.learn.heads.cascade import CascadePlan, RoundPlan
from pixhop.learn.recipe import Recipe
from pixhop.model.stages.hog import Hog
from pixhop.options import LntKind, Options

# The paper gives none of these. They were chosen on a validation part of its training sets.
TREES = TreePlan(eta=0.3, bins=32, block_columns=100, subsample=0.6, l2=1, min_child_weight=0.1, patience=80)
_PENALTY = 0.1
_FOLDS = 5

LOW_RANK = 200  # the most singular vectors, and the most features, of the low-rank LNT
_HELD_ROWS = 3000


class Size(NamedTuple):
    """An entry of Table II."""

    depth: int
    iterations: int


@dataclass(frozen=True, kw_only=True)
class Settings:
    channels: tuple[int, int, int]  # Table I
    hog: Hog | None
    baseline: Size
    one_round: dict[LntKind, Size]
    two_rounds: dict[LntKind, tuple[Size, Size]]
    c1: float  # the share of the training pictures that round two learns from
    c2: dict[LntKind, float]  # the share of new pictures that go on to it
    basic_features: int | None = None  # None takes all the splits
    trees: TreePlan = TREES  # but for its depth and rounds
    lnt_patience: int | None = TREES.patience  # trees on LNT features start near their best, and then gain slowly
    second_penalty: float = _PENALTY  # of round two's LNT
    held_rows: int = _HELD_ROWS


SETS = {
    "mnist": Settings(
        channels=(25, 256, 652),
        hog=None,
        baseline=Size(3, 500),
        one_round={"basic": Size(2, 500), "low-rank": Size(2, 500)},
        two_rounds={"basic": (Size(2, 500), Size(2, 200)), "low-rank": (Size(2, 350), Size(2, 200))},
        c1=0.2,
        c2={"basic": 0.02, "low-rank": 0.025},
        basic_features=200,
        # These trees still gain at Table II's sizes. With no boosting to stop, fewer pictures need to be held out.
        trees=replace(TREES, l2=0.1, min_child_weight=0.001, patience=None),
        lnt_patience=None,
        second_penalty=0.01,  # 121 errors in 15,000 validation pictures, against 131 at 0.1
        held_rows=1000,
    ),
    "fashion-mnist": Settings(
        channels=(25, 210, 469),
        hog=Hog(cell=4),
        baseline=Size(5, 1000),
        one_round={"basic": Size(3, 2000), "low-rank": Size(3, 1500)},
        two_rounds={"basic": (Size(4, 500), Size(4, 1200)), "low-rank": (Size(4, 500), Size(3, 2000))},
        c1=0.6,
        c2={"basic": 0.2, "low-rank": 0.3},
        trees=replace(TREES, l2=30),
    ),
    "cifar-10": Settings(
        channels=(69, 576, 1441),
        hog=Hog(cell=8),
        baseline=Size(4, 3000),
        one_round={"basic": Size(3, 3000), "low-rank": Size(3, 2500)},
        two_rounds={"basic": (Size(4, 1500), Size(4, 1500)), "low-rank": (Size(4, 1500), Size(3, 2000))},
        c1=0.8,
        c2={"basic": 0.2, "low-rank": 0.2},
        trees=replace(TREES, l2=100),
        lnt_patience=300,
    ),
}


def paper_recipe(options: Options, pictures: Pictures) -> Recipe:
    """Without `rounds` and `lnt`, the paper's best system: two rounds with the low-rank LNT."""
    channels = pictures.shape[2]
    height, width = options.size or ((28, 28) if pictures.shape[:2] == (28, 28) else (32, 32))
    settings = SETS.get(options.paper_set or "other") or _for_other_data(channels)
    lnt = options.lnt or "low-rank"
    return Recipe(
        preparation=pictures.preparation(height, width, options.crop),
        stages=ChannelwisePlan(counts=settings.channels, max_cells=1, hog=_hog_for(settings.hog, height, width)),
        head=_system(settings, options.rounds or (1 if lnt == "none" else 2), lnt),
        held_share=held_share(len(pictures), settings.held_rows),
        findings={"paper_set": options.paper_set or "other"},
    )


def held_share(rows: int, most: int = _HELD_ROWS) -> float:
    """Enough rows to stop boosting and to place the gate by."""
    return min(0.15, most / rows)


def round_plan(
    lnt: LntKind, trees: TreePlan, basic_features: int | None = None, penalty: float = _PENALTY
) -> RoundPlan:
    if lnt == "none":
        return RoundPlan(trees=trees)
    if lnt == "basic":
        return RoundPlan(lnt=SplitLnt(penalty=penalty), generated=basic_features, trees=trees, folds=_FOLDS)
    return RoundPlan(lnt=SplitLnt(penalty=penalty, rank=LOW_RANK), generated=LOW_RANK, trees=trees, folds=_FOLDS)


def _system(settings: Settings, rounds: int, lnt: LntKind) -> CascadePlan:
    def plan(kind: LntKind, size: Size, penalty: float = _PENALTY) -> RoundPlan:
        patience = settings.trees.patience if kind == "none" else settings.lnt_patience
        trees = replace(settings.trees, depth=size.depth, iterations=size.iterations, patience=patience)
        return round_plan(kind, trees, settings.basic_features, penalty)

    if rounds == 1:
        return CascadePlan(first=plan(lnt, settings.one_round.get(lnt, settings.baseline)))
    like: LntKind = "basic" if lnt == "none" else lnt  # the paper has no second round without LNT
    first, second = settings.two_rounds[like]
    return CascadePlan(
        first=plan("none", first),
        second=plan(lnt, second, settings.second_penalty),
        hard_share=settings.c1,
        gate_share=settings.c2[like],
    )


def _for_other_data(channels: int) -> Settings:
    """The channels and HOG of the paper's grey or colour set, with fewer trees and a wider gate."""
    size = Size(3, 300)
    return replace(
        SETS["cifar-10" if channels == 3 else "fashion-mnist"],
        baseline=size,
        one_round={},
        two_rounds={"basic": (size, size), "low-rank": (size, size)},
        c1=0.8,
        c2={"basic": 0.3, "low-rank": 0.3},
        trees=TREES,
        lnt_patience=TREES.patience,
    )


def _hog_for(hog: Hog | None, height: int, width: int) -> Hog | None:
    """Cells grow with pictures past the paper's 32 pixels, so the features do not. Slivers get no HOG."""
    if not hog:
        return None
    cell = max(hog.cell, hog.cell * max(height, width) // 32)
    return replace(hog, cell=cell) if cell * hog.block <= min(height, width) else None
