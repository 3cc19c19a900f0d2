"""Runs the commands of docs/tutorial.md as they are printed."""

import re
import shlex
from pathlib import Path

from handmade import stripes
from PIL import Image
from toolchains import needs, run

from pixhop.cli import app

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"


def blocks(language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", PAGE.read_text(), re.DOTALL))


@needs("cc", "cmake", "make", "arm-none-eabi-gcc")
def test_the_tutorial(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for number, (pixels, label) in enumerate(zip(*stripes(90), strict=True)):
        folder = Path("parts", ("bolt", "nut", "washer")[label])
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{number:04}.png")
    Path("sorter.c").write_text(blocks("c"))

    printed = ""
    for line in blocks("sh").splitlines():
        program, *arguments = shlex.split(line)
        if program == "pixhop":
            assert app.run(arguments) == 0, capsys.readouterr().err
            printed += capsys.readouterr().out
        else:
            printed += run("sh", "-c", line).decode()

    assert "Python's label for 90 of 90 pictures" in printed
    assert "self-test passed\nunknown" in printed  # the example's frame is a ramp, and none of the parts
    assert int(re.search(r"(\d+).*\(TOTALS\)", printed)[1]) <= 64 * 1024
    assert Path("sorter.o").exists() and Path("libraries/parts/examples/Classify/Classify.ino").exists()
