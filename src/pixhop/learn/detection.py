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
from pixhop.learn.heads.mixture import fit_mixture
from pixhop.learn.heads.threshold import fence, threshold_for
from pixhop.learn.pipeline import described, kind_of_source
from pixhop.learn.presets.inspection import inspection_for
from pixhop.model.extraction import last_maps
from pixhop.model.heads.detector import Detector
from pixhop.model.model import Model
from pixhop.model.parts import Stage
from pixhop.model.stages.mixture import Mixture
from pixhop.options import Options
from pixhop.sources.source import Batch, Source, picture_batches

FEWEST_PICTURES = 8
_FOLDS = 3
_RUNS = 21  # of neighbouring pictures, which are dealt out to the folds in turn
_BATCH_PICTURES = 64  # few, so that a few hundred pictures keep several threads busy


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
    folds = _folds(good.groups)

    with threads.serial_blas(), kind_of_source(options, cluster) as kind:
        plan = inspection_for(good.inputs, options)
        preparation, head = plan.preparation, Detector.after(plan.stages, plan.preparation.shape)
        pictures = kind(picture_batches(good, preparation, options.seed, _BATCH_PICTURES)).kept("Preparing pictures")
        keys = enumerate(random.integers(2**62, size=plan.copies).tolist(), 1)
        copied = sum((pictures.map(partial(plan.copy, number, key)) for number, key in keys), pictures)
        maps = copied.map(partial(_maps, plan.stages)).kept("Extracting features")
        fit = partial(fit_mixture, changes=plan.changes, most=plan.gaussians, span=plan.span, seed=options.seed)
        scores, varied = _cross_validated(maps, folds, fit, head)
        highest = fence(scores)
        suspect = scores > highest
        mixture = fit(maps.where(~suspect[maps.ids]))

    findings = plan.findings | {"suspects": int(suspect.sum())}
    model = Model(preparation=preparation, stages=(*plan.stages, mixture), head=head, settings=findings)
    model = described(model, options, split, validation and defective_part(validation))
    known = (defective_part(each).inputs for each in (split, validation) if each)
    defective = np.concatenate([scores[:0], *(inference.outputs(model, each, cluster)[:, 0] for each in known if each)])
    # A suspect may be a rare good part, so it counts as if it lay on the fence. Without it, false alarms double.
    scores, varied = (np.where(suspect, highest, each) for each in (scores, varied))
    threshold = threshold_for(scores, varied, defective, options.false_alarm_rate)
    return replace(model, head=replace(model.head, threshold=threshold))


def _folds(groups: Integers) -> Integers:
    """Pictures in a row are often of one lot or one part, so a fold takes runs of them, and whole groups."""
    _, firsts, numbers = np.unique(small_groups(groups), return_index=True, return_inverse=True)
    runs = np.unique(firsts * _RUNS // len(groups), return_inverse=True)[1]
    return runs[numbers] % _FOLDS


def _cross_validated(maps: Source, folds: Integers, fit: Callable[[Source], Mixture], head: Detector) -> Integers:
    """Each picture's score from a mixture of the other folds, and its first copy's, as two rows."""
    copy = np.arange(len(maps)) // len(folds)  # of each row; 0 is the picture itself
    scores = np.zeros((2, len(folds)), np.int32)
    for fold in np.unique(folds):
        mixture = fit(maps.where(folds[maps.ids] != fold))
        for number in range(min(copy.max() + 1, len(scores))):
            held = maps.where((copy == number) & (folds[maps.ids] == fold))
            scores[number, held.ids] = held.through(partial(_scores, mixture, head))
    return scores


def _maps(stages: tuple[Stage, ...], pictures: Batch) -> Array:
    return last_maps(stages, pictures.x)


def _scores(mixture: Mixture, head: Detector, maps: Array) -> Integers:
    return head.windows(mixture([maps])).max(axis=(1, 2))
