"""Writes exported sources into a folder without harm to what else is there."""

from collections.abc import Mapping
from pathlib import Path

from pixhop.errors import require
from pixhop.files import write_together

_MARK = "Written by pixhop export for {name}. The next export replaces this file."
_ANY_MARK = _MARK.partition("{")[0]


def write_folder(folder: Path, texts: Mapping[str, str], name: str) -> None:
    """Replaces an earlier export whole or not at all, so that no stage of an older model is left to be compiled."""
    require(folder.is_dir() or not folder.exists(), f"{folder}: this is a file, and the export needs a folder")
    written = {folder / path for path in texts}
    for file in sorted(written):
        ours = not file.exists() or _ANY_MARK in _first_line(file)
        require(ours, f"{file}: pixhop did not write this file, and will not replace it: export to another folder")
    mark = _MARK.format(name=name)
    marked = {}
    for path, text in texts.items():
        heading = f"/* {mark} */" if path.endswith((".c", ".h", ".ino")) else f"# {mark}"
        marked[folder / path] = f"{heading}\n{text}"
    stages = {file for path in written for file in path.parent.glob(f"{name}_*.c") if file.is_file()}
    write_together(marked, remove=[file for file in stages - written if mark in _first_line(file)])


def _first_line(path: Path) -> str:
    with path.open(errors="replace") as file:
        return file.readline(200)
