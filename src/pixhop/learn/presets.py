"""The presets: from what the survey found, and how many pictures there are, to a Recipe."""

from pixhop.data.dataset import Split
from pixhop.learn.atoms import Layer
from pixhop.learn.augmentation import Distortion
from pixhop.learn.geometry import first_stride, grid
from pixhop.learn.hops import GuidedPlan
from pixhop.learn.recipe import Recipe
from pixhop.learn.rounds import DecisionPlan, RoundPlan
from pixhop.learn.softmax_lnt import SoftmaxLnt
from pixhop.learn.survey import survey
from pixhop.options import Options


def preset_recipe(options: Options, split: Split, classes: int) -> Recipe:
    needs = survey(options, split)
    shape, count = needs.preparation.shape, len(split)
    stride, layers, looks = first_stride(*shape[:2]), [], min(40000, 12 * count)
    twinned = "mirror" in needs.symmetries
    for depth, (atoms, projected, share, guide, cells) in enumerate(
        [(32, 0, 0.2, 4, 0), (96, 32, 0.5, 3, 3), (192, 0, 1, 2, 2)]
    ):
        window = 3 if depth else stride + 2
        side = min(shape[:2]) // stride
        pool = 2 if side >= 4 and depth < 2 else 1
        shape = (*(((s + 2 - window) // stride + 1) // pool for s in shape[:2]), atoms)
        layers.append(
            Layer(
                atoms=atoms,
                window=window,
                pad=1,
                stride=stride,
                pool=pool,
                guide=grid(shape, guide),
                cells=grid(shape, cells) if cells else None,
                projected=projected,
                steps=int(looks * share) // 64 + 2,
                batch=64,
                threshold=1.1 if depth else 0.3,
            )
        )
        stride = 1
    distortion = Distortion(symmetries=needs.symmetries, bend=0.12, shift=0.06)
    return Recipe(
        preparation=needs.preparation,
        hops=GuidedPlan(layers=tuple(layers), distortion=distortion, twinned=twinned),
        decision=DecisionPlan(first=RoundPlan(lnt=SoftmaxLnt(), raw=0)),
        copies=7 * (count < 10000),
        distortion=distortion,
        folded=twinned,
    )
