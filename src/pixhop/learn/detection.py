"""From good pictures to a Model that finds defects."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from pixhop import inference, threads
from pixhop.arrays import Array, Integers
from pixhop.dask_cluster import Cluster
from pixhop.data.dataset import Split
from pixhop.data.defects import defective_part, good_part, small_groups
from pixhop.data.region import within
from pixhop.errors import require
from pixhop.learn.heads.mixture import coordinate_span, fit_mixture
from pixhop.learn.heads.threshold import suspects, threshold_for
from pixhop.learn.pipeline import described, kind_of_source
from pixhop.learn.presets.inspection import detector_for, inspection_for, last_maps
from pixhop.model.heads.detector import Detector, window_scores
from pixhop.model.model import Model
from pixhop.model.parts import Stage
from pixhop.model.stages.mixture import Mixture
from pixhop.options import Options
from pixhop.sources.source import Batch, Source, picture_batches

FEWEST_PICTURES = 8
_FOLDS = 3
_BATCH_PICTURES = 64  # few, so that a few hundred pictures keep several threads busy
_SPAN_PICTURES = 32


def train_detector(
    split: Split, options: Options, validation: Split | None = None, cluster: Cluster | None = None
) -> Model[Detector]:
    """It learns from the pictures of `split` with the label 0. Those with another, in either split, are known defects,
    which can only move the threshold.
    """
    good = within(good_part(split), options.roi)
    require(
        len(good) >= FEWEST_PICTURES, f"a detector needs {FEWEST_PICTURES} good pictures to train on, not {len(good)}"
    )
    random = np.random.default_rng(options.seed)
    groups = small_groups(good.groups)
    folds = random.permutation(groups.max() + 1)[groups] % _FOLDS

    with threads.serial_blas(), kind_of_source(options, cluster) as kind:
        plan = inspection_for(good.inputs, options)
        preparation = plan.preparation
        pictures = kind(picture_batches(good, preparation, options.seed, _BATCH_PICTURES)).kept("Preparing pictures")
        keys = enumerate(random.integers(2**62, size=plan.copies).tolist(), 1)
        copied = sum((pictures.map(partial(plan.copy, number, key)) for number, key in keys), pictures)
        maps = copied.map(partial(_maps, plan.stages)).kept("Extracting features")
        span = coordinate_span(maps.sample(_SPAN_PICTURES, options.seed).x)
        fit = partial(fit_mixture, most=plan.gaussians, span=span, seed=options.seed)
        scores = _cross_validated(maps, folds, fit)
        suspect = suspects(scores)
        mixture = fit(maps.where(~suspect[maps.ids]))

    head, findings = detector_for(plan.stages, preparation, 0), plan.findings | {"suspects": int(suspect.sum())}
    model = Model(preparation=preparation, stages=(*plan.stages, mixture), head=head, settings=findings)
    model = described(model, options, split, validation and defective_part(validation))
    known = (defective_part(each).inputs for each in (split, validation) if each)
    defective = np.concatenate([scores[:0], *(inference.outputs(model, each, cluster)[:, 0] for each in known if each)])
    threshold = threshold_for(scores[~suspect], defective, options.false_alarm_rate)
    return replace(model, head=replace(model.head, threshold=threshold))


def _cross_validated(maps: Source, folds: Integers, fit: Callable[[Source], Mixture]) -> Integers:
    """Each picture's score from a mixture of the other folds, in the pictures' order.

    It is the higher of its own and its first copy's, so that the threshold holds in other light too.
    """
    scores, scored = np.zeros(len(folds), np.int32), maps.where(np.arange(len(maps)) < 2 * len(folds))
    for fold in np.unique(folds):
        mixture, held = fit(maps.where(folds[maps.ids] != fold)), scored.where(folds[scored.ids] == fold)
        np.maximum.at(scores, held.ids, held.through(partial(_scores, mixture)))
    return scores


def _maps(stages: tuple[Stage, ...], pictures: Batch) -> Array:
    return last_maps(stages, pictures.x)


def _scores(mixture: Mixture, maps: Array) -> Integers:
    return window_scores(mixture([maps])[..., 0]).max(axis=(1, 2))
