"""How learners see data: batches that can be read again, sampled, and reduced to a statistic."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import starmap
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from pixhop import progress, threads
from pixhop.arrays import Array, Integers
from pixhop.data.dataset import Split
from pixhop.data.pictures import SLICE_ROWS, Pictures, slice_rows
from pixhop.model.preparation import Preparation
from pixhop.sources.statistics import Moments

Statistic = TypeVar("Statistic")
Relabelling = Callable[[Integers, Integers], Integers]  # new labels, from the labels and the ids

BATCH_ROWS = SLICE_ROWS
_SHUFFLED_ROWS = 1 << 16
_GATHERED_BYTES = 48 << 20


class Batch(NamedTuple):
    x: Array  # pictures or features
    y: Integers  # class numbers
    ids: Integers  # each row's picture; distorted copies share their original's

    def take(self, rows: Array | slice) -> "Batch":
        return Batch(self.x[rows], self.y[rows], self.ids[rows])

    @staticmethod
    def joined(batches: Sequence["Batch"]) -> "Batch":
        return Batch(*map(np.concatenate, zip(*batches, strict=True)))


@dataclass(frozen=True)
class LazyBatch:
    """One batch that is not read yet. Its labels and ids are small enough to be known ahead."""

    read: Callable[[], Array]
    y: Integers
    ids: Integers
    shard: Any = None  # the result on a cluster that it is read from

    def __call__(self) -> Batch:
        return Batch(self.read(), self.y, self.ids)

    def mapped(self, function: Callable[[Batch], Array]) -> "LazyBatch":
        return _MappedBatch(_Mapping(function, self), self.y, self.ids, self.shard)

    def picked(self, mask: Array) -> "LazyBatch":
        return LazyBatch(
            partial(_picked, self, np.flatnonzero(mask).astype(np.int32)), self.y[mask], self.ids[mask], self.shard
        )


@dataclass(frozen=True)
class _Mapping:
    function: Callable[[Batch], Array]
    given: LazyBatch

    def __call__(self) -> Array:
        return self.function(self.given())


@dataclass(frozen=True)
class _MappedBatch(LazyBatch):
    read: _Mapping

    def picked(self, mask: Array) -> LazyBatch:
        """Only these rows are worked out."""
        return replace(self.read.given.picked(mask).mapped(self.read.function), y=self.y[mask])


@dataclass(frozen=True)
class Source:
    """Rows in a fixed order. Functions given to it run on any thread or machine, so they share no state."""

    parts: tuple[LazyBatch, ...]

    @classmethod
    def of(cls, x: Array, y: Integers | None = None) -> Self:
        labels, ids = np.zeros(len(x), np.intp) if y is None else y, np.arange(len(x))
        spans = threads.spans(len(x), BATCH_ROWS)
        return cls(tuple(LazyBatch(partial(np.asarray, x[span]), labels[span], ids[span]) for span in spans))

    def __len__(self) -> int:
        return sum(len(part.y) for part in self.parts)

    def __add__(self, other: Self) -> Self:
        return replace(self, parts=self.parts + other.parts)

    @property
    def labels(self) -> Integers:
        return np.concatenate([part.y for part in self.parts])

    @property
    def ids(self) -> Integers:
        return np.concatenate([part.ids for part in self.parts])

    @property
    def original_rows(self) -> Integers:
        """Each picture's first row, which is the picture itself and not a distorted copy."""
        return np.unique(self.ids, return_index=True)[1]

    def map(self, function: Callable[[Batch], Array], labels: Relabelling | None = None) -> Self:
        """The same rows with `function(batch)` as their x, worked out anew on every pass. It treats each row alone."""
        parts = (part.mapped(function) for part in self.parts)
        return replace(
            self, parts=tuple(replace(part, y=labels(part.y, part.ids)) if labels else part for part in parts)
        )

    def where(self, wanted: Array) -> Self:
        """The rows that a mask picks."""
        masks = np.split(wanted, np.cumsum([len(part.y) for part in self.parts])[:-1])
        parts = (
            part if mask.all() else part.picked(mask)
            for part, mask in zip(self.parts, masks, strict=True)
            if mask.any()
        )
        return replace(self, parts=tuple(parts))

    def columns(self, columns: Integers) -> Self:
        return self.map(partial(_taken, columns))

    def regrouped(self, most: int) -> Self:
        """The same rows, with neighbouring batches joined up to this many. Those on a cluster stay apart."""
        groups: list[list[LazyBatch]] = []
        for part in self.parts:
            if groups and part.shard is None and sum(len(each.y) for each in (*groups[-1], part)) <= most:
                groups[-1].append(part)
            else:
                groups.append([part])
        return replace(self, parts=tuple(map(_joined, groups)))

    def originals(self) -> Self:
        """Without the distorted copies."""
        return self.where(np.isin(np.arange(len(self)), self.original_rows))

    def kept(self, description: str = "Working") -> Self:
        """Make one pass and keep its results for the later ones."""
        arrays = progress.track(self.each(operator.attrgetter("x")), description, len(self.parts))
        return replace(self, parts=tuple(starmap(self._keep, zip(self.parts, arrays, strict=True))))

    def each(self, function: Callable[[Batch], Any]) -> Iterator[Any]:
        """`function` of every batch, in order."""
        return threads.each(partial(_applied, function), self.parts)

    def reduce(self, statistic: Callable[[Batch], Statistic]) -> Statistic:
        """The sum of a statistic over the batches. Statistics merge with `+`."""
        return reduce(operator.iadd, self.each(statistic))

    def moments(self) -> Moments:
        return self.reduce(_moments)

    def through(self, function: Callable[[Array], Array]) -> Array:
        """`function` of all the rows' x, for a result that is known to be small."""
        return np.concatenate(list(self.each(partial(_of_x, function))))

    def sample(self, count: int, seed: int) -> Batch:
        """At most `count` rows drawn evenly from all, in their order."""
        return self.where(np.random.default_rng(seed).permutation(len(self)) < count).whole()

    def minibatches(self, rows: Integers) -> Iterator[Batch]:
        """A batch for each line of row numbers. Only a bounded number of rows is gathered at a time."""
        row_bytes = self.sample(1, 0).x.nbytes
        for span in threads.spans(len(rows), max(1, _GATHERED_BYTES // (row_bytes * rows.shape[1]))):
            wanted, places = np.unique(rows[span], return_inverse=True)
            yield from map(self.where(np.bincount(wanted, minlength=len(self)) > 0).whole().take, places)

    def whole(self) -> Batch:
        """All the rows at once, for a source that is known to be small."""
        return Batch.joined(list(self.each(Batch._make)))

    def _keep(self, part: LazyBatch, x: Array) -> LazyBatch:
        return LazyBatch(partial(np.asarray, x), part.y, part.ids)


def picture_batches(split: Split, preparation: Preparation, seed: int, most: int = BATCH_ROWS) -> tuple[LazyBatch, ...]:
    """Prepared pictures, shuffled within long runs, so that a batch's rows lie near each other in a large file."""
    assert split.labels is not None
    random, size = np.random.default_rng(seed), min(slice_rows(preparation), most)
    runs = map(random.permutation, _even_pieces(np.arange(len(split)), _SHUFFLED_ROWS))
    batches = (np.sort(rows) for run in runs for rows in _even_pieces(run, size))
    read = partial(_prepared, preparation)
    return tuple(LazyBatch(partial(read, split.inputs.take(rows)), split.labels[rows], rows) for rows in batches)


def _even_pieces(rows: Integers, most: int) -> list[Integers]:
    return np.array_split(rows, -(-len(rows) // most))


def _joined(parts: list[LazyBatch]) -> LazyBatch:
    if len(parts) == 1:
        return parts[0]
    y, ids = np.concatenate([part.y for part in parts]), np.concatenate([part.ids for part in parts])
    return LazyBatch(partial(_all_read, parts), y, ids)


def _all_read(parts: list[LazyBatch]) -> Array:
    return np.concatenate([part.read() for part in parts])


def _applied(function: Callable[[Batch], Any], part: LazyBatch) -> Any:
    return function(part())


def _of_x(function: Callable[[Array], Array], batch: Batch) -> Array:
    return function(batch.x)


def _moments(batch: Batch) -> Moments:
    return Moments.of(batch.x)


def _taken(columns: Integers, batch: Batch) -> Array:
    return batch.x.take(columns, axis=1)


def _picked(part: LazyBatch, rows: Integers) -> Array:
    return part().x[rows]


def _prepared(preparation: Preparation, pictures: Pictures) -> Array:
    return pictures.prepared(preparation)
