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
from pixhop.data.learned import remembered
from pixhop.data.region import within
from pixhop.data.splitting import held_out
from pixhop.learn.frozen import features_of
from pixhop.learn.heads.cascade import History
from pixhop.learn.presets.paper import paper_recipe
from pixhop.learn.presets.presets import preset_recipe
from pixhop.learn.recipe import Recipe
from pixhop.model.model import Model
from pixhop.options import Options
from pixhop.sources.sharding import ShardedSource
from pixhop.sources.source import LazyBatch, Source, picture_batches
from pixhop.sources.spilling import spilling

# What is kept in memory where no ceiling is given. The paper's features are floats, and get more.
_USUAL_BYTES = 1 << 30
_PAPER_BYTES = 6 << 30
_THREAD_BYTES = 128 << 20  # of a ceiling, for the batches that one thread works on

SourceKind = Callable[[tuple[LazyBatch, ...]], Source]


class Trained(NamedTuple):
    model: Model
    history: History | None


def train(
    split: Split,
    classes: tuple[Scalar, ...],
    options: Options,
    validation: Split | None = None,
    cluster: Cluster | None = None,
) -> Trained:
    """Settings are chosen on `validation`, or else on a part of `split` that is held out."""
    split, validation = within(split, options.roi), validation and within(validation, options.roi)
    with threads.serial_blas(), _kind_of_source(options, cluster) as kind:
        if options.preset == "paper":
            recipe = paper_recipe(options, split.inputs)
        else:
            recipe = preset_recipe(options, split, classes)
        model, history = follow(recipe, split, validation, classes, options.seed, kind)
    model = replace(model, preparation=model.preparation and replace(model.preparation, roi=options.roi))
    remembered_options = "preset", "seed", "rounds", "lnt", "max_flash", "max_ram", "max_instructions"
    asked = {name: getattr(options, name) for name in remembered_options}
    asked["vary"] = None if options.vary is None else ",".join(options.vary) or "nothing"
    asked["pretrained"] = bool(options.pretrained) or None
    asked["size"] = options.size and "x".join(map(str, options.size))
    settings = {name: value for name, value in asked.items() if value is not None} | recipe.findings
    return Trained(replace(model, settings=settings, learned=remembered(split, validation)), history)


def import_libraries(options: Options) -> None:
    """Import ahead what `train` would import on its way, for callers that time it."""
    if options.preset == "paper":
        import xgboost  # noqa: F401


def follow(
    recipe: Recipe,
    split: Split,
    validation: Split | None,
    classes: tuple[Scalar, ...],
    seed: int,
    kind: SourceKind = Source,
) -> Trained:
    if not validation:
        held = held_out(split.labels, split.groups, recipe.held_share, seed)
        split, validation = split.take(~held), split.take(held)
    stages, features = recipe.stages.fit(_with_copies(split, recipe, seed, kind), len(classes), seed)
    features, unseen = features.kept("Extracting features"), None
    if validation:
        unseen = _with_copies(validation, recipe, seed, kind).map(partial(features_of, stages)).kept()
    head, history = recipe.head.fit(features, unseen, classes, seed)
    return Trained(Model(preparation=recipe.preparation, stages=stages, head=head), history)


@contextmanager
def _kind_of_source(options: Options, cluster: Cluster | None) -> Iterator[SourceKind]:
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
    pictures = larger = kind(picture_batches(split, preparation, seed)).kept("Preparing pictures")
    if recipe.copies and recipe.enlargement > 1:
        height, width = (round(side * recipe.enlargement) for side in size)
        larger = kind(picture_batches(split, replace(preparation, height=height, width=width), seed)).kept(
            "Preparing pictures"
        )
    keys = np.random.default_rng(seed).integers(2**62, size=recipe.copies).tolist()
    return sum((larger.map(partial(recipe.distortion, key, size)) for key in keys), pictures)
