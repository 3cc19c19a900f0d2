"""How a picture becomes a model's input."""

from dataclasses import dataclass

from pixhop.errors import require

MAX_SIDE = 1024


@dataclass(frozen=True, kw_only=True)
class Preparation:
    height: int
    width: int
    channels: int  # 1 or 3
    crop: bool = False  # cut the middle to the working shape, where the default stretches the whole picture
    white: float = 255.0  # the value of white in arrays that are not uint8

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.channels

    def check(self) -> None:
        require(1 <= self.height <= MAX_SIDE and 1 <= self.width <= MAX_SIDE, f"a side must be 1 to {MAX_SIDE} pixels")
        require(self.channels in (1, 3), "pictures have 1 or 3 channels")
