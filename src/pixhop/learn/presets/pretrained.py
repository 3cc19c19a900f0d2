"""The Recipe that starts from a pretrained network. Trials on a sample choose its working size and its features."""

import math
from dataclasses import dataclass, replace

from pixhop import progress, threads
from pixhop.arrays import Scalar
from pixhop.data.dataset import Split
from pixhop.learn.augmentation import Distortion
from pixhop.learn.filters import mobilenet
from pixhop.learn.filters.pretrained import GivenPlan, pretrained_stages
from pixhop.learn.heads.lda import Lda
from pixhop.learn.heads.linear import LinearPlan
from pixhop.learn.heads.quadratic import MOST_ROWS, QuadraticPlan
from pixhop.learn.presets import feature_sets, settings
from pixhop.learn.presets.budget import Budget, classifier_footprint
from pixhop.learn.presets.feature_sets import Trial
from pixhop.learn.presets.geometry import enlarged_sizes
from pixhop.learn.presets.profile import Profile
from pixhop.learn.presets.pruning import pruned_trial
from pixhop.learn.presets.trials import clearly_lower, sample_of
from pixhop.learn.recipe import Batching, Recipe
from pixhop.model import extraction
from pixhop.model.parts import Stage
from pixhop.model.preparation import Preparation
from pixhop.options import Options

_SIDES = {"fast": (128,), "default": (224, 128), "accurate": (288, 224, 128)}  # flowers gain nothing past 256
_BUDGET_SIDES = (224, 160, 128, 96, 64, 48, 32)
_LARGE = 192 * 192  # pixels, from which the network's work outweighs that of a wider head
_TRIAL_PICTURES = 200  # for each size that is tried, up to three
# Where the SHAPES features have less than this times the best loss, what the network knows of objects is of
# little use. Photographs have 1.5 and more, and characters about 1.
_TRUSTED = 1.2
_DISTORTION = Distortion(bend=0.15, shift=0.06)  # the network has learned to ignore most changes of light
_ROWS, _ACCURATE_COPIES, _TURNED_COPIES = 20_000, 3, 7  # distorted copies fill the training set up to these rows
# The network is much work for each picture, which small batches share out evenly. A head prefers large ones.
_LEAST_ROWS, _BATCHES, _HEAD_ROWS = 30, 64, 1024


@dataclass(frozen=True)
class Proposal:
    recipe: Recipe
    trusted: bool  # to beat hops that are trained on the pictures themselves


def propose(options: Options, split: Split, classes: tuple[Scalar, ...]) -> Proposal | None:
    """None if no part of the network fits the budget."""
    network, budget = mobilenet.load(options.pretrained), Budget.of(options)
    sides = _BUDGET_SIDES if budget else _SIDES[options.preset]
    sizes = [options.size] if options.size else enlarged_sizes(split.inputs.shape[0], split.inputs.shape[1], sides)
    sample = sample_of(split, options.seed, _TRIAL_PICTURES * min(len(sizes), 3))
    profile, trials, shape_losses = Profile.told(split.inputs.shape[2], options.vary), [], []
    for size in progress.track(sizes, "Trying the pretrained network"):
        preparation = split.inputs.preparation(*size, options.crop)
        preparation.check()
        shapes, fitting = _trials(network, preparation, profile, sample, options, classes)
        trials += fitting
        shape_losses.append(shapes.losses.mean())
    if not trials:
        return None

    # The first is the largest and deepest, which is right for most photographs, so a small sample's luck must not tell.
    better = [trial for trial in trials if clearly_lower(trial.losses, trials[0].losses, errors=1)]
    best = min(better, key=lambda trial: trial.losses.mean(), default=trials[0])
    recipe = _recipe(best, profile, options, len(split))
    cut = network.names[len(best.stages) - 2]
    findings: dict[str, Scalar] = {"ignores": profile.in_words(), "cut": cut, "weights": network.origin}
    trusted = profile.channels == 3 and min(shape_losses) > _TRUSTED * best.losses.mean()  # it learned from colour
    return Proposal(replace(recipe, findings=findings), trusted)


def _trials(
    network: mobilenet.Network,
    preparation: Preparation,
    profile: Profile,
    sample: Split,
    options: Options,
    classes: tuple[Scalar, ...],
) -> tuple[Trial, list[Trial]]:
    """That of SHAPES, whether it fits or not, and those of the feature sets that fit, the deepest first."""
    labels, pixels, budget = sample.labels, sample.inputs.prepared(preparation), Budget.of(options)
    assert labels is not None
    stages = pretrained_stages(network, pixels, {}, profile.ignores)
    objects = feature_sets.MORE_OBJECTS if preparation.height * preparation.width >= _LARGE else feature_sets.OBJECTS
    wanted = [objects, feature_sets.TEXTURES, feature_sets.SHAPES]
    cuts = [feature_sets.cut_for(stages, network.names, feature_set, preparation.shape) for feature_set in wanted]

    def fits(cut: tuple[Stage, ...]) -> bool:
        return not budget or budget.allows(classifier_footprint(cut, preparation, classes, options))

    fitting = list(map(fits, cuts))
    tried = [at for at, feature_set in enumerate(wanted) if fitting[at] or feature_set is feature_sets.SHAPES]
    tables = dict(zip(tried, feature_sets.tables([cuts[at] for at in tried], pixels), strict=True))
    trials = list(threads.each(lambda at: Trial.of(preparation, wanted[at], cuts[at], tables[at], labels), tried))
    pruned = None if fitting[0] else pruned_trial(fits, stages, network.names, preparation, pixels, labels)
    return trials[-1], [*filter(None, [pruned]), *(trials if fitting[-1] else trials[:-1])]


def _recipe(trial: Trial, profile: Profile, options: Options, count: int) -> Recipe:
    features = sum(extraction.feature_counts(trial.stages, trial.preparation.shape))
    # Copies for accuracy alone gain less than the quadratic head, so they leave room for it.
    spare = min(_ACCURATE_COPIES, MOST_ROWS // count - 1) if count <= MOST_ROWS else _ACCURATE_COPIES
    copies = max(spare * (options.preset == "accurate"), _TURNED_COPIES * profile.rotation, len(profile.symmetries))
    copies = min(copies, max(_ROWS // count, settings.TURNED_COPIES * profile.rotation))
    linear = LinearPlan(method=Lda(penalty=trial.feature_set.penalty_for(features, count), single=True))
    return Recipe(
        preparation=trial.preparation,
        stages=GivenPlan(trial.stages),
        head=linear if Budget.of(options) else QuadraticPlan(beyond=linear),
        ignores=profile.ignores,
        batching=Batching(rows=max(_LEAST_ROWS, count // _BATCHES), head_rows=_HEAD_ROWS, keep_pictures=copies > 0),
        held_share=min(settings.HELD_SHARE, settings.MOST_HELD / count),
        copies=copies,
        distortion=replace(_DISTORTION, symmetries=profile.symmetries, rotation=math.pi * profile.rotation),
    )
