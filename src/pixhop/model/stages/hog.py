"""Histograms of oriented gradients, as a stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from pixhop.arrays import Array, Floats
from pixhop.errors import require
from pixhop.model.parts import Cost, Spec, Stage


@dataclass(frozen=True, kw_only=True)
class Hog(Stage):
    """scikit-image's HOG of the picture, with L2-Hys blocks. In colour, each pixel takes its steepest channel."""

    orientations: int = 9
    cell: int = 8  # pixels a side
    block: int = 2  # cells a side

    def __call__(self, earlier: Sequence[Array]) -> Floats:
        from pixhop.kernels.hog import hog

        pixels = earlier[0]
        shape = self.output([Spec(pixels.shape[1:])]).shape
        return hog(pixels, self.orientations, self.cell, self.block).reshape(len(pixels), *shape)

    def output(self, earlier: Sequence[Spec]) -> Spec:
        rows, columns = (side // self.cell - self.block + 1 for side in earlier[0].shape[:2])
        return Spec((rows, columns, self.block**2 * self.orientations))

    def features(self, maps: Array) -> Floats:
        return maps.reshape(len(maps), prod(maps.shape[1:]))

    def n_features(self, output: Spec) -> int:
        return prod(output.shape)

    def cost(self, earlier: Sequence[Spec]) -> Cost:
        (height, width, channels), features = earlier[0].shape, self.n_features(self.output(earlier))
        # Two squares a gradient and one vote a pixel, then two normalisations of a square and a scaling each.
        macs = height * width * (2 * channels + 1) + 4 * features
        return Cost("HOG", f"{self.orientations} orientations, cells of {self.cell}", (features,), 0, macs)

    def check(self, earlier: Sequence[Spec]) -> None:
        shape = earlier[0].shape
        require(1 <= self.orientations <= 360 and self.cell >= 1 and self.block >= 1, "HOG's settings are wrong")
        require(self.cell * self.block <= min(shape[:2]), "the pictures are smaller than one HOG block")
