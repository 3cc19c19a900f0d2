"""One hop's atoms: windows drawn from the data, then turned toward the labels.

Atoms are unit vectors among the whitened Saab coefficients of the hop's windows. A linear read-out of this hop alone
judges them, and is then thrown away. The input comes from frozen stages, and nothing flows back into those.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import iadd
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pixhop import threads
from pixhop.arrays import Array, Floats, Integers
from pixhop.kernels.convolve import Packed, pack
from pixhop.kernels.credit import credited_windows, respond
from pixhop.kernels.grid import grid_means
from pixhop.learn import mirror
from pixhop.learn.readout import Readout
from pixhop.learn.saab import saab_kernels
from pixhop.learn.statistics import Moments
from pixhop.model.stages import Affine, Hop

_WINDOWS = 6000  # enough for Saab
_HANDFUL = 16  # pictures whose maps stay in the cache together
_TASK = 32
_MOMENTUM = 0.6
_ROOT_FLOOR = np.float32(0.03)  # keeps the slope of the square root finite


@dataclass(frozen=True, kw_only=True)
class Layer:
    """The settings of one hop."""

    atoms: int
    window: int = 3
    pad: int = 0
    stride: int = 1
    pool: int = 2
    smooth: bool = False  # pool by the root of the mean, which keeps how dense a texture is, and not by the largest
    guide: tuple[int, int]  # the grid through which the read-out sees it
    cells: tuple[int, int] | None = None  # the grid that it gives to the LNT
    projected: int = 0  # channels that it passes on; 0 passes on its own
    steps: int
    batch: int = 128
    rate: float = 0.1  # how far an atom turns in the largest step, in radians
    readout_rate: float = 0.13
    coefficients: int = 256  # the most Saab coefficients that are kept
    whitening: float = 0.3  # 0.5 whitens fully
    floor: float = 0.01  # of the mean variance; fainter coefficients are not raised further
    threshold: float = 1.1  # in deviations of a typical coefficient

    def hop(self, weights: Array, bias: Floats) -> Hop:
        return Hop(
            weights=weights, bias=bias, rectifier="relu", pad=self.pad, stride=self.stride, pool=self.pool,
            pooling="root-mean" if self.smooth else "max", cells=self.cells, root=not self.smooth,
        )  # fmt: skip


class Lesson(NamedTuple):
    """One step's pictures, as the hop sees them."""

    handfuls: list[Floats]  # padded maps
    labels: Integers


class Dictionary:
    """A hop's atoms while they are being fitted."""

    def __init__(self, layer: Layer, maps: Floats, parities: Array | None, random: np.random.Generator) -> None:
        """`maps` are padded. With the `parities` of their channels, every atom gets a mirror twin."""
        self.layer, self.twinned = layer, parities is not None
        every = sliding_window_view(maps, (layer.window, layer.window), axis=(1, 2))
        windows = every[tuple(random.integers(0, size, _WINDOWS) for size in every.shape[:3])]
        windows = windows.transpose(0, 2, 3, 1).reshape(_WINDOWS, -1)
        moments = Moments.of(windows)
        saab = _whitened_saab(moments, layer)
        self._offset = (moments.mean @ saab).astype(np.float32)
        views = [saab] if parities is None else [saab, mirror.mirrored_kernels(saab, layer.window, parities)]
        self._analyses, self._syntheses = [_linear(view) for view in views], [_linear(view.T) for view in views]
        drawn = windows[: layer.atoms // len(views)] @ saab.astype(np.float32) - self._offset
        self.atoms = _unit(_unit(drawn) + 0.3 * _unit(random.standard_normal(drawn.shape, np.float32)))
        self._momentum = np.zeros_like(self.atoms)

    def filters(self) -> tuple[Floats, Floats]:
        """Taps x outputs weights and their bias: Saab, whitening and atoms in one convolution."""
        weights = np.concatenate([synthesis(self.atoms) for synthesis in self._syntheses]).T
        return weights, np.tile(-self.layer.threshold - self.atoms @ self._offset, len(self._syntheses))

    def frozen(self) -> Hop:
        layer, (weights, bias) = self.layer, self.filters()
        return layer.hop(np.ascontiguousarray(weights).reshape(layer.window, layer.window, -1, layer.atoms), bias)

    def turn(self, blamed: Floats, angle: float) -> None:
        """Turn the atoms away from the windows that were blamed, given `credited_windows` of the blame."""
        views, sums, totals = len(self._analyses), np.ascontiguousarray(blamed[:-1].T), blamed[-1]
        slope = sum(analysis(part) for analysis, part in zip(self._analyses, np.split(sums, views), strict=True))
        slope = slope - totals.reshape(views, -1).sum(axis=0)[:, None] * self._offset
        slope -= self.atoms * np.vecdot(slope, self.atoms)[:, None]
        self._momentum = _MOMENTUM * self._momentum + slope
        self.atoms = _unit(self.atoms - angle * _unit(_spread_out(slope + _MOMENTUM * self._momentum)))


def guide(dictionary: Dictionary, lessons: Iterator[Lesson], classes: int) -> Floats:
    """Fit the atoms. Returns how the read-out's scores depend on each channel, as (classes x cells) x channels."""
    layer, lesson, packed = dictionary.layer, next(lessons), pack(*dictionary.filters())
    roots = np.concatenate([_respond(layer, packed, maps)[0] for maps in lesson.handfuls])
    readout = Readout(_table(roots, dictionary.twinned), classes)
    for step in range(layer.steps):
        work = partial(_blame, dictionary, pack(*dictionary.filters()), readout, lesson)
        sums, tables, errors = zip(*threads.each(work, threads.spans(layer.batch, _TASK)), strict=True)
        # Taking a lesson sets an idle thread to prepare another, while this one moves the atoms.
        lesson = next(lessons, lesson)
        pace = min(1.0, (step + 1) / (0.05 * layer.steps + 1)) * (1 - step / layer.steps)
        readout.learn(np.concatenate(tables), np.concatenate(errors), layer.readout_rate * pace)
        dictionary.turn(reduce(iadd, sums), layer.rate * pace)
    slopes = _grid(readout.weights.T / readout.mean, layer, dictionary.twinned)
    return slopes.reshape(-1, layer.atoms)


def handfuls_of(count: int) -> list[slice]:
    return threads.spans(count, _HANDFUL)


def _respond(layer: Layer, packed: Packed, source: Floats) -> tuple[Floats, tuple[Floats, Floats, Integers, Integers]]:
    """The grid that the read-out sees, and the trace of how it came about."""
    # The grid takes means anyway, so smooth pooling can be left to it.
    trace = respond(source, *packed, layer.window, layer.stride, 1 if layer.smooth else layer.pool)
    roots = np.sqrt(grid_means(trace[0], *layer.guide, False) + _ROOT_FLOOR)
    return roots.reshape(len(source), *layer.guide, -1), trace


def _blame(
    dictionary: Dictionary, packed: Packed, readout: Readout, lesson: Lesson, rows: slice
) -> tuple[Floats, Floats, Floats]:
    """For some of a lesson: the blame-weighted sums of windows, the features and the errors."""
    layer, sums, tables, errors = dictionary.layer, [], [], []
    for start in range(rows.start, rows.stop, _HANDFUL):
        source = lesson.handfuls[start // _HANDFUL]
        roots, trace = _respond(layer, packed, source)
        tables.append(_table(roots, dictionary.twinned))
        errors.append(readout.errors(tables[-1], lesson.labels[start : start + _HANDFUL]))
        blame = _grid(errors[-1] @ readout.weights.T, layer, dictionary.twinned) / roots
        sums.append(credited_windows(source, *trace, blame))
    return reduce(iadd, sums), np.concatenate(tables), np.concatenate(errors)


def _table(grid: Floats, twinned: bool) -> Floats:
    return (mirror.folded(grid) if twinned else grid).reshape(len(grid), -1)


def _grid(table: Floats, layer: Layer, twinned: bool) -> Floats:
    grid = table.reshape(len(table), *layer.guide, -1)
    return mirror.unfolded(grid) if twinned else grid


def _whitened_saab(moments: Moments, layer: Layer) -> Array:
    """Taps x coefficients, scaled so that a typical coefficient has a deviation of one."""
    kernels, _, variances = saab_kernels(moments.mean, moments.covariance)
    kernels, variances = kernels[:, : layer.coefficients], variances[: layer.coefficients] + 1e-8
    gains = (variances + layer.floor * variances.mean()) ** -layer.whitening
    return kernels * gains / np.sqrt((gains**2 * variances).mean())


def _spread_out(moves: Floats) -> Floats:
    """Even out the singular values, so that the atoms do not all make the same move. Three Newton-Schulz steps."""
    moves = moves / (np.linalg.norm(moves) + 1e-20)
    wide = moves if len(moves) <= moves.shape[1] else moves.T
    for _ in range(3):
        gram = wide @ wide.T
        wide = 3.4445 * wide + (2.0315 * gram @ gram - 4.775 * gram) @ wide
    return wide if len(moves) <= moves.shape[1] else wide.T


def _linear(matrix: Array) -> Affine:
    return Affine(weights=matrix.astype(np.float32), bias=np.zeros(matrix.shape[1], np.float32))


def _unit(rows: Floats) -> Floats:
    return np.ascontiguousarray(rows / (np.sqrt(np.vecdot(rows, rows))[:, None] + 1e-12))
