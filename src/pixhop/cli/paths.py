"""Checks on the files that a command is told to read and write, made before the work."""

import os
import tempfile
from pathlib import Path

from pixhop.errors import require

_OUR_SUFFIXES = {".pixhop", ".html", ".onnx", ".npz"}


def check_output(path: Path | None, *inputs: str | Path | None) -> None:
    """Fail before the work, and not after it, if the file `path` cannot be written or would replace an input."""
    if path is None:
        return
    target = path.resolve()
    require(target.is_file() or not target.exists(), f"{path}: this is a folder or a device, not a file to write")
    for source in (Path(given).resolve() for given in inputs if given):
        inside = target.is_relative_to(source) and target.exists() and target.suffix not in _OUR_SUFFIXES
        require(target != source and not inside, f"{path}: writing here would replace a file that the command needs")
    try:
        tempfile.TemporaryFile(dir=next(folder for folder in target.parents if folder.exists())).close()
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
