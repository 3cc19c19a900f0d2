"""How unusual each place of a map is, in the integers that a chip has."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pixhop import threads
from pixhop.arrays import Array, Integers, Pixels
from pixhop.errors import require
from pixhop.kernels.integer import LARGEST, LARGEST_SQUARE, in_blocks, packed, product
from pixhop.kernels.mixture import SQUARES_SHIFT, whitened_squares
from pixhop.model.parts import Cost, Part, Spec, Stage
from pixhop.model.stages.integer_hop import MAX_SHIFT

MAX_WIDTH = 256  # of a point, which keeps every product below 2 ** 24
USUAL_DISTANCE = 20  # of a good place, which leaves room up to six times as far
_CHUNK_PRODUCTS = 1 << 16  # fit the cache


def coordinates(rows: int, columns: int, span: int) -> Pixels:
    """Rows x columns x 2: each place's row and column, on a scale that runs to `span` along the longer side."""
    return (np.indices((rows, columns)).transpose(1, 2, 0) * span // max(rows, columns)).astype(np.uint8)


def as_points(maps: Pixels, span: int) -> Pixels:
    """A row for each place of each picture: its channels, and then its coordinates."""
    count, rows, columns, channels = maps.shape
    points = np.empty((count, rows, columns, channels + 2), np.uint8)
    points[..., :channels], points[..., channels:] = maps, coordinates(rows, columns, span)
    return points.reshape(-1, channels + 2)


@dataclass(frozen=True, eq=False)
class Centres(Part):
    """The nearest centre to a point is the first with the highest `point · centre + bias`, as in a 1 x 1 hop."""

    values: Array  # int8 from 0 to 127, centres x width

    @property
    def bias(self) -> Array:
        return -(np.square(self.values, dtype=np.int32).sum(axis=1, dtype=np.int32) // 2)

    def nearest(self, points: Pixels) -> Integers:
        spans = threads.spans(max(len(points), 1), max(4, _CHUNK_PRODUCTS // len(self.values)))
        return np.concatenate([product(points[span], *self._packed).argmax(axis=1) for span in spans])

    @cached_property
    def _packed(self) -> tuple[Array, Array]:
        bias = in_blocks(self.bias)
        bias[len(self.values) :] = np.iinfo(np.int32).min  # the columns that fill the last vector never win
        return packed(self.values.T[None, None]), bias


@dataclass(frozen=True, eq=False, kw_only=True)
class Mixture(Stage):
    """A mixture of Gaussians. It gives each place's Mahalanobis distance from the one whose centre is nearest:

        deviations = |whitener @ (point - centre)| >> shift
        out = isqrt(min(Σ deviations ** 2 >> 6, 16383))

    With a large `span` each Gaussian keeps to a few places, as in PaDiM (Defard et al., 2020). With none, a window
    may match one from anywhere, as in PatchCore (Roth et al., 2022).
    """

    centres: Centres
    whiteners: Array  # int8, centres x the lower triangle of a width x width matrix, row by row
    shifts: Array  # uint8, one a centre
    span: int  # of the coordinates

    def __call__(self, earlier: Sequence[Array]) -> Pixels:
        points = as_points(earlier[-1], self.span)
        squares = whitened_squares(points, self.centres.nearest(points), self.centres.values, self._square, self.shifts)
        distances = np.sqrt(np.minimum(squares >> SQUARES_SHIFT, LARGEST_SQUARE)).astype(np.uint8)
        return distances.reshape(*earlier[-1].shape[:3], 1)

    def square_whiteners(self) -> Array:
        """Centres x outputs x inputs."""
        count, width = self.centres.values.shape
        matrices = np.zeros((count, width, width), np.int8)
        matrices[:, np.tri(width, dtype=bool)] = self.whiteners
        return matrices

    def features(self, maps: Array) -> Pixels:
        return maps.reshape(len(maps), maps.shape[1] * maps.shape[2])

    def n_features(self, output: Spec) -> int:
        return output.shape[0] * output.shape[1]

    def output(self, earlier: Sequence[Spec]) -> Spec:
        return Spec((*earlier[-1].shape[:2], 1), LARGEST)

    def cost(self, earlier: Sequence[Spec]) -> Cost:
        output, centres = self.output(earlier), self.centres.values
        macs = self.n_features(output) * (centres.size + self.whiteners.shape[1] + centres.shape[1])
        parameters = centres.size + self.whiteners.size + self.shifts.size
        return Cost("mixture", f"{len(centres):,} Gaussians", output.shape, parameters, macs)

    def check(self, earlier: Sequence[Spec]) -> None:
        centres, count, width = self.centres.values, len(self.shifts), earlier[-1].shape[2] + 2
        require(len(earlier) > 2 and earlier[-1].largest == LARGEST, "a mixture does not follow an integer hop")
        require(count and width <= MAX_WIDTH and width % 4 == 0, "a mixture is empty, or its width is wrong")
        arrays = [
            (centres, (count, width), np.int8),
            (self.whiteners, (count, width * (width + 1) // 2), np.int8),
            (self.shifts, (count,), np.uint8),
        ]
        require(all((each.shape, each.dtype) == (shape, dtype) for each, shape, dtype in arrays), "a mixture is uneven")
        in_range = centres.min() >= 0 and self.shifts.max() <= MAX_SHIFT and 0 <= self.span <= LARGEST
        require(in_range, "a mixture's centres, shifts or span are out of range")

    @cached_property
    def _square(self) -> Array:
        return self.square_whiteners()
