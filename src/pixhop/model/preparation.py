"""How a picture becomes a model's input."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pixhop.arrays import Pixels, read_only
from pixhop.errors import PixhopError, require
from pixhop.options import Roi, check_roi

MAX_SIDE = 1024  # of the working size
# Within these two, the resize's sums fit 63 bits.
MAX_PICTURE_SIDE = 65_535
MAX_PICTURE_PIXELS = 80_000_000

LUMA = (19595, 38470, 7471)  # ITU-R BT.601, in 65536ths


@dataclass(frozen=True, kw_only=True)
class Preparation:
    height: int
    width: int
    channels: int  # 1 or 3
    crop: bool = False  # cut the middle to the working shape, where the default stretches the whole picture
    black: float = 0.0  # the values that become 0 and 255, in pictures that are not uint8
    white: float = 255.0
    roi: Roi | None = None  # the only part of a picture that is used
    resize: Literal["area", "triangle"] = "area"  # models in format 1 have the triangle, which is slow on a chip

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.channels

    @property
    def edges(self) -> tuple[int, ...]:
        """The region's left, top, right and bottom, in 65536ths of a picture, which are fine enough for any pixel."""
        left, top, width, height = self.roi or (0, 0, 1, 1)
        return tuple(min(round(edge * 65536), 65536) for edge in (left, top, left + width, top + height))

    def leaves_alone(self, shape: tuple[int, ...]) -> bool:
        """Whether pictures of this shape are prepared as they are."""
        return shape == self.shape and not self.roi

    def check(self) -> None:
        check_roi(self.roi)
        require(1 <= self.height <= MAX_SIDE and 1 <= self.width <= MAX_SIDE, f"a side must be 1 to {MAX_SIDE} pixels")
        require(self.channels in (1, 3), "pictures have 1 or 3 channels")
        require(-np.inf < self.black < self.white < np.inf, "the value of white must be above that of black")

    def prepare(self, pixels: Pixels) -> Pixels:
        """Crop, resize, make grey or colour: each only where needed. Pictures that fit come back uncopied."""
        if self.leaves_alone(pixels.shape[1:]):
            return pixels
        require(
            pixels.ndim == 4 and pixels.shape[3] in (1, 3) and pixels.dtype == np.uint8,
            "pictures to prepare are uint8, count x height x width x 1 or 3 channels",
        )
        check_size(*pixels.shape[1:3])
        top, left, height, width = self.window(*pixels.shape[1:3])
        pixels = pixels[:, top : top + height, left : left + width]
        if pixels.shape[3] > self.channels and self.resize == "triangle":
            pixels = _grey(pixels)
        if (height, width) != (self.height, self.width):
            pixels = resized(pixels, self.height, self.width, area=self.resize == "area")
        if pixels.shape[3] > self.channels:
            pixels = _grey(pixels)
        return np.repeat(pixels, 3, axis=3) if pixels.shape[3] < self.channels else np.ascontiguousarray(pixels)

    def window(self, height: int, width: int) -> tuple[int, int, int, int]:
        """The part of a picture that is used: top, left, height and width."""
        edges = self.edges
        (left, width), (top, height) = _span(edges[0], edges[2], width), _span(edges[1], edges[3], height)
        if not self.crop:
            return top, left, height, width
        kept_height = max(1, min(height, width * self.height // self.width))
        kept_width = max(1, min(width, height * self.width // self.height))
        return top + (height - kept_height) // 2, left + (width - kept_width) // 2, kept_height, kept_width


def _span(first_edge: int, last_edge: int, length: int) -> tuple[int, int]:
    """The first pixel between two edges, and how many there are: one at the least."""
    start = min((first_edge * length + 32768) >> 16, length - 1)
    return start, max(((last_edge * length + 32768) >> 16) - start, 1)


def check_size(height: int, width: int) -> None:
    if not (0 < height * width <= MAX_PICTURE_PIXELS and height <= MAX_PICTURE_SIDE and width <= MAX_PICTURE_SIDE):
        limit = f"1 to {MAX_PICTURE_PIXELS:,} a picture and {MAX_PICTURE_SIDE:,} a side"
        raise PixhopError(f"{width}x{height} pixels are past the limit of {limit}")


def resized(pixels: Pixels, height: int, width: int, area: bool = False) -> Pixels:
    from pixhop.kernels.resize import resize

    output = np.empty((len(pixels), height, width, pixels.shape[3]), np.uint8)
    resize(read_only(pixels), output, area)
    return output


def _grey(pixels: Pixels) -> Pixels:
    luma = sum(pixels[..., channel, None] * np.uint32(weight) for channel, weight in enumerate(LUMA))
    return np.asarray((luma + 32768) >> 16, np.uint8)
