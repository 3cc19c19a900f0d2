"""The mixture and the detector in plain NumPy, as the tests' oracle, and a detector with random weights."""

from dataclasses import replace
from functools import cache

import numpy as np
from integers import convolved, isqrt, normalised, random_hop
from scipy import ndimage, special

from pixhop.model.heads.detector import Detector
from pixhop.model.model import Model
from pixhop.model.preparation import Preparation
from pixhop.model.stages.mixture import Centres, Mixture
from pixhop.model.stages.normaliser import Normaliser


def naive_distances(stages, pixels):
    *hops, mixture = stages[1:]
    maps = [pixels, normalised(stages[0], pixels)]
    for hop in hops:
        maps.append(convolved(hop, maps))
    centres, out = mixture.centres.values.astype(int), np.empty(maps[-1].shape[:3], int)
    for picture, y, x in np.ndindex(out.shape):
        point = np.r_[maps[-1][picture, y, x], np.array([y, x]) * mixture.span // max(out.shape[1:])]
        nearest = (np.square(point - centres).sum(axis=1) - np.square(centres).sum(axis=1) % 2).argmin()
        whitener = np.zeros((len(point), len(point)), int)
        whitener[np.tril_indices(len(point))] = mixture.whiteners[nearest]
        deviations = np.abs(whitener @ (point - centres[nearest])) >> mixture.shifts[nearest]
        out[picture, y, x] = min(isqrt(np.square(deviations).sum() // 64), 127)
    return out


def naive_answers(model, pixels):
    head, distances = model.head, naive_distances(model.stages, pixels)
    taps = special.comb(2 * head.reach, np.arange(2 * head.reach + 1)) / 4**head.reach
    windows = (16 * ndimage.correlate(distances * 1.0, np.outer(taps, taps)[None], mode="constant", cval=20)).astype(
        int
    )
    y, x = head.first + head.step * np.array([np.argwhere(each == each.max())[0] for each in windows]).T
    score = np.max(windows, axis=(1, 2))
    return {"label": score > head.threshold, "score": score, "x": x, "y": y}


@cache
def random_detector(width=12, count=37, shape=(41, 54, 3), reach=2):
    """Its sizes fill no tile and no chunk, two centres tie, and some distances reach their limit."""
    rng = np.random.default_rng(0)
    hops = (
        Normaliser(ignores="exposure", gain=80, offset=3),
        random_hop(rng, 4, shape[2], 8, stride=2),
        random_hop(rng, 4, 1, 8, depthwise=True, stride=2),
        random_hop(rng, 1, 8, width - 2),
    )
    centres = rng.integers(0, 90, (count, width), np.int8)
    centres[-1] = centres[0]
    mixture = Mixture(
        centres=Centres(centres),
        whiteners=rng.integers(-127, 128, (count, width * (width + 1) // 2), np.int8),
        shifts=(rng.integers(4, 8, count) + width // 24).astype(np.uint8),
        span=100,
    )
    preparation = Preparation(height=shape[0], width=shape[1], channels=shape[2])
    head = replace(Detector.after(hops, shape), reach=reach, threshold=1400)
    return Model(preparation=preparation, stages=(*hops, mixture), head=head)
