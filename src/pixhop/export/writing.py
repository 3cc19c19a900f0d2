"""An export, from a model to its files."""

from pathlib import Path
from typing import get_args

from pixhop.errors import require
from pixhop.export.c import arduino_files, c_files
from pixhop.export.folder import write_folder
from pixhop.export.names import Target, check_name
from pixhop.export.onnx import onnx_bytes
from pixhop.files import replacing
from pixhop.model.model import Model


def write(model: Model, to: Target, path: Path, name: str) -> list[str]:
    """Returns the files in the folder at `path`. ONNX has none, as `path` is its one file."""
    require(to in get_args(Target), f"an export is one of {', '.join(get_args(Target))}, not {to!r}")
    check_name(name)
    if to == "onnx":
        content = onnx_bytes(model, name)
        with replacing(path) as file:
            file.write(content)
        return []
    texts = (c_files if to == "c" else arduino_files)(model, name)
    write_folder(path, texts, name)
    return list(texts)
