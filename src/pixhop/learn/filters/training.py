"""Training one hop by gradient descent, against an auxiliary head that is then thrown away (Belilovsky et al., 2019).

Its filters are unit vectors among the whitened Saab coefficients of its windows, and start as windows of the data.
They are kept in floats, and rounded to int8 anew for each step's forward and backward pass.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import iadd
from typing import NamedTuple

import numpy as np

from pixhop import threads
from pixhop.arrays import Array, Floats, Pixels
from pixhop.kernels import gradient
from pixhop.kernels.grid import cell_span
from pixhop.kernels.integer import LARGEST, LARGEST_SQUARE, in_blocks, packed, padded
from pixhop.learn.filters import mirror
from pixhop.learn.filters.auxiliary import AuxiliaryHead
from pixhop.learn.filters.muon import Muon
from pixhop.learn.filters.windows import sample_windows, whitening
from pixhop.learn.quantising import integer_hop
from pixhop.model.stages.integer_hop import IntegerHop
from pixhop.sources.source import Batch
from pixhop.sources.statistics import Moments

_WINDOWS = 4000  # enough for Saab
_TASK = 48  # pictures: the rest of 64 and moving the filters take about as long. The kernels need a multiple of four.
_START_NOISE = 0.3  # beside a window of the data, so that filters drawn from equal windows still differ
_WARM_UP = 0.05  # the share of the steps over which the step size rises, before it falls evenly to zero
_ROOT_FLOOR = np.float32(0.1)  # keeps a filter that hardly fires from taking all the square root's gradient
_DEVIATION = 8  # of weights in training whose products are summed in 16 bits, which then hold ten deviations of a sum
_CLIPPED = 0.999  # the quantile of the responses that a frozen hop's bytes reach


@dataclass(frozen=True, kw_only=True)
class Layer:
    """The settings of one hop."""

    filters: int
    window: int = 3
    pad: int = 0
    stride: int = 1
    pool: int = 2
    cells: tuple[int, int] | None = None  # the grid that it gives features for
    projected: int = 0  # channels that it passes on; 0 passes on its own
    whitening: float  # 0.5 whitens fully
    floor: float = 0.01  # of the mean variance; fainter coefficients are not raised further
    threshold: float  # of the ReLU, in deviations of a typical coefficient
    coefficients: int = 256  # the most Saab coefficients that are kept
    run: int = 1  # words of its weights that are summed in 16 bits; see kernels/integer.py
    steps: int = 0
    batch: int = 128  # a multiple of four
    positions: int = 1024  # the most windows of a picture that a step looks at
    rate: float = 0.1  # how far a filter moves in the largest step, in radians
    head_cells: tuple[int, int] = (1, 1)  # the grid through which the auxiliary head sees it
    head_rate: float = 0.1


class _Rounded(NamedTuple):
    """One step's weights."""

    weights: Array
    bias: Array
    units: Floats  # what each filter's sums have to be multiplied by
    corners: Array


class TrainableHop:
    def __init__(self, layer: Layer, maps: Pixels, mirrored: bool, pixels: bool, random: np.random.Generator) -> None:
        """`maps` are a sample of its input, which are `pixels` or the output of a hop."""
        self.layer, self._random, self._shape = layer, random, maps.shape[1:]
        self._mirrored_taps = mirror.mirrored_taps(layer.window, maps.shape[3], pixels) if mirrored else None
        self._fill = round(float(np.mean([maps[:, [0, -1]].mean(), maps[:, :, [0, -1]].mean()])))  # like the border
        self._windows = sample_windows(padded(maps, layer.pad, self._fill), layer.window, _WINDOWS, random)
        moments = Moments.of(self._windows)
        self._mean = moments.mean.astype(np.float32)
        self._whitener = whitening(moments, layer.coefficients, layer.whitening, layer.floor)
        drawn = (self._windows[: layer.filters // (1 + mirrored)] - self._mean) @ self._whitener
        noise = np.asarray(random.standard_normal(drawn.shape, np.float32))
        self._filters = _unit(_unit(drawn) + _START_NOISE * _unit(noise))

    def train(self, minibatches: Iterable[Batch], classes: int, targets: Floats | None = None) -> Floats:
        """Returns how the auxiliary head's scores depend on each channel, as (classes x cells) x channels."""
        layer, muon, cells, head = self.layer, Muon(self._filters), self._cells(), None
        rounded, gradients, head_step = self._rounded(cells), (), lambda: None

        def moved(gradients: Sequence[Floats], rate: float) -> _Rounded:
            if gradients:
                direction = muon.direction(self._of_filters(reduce(iadd, gradients)))
                self._filters = _unit(self._filters - np.float32(rate) * _unit(direction))
            return self._rounded(cells)

        # So that no thread waits, the head takes its last step during this forward pass, and the filters a step late.
        for step, batch in enumerate(minibatches):
            head = head or AuxiliaryHead(self._forward(rounded, batch.x)[0], classes, targets)
            schedule = min(1.0, (step + 1) / (_WARM_UP * layer.steps + 1)) * (1 - step / layer.steps)
            parts = map(batch.take, threads.spans(layer.batch, _TASK))
            _, rounded, *results = threads.together(
                head_step,
                partial(moved, gradients, layer.rate * schedule),
                *[partial(self._gradient, rounded, head, head_step, part) for part in parts],
            )
            gradients, tables, errors = zip(*results, strict=True)
            rate = layer.head_rate * schedule
            head_step = threads.once(partial(head.step, np.concatenate(tables), np.concatenate(errors), rate))
        assert head
        return self._unfolded(head.sensitivities()).reshape(-1, layer.filters)

    def frozen(self) -> IntegerHop:
        layer, (weights, bias) = self.layer, self._convolution()
        top = np.quantile((self._windows[:1000] @ weights + bias).clip(0), _CLIPPED) + 1e-6
        # Four neighbours are seldom all at the top.
        gain = min(LARGEST_SQUARE / (3 * top) if layer.pool == 2 else LARGEST / top, LARGEST / np.abs(weights).max())
        return integer_hop(
            gain * weights.reshape(layer.window, layer.window, -1, len(bias)), gain * bias + 0.5, self._mean,
            run=layer.run, mirrored_taps=self._mirrored_taps,
            pad=layer.pad, fill=self._fill, stride=layer.stride, pool=layer.pool, cells=layer.cells,
        )  # fmt: skip

    def _convolution(self) -> tuple[Array, Array]:
        """Taps x filters weights and their bias: Saab, whitening and filters in one, without mirror images."""
        weights = self._whitener @ self._filters.T
        return weights, -self.layer.threshold - self._mean @ weights

    def _cells(self) -> list[Array]:
        """For each cell of the auxiliary head, where its windows start in the padded maps."""
        layer, (height, width, channels) = self.layer, self._shape
        places = np.arange((height + 2 * layer.pad) * (width + 2 * layer.pad)).reshape(height + 2 * layer.pad, -1)
        down, across = (slice(0, side - layer.window + 1, layer.stride) for side in places.shape)
        corners = channels * places[down, across]
        rows, columns = (
            [slice(*cell_span(cell, cells, length)) for cell in range(cells)]
            for cells, length in zip(layer.head_cells, corners.shape, strict=True)
        )
        return [corners[row, column].ravel() for row in rows for column in columns]

    def _rounded(self, cells: list[Array]) -> _Rounded:
        layer, weights = self.layer, self._convolution()[0]
        units = np.abs(weights).max(axis=0) / LARGEST + np.float32(1e-20)
        if layer.run > 1:  # this makes an overflow unlikely; only a frozen hop is proved to have none
            units = np.maximum(units, np.sqrt(np.einsum("ij,ij->j", weights, weights) / len(weights)) / _DEVIATION)
        weights = np.rint(weights / units)
        bias = np.rint(-layer.threshold / units - self._mean @ weights).clip(-1 << 24, 1 << 24)
        weights = weights.astype(np.int8)
        if self._mirrored_taps is not None:
            weights = np.hstack([weights, weights[self._mirrored_taps]])
            bias, units = np.tile(bias, 2), np.tile(units, 2)
        each = min(max(layer.positions // len(cells), 1), *map(len, cells))
        corners = np.stack([cell if len(cell) == each else self._random.permutation(cell)[:each] for cell in cells])
        weights = packed(weights.reshape(layer.window, layer.window, -1, layer.filters))
        return _Rounded(weights, in_blocks(bias), units * np.float32(2**gradient.SHIFT / each), corners)

    def _forward(self, rounded: _Rounded, maps: Pixels) -> tuple[Floats, Pixels, Array]:
        """The grid that the auxiliary head sees, and what the backward pass needs."""
        assert len(maps) % 4 == 0, "the kernels take four pictures at a time, and check no index"
        layer, maps = self.layer, padded(maps, self.layer.pad, self._fill)
        sums, masks = gradient.forward(maps, rounded.corners, layer.window, rounded.weights, rounded.bias, layer.run)
        means = np.multiply(sums[..., : layer.filters], rounded.units, dtype=np.float32).reshape(
            len(maps), *layer.head_cells, -1
        )
        return np.sqrt((means if self._mirrored_taps is None else mirror.folded(means) / 2) + _ROOT_FLOOR), maps, masks

    def _gradient(
        self, rounded: _Rounded, head: AuxiliaryHead, head_step: Callable[[], None], batch: Batch
    ) -> tuple[Floats, Floats, Floats]:
        """For a part of a minibatch: the gradient of the convolution, the features, and the head's errors."""
        layer, (roots, maps, masks) = self.layer, self._forward(rounded, batch.x)
        head_step()
        errors = head.errors(roots, batch.y)
        upstream = np.zeros((len(maps), len(rounded.corners), len(rounded.bias)), np.float32)
        upstream[..., : layer.filters] = self._unfolded(head.backward(errors) / roots).reshape(
            len(maps), -1, layer.filters
        )
        return gradient.backward(maps, rounded.corners, layer.window, masks, upstream), roots, errors

    def _of_filters(self, sums: Floats) -> Floats:
        """From the convolution's gradient to that of the filters, along their sphere."""
        count = len(self._filters)
        weights, bias = sums[:-1, :count], sums[-1, :count]
        if self._mirrored_taps is not None:
            weights, bias = weights + sums[self._mirrored_taps, count : 2 * count], bias + sums[-1, count : 2 * count]
        own = (weights - np.outer(self._mean, bias)).T @ self._whitener
        return own - self._filters * np.vecdot(own, self._filters)[:, None]

    def _unfolded(self, grid: Floats) -> Floats:
        return grid if self._mirrored_taps is None else mirror.unfolded(grid)


def _unit(rows: Array) -> Floats:
    return rows / (np.sqrt(np.vecdot(rows, rows))[:, None] + np.float32(1e-12))
