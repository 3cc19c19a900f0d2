"""Finding the files that a manifest's paths mean, also where the data has moved or the paths are cut short."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from pixhop.data.archives import is_archive
from pixhop.data.decoding import PICTURE_NAME, is_picture
from pixhop.data.readers.contents import split_within
from pixhop.data.storage import File, Tree, reading
from pixhop.data.tree import listed
from pixhop.errors import PixhopError, require

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # that Label Studio puts before a file's name


class Finder:
    """Looks in a tree, or on the disk if the tree is a lone manifest."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._exact: dict[str, File] = {}
        self._loose: dict[str, list[File]] = defaultdict(list)
        self._listed: set[str] = set()
        self._by_name: dict[str, list[File]] = {}
        self._add(tree.values())
        self._folders = set(map(os.path.dirname, self._exact)) if len(tree) > 1 else set()

    def files(self, manifest: File, paths: list[str], split: str) -> list[File | None]:
        """One way of reading the paths must serve them all, or a missing file would be taken for its namesake."""
        folder = os.path.dirname(manifest.path)  # noqa: PTH120  Path would drop the "./" that the tree's paths keep
        # Paths are also written from the top of the data, or from where a command ran.
        for base in folder, *([os.path.normpath(f"{folder or '.'}/.."), ""] if "/" in paths[0] else []):
            files = [self._at(manifest, base, path) for path in paths]
            if any(files):
                return files
        if not self._by_name:
            with reading(folder):
                nearby = self._tree if len(self._tree) > 1 else listed(folder or ".")
            for file in filter(is_picture, nearby.values()):
                for name in _with_and_without_ending(_parts(file.path)[-1]):
                    self._by_name.setdefault(name, []).append(file)
        files = [self._namesake(manifest, path, split) for path in paths]
        meant: dict[str, str] = {}
        for found, path in zip(files, paths, strict=True):
            if found and meant.setdefault(found.path, path) != path:
                raise PixhopError(f"{manifest.path}: both {meant[found.path]} and {path} could be {found.path}")
        return files

    def _add(self, files: Iterable[File]) -> None:
        for file in files:
            if self._exact.setdefault(path := _absolute(file.path), file) is file:
                for key in _with_and_without_ending(_folded(path)):
                    self._loose[key].append(file)

    def _at(self, manifest: File, base: str, path: str) -> File | None:
        """The file at a path, or the picture that differs from it only in its ending, its case or its accents' form."""
        for spelling in dict.fromkeys((path, path.replace("\\", "/"))):
            whole = os.path.join(base, spelling)  # noqa: PTH118
            if file := self._exact.get(_absolute(whole)):
                return file
            if os.path.isfile(whole):  # noqa: PTH113  unlike Path's, it does not raise on a name that is too long
                return File(whole)
        self._list_around(whole)
        found = [file for file in self._loose.get(_folded(_absolute(whole)), ()) if is_picture(file)]
        return self._exact.get(_absolute(whole)) or _only(found, manifest, path)

    def _list_around(self, path: str) -> None:
        """Learn what the path's folder holds, or the archive that it leads into."""
        folder = os.path.dirname(path) or "."  # noqa: PTH120
        if folder in self._listed:
            return
        self._listed.add(folder)
        for slash in re.finditer("/", path):
            archive = path[: slash.start()]
            if is_archive(archive) and f"{archive}/" not in self._listed and Path(archive).is_file():
                self._listed.add(f"{archive}/")
                self._add(listed(archive).values())
        if _absolute(folder) in self._folders:  # what the tree lacks there, such as masks, is not to be found
            return
        for form in {folder, unicodedata.normalize("NFC", folder), unicodedata.normalize("NFD", folder)}:
            with suppress(OSError, ValueError), os.scandir(form) as entries:
                self._add(File(entry.path) for entry in entries if entry.is_file())

    def _namesake(self, manifest: File, path: str, split: str) -> File | None:
        """The picture of that name whose folders agree most with the path's, then with the manifest's and the split."""
        parts = _parts(unquote(re.sub(r"^.*\?d=|\?.*", "", path)) if "/" in path else path)
        found = self._by_name.get(parts[-1]) or self._by_name.get(_UPLOAD_PREFIX.sub("", parts[-1]), [])
        home = _parts(manifest.path)

        def agreement(file: File) -> tuple[int, int, bool]:
            own = _parts(file.path)
            return _common(own[-2::-1], parts[-2::-1]), _common(own, home), split_within("/".join(own[:-1])) == split

        best = max(map(agreement, found), default=None)
        return _only([file for file in found if agreement(file) == best], manifest, path)


def _only(found: list[File], manifest: File, path: str) -> File | None:
    require(len(found) < 2, f"{manifest.path}: {path} could be any of {len(found)} files, so give its whole path")
    return found[0] if found else None


def _absolute(path: str) -> str:
    return os.path.abspath(path)  # noqa: PTH100  a tenth of the time, and it leaves links alone


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def _parts(path: str) -> list[str]:
    return re.split(r"[/\\]", _folded(path).replace(" ", "_"))  # an upload's spaces become underscores


def _with_and_without_ending(name: str) -> set[str]:
    return {name, PICTURE_NAME.sub("", name)}


def _common(one: list[str], other: list[str]) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071  these are lists of whole names
