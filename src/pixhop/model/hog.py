"""Histograms of oriented gradients, as a stage."""

from dataclasses import dataclass

from pixhop.arrays import Floats, Pixels
from pixhop.errors import require
from pixhop.model.stages import Shape


@dataclass(frozen=True, kw_only=True)
class Hog:
    """scikit-image's HOG with L2-Hys blocks. In colour, each pixel takes its steepest channel."""

    orientations: int = 9
    cell: int = 8  # pixels a side
    block: int = 2  # cells a side

    def __call__(self, pixels: Pixels) -> Floats:
        from pixhop.kernels.hog import hog

        return hog(pixels, self.orientations, self.cell, self.block)

    def n_features(self, shape: Shape) -> int:
        rows, columns = (side // self.cell - self.block + 1 for side in shape[:2])
        return rows * columns * self.block**2 * self.orientations

    def check(self, shape: Shape) -> None:
        require(1 <= self.orientations <= 360 and self.cell >= 1 and self.block >= 1, "HOG's settings are wrong")
        require(self.cell * self.block <= min(shape[:2]), "the pictures are smaller than one HOG block")
