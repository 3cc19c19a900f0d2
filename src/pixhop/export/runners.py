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

from pixhop.arrays import Pixels
from pixhop.errors import PixhopError, import_extra, require
from pixhop.export.c import rendered
from pixhop.export.graph import INPUT
from pixhop.export.heads.base import Answers
from pixhop.export.kinds import head_exporter
from pixhop.export.pieces import Field
from pixhop.export.program import Program
from pixhop.model.model import Model

_FLAGS = "-O3 -march=native"


class Results(NamedTuple):
    answers: Answers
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
    program = Program(model)
    fields = {"label": Field(np.int32), **program.interface.results}
    record = np.dtype([(key, field.type, (field.length,) if field.length else ()) for key, field in fields.items()])
    with tempfile.TemporaryDirectory(prefix="pixhop-") as scratch:
        main, binary, given, made = (Path(scratch, each) for each in ("verify.c", "verify.exe", "in", "out"))
        main.write_text(rendered("verify.c", program, name))
        sources = [folder.resolve() / file for file in program.sources(name)]
        _run([*compiler(), "-I", folder.resolve(), *sources, main, "-lm", "-o", binary], f"{folder}: cannot compile")

        def run(pixels: Pixels) -> Results:
            pixels.tofile(given)
            seconds = float(_run([binary, given, made], f"{folder}: the compiled C went wrong"))
            records = np.fromfile(made, record)
            return Results({key: records[key] for key in fields}, seconds)

        yield run


@contextmanager
def onnx_runner(model: Model, path: Path) -> Iterator[Runner]:
    onnx, runtime = import_extra("onnx", "onnx"), import_extra("onnxruntime", "onnx")
    keys, proto = ["label", *head_exporter(model).interface().results], onnx.load_from_string(path.read_bytes())
    inner = set(keys) - {output.name for output in proto.graph.output}
    proto.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, inner))
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(proto.SerializeToString(), options, providers=["CPUExecutionProvider"])

    def run(pixels: Pixels) -> Results:
        start = time.perf_counter()
        rows = [session.run(keys, {INPUT: picture[None]}) for picture in pixels]
        seconds = time.perf_counter() - start
        return Results({key: np.concatenate([row[at] for row in rows]) for at, key in enumerate(keys)}, seconds)

    yield run


def _run(command: Sequence[str | Path], failure: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        lines = [*done.stderr.splitlines(), f"exit code {done.returncode}"]
        raise PixhopError(f"{failure}: {next((line for line in lines if 'error' in line), lines[0])}")
    return done.stdout
