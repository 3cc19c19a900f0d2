"""A source that keeps in memory what fits, and the rest in a temporary folder."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import psutil

from pixhop import machine, threads
from pixhop.arrays import Array
from pixhop.data.lazy import DiskArray
from pixhop.errors import PixhopError
from pixhop.sources.source import LazyBatch, Source

# What the learners need beside the kept arrays. Their samples and Gram matrices grow with a batch's width.
_WORKING_BYTES = 192 << 20
_WORKING_BATCHES = 16
_THREAD_BATCHES = 3


def resident_bytes() -> int:
    return psutil.Process().memory_info().rss


class Store:
    """Keeps arrays in memory until the process has grown by `room` bytes, less what the learners need if `strict`."""

    def __init__(self, room: int, strict: bool, cleanup: ExitStack) -> None:
        self._limit, self._strict, self._cleanup = resident_bytes() + room, strict, cleanup
        self._folder: str | None = None
        self._numbers, self._largest = count(), 0

    def fits(self, array: Array) -> bool:
        """Whether an array that is in memory may stay there."""
        self._largest = max(self._largest, array.nbytes)
        working = _WORKING_BYTES + (_WORKING_BATCHES + _THREAD_BATCHES * threads.count()) * self._largest
        return resident_bytes() + working * self._strict <= self._limit

    def spilled(self, array: Array) -> DiskArray:
        try:
            self._folder = self._folder or self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="pixhop-"))
            path = Path(self._folder, str(next(self._numbers)))
            path.write_bytes(np.ascontiguousarray(array).data)
        except OSError as error:
            raise PixhopError(
                f"cannot write to {tempfile.gettempdir()}: {error.strerror}: "
                "set TMPDIR to a folder with more room, or allow more memory"
            ) from error
        return DiskArray(os.fspath(path), 0, array.shape, array.dtype)


@dataclass(frozen=True)
class SpillingSource(Source):
    store: Store

    def _keep(self, part: LazyBatch, x: Array) -> LazyBatch:
        if self.store.fits(x):
            return super()._keep(part, x)
        return _SpilledBatch(_Rows(self.store.spilled(x), np.arange(len(x), dtype=np.int32)), part.y, part.ids)


@contextmanager
def spilling(memory: int | None, usual: int) -> Iterator[partial[SpillingSource]]:
    """Makes sources from parts. Training may take `memory`; without it, they keep up to `usual` bytes."""
    room = min(usual, machine.available_memory() // 2) if memory is None else memory
    with ExitStack() as cleanup:
        yield partial(SpillingSource, store=Store(room, memory is not None, cleanup))


@dataclass(frozen=True)
class _Rows:
    array: DiskArray
    rows: Array

    def __call__(self) -> Array:
        return self.array[self.rows]


@dataclass(frozen=True)
class _SpilledBatch(LazyBatch):
    read: _Rows

    def picked(self, mask: Array) -> LazyBatch:
        """Only these rows are read."""
        return _SpilledBatch(_Rows(self.read.array, self.read.rows[mask]), self.y[mask], self.ids[mask])
