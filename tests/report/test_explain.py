import numpy as np
import pytest
from handmade import linear_model, noise, two_round_model

from pixhop.model.affine import Affine
from pixhop.model.heads.cascade import Cascade, Round
from pixhop.model.model import Model
from pixhop.model.preparation import Preparation
from pixhop.model.stages.hop import Hop
from pixhop.model.trees import Trees
from pixhop.report.explain import heat_map, overlay


def floats(*values):
    return np.array(values, np.float32)


def spot_detector(**decision):
    """Class 1 is a bright spot anywhere: the one feature is a mean over the whole picture."""
    hop = Hop(weights=floats(1).reshape(1, 1, 1, 1), bias=floats(-0.5), rectifier="relu", cells=(1, 1), root=True)
    return Model(
        preparation=Preparation(height=24, width=32, channels=1),
        stages=(hop,),
        head=Cascade(classes=(0, 1), rounds=(Round(**decision),)),
    )


LINEAR = {"affines": (Affine(weights=floats([0, 40]), bias=floats(1, 0)),), "linear": True}
DEAF = {"affines": (Affine(weights=floats([0, 0]), bias=floats(1, 0)),), "linear": True}
TREE = Trees(
    roots=np.int32([0]),
    votes=np.int32([1]),
    columns=np.int32([0, -1, -1]),
    values=floats(0.03, -3, 3),
    lefts=np.int32([1, 0, 0]),
)


def test_linear_shares_add_up_to_the_change_in_log_odds():
    model = linear_model()
    for picture in noise(model, 5):
        blank = np.zeros_like(picture) + picture.mean(axis=(0, 1)).round().astype(np.uint8)
        logs = np.log(model(np.stack([picture, blank])))
        runner_up, answer = np.argsort(logs[0])[-2:]
        odds = logs[:, answer] - logs[:, runner_up]
        assert heat_map(model, picture).sum() == pytest.approx(odds[0] - odds[1], abs=1e-4)


@pytest.mark.parametrize(
    "decision", [LINEAR, {"trees": TREE}, {**DEAF, "trees": TREE}], ids=["linear", "trees", "both"]
)
def test_the_heat_is_where_the_evidence_is(decision):
    model = spot_detector(**decision)
    picture = np.zeros((24, 32, 1), np.uint8)
    picture[6:8, 21:23] = 255
    heat = heat_map(model, picture)
    assert heat[6:8, 21:23].max() == heat.max() > 0
    assert not heat[14:].any() and not heat[:, :12].any()


@pytest.mark.parametrize("model", [linear_model(), two_round_model()])
def test_a_blank_picture_has_no_heat(model):
    picture = np.full(model.preparation.shape, 90, np.uint8)
    assert np.ptp(overlay(picture, heat_map(model, picture))) == 0
