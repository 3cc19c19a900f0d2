"""Arrays that stay where they are, in a file or on a cluster, until some of their rows are asked for."""

import math
import os
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from pixhop.arrays import Array, Integers
from pixhop.dask_cluster import Cluster, is_dask_array
from pixhop.errors import require


@dataclass(frozen=True)
class DiskArray:
    """Rows in a file. They are read and not mapped, as a map would count towards the process's memory."""

    path: str
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    @classmethod
    def instead_of(cls, array: Array) -> Self | Array:
        """In the place of a whole memory-mapped array, if its rows lie one after the other."""
        if not isinstance(array, np.memmap) or not array.filename or not array.flags.c_contiguous:
            return array
        return cls(os.fspath(array.filename), array.offset, array.shape, array.dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Integers) -> Array:
        output = np.empty((len(rows), *self.shape[1:]), self.dtype)
        size = math.prod(self.shape[1:]) * self.dtype.itemsize
        starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1).tolist()  # of the runs of neighbouring rows
        target = output.reshape(-1).view(np.uint8).data
        with Path(self.path).open("rb") as file:
            for start, stop in zip(starts, [*starts[1:], len(rows)], strict=False):
                file.seek(self.offset + int(rows[start]) * size)
                read = file.readinto(target[start * size : stop * size])
                require(read == (stop - start) * size, f"{self.path} was cut short while it was in use")
        return output


class DaskArray:
    """A Dask array. On a cluster its chunks are computed once, and stay with the workers."""

    def __init__(self, array: Any, cluster: Cluster | None) -> None:
        self.chunked, self.shape, self.dtype, self._cluster = array, array.shape, array.dtype, cluster

    @staticmethod
    def settled(array: Any, cluster: Cluster | None) -> Any:
        """The array with known lengths, which filtering leaves open."""
        with cluster.client.as_current() if cluster else nullcontext():
            array = array.persist() if cluster else array.copy()
            return array.compute_chunk_sizes() if math.isnan(array.size) else array

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Integers) -> Array:
        return computed(self.chunked[rows], self._cluster)


def computed(values: Any, cluster: Cluster | None) -> Any:
    """A Dask array's values. Anything else is returned as it is."""
    if not is_dask_array(values):
        return values
    return cluster.result(cluster.client.compute(values)) if cluster else values.compute()
