"""From weights in floats to stages in integers."""

from typing import Any

import numpy as np

from pixhop.arrays import Array
from pixhop.kernels.integer import LARGEST, SHORT_WEIGHT, run_weights
from pixhop.learn.filters.mirror import with_mirror_images
from pixhop.model.affine import Affine
from pixhop.model.heads.linear import IntegerAffine
from pixhop.model.stages.integer_hop import MAX_SHIFT, MAX_SUM, IntegerHop, largest_sums


def integer_hop(
    weights: Array,
    bias: Array,
    mean: Array,
    skip_weights: Array | None = None,
    run: int = 1,
    mirrored_taps: Array | None = None,
    **fields: Any,
) -> IntegerHop:
    """The hop whose shifted sums are nearest to `inputs · weights + bias`, and exact for a window at `mean`.

    Each output gets the largest shift at which its weights fit int8 and its sums cannot overflow, so no weight may be
    larger than 127 to begin with. A depthwise hop's `mean` has a column for each channel. A longer `run` makes the
    weights coarser, and the hop faster. With `mirrored_taps`, each filter's mirror image joins it.
    """
    columns, limit = weights.reshape(-1, len(bias)), MAX_SUM // fields.get("pool", 1) ** 2
    shifts = np.log2(LARGEST / (np.abs(columns).max(axis=0) + 1e-30)).clip(0, MAX_SHIFT).astype(np.uint8)
    mean = mean.reshape(len(columns), -1)
    while True:
        scaled = columns * (2.0**shifts).astype(columns.dtype)
        rounded = np.rint(scaled).clip(-LARGEST, LARGEST)
        offsets = np.rint(bias * 2.0**shifts + (mean * (scaled - rounded)).sum(axis=0))
        skips = np.rint((0 if skip_weights is None else skip_weights) * 2.0**shifts)
        overflows = largest_sums(rounded, offsets.astype(np.int64)) + LARGEST * np.abs(skips) >= limit
        twins = [rounded] if mirrored_taps is None else [rounded, rounded[mirrored_taps]]
        for twin in twins if run > 1 else ():
            overflows |= run_weights(twin.reshape(weights.shape), run) > SHORT_WEIGHT
        overflows &= shifts > 0
        if not overflows.any():
            break
        shifts -= overflows
    hop = IntegerHop(
        weights=rounded.astype(np.int8).reshape(weights.shape),
        bias=offsets.astype(np.int32),
        shifts=shifts,
        skip_weights=None if skip_weights is None else skips.astype(np.int32),
        **fields,
    )
    return hop if mirrored_taps is None else with_mirror_images(hop, mirrored_taps)


def integer_affine(affine: Affine, mean: Array) -> tuple[IntegerAffine, float]:
    """The nearest map in integers, exact at `mean`, and what its outputs have to be multiplied by."""
    centre = affine.bias + mean @ affine.weights
    scale = float(max(np.abs(affine.weights).max() / LARGEST, np.abs(centre).max() / 2**28, 1e-20))
    rounded = np.rint(affine.weights / scale)
    return IntegerAffine(
        weights=rounded.astype(np.int8), bias=np.rint(centre / scale - mean @ rounded).astype(np.int32)
    ), scale
