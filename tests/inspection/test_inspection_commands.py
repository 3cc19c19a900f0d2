"""The commands of docs/inspection.md as they are printed, and the layouts that users bring."""

import json
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score
from toolchains import needs, run

from pixhop.cli import app
from pixhop.model.file import load_model
from pixhop.report.defect_map import pixel_scores

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def gaskets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["", "gaskets"])
    runpy.run_path(str(ROOT / "examples" / "draw_gaskets.py"))


@pytest.fixture
def pixhop(capsys):
    def call(line, code=0):
        assert app.run(shlex.split(line)) == code, capsys.readouterr().err
        printed = capsys.readouterr()
        return (
            printed.err if code else [*map(json.loads, printed.out.splitlines())] if "--json" in line else printed.out
        )

    return call


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / "inspection.md").read_text(), re.DOTALL)


@needs("cc")
def test_the_tutorial(pixhop):
    Path("inspect.c").write_text(blocks("c")[0])
    printed = ""
    for line in "".join(blocks("sh")).splitlines():
        program, _, arguments = line.partition(" ")
        printed += pixhop(arguments) if program == "pixhop" else run("sh", "-c", line).decode()
    assert "100.0% of the defects caught" in printed and "AUROC 1.000" in printed
    assert "Python's label, score and place for 36 of 36 pictures" in printed
    assert len(re.findall(r"crack/\d+.png\tanomaly\t\d+", printed)) == 8 and Path("inspect.o").exists()
    assert {Image.open(each).size for each in Path("why").iterdir()} == {(512, 256)}
    assert "most suspect" in Path("gaskets.html").read_text()
    exec(blocks("python")[0], {})


def test_masks_give_the_pixel_auroc_and_evaluate_repeats_train(pixhop):
    paths, mask = sorted(Path("gaskets/test").glob("[cg][ro]*/*.png")), np.zeros((128, 128), np.uint8)
    mask[40:90, 80:110] = 1
    Path("gaskets/ground_truth/crack").mkdir(parents=True)
    for path in paths[:8]:
        Image.fromarray(mask).save(f"gaskets/ground_truth/crack/{path.stem}_mask.png")
    (trained,) = pixhop("train gaskets --task anomaly --json")
    (evaluated,) = pixhop("evaluate gaskets.pixhop gaskets --json --report page.html")
    assert evaluated | trained == trained | evaluated
    assert "ignored" not in [problem["kind"] for problem in trained["problems"]]
    assert trained["catch_rate_by_kind"] == {"chip": 1, "crack": 1} and trained["false_alarm_rate"] <= 0.05

    assert pixhop("evaluate gaskets.pixhop gaskets/test --json")[0]["pixel_auroc"] == trained["pixel_auroc"]
    shutil.copytree("gaskets", "other", ignore=shutil.ignore_patterns("ground_truth"))
    for data, test, expected in [
        ("gaskets/train", "gaskets/test", trained["pixel_auroc"]),
        ("other", "gaskets", trained["pixel_auroc"]),
        ("gaskets", "other/test", None),
    ]:
        assert pixhop(f"train {data} --task anomaly --test {test} -o again --json")[0]["pixel_auroc"] == expected

    model = load_model("gaskets.pixhop")
    features = model.features(np.stack([np.array(Image.open(path))[..., None] for path in paths]))
    truth = np.stack([mask * (path.parent.name == "crack") for path in paths])
    scores = np.stack([pixel_scores(model, each) for each in features])
    assert trained["pixel_auroc"] == pytest.approx(roc_auc_score(truth.ravel(), scores.ravel()), abs=1e-3)


def test_a_plain_folder_names_the_option_and_a_defect_in_it_is_reported(pixhop):
    shutil.copy("gaskets/test/crack/000.png", "gaskets/train/good/stray.png")
    for data in "gaskets", "gaskets/train", "gaskets/train/good":
        assert "--task anomaly" in pixhop(f"train {data}", code=1)
    (result,) = pixhop("train gaskets/train/good --task anomaly --size 64 --json --report page.html")
    assert result["auroc"] is result["catch_rate"] is None and result["n_test"] == 12
    (result,) = pixhop("train gaskets/train/good --task anomaly --test gaskets/test --json")
    assert result["catch_rate"] == 1 and result["problems"][-1]["names"][0].endswith("stray.png")
    (row,) = pixhop("predict good.pixhop gaskets/train/good/stray.png --json")
    assert row["label"] == "anomaly" and row["score"] > result["threshold"]


def test_defects_beside_the_good_folder_are_only_scored(pixhop):
    Path("gaskets/test/crack").rename("gaskets/train/<crack>")
    (result,) = pixhop("train gaskets/train --task anomaly --json --report page.html")
    assert result["n_train"] + result["n_test"] == 68 and result["n_train"] < 50 and result["catch_rate"] == 1
    assert "<crack>" not in Path("page.html").read_text()
    Path("gaskets/train/good").rename("gaskets/train/rings")
    assert "which of its classes" in pixhop("train gaskets/train --task anomaly", code=1)
