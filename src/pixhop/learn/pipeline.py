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
from pixhop.learn.frozen import features_of
from pixhop.learn.heads.fitted import Fitted, History
from pixhop.learn.heads.novelty import with_novelty
from pixhop.learn.heads.operating_point import set_aside, with_recall
from pixhop.learn.presets.paper import paper_recipe
from pixhop.learn.presets.presets import preset_recipe
from pixhop.learn.presets.regression import regression_recipe
from pixhop.learn.recipe import Recipe
from pixhop.model.model import Model
from pixhop.model.parts import Head
from pixhop.options import Options
from pixhop.sources.sharding import ShardedSource
from pixhop.sources.source import LazyBatch, Source, picture_batches
from pixhop.sources.spilling import spilling

# What is kept in memory where no ceiling is given. The paper's features are floats, and get more.
_USUAL_BYTES = 1 << 30
_PAPER_BYTES = 6 << 30
_THREAD_BYTES = 128 << 20  # of a ceiling, for the batches that one thread works on
_FEWEST_TO_TINT = 40  # held-out pictures, to show what a colour cast does
_FEWEST_TO_COMPARE = 10  # held-out pictures; with fewer, luck would choose between a recipe and its rival

SourceKind = Callable[[tuple[LazyBatch, ...]], Source]


class Trained(NamedTuple):
    model: Model
    history: History | None


class _Outcome(NamedTuple):
    """Of one recipe."""

    model: Model
    fitted: Fitted[Head]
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
    rivals = [recipe.rival] if recipe.rival and len(validation) >= _FEWEST_TO_COMPARE else []
    outcomes = (_outcome(each, split, validation, classes, seed, kind) for each in (recipe, *rivals))
    model, fitted, features, unseen = min(outcomes, key=lambda outcome: outcome.fitted.loss)
    if recipe.unknown:
        model = with_novelty(model, features, unseen, validation if len(validation) >= _FEWEST_TO_TINT else split, seed)
    return Trained(model, fitted.history)


def _outcome(
    recipe: Recipe, split: Split, validation: Split, classes: tuple[Scalar, ...], seed: int, kind: SourceKind
) -> _Outcome:
    stages, features = recipe.stages.fit(_with_copies(split, recipe, seed, kind), len(classes), seed)
    features, unseen = features.kept("Extracting features").regrouped(recipe.batching.head_rows), None
    if validation:
        unseen = _with_copies(validation, recipe, seed, kind).map(partial(features_of, stages))
        unseen = unseen.kept().regrouped(recipe.batching.head_rows)
    fitted = recipe.head.fit(features, unseen, classes, seed)
    model: Model = Model(preparation=recipe.preparation, stages=stages, head=fitted.head, settings=recipe.findings)
    return _Outcome(model, fitted, features, unseen)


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
    pictures = larger = kind(picture_batches(split, preparation, seed, recipe.batching.rows))
    if recipe.batching.keep_pictures:
        pictures = larger = pictures.kept("Preparing pictures")
    if recipe.copies and recipe.enlargement > 1:
        height, width = (round(side * recipe.enlargement) for side in size)
        larger = kind(picture_batches(split, replace(preparation, height=height, width=width), seed)).kept(
            "Preparing pictures"
        )
    keys = np.random.default_rng(seed).integers(2**62, size=recipe.copies).tolist()
    distortion = recipe.distortion
    return sum((larger.map(partial(distortion, key, size), partial(distortion.labels, key)) for key in keys), pictures)
