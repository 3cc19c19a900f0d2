"""Sizes, strides and grids for pictures of any shape."""

import math

SIDE = 32  # hops are laid out for about this many positions a side
_LEAST_SIDE = 16
_MOST_OBLONG = 4
_MOST_ENLARGEMENT = 4  # even tiny pictures gain from this much, as a pretrained network halves its maps five times


def working_size(height: int, width: int, most: int) -> tuple[int, int]:
    """For such pictures: about `most` pixels a side if they have that much detail, and else about 32."""
    side = math.sqrt(height * width)
    if min(height, width) >= _LEAST_SIDE and side <= min(SIDE, most) and height % 2 == width % 2 == 0:
        return height, width
    stretch = stretch_of(height, width)
    base = min(most, SIDE if side > _LEAST_SIDE else _LEAST_SIDE)
    scale = max(1, min(most // SIDE, int(1.15 * side / SIDE)))
    return 4 * scale * round(base * stretch / 4), 4 * scale * round(base / stretch / 4)


def enlarged_sizes(height: int, width: int, sides: tuple[int, ...]) -> list[tuple[int, int]]:
    """For a pretrained network: about these pixels a side, unless that is far more than such pictures have."""
    most, stretch = max(_MOST_ENLARGEMENT * math.sqrt(height * width), 2 * SIDE), stretch_of(height, width)
    kept = (min(side, most) for side in sides)
    return list(dict.fromkeys((16 * round(side * stretch / 16), 16 * round(side / stretch / 16)) for side in kept))


def stretch_of(height: int, width: int) -> float:
    """The working height over the side of a square as large. Nearly square pictures become square, so they can turn."""
    ratio = min(max(height / width, 1 / _MOST_OBLONG), _MOST_OBLONG)
    return 1 if abs(math.log(ratio)) < 0.3 else math.sqrt(ratio)


def first_stride(height: int, width: int) -> int:
    """The stride that leaves about SIDE positions a side, so that a larger size adds detail and little work."""
    return max(1, min(round(math.sqrt(height * width) / SIDE), min(height, width) // 8))


def shrunk(height: int, width: int, stride: int) -> tuple[int, int]:
    """The same proportions, small enough for the first stride to be no longer than this."""
    factor = max(1, first_stride(height, width) / stride)
    return round(height / factor), round(width / factor)


def grid(height: int, width: int, cells: int) -> tuple[int, int]:
    return min(cells, height), min(cells, width)
