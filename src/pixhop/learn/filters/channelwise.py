"""PixelHop++ (Chen et al., 2020): a tree of Saab transforms, in which every channel has kernels of its own."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pixhop import threads
from pixhop.arrays import Array, Floats, Integers, Pixels, Shape
from pixhop.kernels.windows import window_products
from pixhop.learn.filters.saab import SaabKernels, saab_kernels
from pixhop.learn.frozen import features_of
from pixhop.model import extraction
from pixhop.model.parts import Spec, Stage
from pixhop.model.stages.hog import Hog
from pixhop.model.stages.hop import Hop, as_floats
from pixhop.sources.source import Source

# BT.601 at full range. U and V are centred on a half, so that the absolute value keeps their sign.
_YUV = Hop(
    weights=np.array([[[[0.299, -0.168736, 0.5], [0.587, -0.331264, -0.418688], [0.114, 0.5, -0.081312]]]], np.float32),
    bias=np.array([0, 0.5, 0.5], np.float32),
)
_TASK_PIXELS = 64 * 32 * 32


@dataclass(frozen=True)
class WindowSums:
    """Each channel's windows: how many, their sum, and the sum of their outer products."""

    count: int
    sums: Array  # channels x taps
    products: Array  # channels x taps x taps, upper triangle

    @classmethod
    def of(cls, maps: Floats, window: int) -> Self:
        windows = sliding_window_view(maps.sum(axis=0, dtype=np.float64), (window, window), axis=(0, 1))
        sums = windows.sum(axis=(0, 1)).reshape(maps.shape[3], -1)
        return cls(len(maps) * len(windows) * windows.shape[1], sums, window_products(maps, window).transpose(2, 0, 1))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.count + other.count, self.sums + other.sums, self.products + other.products)

    def kernels(self) -> SaabKernels:
        mean = self.sums / self.count
        second = (self.products + np.triu(self.products, 1).swapaxes(1, 2)) / self.count
        return saab_kernels(mean, second - mean[:, :, None] * mean[:, None, :])


class Level(NamedTuple):
    """One hop of the tree."""

    hop: Hop
    energies: Array  # each channel's share of its parent's variance, times its parent's energy
    paths: Integers  # each channel's colour plane, and then its kernel in every hop so far; 0 is DC


@dataclass(frozen=True, kw_only=True)
class ChannelwisePlan:
    """Windows shrink to fit small maps, and the hops stop when a map is one pixel high or wide."""

    windows: tuple[int, ...] = (5, 5, 5)
    counts: tuple[int, ...] | None = None  # how many channels each hop keeps, those of most energy
    threshold: float = 0.0  # the least energy of a kept channel
    pad: int | None = None  # None pads pictures that are a little too small for the windows, as 28 to 32
    yuv: bool = True
    all_hops: bool = False  # every hop gives features, and not only the last
    max_cells: int | None = None  # a larger last map gives its mean magnitudes over a grid of this side
    pictures: int = 4000  # how many fit the kernels
    hog: Hog | None = None  # whose features follow the hops'

    def fit(self, pictures: Source, classes: int, seed: int) -> tuple[tuple[Stage, ...], Source]:
        colour, levels = self.grow(pictures, seed)
        stages = (*colour, *(level.hop for level in levels), *([self.hog] if self.hog else []))
        return stages, pictures.map(partial(features_of, stages))

    def grow(self, pictures: Source, seed: int) -> tuple[tuple[Hop, ...], list[Level]]:
        """The colour conversion, if there is one, and the Saab hops."""
        pixels = pictures.sample(self.pictures, seed).x
        shape: Shape = pixels.shape[1:]
        colour = (_YUV,) if self.yuv and shape[2] == 3 else ()
        tasks = [pixels[span] for span in threads.spans(len(pixels), max(_TASK_PIXELS // (shape[0] * shape[1]), 1))]
        energies, paths, pad = np.full(shape[2], 1 / shape[2]), np.arange(shape[2])[:, None], self._pad(min(shape[:2]))
        levels: list[Level] = []
        for depth, wanted in enumerate(self.windows):
            side = min(shape[:2]) + 2 * pad
            window = min(wanted, side)
            earlier = (*colour, *(level.hop for level in levels))
            first, *rest = threads.each(partial(_window_sums, earlier, window, pad), tasks)
            saab = sum(rest, first).kernels()
            candidates = energies[:, None] * saab.shares
            parents, children = self._kept(candidates, depth)
            last = depth == len(self.windows) - 1 or (side - window + 1) // 2 <= 1
            kernels = np.ascontiguousarray(saab.kernels[parents, :, children].T, np.float32)
            hop = Hop(
                weights=kernels.reshape(window, window, 1, -1),
                bias=saab.bias[parents, children].astype(np.float32),
                parents=parents,
                pad=pad,
                rectifier="none" if last else "abs",
                pool=1 if last else 2,
            )
            shape, pad = hop.output([Spec(shape)]).shape, 0
            energies, paths = candidates[parents, children], np.column_stack([paths[parents], children])
            levels.append(Level(self._with_features(hop, shape) if last or self.all_hops else hop, energies, paths))
            if last:
                break
        return colour, levels

    def _pad(self, side: int) -> int:
        if self.pad is not None:
            return self.pad
        needed = self.windows[-1]
        for window in reversed(self.windows[:-1]):
            needed = 2 * needed + window - 1
        pad = (needed - side + 1) // 2
        return pad if 0 < pad <= self.windows[0] // 2 else 0

    def _kept(self, energies: Array, depth: int) -> tuple[Integers, Integers]:
        """The parents and kernels of the channels to keep. There is always one."""
        count = max(np.count_nonzero(energies >= self.threshold), 1)
        order = np.argsort(-energies, axis=None, kind="stable")[:count]
        return np.divmod(np.sort(order[: self.counts[depth] if self.counts else None]), energies.shape[1])

    def _with_features(self, hop: Hop, shape: Shape) -> Hop:
        if self.max_cells is None or max(shape[:2]) <= self.max_cells:
            return replace(hop, cells=shape[:2])
        return replace(hop, cells=(min(shape[0], self.max_cells), min(shape[1], self.max_cells)), rectifier="abs")


def _window_sums(earlier: tuple[Hop, ...], window: int, pad: int, pixels: Pixels) -> WindowSums:
    maps = as_floats(extraction.maps(earlier, pixels)[-1])
    return WindowSums.of(np.pad(maps, ((0, 0), (pad, pad), (pad, pad), (0, 0))), window)
