"""The first stage of an integer model, which takes out the light."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Literal, TypeAlias

from pixhop.arrays import Array, Pixels, read_only
from pixhop.errors import require
from pixhop.kernels.integer import LARGEST, normalise
from pixhop.model.parts import Cost, Spec, Stage

Ignored: TypeAlias = Literal["nothing", "exposure", "colour"]


@dataclass(frozen=True, kw_only=True)
class Normaliser(Stage):
    """Brings pixels to 0..127 as `pixel * gain / level - offset`.

    A picture's level is the mean of its pixels, each weighted by itself, so a black background does not count. To
    ignore "exposure" there is one level, to ignore "colour" too each channel has its own, and for "nothing" it is 255.
    Exactly, with every division rounded down:

        level = max(16 * sum(pixel ** 2) / max(sum(pixel), 1), 128), or 16 * 255
        out = clip((pixel * ((gain << 16) / level) + 2048 >> 12) - offset, 0, 127)
    """

    ignores: Ignored
    gain: int
    offset: int = 0

    def __call__(self, earlier: Sequence[Array]) -> Pixels:
        pixels = read_only(earlier[0])
        return normalise(pixels, self.levels(pixels.shape[3]), self.gain, self.offset)

    def levels(self, channels: int) -> int:
        """How many it measures in a picture."""
        return {"nothing": 0, "exposure": 1, "colour": channels}[self.ignores]

    def output(self, earlier: Sequence[Spec]) -> Spec:
        return Spec(earlier[0].shape, LARGEST)

    def cost(self, earlier: Sequence[Spec]) -> Cost:
        shape, ignored = earlier[0].shape, "colour cast" if self.ignores == "colour" else self.ignores
        return Cost("normaliser", f"ignores {ignored}", shape, 2, prod(shape) * (1 + bool(self.levels(1))))

    def check(self, earlier: Sequence[Spec]) -> None:
        require(len(earlier) == 1, "a normaliser is not the first stage")
        # Within these, a pixel times its factor fits 31 bits.
        require(0 < self.gain < 1 << 12 and 0 <= self.offset < 1 << 12, "a normaliser's gain or offset is wrong")
