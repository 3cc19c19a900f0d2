"""From a preset, the data profile and the number of pictures to a Recipe."""

import math
from dataclasses import replace

from pixhop.arrays import Scalar
from pixhop.data.dataset import Split
from pixhop.learn import light
from pixhop.learn.filters.layerwise import LayerwisePlan
from pixhop.learn.heads.lda import Lda
from pixhop.learn.heads.linear import LinearPlan
from pixhop.learn.heads.logistic import Logistic
from pixhop.learn.presets import settings
from pixhop.learn.presets.budget import Budget
from pixhop.learn.presets.geometry import working_size
from pixhop.learn.presets.layers import layers
from pixhop.learn.presets.pretrained import propose
from pixhop.learn.presets.probe import probe
from pixhop.learn.presets.search import Design, best_design
from pixhop.learn.presets.trials import sample_of
from pixhop.learn.recipe import Recipe
from pixhop.model.preparation import MAX_SIDE
from pixhop.options import Options


def preset_recipe(options: Options, split: Split, classes: tuple[Scalar, ...]) -> Recipe:
    proposal = propose(options, split, classes) if options.pretrained else None
    if not proposal:
        return _own_recipe(options, split, classes)
    return proposal.recipe if proposal.trusted else replace(proposal.recipe, rival=_own_recipe(options, split, classes))


def _own_recipe(options: Options, split: Split, classes: tuple[Scalar, ...]) -> Recipe:
    regression, count, pictures = options.task == "regression", len(split), split.inputs
    preset = (settings.REGRESSION_PRESETS if regression else settings.PRESETS)[options.preset]
    height, width = options.size or working_size(pictures.shape[0], pictures.shape[1], preset.side)
    preparation = pictures.preparation(height, width, options.crop)
    preparation.check()
    # What a model ignores does not depend on the seed, or a close call would move its confidence from run to run.
    sample = sample_of(split, 0, preset.probe_pictures)
    # A trial reads most needles better in grey, but those that vanish there cost a regressor more than the rest gain.
    profile = probe(sample, preparation, options.vary, seed=0, grey=not regression)
    preparation, mirrored = replace(preparation, channels=profile.channels), profile.mirrored

    if profile.rotation:
        more = settings.ROTATION_EFFORT
        preset = replace(preset, effort=more * preset.effort, rows=more * preset.rows, copies=more * preset.copies)
    architecture = preset.few if count < settings.FEW else preset.many
    if budget := Budget.of(options):
        trial = sample_of(split, options.seed, settings.TRIAL_PICTURES)
        preparation, architecture = best_design(
            budget, Design(preparation, architecture), options, profile, trial, classes
        )
    elif count < settings.FEW and not regression:
        architecture = replace(
            architecture,
            padded=architecture.padded and mirrored,  # signs and characters have only clutter at their borders
            overlap=settings.GREY_OVERLAP if profile.channels == 1 else architecture.overlap,
        )
    hops = layers(architecture, preparation.shape, settings.samples(count, profile.error, preset))
    step = light.sampling_step(len(sample), preparation.shape)
    few = sample.inputs.take(slice(None, None, step)).prepared(preparation)

    head = LinearPlan(method=Lda())
    if count >= settings.FEW_FOR_LOGISTIC:
        penalty = settings.first_penalty(count, len(classes), profile.error)
        head = LinearPlan(method=Logistic(penalty=penalty, tries=2 if count >= settings.FEW else 3, steps=preset.steps))
    room = min(
        math.sqrt(math.prod(pictures.shape[:2]) / math.prod(preparation.shape[:2])), MAX_SIDE / max(preparation.shape)
    )
    copies = min(preset.copies, max(round(preset.rows / count) - 1, settings.TURNED_COPIES * profile.rotation))
    if not copies:  # from which alone a model learns these
        profile = replace(profile, casts=False, symmetries=("mirror",) if mirrored else ())
    distortion = profile.distortion()
    if budget and count < settings.FEW:
        distortion = replace(distortion, cast_share=settings.BUDGET_CAST_SHARE)
    if count >= settings.FEW and profile.error > settings.HARD:
        distortion = settings.gentle(distortion)
    return Recipe(
        preparation=preparation,
        stages=LayerwisePlan(first=(light.fit_normaliser(few, profile.ignores),), layers=hops, mirrored=mirrored),
        head=replace(head, known_error=(profile.error * len(sample) + 1) / (len(sample) + 2)),
        ignores=profile.ignores,
        held_share=min(settings.HELD_SHARE, settings.MOST_HELD / count),
        copies=copies,
        distortion=distortion,
        enlargement=min(preset.enlargement, room) if room > 0.75 * preset.enlargement else 1,
        findings={"ignores": profile.in_words()},
    )
