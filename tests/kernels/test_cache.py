"""The cache of compiled kernels, tried on small kernel files that import one another."""

import importlib
import logging
import os
import shutil
import subprocess
import sys

import pytest
from numba.core import config

from pixhop.kernels import cache

HEAD = "from pixhop.kernels.jit import kernel\n"
FILES = {
    "constants": "STEP = 1\n",
    "callee": HEAD + "from .constants import STEP\n@kernel\ndef step(x):\n    return x + STEP\n",
    "caller": HEAD + "from . import (\n    callee,\n)\n@kernel\ndef twice(x):\n    return 2 * callee.step(x)\n",
    "unrelated": "STEP = 1\n",
}


@pytest.fixture
def toys(tmp_path, monkeypatch):
    folder = tmp_path / "one/toys"
    folder.mkdir(parents=True)
    for name, text in FILES.items():
        (folder / f"{name}.py").write_text(text)
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return folder


@pytest.fixture
def run(monkeypatch, caplog):
    """Imports the kernels as a new process would. Gives twice(x), and whether anything was compiled."""

    def run(folder, x=10, before_the_call=lambda: None):
        monkeypatch.syspath_prepend(folder.parent)
        monkeypatch.setattr(cache, "_sources", {})
        caplog.clear()
        try:
            with caplog.at_level(logging.INFO, cache.__name__):
                importlib.import_module("toys.callee")
                before_the_call()
                return importlib.import_module("toys.caller").twice(x), "compiling" in caplog.text
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] == "toys"]:
                del sys.modules[name]

    return run


def test_a_kernel_is_compiled_again_only_when_a_file_that_it_imports_changes(toys, run):
    assert run(toys) == (22, True)
    assert run(toys) == (22, False)
    assert run(toys, 0.25) == (2.5, True)

    (toys / "unrelated.py").write_text("STEP = 2\n")
    (toys / "callee.py").touch()
    assert run(toys) == (22, False)

    before = (toys / "constants.py").stat()
    (toys / "constants.py").write_text("STEP = 2\n")
    os.utime(toys / "constants.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run(toys) == (24, True)


def test_an_upgrade_under_a_running_program_leaves_no_old_code_for_the_next(toys, run):
    assert run(toys, before_the_call=lambda: (toys / "constants.py").write_text("STEP = 2\n")) == (22, True)
    assert run(toys) == (24, True)


def test_equal_checkouts_share_a_cache(toys, run, tmp_path):
    run(toys)
    assert run(shutil.copytree(toys, tmp_path / "two/toys")) == (22, False)


def test_a_damaged_file_is_compiled_again(toys, run, tmp_path):
    run(toys)
    for file in (tmp_path / "cache/pixhop").iterdir():
        file.write_bytes(file.read_bytes()[:100])
    assert run(toys) == (22, True)
    assert run(toys) == (22, False)


def test_kernels_run_where_no_folder_is_writable_and_use_one_that_is(toys, run, tmp_path, monkeypatch):
    unwritable = toys / "caller.py/cache"  # even root cannot make a folder inside a file
    monkeypatch.setattr(cache, "_folders", lambda: [unwritable])
    assert [run(toys), run(toys)] == [(22, True), (22, True)]
    monkeypatch.setattr(cache, "_folders", lambda: [unwritable, tmp_path / "cache"])
    assert [run(toys), run(toys)] == [(22, True), (22, False)]


def test_the_command_line_says_once_that_it_compiles_and_then_nothing(toys, tmp_path):
    program = "from pixhop.cli import app; from toys.caller import twice; app.run = lambda _: twice(-1); app.main()"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    first, second = (
        subprocess.run([sys.executable, "-c", program], cwd=toys.parent, env=environment, capture_output=True)
        for _ in range(2)
    )
    assert first.stderr.startswith(b"pixhop: note: compiling")
    assert first.stderr.count(b"\n") == 1
    assert (second.returncode, second.stderr) == (0, b"")
