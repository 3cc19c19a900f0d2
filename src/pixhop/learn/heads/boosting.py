"""Gradient-boosted trees, grown by XGBoost and kept as plain arrays.

XGBoost's own column sampling still builds the histogram of every column, which is nearly all of its work. So the
columns are cut into blocks with a booster each, and the boosters take turns at the one softmax loss.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from pixhop import progress, threads
from pixhop.arrays import Array, Floats, Integers
from pixhop.learn.heads.calibration import calibrated
from pixhop.model.heads.classifier import softmax
from pixhop.model.trees import Trees
from pixhop.sources.sampling import class_weights
from pixhop.sources.source import Source

_LEAST_TO_STOP = 100  # held-out rows; fewer are soon all right by luck, and would stop the boosting there
_QUANTILE_ROWS = 4096  # enough to place a few dozen bins, where sketching every row would take seconds


@contextmanager
def _our_thread_count() -> Iterator[None]:
    """XGBoost caps `nthread` at OMP_NUM_THREADS, which a user's Dask LocalCluster sets to 1 in this process too."""
    import xgboost  # noqa: F401  Its OpenMP library has to be loaded to be set.

    with threadpool_limits(threads.count(), user_api="openmp"):
        yield


@dataclass(frozen=True, eq=False, kw_only=True)
class Curve:
    """Validation error against boosting iterations. An iteration has one tree for each class."""

    errors: Array  # before the first iteration and after each; empty if nothing was held out
    kept: int  # iterations


@dataclass(frozen=True, kw_only=True)
class TreePlan:
    depth: int = 4
    iterations: int = 100  # a ceiling
    eta: float = 0.3
    bins: int = 32
    block_columns: int | None = None  # about how many columns an iteration sees; None shows it all
    subsample: float = 1.0  # the share of the rows that a tree sees
    l2: float = 1.0
    min_child_weight: float = 1.0
    patience: int | None = 20  # iterations without a new best validation loss before boosting stops; None keeps all

    @_our_thread_count()
    def fit(self, train: Source, held: Source | None, classes: int, seed: int) -> tuple[Trees, Curve]:
        sample = train.sample(_QUANTILE_ROWS, seed).x
        sources, settings = [train, held] if held else [train], self._settings(classes, seed)
        blocks = [_Block(columns, sample, sources, settings) for columns in self._column_blocks(sample.shape[1], seed)]
        scores = [np.zeros((len(source), classes), np.float32) for source in sources]
        labels, weights = train.labels, class_weights(train.labels, classes).astype(np.float32)
        stopping = _EarlyStopping(scores[1], held.labels, weights[held.labels]) if held else None
        patience = self.patience if len(held or ()) >= _LEAST_TO_STOP else None
        for step in progress.track(range(self.iterations), "Boosting"):
            blocks[step % len(blocks)].boost(*_derivatives(scores[0], labels, weights[labels, None]), scores)
            stale = stopping.stale_iterations(scores[1]) if stopping else 0
            if patience and stale >= patience:
                break
        kept = max(stopping.best, 1) if stopping and patience else self.iterations
        trees = _interleaved(blocks, kept, classes)
        return trees, Curve(errors=np.array(stopping.errors if stopping else []), kept=kept)

    def _column_blocks(self, width: int, seed: int) -> list[Integers]:
        count = np.clip(round(width / (self.block_columns or width)), 1, self.iterations)
        return [np.sort(block) for block in np.array_split(np.random.default_rng(seed).permutation(width), count)]

    def _settings(self, classes: int, seed: int) -> dict[str, Any]:
        return {
            "num_target": classes,
            "base_score": 0.0,
            "max_depth": self.depth,
            "eta": self.eta,
            "max_bin": self.bins,
            "subsample": self.subsample,
            "lambda": self.l2,
            "min_child_weight": self.min_child_weight,
            "seed": seed,
            "seed_per_iteration": True,
            "nthread": threads.count(),
        }


class _Block:
    """A booster over some of the columns."""

    def __init__(self, columns: Integers, sample: Floats, sources: list[Source], settings: dict[str, Any]) -> None:
        import xgboost

        shared = {"max_bin": settings["max_bin"], "nthread": settings["nthread"]}
        bins = xgboost.QuantileDMatrix(sample[:, columns], **shared)
        self.columns, self.steps = columns, 0
        self.matrices = [xgboost.QuantileDMatrix(_batches(source, columns), ref=bins, **shared) for source in sources]
        self.booster = xgboost.Booster(settings, self.matrices)
        self.added: list[Array | float] = [0.0] * len(sources)  # to each source's scores so far

    def boost(self, gradient: Floats, hessian: Floats, scores: list[Floats]) -> None:
        """Grow one tree for each class, and add their leaves to the scores of every source."""
        self.booster.boost(self.matrices[0], self.steps, grad=gradient, hess=hessian)
        self.steps += 1
        for index, matrix in enumerate(self.matrices):
            total = self.booster.predict(matrix, output_margin=True, validate_features=False, strict_shape=True)
            scores[index] += total - self.added[index]
            self.added[index] = total

    def trees(self) -> list[dict[str, Any]]:
        return json.loads(self.booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]


class _EarlyStopping:
    """Follows the held-out rows. Their calibrated log loss is steadier than their error, and turns when it does."""

    def __init__(self, scores: Floats, labels: Integers, weights: Floats) -> None:
        self.labels, self.weights, self.best = labels, weights, 0
        self.errors = [self._error(scores)]
        self.least = self._loss(scores)

    def stale_iterations(self, scores: Floats) -> int:
        """Take the scores after one more iteration, and count the iterations since the best."""
        step, loss = len(self.errors), self._loss(scores)
        self.errors.append(self._error(scores))
        if loss < self.least:
            self.best, self.least = step, loss
        return step - self.best

    def _loss(self, scores: Floats) -> float:
        return float((calibrated(scores, self.labels)[1] * self.weights).mean())

    def _error(self, scores: Floats) -> float:
        return float((scores.argmax(axis=1) != self.labels).mean())


def _derivatives(scores: Floats, labels: Integers, weights: Floats) -> tuple[Floats, Floats]:
    """Those of XGBoost's multi:softprob, whose hessian is twice the true diagonal."""
    gradient = softmax(scores)
    hessian = np.maximum(2 * gradient * (1 - gradient), np.float32(1e-16))
    gradient[np.arange(len(labels)), labels] -= 1
    return gradient * weights, hessian * weights


def _batches(source: Source, columns: Integers) -> Any:
    import xgboost

    class Batches(xgboost.DataIter):
        rest: Iterator[Floats] | None = None

        def reset(self) -> None:
            self.rest = None

        def next(self, input_data: Callable[..., None]) -> bool:
            self.rest = self.rest or source.columns(columns).each(attrgetter("x"))
            table = next(self.rest, None)
            if table is not None:
                input_data(data=table)
            return table is not None

    return Batches()


def _interleaved(blocks: list[_Block], iterations: int, classes: int) -> Trees:
    """The blocks' trees in the order in which they grew. XGBoost puts a right child just after the left one."""
    forests = [block.trees() for block in blocks[:iterations]]
    roots, columns, values, lefts = [0], [], [], []
    for step in range(iterations):
        own_step, block = divmod(step, len(blocks))
        for tree in forests[block][own_step * classes : (own_step + 1) * classes]:
            children = np.array(tree["left_children"])
            columns.append(np.where(children >= 0, blocks[block].columns[tree["split_indices"]], -1))
            lefts.append(np.where(children >= 0, children + roots[-1], 0))
            values.append(tree["split_conditions"])
            roots.append(roots[-1] + len(children))
    return Trees(
        roots=np.array(roots[:-1], np.int32),
        votes=np.tile(np.arange(classes, dtype=np.int32), iterations),
        columns=np.concatenate(columns).astype(np.int32),
        values=np.concatenate(values).astype(np.float32),
        lefts=np.concatenate(lefts).astype(np.int32),
    )
