"""The one way from labelled pictures to a Model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pixhop import threads
from pixhop.arrays import Scalar
from pixhop.dask_cluster import Cluster
from pixhop.data.dataset import Split
from pixhop.data.learned import hashes_of
from pixhop.data.region import within
from pixhop.data.splitting import held_out
from pixhop.errors import import_extra
from pixhop.learn.bins import Scale
from pixhop.learn.filters.pretrained import GivenPlan
from pixhop.learn.frozen import features_of
from pixhop.learn.heads.calibration import calibrated
from pixhop.learn.heads.cascade import History
from pixhop.learn.heads.novelty import with_novelty
from pixhop.learn.heads.operating_point import set_aside, with_recall
from pixhop.learn.heads.regression import RegressionPlan
from pixhop.learn.presets.paper import paper_recipe
from pixhop.learn.presets.presets import preset_recipe
from pixhop.learn.presets.regression import regression_recipe
from pixhop.learn.recipe import Recipe
from pixhop.model.heads.linear import Linear
from pixhop.model.model import Model
from pixhop.model.parts import Stage
from pixhop.options import Options
from pixhop.sources.sharding import ShardedSource
from pixhop.sources.source import BATCH_ROWS, LazyBatch, Source, picture_batches
from pixhop.sources.spilling import spilling

# What is kept in memory where no ceiling is given. The paper's features are floats, and get more.
_USUAL_BYTES = 1 << 30
_PAPER_BYTES = 6 << 30
_THREAD_BYTES = 128 << 20  # of a ceiling, for the batches that one thread works on
_FEWEST_TO_COMPARE = 10  # held-out pictures; with fewer, luck would choose between a recipe and its rival
# A pretrained network is much work for each picture, which small batches share out evenly. A head prefers large ones.
_GIVEN_ROWS, _GIVEN_BATCHES, _HEAD_ROWS = 64, 64, 1024

SourceKind = Callable[[tuple[LazyBatch, ...]], Source]


class Trained(NamedTuple):
    model: Model
    history: History | None


class _Extracted(NamedTuple):
    recipe: Recipe
    stages: tuple[Stage, ...]
    features: Source
    unseen: Source | None  # those of the held-out pictures


def train(
    split: Split,
    classes: tuple[Scalar, ...],
    options: Options,
    validation: Split | None = None,
    cluster: Cluster | None = None,
) -> Trained:
    """Settings are chosen on `validation`, or else on a part of `split` that is held out.

    A split with values and no classes gives a regressor.
    """
    split, validation = within(split, options.roi), validation and within(validation, options.roi)
    rest, aside = set_aside(split, classes, options.recall, options.seed)
    with threads.serial_blas(), kind_of_source(options, cluster) as kind:
        if options.preset == "paper":
            recipe = paper_recipe(options, rest.inputs)
        elif rest.values is not None:
            scale = Scale.of(rest.values, options.period)
            rest, validation = scale.labelled(rest), validation and scale.labelled(validation)
            recipe = regression_recipe(options, rest, scale)
        else:
            recipe = preset_recipe(options, rest, classes)
        model, history = follow(replace(recipe, unknown=options.unknown), rest, validation, classes, options.seed, kind)
    if options.recall:
        model = with_recall(model, aside, options.recall)
    return Trained(described(model, options, split, validation), history)


def described(model: Model, options: Options, *learned: Split | None) -> Model:
    """The model with its region of interest, a record of how it was made, and the pictures that it learned from."""
    model = replace(model, preparation=model.preparation and replace(model.preparation, roi=options.roi))
    remembered_options = "preset", "seed", "period", "rounds", "lnt", "max_flash", "max_ram", "max_instructions"
    asked = {name: getattr(options, name) for name in remembered_options}
    asked["vary"] = None if options.vary is None else ",".join(options.vary) or "nothing"
    asked["false_alarm_rate"] = options.false_alarm_rate
    asked["pretrained"] = bool(options.pretrained) or None
    asked["unknown"] = None if options.unknown else False
    asked["recall"] = options.recall and "=".join(map(str, options.recall))
    asked["size"] = options.size and "x".join(map(str, options.size))
    settings = {name: value for name, value in asked.items() if value is not None} | model.settings
    return replace(model, settings=settings, learned=hashes_of(*learned))


def import_libraries(options: Options) -> None:
    """Import ahead what `train` would import on its way, for callers that time it."""
    if options.preset == "paper":
        import xgboost  # noqa: F401
    if options.pretrained is True:
        import_extra("huggingface_hub.file_download", "pretrained")


def follow(
    recipe: Recipe,
    split: Split,
    validation: Split | None,
    classes: tuple[Scalar, ...],
    seed: int,
    kind: SourceKind = Source,
) -> Trained:
    if not validation:
        # The same pictures for every seed, or their luck would move every confidence from one training to the next.
        held = held_out(split.labels if classes else None, split.groups, recipe.held_share, seed=0)
        split, validation = split.take(~held), split.take(held)
    best = _extracted(recipe, split, validation, len(classes), seed, kind)
    if recipe.rival and len(validation) >= _FEWEST_TO_COMPARE:
        rival = _extracted(recipe.rival, split, validation, len(classes), seed, kind)
        best = min(best, rival, key=partial(_held_out_loss, classes, seed))
    followed, stages, features, unseen = best
    head, history = followed.head.fit(features, unseen, classes, seed)
    model: Model = Model(preparation=followed.preparation, stages=stages, head=head, settings=followed.findings)
    return Trained(with_novelty(model, features, unseen, seed) if recipe.unknown else model, history)


def _extracted(
    recipe: Recipe, split: Split, validation: Split, classes: int, seed: int, kind: SourceKind
) -> _Extracted:
    stages, features = recipe.stages.fit(_with_copies(split, recipe, seed, kind), classes, seed)
    features, unseen = features.kept("Extracting features"), None
    if validation:
        unseen = _with_copies(validation, recipe, seed, kind).map(partial(features_of, stages)).kept()
    if isinstance(recipe.stages, GivenPlan):
        features, unseen = features.regrouped(_HEAD_ROWS), unseen and unseen.regrouped(_HEAD_ROWS)
    return _Extracted(recipe, stages, features, unseen)


def _held_out_loss(classes: tuple[Scalar, ...], seed: int, extracted: _Extracted) -> float:
    """Under a head that has not learned from the held-out pictures."""
    recipe, _, features, unseen = extracted
    assert unseen
    if isinstance(recipe.head, RegressionPlan):
        return min(recipe.head.errors(recipe.head.sums(features), unseen.originals().whole()).values())
    head, originals = recipe.head.fit(features, None, classes, seed)[0], unseen.originals()
    assert isinstance(head, Linear)
    scores = originals.through(head.scores).astype(np.float32)
    return float(calibrated(scores / (scores.std(axis=1).mean() or 1), originals.labels)[1].mean())


@contextmanager
def kind_of_source(options: Options, cluster: Cluster | None) -> Iterator[SourceKind]:
    """All that differs between training in memory, past memory and on a cluster."""
    if cluster:
        yield partial(ShardedSource, cluster=cluster)
        return
    memory, usual = options.memory, _PAPER_BYTES if options.preset == "paper" else _USUAL_BYTES
    affordable = memory and min(threads.count(), max(memory // _THREAD_BYTES, 2))
    with threads.limited(affordable), spilling(memory, usual) as kind:
        yield kind


def _with_copies(split: Split, recipe: Recipe, seed: int, kind: SourceKind) -> Source:
    """The prepared pictures, and then their distorted copies, which are made anew on every pass."""
    preparation, size = recipe.preparation, recipe.preparation.shape[:2]
    given = isinstance(recipe.stages, GivenPlan)
    rows = max(_GIVEN_ROWS, len(split) // _GIVEN_BATCHES) if given else BATCH_ROWS
    pictures = larger = kind(picture_batches(split, preparation, seed, rows))
    if recipe.copies or not given:  # or else they are read only once
        pictures = larger = pictures.kept("Preparing pictures")
    if recipe.copies and recipe.enlargement > 1:
        height, width = (round(side * recipe.enlargement) for side in size)
        larger = kind(picture_batches(split, replace(preparation, height=height, width=width), seed)).kept(
            "Preparing pictures"
        )
    keys = np.random.default_rng(seed).integers(2**62, size=recipe.copies).tolist()
    return sum((larger.map(partial(recipe.distortion, key, size)) for key in keys), pictures)
