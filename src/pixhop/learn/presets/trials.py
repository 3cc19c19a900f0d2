"""What the trials that choose settings share: their sample, their untrained hop, and how two are compared."""

from dataclasses import replace

import numpy as np

from pixhop.arrays import Array, Pixels
from pixhop.data.dataset import Split
from pixhop.learn.filters.training import Layer, TrainableHop
from pixhop.learn.light import fit_normaliser
from pixhop.learn.presets import settings
from pixhop.learn.presets.geometry import first_stride, grid
from pixhop.model import extraction
from pixhop.model.parts import Stage
from pixhop.model.stages.normaliser import Ignored
from pixhop.sources.sampling import stratified

SURE = 2.0  # standard errors
_FILTERS, _CELLS = 48, 3


def sample_of(split: Split, seed: int, most: int = settings.PROBE_PICTURES) -> Split:
    """One picture from each group, or a picture that is left out would be recognised by its near-duplicate."""
    assert split.labels is not None
    classes = int(split.labels.max()) + 1
    rows = np.unique(split.groups * classes + split.labels, return_index=True)[1]
    sample = split.take(np.sort(rows[stratified(split.labels[rows], max(most, 4 * classes), seed)]))
    return replace(sample, inputs=sample.inputs.cached())


def untrained_stages(pixels: Pixels, ignores: Ignored, seed: int) -> tuple[Stage, ...]:
    """A normaliser and one hop, whose filters are windows of these pictures."""
    height, width = pixels.shape[1:3]
    few, stride = pixels[:: len(pixels) // 100 + 1], first_stride(height, width)
    normaliser, window = fit_normaliser(few, ignores), stride + 3
    pad = 1 if min(height, width) >= 2 * window else window - 1
    layer = Layer(
        filters=_FILTERS, window=window, pad=pad, stride=stride, coefficients=48, whitening=0.35, threshold=0.3
    )
    hop = TrainableHop(layer, normaliser([few]), False, True, np.random.default_rng(seed)).frozen()
    rows, columns, _ = extraction.specs([normaliser, hop], pixels.shape[1:])[-1].shape
    return normaliser, replace(hop, cells=grid(rows, columns, _CELLS))


def clearly_lower(losses: Array, rival: Array, errors: float = SURE) -> bool:
    return lead(losses, rival) > errors


def lead(losses: Array, rival: Array) -> float:
    """By how many standard errors these losses are the lower."""
    gains = rival - losses
    return float(gains.mean() * np.sqrt(len(gains)) / (gains.std() + 1e-9))
