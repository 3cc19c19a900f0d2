"""Training one hop by gradient descent, against an auxiliary head that is then thrown away (Belilovsky et al., 2019).

Its filters are unit vectors among the whitened Saab coefficients of its windows, and start as windows of the data.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import iadd
from typing import NamedTuple

import numpy as np

from pixhop import threads
from pixhop.arrays import Array, Floats, Integers
from pixhop.kernels.convolve import Packed, pack
from pixhop.kernels.gradient import respond, weight_gradient
from pixhop.kernels.grid import grid_means
from pixhop.learn.filters import mirror
from pixhop.learn.filters.auxiliary import AuxiliaryHead
from pixhop.learn.filters.muon import Muon
from pixhop.learn.filters.windows import sample_windows, whitening
from pixhop.model.affine import Affine
from pixhop.model.stages.hop import Hop
from pixhop.sources.statistics import Moments

_WINDOWS = 6000  # enough for Saab
_CHUNK = 16  # pictures whose maps stay in the cache together
_TASK = 32
_ROOT_FLOOR = np.float32(0.03)  # keeps the gradient of the square root finite


@dataclass(frozen=True, kw_only=True)
class Layer:
    """The settings of one hop."""

    filters: int
    window: int = 3
    pad: int = 0
    stride: int = 1
    pool: int = 2
    smooth: bool = False  # pool by the root of the mean, which keeps how dense a texture is, and not by the largest
    head_cells: tuple[int, int]  # the grid through which the read-out sees it
    cells: tuple[int, int] | None = None  # the grid that it gives to the LNT
    projected: int = 0  # channels that it passes on; 0 passes on its own
    steps: int
    batch: int = 128
    rate: float = 0.1  # how far an filter turns in the largest step, in radians
    head_rate: float = 0.13
    coefficients: int = 256  # the most Saab coefficients that are kept
    whitening: float = 0.3  # 0.5 whitens fully
    floor: float = 0.01  # of the mean variance; fainter coefficients are not raised further
    threshold: float = 1.1  # in deviations of a typical coefficient

    def hop(self, weights: Array, bias: Floats) -> Hop:
        return Hop(
            weights=weights, bias=bias, rectifier="relu", pad=self.pad, stride=self.stride, pool=self.pool,
            pooling="root-mean" if self.smooth else "max", cells=self.cells, root=not self.smooth,
        )  # fmt: skip


class Minibatch(NamedTuple):
    """One step's pictures, as the hop sees them."""

    chunks: list[Floats]  # padded maps
    labels: Integers


class TrainableHop:
    """A hop's filters while they are being fitted."""

    def __init__(self, layer: Layer, maps: Floats, reflection: Array | None, random: np.random.Generator) -> None:
        """`maps` are padded. Given what mirroring does to their channels, every filter gets a mirror twin."""
        self.layer, self.twinned = layer, reflection is not None
        windows = sample_windows(maps, layer.window, _WINDOWS, random)
        moments = Moments.of(windows)
        saab = whitening(moments, layer.coefficients, layer.whitening, layer.floor)
        self._offset = (moments.mean @ saab).astype(np.float32)
        views = [saab] if reflection is None else [saab, mirror.mirrored_kernels(saab, layer.window, reflection)]
        self._analyses, self._syntheses = [_linear(view) for view in views], [_linear(view.T) for view in views]
        drawn = windows[: layer.filters // len(views)] @ saab.astype(np.float32) - self._offset
        self.filters = _unit(_unit(drawn) + 0.3 * _unit(random.standard_normal(drawn.shape, np.float32)))
        self._muon = Muon(self.filters)

    def convolution(self) -> tuple[Floats, Floats]:
        """Taps x outputs weights and their bias: Saab, whitening and filters in one convolution."""
        weights = np.concatenate([synthesis(self.filters) for synthesis in self._syntheses]).T
        return weights, np.tile(-self.layer.threshold - self.filters @ self._offset, len(self._syntheses))

    def frozen(self) -> Hop:
        layer, (weights, bias) = self.layer, self.convolution()
        return layer.hop(np.ascontiguousarray(weights).reshape(layer.window, layer.window, -1, layer.filters), bias)

    def step(self, given: Floats, angle: float) -> None:
        """Move each filter by this angle, given the gradient of the convolution's weights."""
        views, sums, totals = len(self._analyses), np.ascontiguousarray(given[:-1].T), given[-1]
        gradient = sum(analysis(part) for analysis, part in zip(self._analyses, np.split(sums, views), strict=True))
        gradient = gradient - totals.reshape(views, -1).sum(axis=0)[:, None] * self._offset
        gradient -= self.filters * np.vecdot(gradient, self.filters)[:, None]
        self.filters = _unit(self.filters - angle * _unit(self._muon.direction(gradient)))


def train_hop(hop: TrainableHop, minibatches: Iterator[Minibatch], classes: int) -> Floats:
    """Fit the filters. Returns how the read-out's scores depend on each channel, as (classes x cells) x channels."""
    layer, minibatch, packed = hop.layer, next(minibatches), pack(*hop.convolution())
    roots = np.concatenate([_respond(layer, packed, maps)[0] for maps in minibatch.chunks])
    head = AuxiliaryHead(_table(roots, hop.twinned), classes)
    for step in range(layer.steps):
        work = partial(_gradient, hop, pack(*hop.convolution()), head, minibatch)
        sums, tables, errors = zip(*threads.each(work, threads.spans(layer.batch, _TASK)), strict=True)
        # Taking a minibatch sets an idle thread to prepare another, while this one moves the filters.
        minibatch = next(minibatches, minibatch)
        schedule = min(1.0, (step + 1) / (0.05 * layer.steps + 1)) * (1 - step / layer.steps)
        head.learn(np.concatenate(tables), np.concatenate(errors), layer.head_rate * schedule)
        hop.step(reduce(iadd, sums), layer.rate * schedule)
    gradients = _grid(head.weights.T / head.mean, layer, hop.twinned)
    return gradients.reshape(-1, layer.filters)


def chunks_of(count: int) -> list[slice]:
    return threads.spans(count, _CHUNK)


def _respond(layer: Layer, packed: Packed, source: Floats) -> tuple[Floats, tuple[Floats, Floats, Integers, Integers]]:
    """The grid that the read-out sees, and the trace of how it came about."""
    # The grid takes means anyway, so smooth pooling can be left to it.
    trace = respond(source, *packed, layer.window, layer.stride, 1 if layer.smooth else layer.pool)
    roots = np.sqrt(grid_means(trace[0], *layer.head_cells, False) + _ROOT_FLOOR)
    return roots.reshape(len(source), *layer.head_cells, -1), trace


def _gradient(
    hop: TrainableHop, packed: Packed, head: AuxiliaryHead, minibatch: Minibatch, rows: slice
) -> tuple[Floats, Floats, Floats]:
    """For some of a minibatch: the upstream-weighted sums of windows, the features and the errors."""
    layer, sums, tables, errors = hop.layer, [], [], []
    for start in range(rows.start, rows.stop, _CHUNK):
        source = minibatch.chunks[start // _CHUNK]
        roots, trace = _respond(layer, packed, source)
        tables.append(_table(roots, hop.twinned))
        errors.append(head.errors(tables[-1], minibatch.labels[start : start + _CHUNK]))
        upstream = _grid(errors[-1] @ head.weights.T, layer, hop.twinned) / roots
        sums.append(weight_gradient(source, *trace, upstream))
    return reduce(iadd, sums), np.concatenate(tables), np.concatenate(errors)


def _table(grid: Floats, twinned: bool) -> Floats:
    return (mirror.folded(grid) if twinned else grid).reshape(len(grid), -1)


def _grid(table: Floats, layer: Layer, twinned: bool) -> Floats:
    grid = table.reshape(len(table), *layer.head_cells, -1)
    return mirror.unfolded(grid) if twinned else grid


def _linear(matrix: Array) -> Affine:
    return Affine(weights=matrix.astype(np.float32), bias=np.zeros(matrix.shape[1], np.float32))


def _unit(rows: Floats) -> Floats:
    return np.ascontiguousarray(rows / (np.sqrt(np.vecdot(rows, rows))[:, None] + 1e-12))
