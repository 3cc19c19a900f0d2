"""Outputs appear whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete and on the disk."""
    target = Path(path).resolve()
    draft = _hidden_beside(target)
    try:
        with _errors_naming(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    finally:
        if draft.exists():
            draft.unlink()


def write_text(path: str | os.PathLike[str], text: str, encoding: str = "utf-8") -> None:
    with replacing(path) as file:
        file.write(text.encode(encoding, errors="backslashreplace"))


def write_together(texts: Mapping[Path, str], remove: Iterable[Path] = ()) -> None:
    """Write several files and remove others, or change nothing if any step fails.

    All the old files leave before a new one arrives, so even a killed process leaves no old file beside a new one.
    """
    targets = {path: path.resolve() for path in texts}
    drafts = {target: _hidden_beside(target) for target in targets.values()}
    backups = {old: _hidden_beside(old) for old in (*drafts, *remove) if old.exists()}
    with ExitStack() as undo:
        for folder in sorted({folder for target in drafts for folder in target.parents if not folder.exists()}):
            undo.callback(_remove_if_empty, folder)
        for path, target in targets.items():
            undo.callback(drafts[target].unlink, missing_ok=True)
            with _errors_naming(path):
                write_text(drafts[target], texts[path])
        for source, destination in (*backups.items(), *((draft, target) for target, draft in drafts.items())):
            undo.callback(_move_back, source, destination)  # first, as Ctrl-C can come right after the move
            with _errors_naming(source if source in backups else destination):
                source.replace(destination)
        undo.pop_all()
    for backup in backups.values():
        backup.unlink()


def _move_back(source: Path, destination: Path) -> None:
    if not source.exists():
        destination.replace(source)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _hidden_beside(path: Path) -> Path:
    return path.with_name(f".pixhop-{secrets.token_hex(6)}.tmp")


@contextmanager
def _errors_naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """The user knows the output's name, and not its draft's."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
