"""The files in a zip or a tar. Nothing is ever unpacked to the disk."""

import io
import os
import posixpath
import re
import tarfile
import threading
import unicodedata
import zipfile
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import IO

from pixhop.data import limits
from pixhop.data.storage import START_BYTES, Blob, File, is_litter, reading
from pixhop.errors import require

ENDING = re.compile(r"\.(zip|tar|tgz|tbz2|txz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
_MAX_TAR_HEADER = 1 << 20
_MAX_LINKS = 40  # in a row, as on Linux
_ZIP_LOCK = threading.Lock()  # members share one file, and zipfile does not promise that threads can


@dataclass(frozen=True, slots=True)
class _ZipMember(File):
    archive: str
    member: str

    def open(self) -> IO[bytes]:
        limits.check_unpacked(self.path, self.size(), self.size())
        # Read whole, as the checksum is only compared at the end and seeking in a member unpacks it again.
        with _ZIP_LOCK, _zip(self.archive).open(self.member) as stream:
            return io.BytesIO(stream.read(self.size()))

    def size(self) -> int:
        return _zip(self.archive).getinfo(self.member).file_size

    def start(self) -> bytes:
        with _ZIP_LOCK, _zip(self.archive).open(self.member) as stream:
            return stream.read(START_BYTES)


@dataclass(frozen=True, slots=True)
class _TarMember(File):
    archive: str
    offset: int
    length: int

    def open(self) -> IO[bytes]:
        limits.check_unpacked(self.path, self.length, self.length)
        return io.BytesIO(self._read(self.length))

    def size(self) -> int:
        return self.length

    def start(self) -> bytes:
        return self._read(min(START_BYTES, self.length))

    def _read(self, length: int) -> bytes:
        with Path(self.archive).open("rb") as stream:
            stream.seek(self.offset)
            return stream.read(length)


def is_archive(path: str) -> bool:
    return bool(ENDING.search(path))


def members(path: str) -> list[tuple[str, File]]:
    """By their paths in the archive, litter aside."""
    with reading(path):
        return list(_zip_members(path) if path.lower().endswith(".zip") else _tar_members(path))


def checked_members(archive: zipfile.ZipFile, path: str, packed: int) -> list[zipfile.ZipInfo]:
    infos = archive.infolist()
    limits.check_expansion(path, packed, sum(member.file_size for member in infos))
    require(not any(member.flag_bits & 1 for member in infos), f"{path} is locked with a password: unpack it first")
    # Only with these does zipfile stop at the size that a member claims.
    methods = {member.compress_type for member in infos} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}
    require(not methods, f"{path} is damaged, or packed with another method than Deflate: unpack it first")
    return infos


def _inner(name: str) -> str:
    """A member's path without any way up or out, or "" for litter."""
    parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".", "..")]
    return "" if any(map(is_litter, parts)) else "/".join(parts)


def _zip(path: str) -> zipfile.ZipFile:
    status = Path(path).stat()
    return _opened_zip(path, status.st_mtime_ns, status.st_size, os.getpid())


@lru_cache(8)
def _opened_zip(path: str, *version: int) -> zipfile.ZipFile:
    """Kept open, as the directory is slow to read. A changed file or a forked process opens it again."""
    return zipfile.ZipFile(path)


def _zip_members(path: str) -> Iterator[tuple[str, File]]:
    archive = os.path.realpath(path)
    for member in checked_members(_zip(archive), path, Path(path).stat().st_size):
        whole = _zip_name(member, path)
        if not whole.endswith(("/", "\\")) and (name := _inner(whole)):
            yield name, _ZipMember(f"{path}/{name}", archive, member.filename)


def _zip_name(member: zipfile.ZipInfo, path: str) -> str:
    """Without the flag for UTF-8, a name is in UTF-8 all the same (macOS) or in the code page of the zip's maker."""
    name = member.filename
    try:
        return name if member.flag_bits & 0x800 else name.encode("cp437").decode()
    except UnicodeError:
        # In Shift-JIS, GBK and Big5, the second byte of a character can be that of a backslash.
        name = name.replace("\\", "_" if "/" in name else "/")
    require(
        all(map(_is_western, name.split("/")[:-1])),
        f"{path} does not say which encoding its folders' names are in: unpack it first, or zip it with UTF-8 names",
    )
    return name


def _is_western(name: str) -> bool:
    """Whether it is a word with a few accents, which is all that the zip format's own code page can spell."""
    others = [character for character in name if not character.isascii()]
    latin = all(unicodedata.name(character).startswith("LATIN") for character in others)
    return latin and 2 * len(others) < max(len(name), 1)


class _TarHeader(tarfile.TarInfo):
    """tarfile reads an extended header whole, however long it claims to be."""

    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        require(self.isreg() or self.size <= _MAX_TAR_HEADER, f"{archive.name!s} has a header past the limit of 1 MiB")
        return super()._proc_member(archive)  # type: ignore[misc]


def _tar_members(path: str) -> Iterator[tuple[str, File]]:
    """A plain tar is read at its offsets. A compressed one cannot be, so its files are held in memory."""
    packed, real = Path(path).stat().st_size, os.path.realpath(path)
    with tarfile.open(path, tarinfo=_TarHeader) as archive:
        plain = isinstance(archive.fileobj, io.BufferedReader)
        files: dict[str, File] = {}
        links: dict[str, str] = {}
        for member in archive:
            if not plain or member.issparse():
                limits.check_unpacked(path, packed, member.offset_data + member.size)
            name = _normal(member.name)
            if member.issym():
                links[name] = _normal(posixpath.join(posixpath.dirname(name), member.linkname))
            elif member.islnk():
                links[name] = _normal(member.linkname)
            elif member.isreg() and plain and not member.issparse():
                files[name] = _TarMember(name, real, member.offset_data, member.size)
            elif member.isreg() and (content := archive.extractfile(member)):
                files[name] = Blob(name, content.read())
        # tarfile takes a damaged or missing header for the end, and stops short of the checksum.
        rest = archive.fileobj.read(_MAX_TAR_HEADER)
        require(rest and not rest.strip(b"\0"), f"cannot read {path}: it is damaged or cut short")
    unpacked = 0
    for whole, file in _with_links(files, links):
        unpacked += tarfile.BLOCKSIZE + file.size()
        limits.check_expansion(path, packed, unpacked)
        if name := _inner(whole):
            yield name, replace(file, path=f"{path}/{name}")


def _normal(name: str) -> str:
    return posixpath.normpath(name).lstrip("/")


def _with_links(files: dict[str, File], links: dict[str, str]) -> Iterator[tuple[str, File]]:
    """A tar's files, and what its links lead to. A link that leads out of it is an empty file, and so is reported."""
    targets = {link: _resolved(link, links) for link in links}
    files = files | {link: files.get(target, Blob(link, b"")) for link, target in targets.items()}
    names, folders = sorted(files), set()
    for link, target in targets.items():
        if inside := names[bisect_left(names, f"{target}/") : bisect_left(names, f"{target}0")]:  # "0" follows "/"
            folders.add(link)
            if not link.startswith(f"{target}/"):  # a link back to where we came from
                yield from ((link + name.removeprefix(target), files[name]) for name in inside)
    yield from ((name, file) for name, file in files.items() if name not in folders)


def _resolved(name: str, links: dict[str, str]) -> str:
    for _ in range(_MAX_LINKS):
        starts = (name[: end.start()] for end in re.finditer("/|$", name))
        if (link := next((start for start in starts if start in links), None)) is None:
            break
        name = _normal(links[link] + name.removeprefix(link))
    return name
