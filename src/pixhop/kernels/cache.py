"""Keeps compiled kernels on disk, each under a hash of everything that went into it.

Numba's own cache looks only at the file that defines a function, so it keeps old code when a file that the function
calls has changed. It also fails where no folder is writable, and cannot read a cache from a read-only one.
"""

import hashlib
import logging
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

from pixhop.files import replacing

_IMPORTS = re.compile(rb"^(?:from|import) +(?:pixhop\.kernels|\.)(?:\([^)]*\)|.)*", re.MULTILINE)

# Files as they were when imported, which an upgrade under a running program does not change.
_sources: dict[Path, bytes] = {}

_config: Any = numba.config  # its settings are made at run time
_log = logging.getLogger(__name__)


class KernelCache(NullCache):
    """One file for each signature and no index, so that processes and installs can share a folder without a lock."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._source_hash = _source_hash(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        name = self._file_name(signature, context.codegen())
        for folder in _folders():
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                return CompileResult._rebuild(context, *pickle.loads((folder / name).read_bytes()))
        _log.info("compiling %s", self._function.__qualname__)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Writes to the first folder that allows it. With none, the next process compiles again."""
        if compiled.library.has_dynamic_globals:  # addresses that mean nothing to another process
            return
        name, content = self._file_name(signature, compiled.codegen), dumps(compiled._reduce())
        for folder in _folders():
            with suppress(OSError):
                with replacing(folder / name) as file:
                    file.write(content)
                return

    def _file_name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        closure = dumps([cell.cell_contents for cell in function.__closure__ or ()])
        code = (self._source_hash, function.__module__, function.__code__.co_firstlineno, closure, str(signature))
        versions = (sys.implementation.cache_tag, numba.__version__, np.__version__)
        target = (codegen.magic_tuple(), _config.BOUNDSCHECK, _config.OPT)
        return f"{function.__name__}-{hashlib.sha256(repr((code, versions, target)).encode()).hexdigest()[:32]}.nbc"


def _source_hash(file: Path) -> str:
    """A hash of this file and of the files beside it that it imports, directly or through one another."""
    _sources[file] = file.read_bytes()
    files = [file]
    for importer in files:
        for word in re.findall(rb"\w+", b" ".join(_IMPORTS.findall(_sources[importer]))):
            imported = file.with_name(f"{word.decode()}.py")
            if imported not in files and imported.is_file():
                _sources.setdefault(imported, imported.read_bytes())
                files.append(imported)
    return hashlib.sha256(b"\0".join(_sources[each] for each in files)).hexdigest()


def _folders() -> list[Path]:
    if _config.CACHE_DIR:
        return [Path(_config.CACHE_DIR, "pixhop")]
    folders = [Path(__file__).with_name("__pycache__"), Path(user_cache_dir("numba", appauthor=False), "pixhop")]
    return [folder for folder in folders if folder.is_absolute()]  # "~" stays as it is for a user without a home
