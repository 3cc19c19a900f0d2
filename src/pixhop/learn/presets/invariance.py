"""Which distortions leave a picture's value as it is, found by trying them.

A shift changes a level that is measured against the frame, and a zoom changes a size. So a trial, of one untrained hop
under the regressor's own head, learns once from plain pictures and once from distorted copies as well. If the copies
raise its error on other plain pictures, they carry wrong values.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pixhop import threads
from pixhop.arrays import Pixels
from pixhop.data.dataset import Split
from pixhop.learn.augmentation import Distortion
from pixhop.learn.heads.regression import RegressionPlan
from pixhop.learn.presets.geometry import shrunk
from pixhop.learn.presets.trials import untrained_stages
from pixhop.model import extraction
from pixhop.model.preparation import Preparation
from pixhop.model.stages.normaliser import Ignored
from pixhop.sources.source import Batch, Source

_HELD_EVERY = 3
_FEWEST = 12  # pictures that a verdict needs


def error_ratios(
    sample: Split,
    preparation: Preparation,
    ignores: Ignored,
    head: RegressionPlan,
    tried: Sequence[Distortion],
    seed: int,
) -> list[float | None]:
    """For each distortion, the trial's error with such copies over its error without. None if it cannot tell."""
    assert sample.labels is not None
    if len(sample) < _FEWEST:
        return [None] * len(tried)
    size = shrunk(*preparation.shape[:2], 2)
    pixels = sample.inputs.prepared(replace(preparation, height=size[0], width=size[1]))
    stages, head = untrained_stages(pixels, ignores, seed), replace(head, penalties=head.penalties[1:2])
    pictures = Batch(pixels, sample.labels, np.arange(len(sample)))
    held = np.argsort(np.argsort(sample.labels)) % _HELD_EVERY == 1
    seen, unseen = pictures.take(~held), pictures.take(held)
    unseen = unseen._replace(x=extraction.features(stages, unseen.x))

    def rows(pixels: Pixels) -> Source:
        return Source.of(extraction.features(stages, pixels), seen.y)

    plain = head.sums(rows(seen.x))

    def error(distortion: Distortion | None) -> float:
        sums = plain + head.sums(rows(distortion(seed, size, seen))) if distortion else plain
        return min(head.errors(sums, unseen).values())

    before, *after = threads.each(error, [None, *tried])
    return [each / before if before else None for each in after]
