"""A source whose batches stay on the workers of a cluster, a few to a shard. One task reads one shard."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain, groupby
from typing import Any, Self

from pixhop import progress, threads
from pixhop.arrays import Array
from pixhop.dask_cluster import Cluster
from pixhop.sources.source import Batch, LazyBatch, Source, Statistic

_SHARD_PARTS = 32  # a task costs Dask a few milliseconds, which is all that one batch's statistic may take
_SHARDS_A_SLOT = 4  # where there are enough batches, so that the workers end together
_FAN_IN = 16


@dataclass(frozen=True)
class ShardedSource(Source):
    cluster: Cluster

    def kept(self, description: str = "Working") -> Self:
        groups = self._groups()
        shards = [self.cluster.submit(partial(_each, Batch._make, group), description.split()[0]) for group in groups]
        for shard in progress.track(shards, description):
            self.cluster.wait(shard)
        parts = (
            _HeldBatch(_elsewhere, part.y, part.ids, shard, place)
            for shard, group in zip(shards, groups, strict=True)
            for place, part in enumerate(group)
        )
        return replace(self, parts=tuple(parts))

    def each(self, function: Callable[[Batch], Any]) -> Iterator[Any]:
        return chain.from_iterable(self.cluster.each(partial(_each, function), self._groups()))

    def reduce(self, statistic: Callable[[Batch], Statistic]) -> Statistic:
        """The workers add up their sums among themselves, and only the total comes back."""
        sums = [self.cluster.submit(partial(_reduced, statistic, group), "statistic") for group in self._groups()]
        while len(sums) > 1:
            spans = threads.spans(len(sums), _FAN_IN)
            sums = [self.cluster.submit(partial(reduce, operator.add, sums[span]), "sum") for span in spans]
        return self.cluster.result(sums[0])

    def _groups(self) -> list[Sequence[LazyBatch]]:
        """Neighbours that are read from one shard, or a few that are not on the workers yet."""
        groups: list[Sequence[LazyBatch]] = []
        for shard, run in groupby(self.parts, operator.attrgetter("shard")):
            parts = list(run)
            step = len(parts) if shard else len(parts) // (_SHARDS_A_SLOT * max(self.cluster.slots, 1))
            groups += [parts[span] for span in threads.spans(len(parts), min(max(step, 1), _SHARD_PARTS))]
        return groups


@dataclass(frozen=True)
class _HeldBatch(LazyBatch):
    place: int = 0  # in its shard

    def __reduce__(self) -> tuple[Any, ...]:
        """On a worker it is the shard's own batch, so that labels and ids are not sent with every pass."""
        return partial, (operator.getitem, self.shard, self.place)


def _elsewhere() -> Array:
    raise AssertionError("this batch is on a worker, and is read through its source")


def _each(function: Callable[[Batch], Any], parts: Sequence[LazyBatch]) -> list[Any]:
    return [function(part()) for part in parts]


def _reduced(statistic: Callable[[Batch], Statistic], parts: Sequence[LazyBatch]) -> Statistic:
    return reduce(operator.iadd, (statistic(part()) for part in parts))
