"""Runs the commands in the docstrings of examples/, each on what the one before it made."""

import re
import runpy
import shlex
import sys
from pathlib import Path

from pixhop.cli import app

ROOT = Path(__file__).parents[2]
EXAMPLES = ("draw_parts.py", "train_in_python.py", "predict_with_onnx.py")


def test_the_examples(tmp_path, monkeypatch, capsys):
    assert {path.name for path in ROOT.glob("examples/*.py")} == set(EXAMPLES)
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
