"""The command line on Windows, and with streams that are closed or full."""

import io
import os
import subprocess
import sys
from pathlib import Path

import pytest
from handmade import linear_model, noise
from PIL import Image

from pixhop import spreadsheet
from pixhop.cli import app
from pixhop.data.loading import load_dataset
from pixhop.export import runners
from pixhop.model.file import save


@pytest.fixture
def on_windows(monkeypatch, tmp_path):
    """Only pixhop's own modules are told so."""

    class Windows:
        platform = "win32"

        def __getattr__(self, name):
            return getattr(sys, name)

    monkeypatch.chdir(tmp_path)
    for module in app, runners, spreadsheet:
        monkeypatch.setattr(module, "sys", Windows())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a POSIX shell and /dev/full")
@pytest.mark.parametrize(
    ("line", "code", "out", "err"),
    [
        ("--version >&-", 0, "", ""),
        ("--help <&- >&- 2>&-", 0, "", ""),
        ("nonsense 2>&-", 2, "", ""),
        ("--version >/dev/full", 1, "", "pixhop: error: No space left on device\n"),
    ],
)
def test_a_closed_or_full_stream_gives_no_traceback(line, code, out, err):
    done = subprocess.run(f'"{sys.executable}" -m pixhop {line}', shell=True, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (code, out, err)


def test_a_reader_that_has_left_is_no_error_to_print():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "pixhop", "--version"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_wildcards_are_expanded_on_windows(on_windows, monkeypatch):
    Path("new[1]").mkdir()
    for name in "new[1]/b.jpg", "new[1]/a.jpg", "new[1]/c.png", "photo1.jpg":
        Path(name).touch()
    given = []
    monkeypatch.setattr(app, "run", given.extend)
    monkeypatch.setattr(sys, "argv", ["pixhop", "predict", "new[1]/*.jpg", "photo[1].jpg", "none/*.jpg"])
    with pytest.raises(SystemExit):
        app.main()
    assert list(map(Path, given)) == list(
        map(Path, ["predict", "new[1]/a.jpg", "new[1]/b.jpg", "photo[1].jpg", "none/*.jpg"])
    )


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (r"C:\mingw\gcc.exe -m32", [r"C:\mingw\gcc.exe", "-m32"]),
        (r"C:\Program Files\gcc.exe", [r"C:\Program Files\gcc.exe"]),
        (r'"C:\Program Files\gcc.exe" -m32', [r"C:\Program Files\gcc.exe", "-m32"]),
    ],
)
def test_the_compilers_path_keeps_its_backslashes_on_windows(on_windows, monkeypatch, line, words):
    monkeypatch.setattr(runners.shutil, "which", lambda name: name == words[0])
    monkeypatch.setenv("CC", line)
    monkeypatch.setenv("CFLAGS", r"-IC:\include")
    assert runners.compiler() == [*words, r"-IC:\include"]


def test_csv_from_windows_is_utf8_that_excel_and_pixhop_read(on_windows, monkeypatch):
    model, names = linear_model(), ["größe.png", "猫.png"]
    save(model, "m.pixhop")
    for name, pixels in zip(names, noise(model, 2), strict=True):
        Image.fromarray(pixels.squeeze()).save(name)
    with Path("out.csv").open("wb") as file:
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(file, "cp1252", newline="\r\n"))
        assert app.run(["predict", "m.pixhop", *names, "--csv"]) == 0
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbfpath,label,")
    assert [Path(name).name for name in load_dataset("out.csv").train.inputs.names] == names

    spreadsheet.write_csv(Path("file.csv"), [names])
    assert Path("file.csv").read_bytes() == "\ufeffgröße.png,猫.png\n".encode()
