"""What a path holds, whether it is a folder, an archive or a single file."""

import os
from collections.abc import Iterator
from pathlib import Path

from pixhop.data.archives import ENDING, is_archive, members
from pixhop.data.storage import File, Tree, is_litter, natural
from pixhop.errors import require


def listed(path: str) -> Tree:
    """What a folder or an archive holds, litter aside, in natural order. Any other file is a tree of itself."""
    require(Path(path).exists(), f"{path}: no such file or folder")
    if Path(path).is_dir():
        entries = list(_walk(path, "", frozenset()))
    elif is_archive(path):
        entries = members(path)
    else:
        require(Path(path).is_file(), f"{path} is neither a file nor a folder")
        entries = [(Path(path).name, File(path))]
    return dict(sorted(entries, key=lambda entry: (natural(entry[0]), entry[0])))


def stem(path: str) -> str:
    """A folder's name, or a file's without its ending."""
    whole = Path(path).resolve()
    return whole.name if whole.is_dir() else ENDING.sub("", whole.name) if is_archive(path) else whole.stem


def _walk(folder: str, prefix: str, above: frozenset[str]) -> Iterator[tuple[str, File]]:
    real = os.path.realpath(folder)
    if real in above:  # a link back to where we came from
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            if is_litter(entry.name):
                continue
            if entry.is_dir():
                yield from _walk(entry.path, f"{prefix}{entry.name}/", above | {real})
            elif entry.is_file() or not Path(entry.path).exists():  # a broken link is a damaged file; a pipe is none
                yield prefix + entry.name, File(entry.path)
