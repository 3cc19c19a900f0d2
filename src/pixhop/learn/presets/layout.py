"""From a few widths to the layers of the hops, for pictures of any shape."""

import math
from dataclasses import replace
from typing import NamedTuple

from pixhop.learn.filters.training import Layer
from pixhop.learn.presets.geometry import first_stride, grid
from pixhop.learn.presets.probe import Profile

_LARGE_BATCH_LOOKS = 20_000


class Widths(NamedTuple):
    filters: tuple[int, ...]  # for each hop
    projected: tuple[int, ...]  # channels that each but the last passes on; 0 for all its own
    cells: tuple[int, ...]  # the side of each one's grid of features; 0 for none
    padded: bool = False  # keep the border of the maps and pool to the end, which suits few, distorted pictures
    bordered: bool = False  # only keep the border


def layers(widths: Widths, profile: Profile, samples: float) -> tuple[Layer, ...]:
    """`samples` is how many pictures the last hop is fitted on. Earlier ones have less to learn."""
    height, width, channels = profile.preparation.shape
    shares, made = (0.4 if profile.translation_invariant else 0.25, 0.7, 1), []
    for depth, (filters, projected, cells, share) in enumerate(
        zip(widths.filters, (*widths.projected, 0), widths.cells, shares, strict=True)
    ):
        first = depth == 0
        stride = first_stride(height, width) if first else 1
        # Shapes in one channel need a wider window to tell as much as three channels or fine detail do.
        window = stride + 2 + 2 * (first and channels == 1 and (widths.padded or not profile.fine))
        # Large maps can spare their border, which saves a quarter of the work.
        pad = (window - stride) // 2 if first or widths.padded or widths.bordered or min(height, width) < 7 else 0
        height, width = ((side + 2 * pad - window) // stride + 1 for side in (height, width))
        pool = 2 if min(height, width) >= (2 if depth < 2 else 6 if widths.padded else math.inf) else 1
        height, width = height // pool, width // pool
        batch = 128 if share * samples >= _LARGE_BATCH_LOOKS else 64
        layer = Layer(
            filters=filters,
            window=window,
            pad=pad,
            stride=stride,
            pool=pool,
            smooth=depth < 2 and pool == 2,
            head_cells=grid(
                height, width, 1 if profile.translation_invariant else (7 if profile.fine else 4, 3, 2)[depth]
            ),
            cells=grid(height, width, 1 if profile.translation_invariant else cells)
            if cells or profile.translation_invariant
            else None,
            projected=projected if projected < filters else 0,
            steps=max(round(share * samples / batch), 8),
            batch=batch,
            head_rate=0.35 if profile.translation_invariant else (0.13, 0.1, 0.07)[depth],
            coefficients=min(256, max(160, filters // 2)),
            rate=0.14,
            whitening=0.2 if profile.fine else 0.15,
            threshold=0.6,
        )
        if first and profile.translation_invariant:
            # A faint texture is as telling as a strong one.
            layer = replace(layer, whitening=0.5, floor=0.0005, threshold=0.0)
        elif first and profile.fine and widths.padded:
            # Few pictures cannot tell faint detail from noise, but a faint outline still counts.
            layer = replace(layer, whitening=0.25, threshold=0.0)
        elif first and profile.fine:
            layer = replace(layer, whitening=profile.whitening, threshold=0.2)
        elif first:
            layer = replace(layer, whitening=profile.whitening, threshold=0.3, rate=0.05)
        made.append(layer)
    return tuple(made)
