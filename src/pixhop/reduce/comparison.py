"""Learners before and after a reduction."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pixhop import progress
from pixhop.data.dataset import Dataset, Split
from pixhop.data.splitting import roles
from pixhop.errors import require
from pixhop.inference import outputs
from pixhop.model.model import Model
from pixhop.reduce.inputs import unreduced
from pixhop.reduce.learners import LEARNERS, Score, Tables, scores
from pixhop.reduce.plan import Kernel, Plan
from pixhop.reduce.reducers import fit_reducer


class Pair(NamedTuple):
    learner: str
    before: Score
    after: Score


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison:
    dataset: Dataset
    scored: Split
    part: str  # what the scored rows are called
    model: Model
    reduced: Tables
    width: int  # before the reduction
    seconds: float  # to fit the reducer and to reduce both splits
    pairs: list[Pair]


def compare(dataset: Dataset, plan: Plan, kernels: Sequence[Kernel], time_limit: float) -> Comparison:
    """The reducer sees the training rows alone."""
    require(len(dataset.classes) > 1, "comparing needs two classes or more: give class folders, or --label-column")
    train, _, scored, part = roles(dataset, plan.seed)
    start = time.perf_counter()
    model = fit_reducer(train.inputs, train.labels, plan)
    reduced = tables(model, train, scored)
    seconds = time.perf_counter() - start

    bare = unreduced(train.inputs, plan.size)
    names = [name for name in LEARNERS if not name.startswith("svm-") or name.removeprefix("svm-") in kernels]
    after = list(scores(progress.track(names, "After the reduction"), reduced, plan.seed, time_limit))
    before = scores(progress.track(names, "Before it"), tables(bare, train, scored), plan.seed, time_limit)
    pairs = [Pair(*row) for row in zip(names, before, after, strict=True)]
    return Comparison(
        dataset=dataset, scored=scored, part=part, model=model, reduced=reduced,
        width=bare.n_features, seconds=seconds, pairs=pairs,
    )  # fmt: skip


def tables(model: Model, train: Split, scored: Split) -> Tables:
    assert train.labels is not None and scored.labels is not None
    return Tables(outputs(model, train.inputs), train.labels, outputs(model, scored.inputs), scored.labels)
