"""The Recipe that starts from a pretrained network."""

from pixhop.data.dataset import Split
from pixhop.learn.filters import mobilenet
from pixhop.learn.filters.pretrained import SAMPLE_PICTURES, GivenPlan, pretrained_stages
from pixhop.learn.heads.lda import Lda
from pixhop.learn.heads.linear import LinearPlan
from pixhop.learn.recipe import Recipe
from pixhop.options import Options

_SIDE = 160
_CELLS = {"blocks.2.5.wide": 1, "blocks.3.0.wide": 1, "blocks.4.0": 1}


def pretrained_recipe(options: Options, split: Split) -> Recipe:
    """It reads no labels, so it serves any task."""
    network, pictures = mobilenet.load(options.pretrained), split.inputs
    preparation = pictures.preparation(*(options.size or (_SIDE, _SIDE)), options.crop)
    preparation.check()
    few = pictures.take(slice(None, None, -(-len(pictures) // SAMPLE_PICTURES))).prepared(preparation)
    return Recipe(
        preparation=preparation,
        stages=GivenPlan(pretrained_stages(network, few, _CELLS)),
        head=LinearPlan(method=Lda(penalty=0.1)),
        findings={"ignores": "exposure", "weights": network.origin},
    )
