"""Outputs appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete and on the disk."""
    target = Path(path).resolve()
    draft = target.with_name(f".pixhop-{secrets.token_hex(6)}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        if draft.exists():
            draft.unlink()


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))
