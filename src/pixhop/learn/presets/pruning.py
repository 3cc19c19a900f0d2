"""As much of a pretrained network as fits a chip: it is cut short, and DFT prunes the channels of its last maps."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pixhop.arrays import Integers, Pixels
from pixhop.learn.features.dft import dft_losses, lowest
from pixhop.learn.presets.feature_sets import FeatureSet, Trial, cut_for, tables
from pixhop.model.parts import Stage
from pixhop.model.preparation import Preparation
from pixhop.model.stages.integer_hop import IntegerHop
from pixhop.sources.source import Source

_EIGHTHS = range(1, 9)  # of the last maps' channels that are kept
_FEATURE_MAPS = 4  # the last so many feed the head, as a weight there costs less than any other


def pruned_trial(
    fits: Callable[[tuple[Stage, ...]], bool],
    stages: tuple[Stage, ...],
    names: Sequence[str],
    preparation: Preparation,
    pixels: Pixels,
    labels: Integers,
) -> Trial | None:
    """Of the longest and widest part of these stages that `fits`, if any does."""
    ends = [name for name in names if name.endswith(".wide") or name in ("blocks.0.0", "blocks.1.0", "blocks.4.0")]
    feature_sets = [FeatureSet(dict.fromkeys(ends[:stop][-_FEATURE_MAPS:], 1)) for stop in range(1, len(ends) + 1)]
    cuts = [cut_for(stages, names, feature_set, preparation.shape) for feature_set in feature_sets]
    choices = [  # from the cheapest up, each with the number of channels that it keeps
        (feature_set, cut, max(_last(cut).outputs * eighths // 8, 1))
        for feature_set, cut in zip(feature_sets, cuts, strict=True)
        for eighths in _EIGHTHS
    ]
    fitting = bisect_left(choices, True, key=lambda choice: not fits(narrowed(choice[1], np.arange(choice[2]))))
    if not fitting:
        return None
    feature_set, cut, count = choices[fitting - 1]
    earlier, last = np.hsplit(tables([cut], pixels)[0], [-_last(cut).outputs])
    kept = lowest(dft_losses(Source.of(last.astype(np.float32), labels), labels.max() + 1), count)
    return Trial.of(preparation, feature_set, narrowed(cut, kept), np.hstack([earlier, last[:, kept]]), labels)


def narrowed(stages: tuple[Stage, ...], channels: Integers) -> tuple[Stage, ...]:
    """With only these channels in the last maps, which stay as they were. A depthwise hop needs no others either."""
    hop = _last(stages)
    earlier = narrowed(stages[:-1], channels) if hop.depthwise else stages[:-1]
    weights = hop.weights.take(channels, axis=3)
    return *earlier, replace(hop, weights=weights, bias=hop.bias[channels], shifts=hop.shifts[channels])


def _last(stages: tuple[Stage, ...]) -> IntegerHop:
    assert isinstance(stages[-1], IntegerHop)
    return stages[-1]
