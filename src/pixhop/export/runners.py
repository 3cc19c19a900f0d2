"""Runs an export on this machine: C through the local compiler, and ONNX in ONNX Runtime."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from pixhop.arrays import Floats, Integers, Pixels
from pixhop.errors import PixhopError, import_extra, require
from pixhop.export.c import runtime_file
from pixhop.export.onnx import INPUT, OUTPUT
from pixhop.model.layout import Layout
from pixhop.model.model import Model

_FLAGS = "-O3 -march=native"


class Results(NamedTuple):
    labels: Integers
    probabilities: Floats
    seconds: float  # for all the pictures, one at a time on one thread


Runner: TypeAlias = Callable[[Pixels], Results]


def compiler() -> list[str]:
    """$CC with $CFLAGS, as make reads them."""
    named = os.environ.get("CC") or "cc"
    command = [named] if shutil.which(named) else _words(named)  # a path may hold spaces
    require(command and shutil.which(command[0]), "--verify needs a C compiler: install one, or name it in CC")
    return [*command, *_words(os.environ.get("CFLAGS", _FLAGS))]


def _words(line: str) -> list[str]:
    """Split as a shell would, except that on Windows a backslash is part of a path."""
    return shlex.split(line.replace("\\", "\\\\") if sys.platform == "win32" else line)


@contextmanager
def c_runner(model: Model, folder: Path, name: str) -> Iterator[Runner]:
    """Compiles the sources as they lie in `folder`. The program runs their self-test before any picture."""
    stems = [name, *(f"{name}_{part}" for part in Layout(model).parts), "selftest"]
    record = np.dtype([("label", np.int32), ("probabilities", np.float32, len(model.head.classes))])
    with tempfile.TemporaryDirectory(prefix="pixhop-") as scratch:
        main, program, given, made = (Path(scratch, each) for each in ("verify.c", "verify.exe", "in", "out"))
        main.write_text(runtime_file("verify.c", name))
        sources = [folder.resolve() / f"{stem}.c" for stem in stems]
        _run([*compiler(), "-I", folder.resolve(), *sources, main, "-lm", "-o", program], f"{folder}: cannot compile")

        def run(pixels: Pixels) -> Results:
            pixels.tofile(given)
            seconds = float(_run([program, given, made], f"{folder}: the compiled C went wrong"))
            records = np.fromfile(made, record)
            return Results(records["label"], records["probabilities"], seconds)

        yield run


@contextmanager
def onnx_runner(path: Path) -> Iterator[Runner]:
    runtime = import_extra("onnxruntime", "onnx")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"])

    def run(pixels: Pixels) -> Results:
        start = time.perf_counter()
        rows = [session.run([OUTPUT], {INPUT: picture[None]})[0] for picture in pixels]
        seconds, probabilities = time.perf_counter() - start, np.concatenate(rows)
        return Results(probabilities.argmax(axis=1), probabilities, seconds)

    yield run


def _run(command: Sequence[str | Path], failure: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        lines = [*done.stderr.splitlines(), f"exit code {done.returncode}"]
        raise PixhopError(f"{failure}: {next((line for line in lines if 'error' in line), lines[0])}")
    return done.stdout
