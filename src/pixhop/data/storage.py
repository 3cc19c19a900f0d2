"""A file, wherever it lies: in a folder, in an archive or in memory."""

import hashlib
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, TypeAlias

from pixhop.errors import PixhopError

START_BYTES = 16
_LITTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "system volume information"}
_FAULTS: tuple[type[Exception], ...] = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


@dataclass(frozen=True, slots=True)
class File:
    path: str  # inside an archive: the archive's path, and then the member's

    def open(self) -> IO[bytes]:
        return open(self.path, "rb")  # noqa: PTH123  making a Path costs a tenth of decoding a small picture

    def size(self) -> int:
        return os.path.getsize(self.path)  # noqa: PTH202

    def start(self) -> bytes:
        """Enough of the first bytes to tell a format."""
        with self.open() as stream:
            return stream.read(START_BYTES)

    def digest(self) -> bytes:
        with reading(self.path), self.open() as stream:
            return hashlib.file_digest(stream, "sha256").digest()  # type: ignore[call-overload]


@dataclass(frozen=True, slots=True)
class Blob(File):
    """A file in memory."""

    content: bytes

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.content)

    def size(self) -> int:
        return len(self.content)


Tree: TypeAlias = dict[str, File]
"""Files by their path below some root, with forward slashes."""


def natural(name: str) -> str:
    """A sorting key under which 2 comes before 10."""
    return re.sub("[0-9]+", lambda number: chr(48 + len(number[0])) + number[0], name)


@contextmanager
def reading(path: str, *others: type[Exception]) -> Iterator[None]:
    """Turn whatever a damaged container raises into one line that names it."""
    faults = _FAULTS + others
    try:
        yield
    except PixhopError:
        raise
    except faults as error:
        raise PixhopError(f"cannot read {path}: {reason(error)}") from error


def reason(error: Exception) -> str:
    return " ".join((getattr(error, "strerror", None) or str(error) or type(error).__name__).split())


def is_litter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _LITTER
