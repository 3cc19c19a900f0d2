"""The data profile: what may vary without changing a picture's class, found by trying it.

A trial is one untrained hop under ridge regression. Every picture is scored by a regression that left it out, which has
a closed form, so even a few dozen pictures give a verdict.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import NamedTuple, Self, get_args

import numpy as np
import scipy.linalg

from pixhop import threads
from pixhop.arrays import Array, Floats, Integers, Pixels
from pixhop.data.dataset import Split
from pixhop.learn.augmentation import Distortion, Symmetry, reflected
from pixhop.learn.filters.training import Layer, TrainableHop
from pixhop.learn.heads.calibration import calibrated
from pixhop.learn.light import fit_normaliser
from pixhop.learn.presets import settings
from pixhop.learn.presets.geometry import first_stride, grid, shrunk
from pixhop.model import extraction
from pixhop.model.parts import Stage
from pixhop.model.preparation import Preparation
from pixhop.model.stages.normaliser import Ignored
from pixhop.options import Variation
from pixhop.sources.sampling import stratified
from pixhop.sources.statistics import damped

_LONGEST_STRIDE = 2  # a trial's windows grow with the stride, and Saab's work with its sixth power
_FILTERS, _CELLS, _PENALTY = 48, 3, 0.1
_SURE = 2.0  # standard errors
_RECOGNISED, _ALIKE = 0.5, 0.8  # shares of the accuracy beyond chance that survive a reflection
# A class is harmed if its loss triples, or rises by a fixed number of nats. Two classes that merge lose 0.69 each.
_TRIPLING, _LEAST_HARM, _HARM = 2, 0.1, 0.25
_EXPOSURE_HARM = 0.45  # higher, as a trained model makes up for much of what an untrained one reads from brightness
_FREE, _DEAR = 0.01, 0.12  # rises of the whole loss; the first is about a point of accuracy
_NOISE = 0.05  # the most, as a share of a picture's mean; more than a camera's own


@dataclass(frozen=True, kw_only=True)
class Profile:
    channels: int
    ignores: Ignored = "exposure"  # what the normaliser takes out
    casts: bool = False  # it leaves the colour in, but copies under a mild cast do no harm
    symmetries: tuple[Symmetry, ...] = ()  # these keep a picture in its class
    rotation: bool = False  # and so does any turn, which only the user can tell
    error: float = 0.0  # of a trial, as a measure of how hard the set is

    @classmethod
    def told(cls, channels: int, vary: tuple[Variation, ...] | None) -> Self:
        """From what the user says may vary, before any trial."""
        if vary is None:
            return cls(channels=channels)
        ignores: Ignored = "colour" if "colour" in vary else "exposure" if "exposure" in vary else "nothing"
        symmetries: tuple[Symmetry, ...] = ("mirror",) if "mirror" in vary else ()
        return cls(channels=channels, ignores=ignores, symmetries=symmetries, rotation="rotation" in vary)

    @property
    def mirrored(self) -> bool:
        return "mirror" in self.symmetries

    def distortion(self, enlarged: bool) -> Distortion:
        """What copies may differ by, if they are made from `enlarged` pictures or from those at the working size."""
        usual = settings.DISTORTION
        distortion = replace(
            usual,
            symmetries=tuple(each for each in self.symmetries if each != "mirror"),  # the filters see to that one
            rotation=math.pi * self.rotation,
            bent_share=1 if enlarged else usual.bent_share,
            cast=usual.cast * self.casts,
        )
        return replace(distortion, exposure=0, contrast=0, gamma=0) if self.ignores == "nothing" else distortion

    def in_words(self) -> str:
        light = {"nothing": [], "exposure": ["exposure"], "colour": ["exposure", "colour cast"]}[self.ignores]
        turns = {"mirror": "mirroring", "flip": "flipping upside down", "transpose": "transposing"}
        words = light + ["mild colour cast"] * self.casts + [turns[each] for each in self.symmetries]
        return ", ".join(words + ["rotation"] * self.rotation) or "nothing"


class _Trial(NamedTuple):
    profile: Profile
    pixels: Pixels
    stages: tuple[Stage, ...]
    features: Floats
    losses: Array


def sample_of(split: Split, seed: int, most: int = settings.PROBE_PICTURES) -> Split:
    """One picture from each group, or a picture that is left out would be recognised by its near-duplicate."""
    assert split.labels is not None
    classes = int(split.labels.max()) + 1
    rows = np.unique(split.groups * classes + split.labels, return_index=True)[1]
    sample = split.take(np.sort(rows[stratified(split.labels[rows], max(most, 4 * classes), seed)]))
    return replace(sample, inputs=sample.inputs.cached())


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


def untrained_stages(pixels: Pixels, ignores: Ignored, seed: int) -> tuple[Stage, ...]:
    """Those of a trial."""
    height, width = pixels.shape[1:3]
    few, stride = pixels[:: len(pixels) // 100 + 1], first_stride(height, width)
    normaliser, window = fit_normaliser(few, ignores), stride + 3
    pad = 1 if min(height, width) >= 2 * window else window - 1
    layer = Layer(
        filters=_FILTERS, window=window, pad=pad, stride=stride, coefficients=48, whitening=0.35, threshold=0.3
    )
    hop = TrainableHop(layer, normaliser([few]), False, True, np.random.default_rng(seed)).frozen()
    return (
        normaliser,
        replace(hop, cells=grid(*extraction.specs([normaliser, hop], pixels.shape[1:])[-1].shape[:2], _CELLS)),
    )


def _best_light(trials: dict[str, _Trial], labels: Integers) -> _Trial:
    """Ignore as much as costs little. Only grey has to win clearly, as it throws something away for good."""
    plain = trials["plain"]
    if "lit" in trials and _harms(plain.losses, trials["lit"].losses, labels, _EXPOSURE_HARM):
        return trials["lit"]
    if "grey" in trials and clearly_lower(trials["grey"].losses, plain.losses):
        return trials["grey"]
    if "balanced" not in trials:
        return plain
    losses, usual = trials["balanced"].losses, plain.losses.mean()
    if _harms(losses, plain.losses, labels) or (
        losses.mean() > (1 + _DEAR) * usual and clearly_lower(plain.losses, losses)
    ):
        return plain
    if losses.mean() < (1 + _FREE) * usual:
        return trials["balanced"]
    return plain._replace(profile=replace(plain.profile, casts=True))


def _try(pixels: Pixels, labels: Integers, seed: int, profile: Profile) -> _Trial:
    height, width = pixels.shape[1:3]
    pixels = Preparation(height=height, width=width, channels=profile.channels).prepare(pixels)
    stages = untrained_stages(pixels, profile.ignores, seed)
    features = extraction.features(stages, pixels).astype(np.float32)
    scores = _left_out_scores(features, labels)[0]
    profile = replace(profile, error=float((scores.argmax(axis=1) != labels).mean()))
    return _Trial(profile, pixels, stages, features, calibrated(scores, labels)[1])


def _is_safe(trial: _Trial, labels: Integers, symmetry: Symmetry) -> bool:
    """Whether reflected pictures are still recognised, and ignoring the reflection hurts no class."""
    features = extraction.features(trial.stages, reflected(trial.pixels, symmetry)).astype(np.float32)
    recognised = _recognised(trial, labels, features)
    if recognised < _RECOGNISED:
        return False
    losses = calibrated(_left_out_scores(trial.features + features, labels)[0], labels)[1]
    # Mirrored filters, and copies that look like the real thing, pay even where the trial sees no gain.
    welcome = symmetry == "mirror" or recognised > _ALIKE
    return not _harms(losses, trial.losses, labels) and _lead(losses, trial.losses) > (
        -1.5 * _SURE if welcome else _SURE
    )


def _harms(losses: Array, before: Array, labels: Integers, nats: float = _HARM) -> bool:
    """Whether some class is clearly worse off. Left and right arrows among forty signs would not show in the mean."""
    for own in (labels == label for label in np.unique(labels)):
        rise = (losses - before)[own].mean()
        if rise > np.clip(_TRIPLING * before[own].mean(), _LEAST_HARM, nats) and clearly_lower(
            before[own], losses[own]
        ):
            return True
    return False


def _noisy(pixels: Pixels, seed: int) -> Pixels:
    """Normalising a dark picture raises its noise, from which a trial could read the brightness after all."""
    random = np.random.default_rng(seed)
    sizes = pixels[:, ::4, ::4].mean(axis=(1, 2, 3), dtype=np.float32) * _NOISE * random.random(len(pixels), np.float32)
    # One picture's worth of noise, shifted for each, as drawing it all would take longer than a trial.
    pattern, starts = (
        random.standard_normal(2 * pixels[0].size, np.float32),
        random.integers(pixels[0].size, size=len(pixels)),
    )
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
    scores = _left_out_scores(trial.features, labels, changed)
    before, after = (weights @ ((each - counts / len(labels)).argmax(axis=1) == labels) - chance for each in scores)
    return float(after / before) if before > 0 else 0.0


def _left_out_scores(features: Floats, labels: Integers, others: Floats | None = None) -> tuple[Array, Array]:
    """Each row's scores, and its counterpart's in `others`, from the ridge regression on all the other rows."""
    mean, spread = features.mean(axis=0), features.std(axis=0)
    gains = 1 / (damped(spread) + 1e-6)
    table = (features - mean) * gains
    gram = table.T @ table + _PENALTY * len(table) * np.eye(table.shape[1], dtype=np.float32)
    solved = table @ scipy.linalg.inv(gram)
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    shares = targets.mean(axis=0)
    weights = solved.T @ targets

    def fitted(rows: Floats) -> tuple[Array, Array]:
        return rows @ weights + shares, np.vecdot(solved, rows)[:, None] + 1 / len(table)

    own, leverage = fitted(table)
    surprise = (targets - own) / np.maximum(1 - leverage, 1e-6)
    other, reach = (own, leverage) if others is None else fitted((others - mean) * gains)
    return targets - surprise, other - reach * surprise


def clearly_lower(losses: Array, rival: Array, errors: float = _SURE) -> bool:
    return _lead(losses, rival) > errors


def _lead(losses: Array, rival: Array) -> float:
    """By how many standard errors these losses are the lower."""
    gains = rival - losses
    return float(gains.mean() * np.sqrt(len(gains)) / (gains.std() + 1e-9))
