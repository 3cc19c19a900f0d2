import json
from pathlib import Path

import numpy as np
import pytest
from handmade import linear_model, table_reducer, two_round_model
from kinds import pictures
from PIL import Image
from toolchains import needs

from pixhop.cli.app import run
from pixhop.export import weighted
from pixhop.export.footprint import footprint
from pixhop.model.file import save


@pytest.fixture
def export(capsys, tmp_path, monkeypatch):
    """Exports m.pixhop, in a folder that also has six pictures of two of its classes and one of another."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CFLAGS", "-O0")
    save(linear_model(), "m.pixhop")
    for number, pixels in enumerate(pictures(linear_model(), 7)):
        folder = Path("data", (["dog", "owl"] * 3 + ["yak"])[number])
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{number}.png")
    return lambda *arguments: (run(["export", "m.pixhop", *arguments]), *capsys.readouterr())


@needs("cc")
@pytest.mark.parametrize("to", ["c", "arduino", "onnx"])
def test_verify_reports_agreement_accuracy_and_latency(export, to):
    code, out, _ = export("--to", to, "-o", "a b/out", "--name", "pets", "--verify", "data", "--json")
    result, model = json.loads(out), linear_model()
    accuracy = np.mean(model(pictures(model, 7)[:6]).argmax(axis=1) == [1, 2] * 3)
    assert (code, result["n_test"], result["agreement"], result["mismatches"]) == (0, 7, 1, 0)
    assert result["accuracy"] == result["python_accuracy"] == accuracy
    assert result["latency_seconds"] > 0
    assert to == "onnx" or result["flash_bytes"] == footprint(model).flash_bytes


def test_verify_needs_no_labels(export):
    code, out, _ = export("--to", "onnx", "-o", "m.onnx", "--verify", "data/dog")
    assert code == 0 and "3 of 3 pictures" in out and "Accuracy" not in out


def test_verify_fails_on_a_real_mismatch(export, monkeypatch):
    monkeypatch.setattr(weighted, "rectified", lambda graph, stage, values: graph("Abs", values))
    code, _, err = export("--to", "onnx", "-o", "m.onnx", "--verify", "data")
    assert code == 1 and "more than rounding" in err and ".png" in err


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [("CC", "no-such-cc", "needs a C compiler"), pytest.param("CFLAGS", "-no", "cannot compile", marks=needs("cc"))],
)
def test_a_compiler_that_fails_is_one_line(export, monkeypatch, variable, value, message):
    monkeypatch.setenv(variable, value)
    code, _, err = export("--to", "c", "-o", "out", "--verify", "data")
    assert code == 1 and message in err and err.count("\n") == 1


@pytest.mark.parametrize("name", ["2fast", "a-b", "../up", "é", "a\n", "", "Math", "selftest", "x" * 41])
def test_a_name_that_c_cannot_take_is_a_wrong_call(export, name):
    assert export("--to", "c", "-o", "out", "--name", name)[0] == 2
    assert not Path("out").exists()


def test_other_peoples_files_are_never_replaced(export):
    Path("CMakeLists.txt").write_text("project(mine)")
    before = Path("m.pixhop").read_bytes()
    for arguments in ("c", "."), ("c", "m.pixhop"), ("onnx", "m.pixhop"), ("onnx", "data"):
        assert export("--to", arguments[0], "-o", arguments[1])[0] == 1
    assert sorted(path.name for path in Path().iterdir()) == ["CMakeLists.txt", "data", "m.pixhop"]
    assert (Path("CMakeLists.txt").read_text(), Path("m.pixhop").read_bytes()) == ("project(mine)", before)


def test_a_new_export_removes_the_old_ones_stages_and_nothing_else(export):
    save(two_round_model(), "m.pixhop")
    export("--to", "c", "-o", "out")
    assert Path("out/model_trees.c").exists()
    Path("out/model_camera.c").write_text("/* mine */")
    save(linear_model(), "m.pixhop")
    files = json.loads(export("--to", "c", "-o", "out", "--json")[1])["files"]
    assert {path.name for path in Path("out").iterdir()} == {*files, "model_camera.c"}


def test_a_reducer_is_refused(export):
    save(table_reducer(), "m.pixhop")
    code, _, err = export("--to", "c", "-o", "out")
    assert code == 1 and "reducer" in err
