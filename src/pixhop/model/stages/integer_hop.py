"""A convolution in the integers that a chip has. It gives the same bytes in Python, C and ONNX."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pixhop.arrays import Array, Pixels
from pixhop.errors import require
from pixhop.kernels.integer import LARGEST, convolve, grid_roots, in_blocks, longest_run, packed
from pixhop.model.parts import Cost, Spec, Stage

# Whole numbers below this are exact in float32 too, which lets ONNX use its plain convolution.
MAX_SUM = 1 << 24
MAX_SHIFT = 24
MIDDLE = 64  # stands for zero in a channel that has a sign

_NOTHING = np.zeros(0, np.uint8)


@dataclass(frozen=True, eq=False, kw_only=True)
class IntegerHop(Stage):
    """Maps of 0..127 to maps of 0..127. For each window, `sum = inputs · weights + bias`, and then

        out = clip(sum >> shift, 0, 127)                                        without pooling
        out = isqrt(min(Σ max(sum, 0) >> shift, 16383))  over 2 x 2 windows     with it

    The clip is the ReLU. Channels that have a sign keep their zero at 64, through the bias. For each of the `cells` and
    each channel, a feature is `isqrt(128 * Σ out // count)`.
    """

    weights: Array  # int8 from -127, window x window x inputs x outputs
    bias: Array  # int32
    shifts: Array  # uint8, one an output
    depthwise: bool = False  # the weights have one input, and each output reads the input channel of its own number
    pad: int = 0
    fill: int = 0  # the value of the padding
    stride: int = 1
    pool: int = 1  # 1 or 2; an odd last row or column is dropped
    # A residual connection: the output of the stage this many places back, times `skip_weights`, joins the sums.
    skip: int = 0
    skip_weights: Array | None = None  # int32, one an output
    cells: tuple[int, int] | None = None  # the grid that it gives features for, if any
    # The second half of the filters are mirror images of the first. A feature then takes in both channels of a pair,
    # from opposite cells, so there are half as many and mirroring a picture does not change them.
    mirrored: bool = False

    @property
    def window(self) -> int:
        return len(self.weights)

    @property
    def outputs(self) -> int:
        return len(self.bias)

    @cached_property
    def run(self) -> int:
        """How many words of four weights may be summed in 16 bits, which is faster on many processors."""
        return 1 if self.depthwise else longest_run(self.weights)

    def __call__(self, earlier: Sequence[Array]) -> Pixels:
        weights, bias, shifts, skip_weights = self._packed
        geometry = self.window, self.pad, self.fill, self.stride, self.pool, self.run
        skipped = earlier[-self.skip].ravel() if self.skip else _NOTHING
        return convolve(
            earlier[-1], weights, bias, shifts, len(self.bias), geometry, self.depthwise, skipped, skip_weights
        )

    def features(self, maps: Array) -> Pixels | None:
        return grid_roots(maps, *self.cells, self.mirrored) if self.cells else None

    def n_features(self, output: Spec) -> int:
        return self.cells[0] * self.cells[1] * self.outputs // (1 + self.mirrored) if self.cells else 0

    def output(self, earlier: Sequence[Spec]) -> Spec:
        sides = earlier[-1].shape[:2]
        height, width = (((side + 2 * self.pad - self.window) // self.stride + 1) // self.pool for side in sides)
        return Spec((height, width, self.outputs), LARGEST)

    def cost(self, earlier: Sequence[Spec]) -> Cost:
        output = self.output(earlier)
        details = {
            f"{self.window}×{self.window}": True,
            "depthwise": self.depthwise,
            f"stride {self.stride}": self.stride > 1,
            "residual": self.skip,
            "pooled": self.pool > 1,
            f"{self.n_features(output):,} features": self.cells,
        }
        detail = ", ".join(text for text, applies in details.items() if applies)
        windows, parameters = output.shape[0] * output.shape[1] * self.pool**2, self.weights.size + 2 * self.outputs
        return Cost(
            "hop", detail, output.shape, parameters + self.outputs * bool(self.skip), windows * self.weights.size
        )

    def check(self, earlier: Sequence[Spec]) -> None:
        given, shape = earlier[-1], self.weights.shape
        require(given.largest == LARGEST, "an integer hop follows neither a normaliser nor another integer hop")
        require(len(shape) == 4 and shape[0] == shape[1] and self.weights.size, "a hop's weights have the wrong shape")
        require(shape[3 if self.depthwise else 2] == given.shape[2], "a hop does not fit its input")
        require(shape[2] == 1 or not self.depthwise, "a depthwise hop reads more than one channel")
        vectors = [
            (self.bias, np.int32),
            (self.shifts, np.uint8),
            *([(self.skip_weights, np.int32)] if self.skip else []),
        ]
        for values, dtype in vectors:
            fits = values is not None and values.shape == shape[3:] and values.dtype == dtype
            require(fits, "a hop's bias, shifts or skip weights do not match its weights")
        require(self.shifts.max() <= MAX_SHIFT and 0 <= self.fill <= LARGEST, "a hop's shifts or fill are wrong")
        require(0 <= self.pad <= self.window and 1 <= self.stride <= self.window, "a hop's pad or stride is wrong")
        require(self.pool in (1, 2), "a hop's pool is neither 1 nor 2")
        output, (rows, columns) = self.output(earlier), self.cells or (1, 1)
        require(1 <= rows <= output.shape[0] and 1 <= columns <= output.shape[1], "a hop's maps are too small")
        area = (output.shape[0] // rows + 2) * (output.shape[1] // columns + 2) * (1 + self.mirrored)
        require(not self.cells or LARGEST * area < MAX_SUM, "a hop's cells are too large")
        require(not self.mirrored or self.outputs % 2 == 0, "a hop's filters are not in mirrored pairs")
        if self.skip:
            reached = 0 < self.skip < len(earlier) and earlier[-self.skip] == output
            require(reached and self.pool == 1, "a hop's residual connection does not fit")
        else:
            require(self.skip_weights is None, "a hop has skip weights and no residual connection")
        skipped = 0 if self.skip_weights is None else LARGEST * np.abs(self.skip_weights, dtype=np.int64)
        check_sums(self.weights, np.abs(self.bias, dtype=np.int64) + skipped, MAX_SUM // self.pool**2)

    @cached_property
    def _packed(self) -> tuple[Array, Array, Array, Array]:
        skip_weights = self.bias if self.skip_weights is None else self.skip_weights
        return packed(self.weights), in_blocks(self.bias), in_blocks(self.shifts), in_blocks(skip_weights)


def largest_sums(weights: Array, bias: Array) -> Array:
    """For each output, a bound on the size of its sum, or of any part of it, whatever the inputs."""
    columns = weights.reshape(-1, len(bias))
    heaviest = (np.abs(columns).sum(axis=0, dtype=np.int64) + np.abs(columns.sum(axis=0, dtype=np.int64))) // 2
    return LARGEST * heaviest + np.abs(bias, dtype=np.int64)


def check_sums(weights: Array, bias: Array, limit: int) -> None:
    require(weights.dtype == np.int8 and weights.min() >= -LARGEST, "weights are not int8 from -127 to 127")
    require((largest_sums(weights, bias) < limit).all(), "a sum could overflow")
