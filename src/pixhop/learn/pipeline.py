"""The one way from labelled pictures to a Model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pixhop import threads
from pixhop.arrays import Floats, Scalar
from pixhop.dask_cluster import Cluster
from pixhop.data.dataset import Split
from pixhop.data.learned import remembered
from pixhop.data.splitting import held_out
from pixhop.learn.filters import mirror
from pixhop.learn.heads.cascade import History
from pixhop.learn.presets.paper import paper_recipe
from pixhop.learn.presets.presets import grows_trees, preset_recipe
from pixhop.learn.quantising import shrunk
from pixhop.learn.recipe import Recipe
from pixhop.model import extraction
from pixhop.model.heads.classifier import Classifier
from pixhop.model.model import Model
from pixhop.model.parts import Stage
from pixhop.model.stages.hop import Hop
from pixhop.options import Options
from pixhop.sources.sharding import ShardedSource
from pixhop.sources.source import Batch, LazyBatch, Source, picture_batches
from pixhop.sources.spilling import spilling

# What is kept in memory where no ceiling is given. The presets with many more features get more.
_USUAL_BYTES = 1 << 30
_MORE_BYTES = {"accurate": 6 << 30, "paper": 6 << 30}
_THREAD_BYTES = 128 << 20  # of a ceiling, for the batches that one thread works on

SourceKind = Callable[[tuple[LazyBatch, ...]], Source]


class Trained(NamedTuple):
    model: Model[Classifier]
    history: History


def train(
    split: Split,
    classes: tuple[Scalar, ...],
    options: Options,
    validation: Split | None = None,
    cluster: Cluster | None = None,
) -> Trained:
    """Settings are chosen on `validation`, or else on a part of `split` that is held out."""
    with threads.serial_blas(), _kind_of_source(options, cluster) as kind:
        if options.preset == "paper":
            recipe = paper_recipe(options, split.inputs)
        else:
            recipe = preset_recipe(options, split, classes)
        model, history = follow(recipe, split, validation, classes, options.seed, kind)
    asked = {name: getattr(options, name) for name in ("preset", "seed", "rounds", "lnt", "max_flash", "max_ram")}
    asked["size"] = options.size and "x".join(map(str, options.size))
    settings = {name: value for name, value in asked.items() if value is not None} | recipe.findings
    return Trained(replace(model, settings=settings, learned=remembered(split, validation)), history)


def import_libraries(options: Options, count: int, classes: int) -> None:
    """Import ahead what `train` would import on its way, for callers that time it."""
    if options.preset == "paper" or grows_trees(options, count, classes):
        import sklearn.cluster  # noqa: F401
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
    pictures = kind(picture_batches(split, recipe.preparation, seed)).kept("Preparing pictures")
    unseen = kind(picture_batches(validation, recipe.preparation, seed)).kept() if validation else None

    hops = recipe.hops.fit(pictures, len(classes), seed)
    keys = np.random.default_rng(seed).integers(2**62, size=recipe.copies).tolist()
    table, held_table = _table(recipe, hops, pictures, keys), unseen and _table(recipe, hops, unseen, keys)
    head, history = recipe.head.fit(table, held_table, classes, seed)
    if recipe.folded:
        head = replace(head, rounds=tuple(mirror.unfold_round(hops, each) for each in head.rounds))
    if recipe.int8:
        hops, head = shrunk(hops, head, recipe.preparation.shape)
    return Trained(Model(preparation=recipe.preparation, stages=_stages(recipe, hops), head=head), history)


@contextmanager
def _kind_of_source(options: Options, cluster: Cluster | None) -> Iterator[SourceKind]:
    """All that differs between training in memory, past memory and on a cluster."""
    if cluster:
        yield partial(ShardedSource, cluster=cluster)
        return
    memory, usual = options.memory, _MORE_BYTES.get(options.preset, _USUAL_BYTES)
    affordable = memory and min(threads.count(), max(memory // _THREAD_BYTES, 2))
    with threads.limited(affordable), spilling(memory, usual) as kind:
        yield kind


def _stages(recipe: Recipe, hops: tuple[Hop, ...]) -> tuple[Stage, ...]:
    return (*hops, recipe.hog) if recipe.hog else hops


def _table(recipe: Recipe, hops: tuple[Hop, ...], pictures: Source, keys: list[int]) -> Source:
    """The features of the pictures, and of a distorted copy of them for each key."""
    copies = sum((pictures.map(partial(recipe.distortion, key)) for key in keys), pictures)
    return copies.map(partial(_features, _stages(recipe, hops), hops * recipe.folded)).kept("Extracting features")


def _features(stages: tuple[Stage, ...], folded: tuple[Hop, ...], batch: Batch) -> Floats:
    features = extraction.features(stages, batch.x)
    return mirror.fold_features(folded, features) if folded else features
