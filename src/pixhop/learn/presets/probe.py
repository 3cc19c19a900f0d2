"""The probe, which finds the data profile by trying what may vary without changing a picture's class.

A trial is one untrained hop under ridge regression. Every picture is scored by a regression that left it out, which has
a closed form, so even a few dozen pictures give a verdict.
"""

from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple, get_args

import numpy as np

from pixhop import threads
from pixhop.arrays import Array, Floats, Integers, Pixels
from pixhop.data.dataset import Split
from pixhop.learn.augmentation import Symmetry, reflected
from pixhop.learn.heads.calibration import calibrated
from pixhop.learn.leave_one_out import left_out_scores
from pixhop.learn.presets.geometry import shrunk
from pixhop.learn.presets.profile import Profile
from pixhop.learn.presets.trials import SURE, clearly_lower, lead, untrained_stages
from pixhop.model import extraction
from pixhop.model.parts import Stage
from pixhop.model.preparation import Preparation
from pixhop.options import Variation

_LONGEST_STRIDE = 2  # a trial's windows grow with the stride, and Saab's work with its sixth power
_PENALTY = 0.1
_RECOGNISED, _ALIKE = 0.5, 0.8  # shares of the accuracy beyond chance that survive a reflection
# A class is harmed if its loss triples, or rises by a fixed number of nats. Two classes that merge lose 0.69 each.
_TRIPLING, _LEAST_HARM, _HARM = 2, 0.1, 0.25
_EXPOSURE_HARM = 0.45  # higher, as a trained model makes up for much of what an untrained one reads from brightness
_FREE = 0.01  # a rise of the whole loss that costs under a point of accuracy
_NOISE = 0.05  # the most, as a share of a picture's mean; more than a camera's own


class _Trial(NamedTuple):
    profile: Profile
    pixels: Pixels
    stages: tuple[Stage, ...]
    features: Floats
    losses: Array


def probe(
    sample: Split, preparation: Preparation, vary: tuple[Variation, ...] | None, seed: int, grey: bool = True
) -> Profile:
    """What the user says may `vary` takes the place of what the trials would find. Only `grey` may drop colour."""
    assert sample.labels is not None
    labels, size = sample.labels, shrunk(*preparation.shape[:2], _LONGEST_STRIDE)
    pixels = sample.inputs.prepared(replace(preparation, height=size[0], width=size[1]))
    attempt, plain = partial(_try, _noisy(pixels, seed), labels, seed), Profile.told(preparation.channels, vary)
    candidates = [each for each in get_args(Symmetry) if each != "transpose" or preparation.height == preparation.width]
    rivals = {
        "plain": plain,
        "lit": replace(plain, ignores="nothing"),
        "grey": replace(plain, channels=1),
        "balanced": replace(plain, ignores="colour"),
    }
    wanted = [
        "plain",
        *["lit"] * (vary is None),
        *["grey"] * (plain.channels == 3 and grey),
        *["balanced"] * (plain.channels == 3 and vary is None),
    ]
    trials = dict(zip(wanted, threads.each(attempt, map(rivals.__getitem__, wanted)), strict=True))
    best = _best_light(trials, labels)
    if vary is not None:
        return best.profile
    safe = threads.each(partial(_is_safe, best, labels), candidates)
    return replace(best.profile, symmetries=tuple(compress(candidates, safe)))


def _best_light(trials: dict[str, _Trial], labels: Integers) -> _Trial:
    """Ignore as much as costs little. Only grey has to win clearly, as it throws something away for good."""
    plain = trials["plain"]
    if np.bincount(labels).max() == 1:  # leaving a picture out then leaves out its class, and rounding would choose
        return plain
    if "lit" in trials and _harms(plain.losses, trials["lit"].losses, labels, _EXPOSURE_HARM):
        return trials["lit"]
    if "grey" in trials and clearly_lower(trials["grey"].losses, plain.losses):
        return trials["grey"]
    if "balanced" not in trials:
        return plain
    losses = trials["balanced"].losses
    if losses.mean() < (1 + _FREE) * plain.losses.mean() and not _harms(losses, plain.losses, labels):
        return trials["balanced"]
    return plain._replace(profile=replace(plain.profile, casts=True))


def _try(pixels: Pixels, labels: Integers, seed: int, profile: Profile) -> _Trial:
    height, width = pixels.shape[1:3]
    pixels = Preparation(height=height, width=width, channels=profile.channels).prepare(pixels)
    stages = untrained_stages(pixels, profile.ignores, seed)
    features = extraction.features(stages, pixels).astype(np.float32)
    scores = left_out_scores(features, labels, _PENALTY)[0]
    profile = replace(profile, error=float((scores.argmax(axis=1) != labels).mean()))
    return _Trial(profile, pixels, stages, features, calibrated(scores, labels)[1])


def _is_safe(trial: _Trial, labels: Integers, symmetry: Symmetry) -> bool:
    """Whether reflected pictures are still recognised, and ignoring the reflection hurts no class."""
    features = extraction.features(trial.stages, reflected(trial.pixels, symmetry)).astype(np.float32)
    recognised = _recognised(trial, labels, features)
    if recognised < _RECOGNISED:
        return False
    losses = calibrated(left_out_scores(trial.features + features, labels, _PENALTY)[0], labels)[1]
    # Mirrored filters, and copies that look like the real thing, pay even where the trial sees no gain.
    welcome = symmetry == "mirror" or recognised > _ALIKE
    least_lead = -1.5 * SURE if welcome else SURE
    return not _harms(losses, trial.losses, labels) and lead(losses, trial.losses) > least_lead


def _harms(losses: Array, before: Array, labels: Integers, nats: float = _HARM) -> bool:
    """Whether some class is clearly worse off. Left and right arrows among forty signs would not show in the mean."""
    for own in (labels == label for label in np.unique(labels)):
        rise, allowed = (losses - before)[own].mean(), np.clip(_TRIPLING * before[own].mean(), _LEAST_HARM, nats)
        if rise > allowed and clearly_lower(before[own], losses[own]):
            return True
    return False


def _noisy(pixels: Pixels, seed: int) -> Pixels:
    """Normalising a dark picture raises its noise, from which a trial could read the brightness after all."""
    random = np.random.default_rng(seed)
    sizes = pixels[:, ::4, ::4].mean(axis=(1, 2, 3), dtype=np.float32) * _NOISE * random.random(len(pixels), np.float32)
    # One picture's worth of noise, shifted for each, as drawing it all would take longer than a trial.
    pattern = random.standard_normal(2 * pixels[0].size, np.float32)
    starts = random.integers(pixels[0].size, size=len(pixels))
    noises = (
        size * pattern[start : start + pixels[0].size].reshape(pixels.shape[1:])
        for size, start in zip(sizes, starts, strict=True)
    )
    return np.stack(
        [(noise + picture + 0.5).clip(0, 255).astype(np.uint8) for picture, noise in zip(pixels, noises, strict=True)]
    )


def _recognised(trial: _Trial, labels: Integers, changed: Floats) -> float:
    """How much of the accuracy beyond chance survives a change to the pictures. Classes count equally."""
    counts = np.bincount(labels)
    weights, chance = 1 / counts[labels] / np.count_nonzero(counts), 1 / np.count_nonzero(counts)
    scores = left_out_scores(trial.features, labels, _PENALTY, changed)
    before, after = (weights @ ((each - counts / len(labels)).argmax(axis=1) == labels) - chance for each in scores)
    return float(after / before) if before > 0 else 0.0
