"""Sizes, strides and grids for pictures of any shape."""

import math

SIDE = 32  # hops are laid out for about this many positions a side
_LEAST_SIDE = 16
_MOST_OBLONG = 4


def working_sizes(height: int, width: int) -> list[tuple[int, int]]:
    """The sizes worth trying for such pictures: about 32 pixels a side, and 64 and 96 if they have that much detail."""
    side = math.sqrt(height * width)
    if min(height, width) >= _LEAST_SIDE and side <= SIDE and height % 2 == width % 2 == 0:
        return [(height, width)]
    ratio = min(max(height / width, 1 / _MOST_OBLONG), _MOST_OBLONG)
    # Nearly square pictures become square, which lets them turn.
    stretch = 1 if abs(math.log(ratio)) < 0.3 else math.sqrt(ratio)
    base = SIDE if side > _LEAST_SIDE else _LEAST_SIDE
    rows, columns = 4 * round(base * stretch / 4), 4 * round(base / stretch / 4)
    return [(rows * scale, columns * scale) for scale in (1, 2, 3) if scale == 1 or scale * SIDE <= 1.15 * side]


def first_stride(height: int, width: int) -> int:
    """The stride that leaves about SIDE positions a side, so that a larger size adds detail and little work."""
    return max(1, min(round(math.sqrt(height * width) / SIDE), min(height, width) // 8))


def grid(height: int, width: int, cells: int) -> tuple[int, int]:
    return min(cells, height), min(cells, width)
