"""Runs the commands in the docstrings of examples/, each on what the one before it made."""

import re
import runpy
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from handmade import linear_model
from PIL import Image

from pixhop.cli import app
from pixhop.data.given import as_pictures
from pixhop.export.onnx import onnx_bytes

ROOT = Path(__file__).parents[2]
EXAMPLES = ("draw_parts.py", "train_in_python.py", "predict_with_onnx.py")


def test_the_examples(tmp_path, monkeypatch, capsys):
    # The inspection tutorial's test runs draw_gaskets.py.
    assert {path.name for path in ROOT.glob("examples/*.py")} == {*EXAMPLES, "draw_gaskets.py"}
    monkeypatch.chdir(tmp_path)
    for name in EXAMPLES:
        for line in re.findall(r"^(?:python|pixhop) \w.*", (ROOT / "examples" / name).read_text(), re.MULTILINE):
            program, *arguments = shlex.split(line)
            if program == "pixhop":
                assert app.run(arguments) == 0, capsys.readouterr().err
            else:
                monkeypatch.setattr(sys, "argv", arguments)
                runpy.run_path(str(ROOT / arguments[0]), run_name="__main__")

    printed = capsys.readouterr().out
    assert float(re.search(r"accuracy +([\d.]+)", printed)[1]) > 0.9
    assert "parts/nut/0000.png\tnut\t" in printed


GREY = np.random.default_rng(0).integers(0, 256, (12, 16), dtype=np.uint8)
PICTURES = {  # with the model's black and white
    "colour with alpha": (np.dstack([GREY, GREY[::-1], GREY[:, ::-1], GREY[::-1, ::-1]]), 0, 255),
    "black strokes": (np.dstack([np.full_like(GREY, 0), GREY]), 0, 255),
    "white strokes": (np.dstack([np.full_like(GREY, 255), GREY * (GREY > 99)]), 0, 255),
    "unused alpha": (np.dstack([GREY, np.zeros_like(GREY)]), 0, 255),
    "12 bits": (GREY * np.uint16(16), 0, 4095),
    "16 bits": (GREY * np.uint16(257), 0, 65535),
    "16 bits with an offset": (GREY + np.uint16(30000), 29900, 30400),
    "16 bits for a model of 8": (GREY * np.uint16(257), 0, 255),
    "float": (GREY / np.float32(255), 0, 1),
}


@pytest.mark.parametrize(("values", "black", "white"), PICTURES.values(), ids=list(PICTURES))
def test_the_onnx_example_reads_pictures_as_pixhop_does(tmp_path, monkeypatch, values, black, white):
    model = linear_model()
    preparation = replace(model.preparation, black=black, white=white)
    graph, picture = tmp_path / "m.onnx", tmp_path / ("a.tif" if values.dtype.kind == "f" else "a.png")
    graph.write_bytes(onnx_bytes(replace(model, preparation=preparation), "model"))
    Image.fromarray(values).save(picture)
    monkeypatch.setattr(sys, "argv", ["", str(graph), str(picture)])
    pixels = runpy.run_path(str(ROOT / "examples/predict_with_onnx.py"))["pixels"]
    np.testing.assert_allclose(pixels, as_pictures([picture]).prepared(preparation)[0], atol=1)
