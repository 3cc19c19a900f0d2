"""Sizes, strides and grids for pictures of any shape."""

import math

SIDE = 32  # hops are laid out for about this many positions a side
_LEAST_SIDE = 16
_MOST_OBLONG = 4


def working_size(height: int, width: int, most: int) -> tuple[int, int]:
    """For such pictures: about `most` pixels a side if they have that much detail, and else about 32."""
    side = math.sqrt(height * width)
    if min(height, width) >= _LEAST_SIDE and side <= min(SIDE, most) and height % 2 == width % 2 == 0:
        return height, width
    ratio = min(max(height / width, 1 / _MOST_OBLONG), _MOST_OBLONG)
    # Nearly square pictures become square, which lets them turn.
    stretch = 1 if abs(math.log(ratio)) < 0.3 else math.sqrt(ratio)
    base = min(most, SIDE if side > _LEAST_SIDE else _LEAST_SIDE)
    scale = max(1, min(most // SIDE, int(1.15 * side / SIDE)))
    return 4 * scale * round(base * stretch / 4), 4 * scale * round(base / stretch / 4)


def first_stride(height: int, width: int) -> int:
    """The stride that leaves about SIDE positions a side, so that a larger size adds detail and little work."""
    return max(1, min(round(math.sqrt(height * width) / SIDE), min(height, width) // 8))


def shrunk(height: int, width: int, stride: int) -> tuple[int, int]:
    """The same proportions, small enough for the first stride to be no longer than this."""
    factor = max(1, first_stride(height, width) / stride)
    return round(height / factor), round(width / factor)


def grid(height: int, width: int, cells: int) -> tuple[int, int]:
    return min(cells, height), min(cells, width)
