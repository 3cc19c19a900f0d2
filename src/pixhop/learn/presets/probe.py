"""What a set calls for, found by trying each choice on a small hop and ridge regression.

Every picture is scored by a regression that left it out, which has a closed form, so even a few dozen give a verdict.
"""

from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import compress
from typing import NamedTuple, get_args

import numpy as np
import scipy.linalg

from pixhop import threads
from pixhop.arrays import Array, Floats, Integers, Pixels
from pixhop.data.dataset import Split
from pixhop.kernels.convolve import padded
from pixhop.learn.augmentation import Symmetry, reflected
from pixhop.learn.filters.training import Layer, TrainableHop
from pixhop.learn.heads.calibration import calibrated
from pixhop.learn.presets.geometry import first_stride, grid, working_sizes
from pixhop.model import extraction
from pixhop.model.parts import Spec
from pixhop.model.preparation import Preparation
from pixhop.model.stages.hop import Hop, as_floats
from pixhop.options import Options
from pixhop.sources.sampling import stratified
from pixhop.sources.statistics import damped

_PICTURES = (1200, 2400)  # the fewest and the most
_PENALTY = 0.1
_LONGEST_STRIDE = 3
_DRAWS = 4
_SURE = 2.0  # standard errors
_RECOGNISED = 0.5
_ALIKE = 0.8
_HARM = 0.25  # nats; two classes that merge lose 0.69 each


@dataclass(frozen=True, kw_only=True)
class Profile:
    preparation: Preparation
    fine: bool = True  # faint, fine detail tells the classes apart, and not only strong outlines
    translation_invariant: bool = False  # where things are in a picture does not matter, as in textures
    symmetries: tuple[Symmetry, ...] = ()  # these keep a picture in its class
    error: float = 0.0  # of the best trial

    @property
    def whitening(self) -> float:
        """For the windows of pixels. Whitening brings out faint detail, and noise with it."""
        return 0.45 if self.fine else 0.2


class _Trial(NamedTuple):
    profile: Profile
    pixels: Pixels
    hop: Hop
    features: Floats
    scores: Array
    losses: Array


def probe(options: Options, split: Split) -> Profile:
    if options.size:
        Preparation(height=options.size[0], width=options.size[1], channels=1).check()
    if options.size and (shrink := first_stride(*options.size) / _LONGEST_STRIDE) > 1:
        # A trial's windows grow with the stride, and Saab's work with its sixth power.
        height, width = options.size
        profile = probe(replace(options, size=(round(height / shrink), round(width / shrink))), split)
        symmetries = tuple(each for each in profile.symmetries if height == width or each != "transpose")
        return replace(
            profile, preparation=replace(profile.preparation, height=height, width=width), symmetries=symmetries
        )
    sample = _sample(split, options.seed)
    assert sample.labels is not None
    pictures, labels, attempt = split.inputs, sample.labels, partial(_try, sample, options.seed)
    sizes = [options.size] if options.size else working_sizes(*pictures.shape[:2])
    plain = pictures.preparation(1, 1, options.crop)
    smallest, *larger = (replace(plain, height=height, width=width) for height, width in sizes)

    def at_best_size(holder: _Trial, translation_invariant: bool) -> _Trial:
        rivals = [Profile(preparation=size, translation_invariant=translation_invariant) for size in larger]
        return reduce(_clear_winner, threads.each(attempt, rivals), holder)

    best = at_best_size(_fine_or_coarse(sample, options.seed, smallest), translation_invariant=False)
    height, width, _ = best.profile.preparation.shape
    rolled = np.roll(best.pixels, (height // 2, width // 2), axis=(1, 2))
    texture = at_best_size(
        attempt(Profile(preparation=smallest, translation_invariant=True)), translation_invariant=True
    )
    best = (
        texture
        if _recognised(best, labels, extraction.features([best.hop], rolled)) > _ALIKE
        else _clear_winner(best, texture)
    )
    candidates = [symmetry for symmetry in get_args(Symmetry) if height == width or symmetry != "transpose"]
    symmetries = tuple(compress(candidates, threads.each(partial(_is_safe, best, labels), candidates)))
    if plain.channels == 3:
        grey = replace(best.profile.preparation, channels=1)
        best = _clear_winner(best, attempt(replace(best.profile, preparation=grey)))
    return replace(best.profile, symmetries=symmetries, error=float((best.scores.argmax(axis=1) != labels).mean()))


def _fine_or_coarse(sample: Split, seed: int, preparation: Preparation) -> _Trial:
    """The gap between these is no wider than the luck of one draw of filters, so each gets several."""
    rivals = []
    for fine in True, False:
        attempt = partial(_try, sample, profile=Profile(preparation=preparation, fine=fine))
        rivals.append(list(threads.each(attempt, range(seed, seed + _DRAWS))))
    fine_losses, coarse_losses = (np.mean([trial.losses for trial in trials], axis=0) for trials in rivals)
    return rivals[_lead(fine_losses, coarse_losses) < _SURE][0]


def _clear_winner(holder: _Trial, challenger: _Trial) -> _Trial:
    """What costs more, or throws something away, has to win clearly."""
    return challenger if _lead(challenger.losses, holder.losses) > _SURE else holder


def _sample(split: Split, seed: int) -> Split:
    """One picture from each group, or a picture that is left out would be recognised by its twin."""
    assert split.labels is not None
    classes = int(split.labels.max()) + 1
    rows = np.unique(split.groups * classes + split.labels, return_index=True)[1]
    count = max(int(np.clip(len(rows) // 10, *_PICTURES)), 4 * classes)
    sample = split.take(np.sort(rows[stratified(split.labels[rows], count, seed)]))
    return replace(sample, inputs=sample.inputs.cached())


def _try(sample: Split, seed: int, profile: Profile) -> _Trial:
    assert sample.labels is not None
    preparation, translation_invariant = profile.preparation, profile.translation_invariant
    pixels, stride = sample.inputs.prepared(preparation), first_stride(preparation.height, preparation.width)
    # Textures need every small window. Shapes need fewer and larger ones.
    filters, window, stride = (128, stride + 2, stride) if translation_invariant else (64, 4 * stride, 2 * stride)
    pad = 1 if min(pixels.shape[1:3]) >= 2 * window else window - 1
    layer = Layer(
        filters=filters, window=window, pad=pad, stride=stride, head_cells=(1, 1), steps=0, coefficients=48,
        whitening=profile.whitening, threshold=0.3,
    )  # fmt: skip
    maps = padded(as_floats(pixels[:: len(pixels) // 100 + 1]), layer.pad)
    hop = TrainableHop(layer, maps, None, np.random.default_rng(seed)).frozen()
    cells = grid(*hop.output([Spec(preparation.shape)]).shape[:2], 1 if translation_invariant else 3)
    hop = replace(hop, cells=cells)
    features = extraction.features([hop], pixels)
    scores = _left_out_scores(features, sample.labels)[0]
    return _Trial(profile, pixels, hop, features, scores, calibrated(scores, sample.labels)[1])


def _is_safe(trial: _Trial, labels: Integers, symmetry: Symmetry) -> bool:
    """Whether reflected pictures are still recognised, and ignoring the reflection hurts no class."""
    features = extraction.features([trial.hop], reflected(trial.pixels, symmetry))
    recognised = _recognised(trial, labels, features)
    if recognised < _RECOGNISED:
        return False
    losses = calibrated(_left_out_scores(trial.features + features, labels)[0], labels)[1]
    # Left and right arrows among forty other signs would not show in the mean.
    for own in (labels == label for label in np.unique(labels)):
        if (losses - trial.losses)[own].mean() > _HARM and _lead(trial.losses[own], losses[own]) > _SURE:
            return False
    # Twin filters, and copies that look like the real thing, pay even where the trial sees no gain.
    welcome = symmetry == "mirror" or recognised > _ALIKE
    return _lead(losses, trial.losses) > (-1.5 * _SURE if welcome else _SURE)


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


def _lead(losses: Array, rival: Array) -> float:
    """By how many standard errors these losses are the lower."""
    gains = rival - losses
    return float(gains.mean() * np.sqrt(len(gains)) / (gains.std() + 1e-9))
