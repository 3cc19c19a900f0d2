"""From a preset, the data profile and the number of pictures to a Recipe."""

import math
from dataclasses import replace

from pixhop.arrays import Scalar
from pixhop.data.dataset import Split
from pixhop.learn.augmentation import Distortion
from pixhop.learn.filters.layerwise import LayerwisePlan
from pixhop.learn.heads.lda import Lda
from pixhop.learn.heads.linear import LinearPlan
from pixhop.learn.heads.logistic import Logistic
from pixhop.learn.light import fit_normaliser
from pixhop.learn.presets import settings
from pixhop.learn.presets.budget import Budget, best_within
from pixhop.learn.presets.geometry import working_size
from pixhop.learn.presets.layers import layers
from pixhop.learn.presets.pretrained import pretrained_recipe
from pixhop.learn.presets.probe import Profile, probe, sample_of
from pixhop.learn.recipe import Recipe
from pixhop.model.preparation import MAX_SIDE
from pixhop.options import Options

_LIGHT_PICTURES = 200  # that the normaliser's range is taken from


def preset_recipe(options: Options, split: Split, classes: tuple[Scalar, ...]) -> Recipe:
    if options.pretrained:
        return pretrained_recipe(options, split)
    preset, count, pictures = settings.PRESETS[options.preset], len(split), split.inputs
    height, width = options.size or working_size(pictures.shape[0], pictures.shape[1], preset.side)
    preparation = pictures.preparation(height, width, options.crop)
    preparation.check()
    sample = sample_of(split, options.seed)
    profile = probe(sample, preparation, options.vary, options.seed)
    preparation, mirrored = replace(preparation, channels=profile.channels), "mirror" in profile.symmetries

    if profile.rotation:
        more = settings.ROTATION_EFFORT
        preset = replace(preset, effort=more * preset.effort, rows=more * preset.rows, copies=more * preset.copies)
    architecture = preset.few if count < settings.FEW else preset.many
    if budget := Budget.of(options):
        architecture = best_within(budget, architecture, preparation, mirrored, classes)
    hops = layers(architecture, preparation.shape, preset.effort * settings.samples(count, profile.error))
    few = sample.inputs.take(slice(None, None, len(sample) // _LIGHT_PICTURES + 1)).prepared(preparation)

    head = LinearPlan(
        method=Lda(),
        grids=tuple((math.prod(hop.cells), hop.filters // (1 + mirrored)) for hop in hops if hop.cells),
        position_weight=settings.POSITION_WEIGHT,
    )
    if count >= settings.FEW_FOR_LOGISTIC:
        penalty = settings.first_penalty(count, len(classes), profile.error)
        head = LinearPlan(method=Logistic(penalty=penalty, tries=2 if count >= settings.FEW else 3, steps=preset.steps))
    room = min(
        math.sqrt(math.prod(pictures.shape[:2]) / math.prod(preparation.shape[:2])), MAX_SIDE / max(preparation.shape)
    )
    enlarged = room > 0.9 * settings.ENLARGEMENT
    return Recipe(
        preparation=preparation,
        stages=LayerwisePlan(first=(fit_normaliser(few, profile.ignores),), layers=hops, mirrored=mirrored),
        head=head,
        held_share=min(settings.HELD_SHARE, settings.MOST_HELD / count),
        copies=min(preset.copies, max(round(preset.rows / count) - 1, 0)),
        distortion=distortion_for(profile, enlarged),
        enlargement=min(settings.ENLARGEMENT, room) if enlarged else 1,
        findings={"ignores": profile.in_words()},
    )


def distortion_for(profile: Profile, enlarged: bool) -> Distortion:
    usual = settings.DISTORTION
    distortion = replace(
        usual,
        symmetries=tuple(each for each in profile.symmetries if each != "mirror"),  # the filters see to that one
        rotation=math.pi * profile.rotation,
        bent_share=1 if enlarged else usual.bent_share,
        cast=usual.cast * profile.casts,
    )
    return replace(distortion, exposure=0, contrast=0, gamma=0) if profile.ignores == "nothing" else distortion
