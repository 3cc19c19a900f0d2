"""Gradient-boosted trees, grown by XGBoost and kept as plain arrays.

XGBoost's own column sampling still builds the histogram of every column, which is nearly all of its work. So the
columns are dealt once into teams with a booster each, and the teams take turns at the one softmax loss.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from pixhop import progress, threads
from pixhop.arrays import Array, Floats, Integers
from pixhop.learn.calibration import calibrated
from pixhop.learn.source import Batch, Source
from pixhop.model.model import softmax
from pixhop.model.stages import Trees

_LEAST_TO_STOP = 100  # held-out rows; fewer are soon all right by luck, and would stop the boosting there
_QUANTILE_ROWS = 4096  # enough to place a few dozen bins, where sketching every row would take seconds


@dataclass(frozen=True, eq=False, kw_only=True)
class Curve:
    """Validation error against boosting rounds. A round has one tree for each class."""

    errors: Array  # before the first round and after each; empty if nothing was held out
    kept: int  # rounds


@dataclass(frozen=True, kw_only=True)
class TreePlan:
    depth: int = 4
    rounds: int = 100  # a ceiling
    eta: float = 0.3
    bins: int = 32
    team: int | None = None  # about how many columns a round sees; None shows it all
    subsample: float = 1.0  # the share of the rows that a tree sees
    l2: float = 1.0
    min_child_weight: float = 1.0
    patience: int = 20  # rounds without a new best validation loss before boosting stops

    def fit(
        self, train: Source, held: Source | None, classes: int, seed: int, linear: bool = False
    ) -> tuple[Trees | None, Curve]:
        """Boost on a table. If `linear`, start from its first columns, and give no trees unless they beat those."""
        sample = train.sample(_QUANTILE_ROWS, seed).x
        order = np.random.default_rng(seed).permutation(sample.shape[1])
        hands = np.array_split(order, np.clip(round(len(order) / (self.team or len(order))), 1, self.rounds))
        sources, settings = [train, held] if held else [train], self._settings(classes, seed)
        teams = [_Team(np.sort(columns), sample, sources, settings) for columns in hands]
        scores = [np.concatenate(list(source.each(partial(_start, classes, linear)))) for source in sources]
        labels, judge = train.labels, _Judge(scores[1], held.labels) if held else None
        stops = linear or len(held or ()) >= _LEAST_TO_STOP
        for turn in progress.track(range(self.rounds), "Boosting"):
            teams[turn % len(teams)].boost(*_derivatives(scores[0], labels), scores)
            if judge and judge.stale_rounds(scores[1]) >= self.patience and stops:
                break
        kept = self.rounds
        if judge and stops:
            kept = judge.best * judge.convinced if linear else max(judge.best, 1)
        trees = _interleaved(teams, kept, classes) if kept else None
        return trees, Curve(errors=np.array(judge.errors if judge else []), kept=kept)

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


class _Team:
    """A booster over some of the columns."""

    def __init__(self, columns: Integers, sample: Floats, sources: list[Source], settings: dict[str, Any]) -> None:
        import xgboost

        shared = {"max_bin": settings["max_bin"], "nthread": settings["nthread"]}
        bins = xgboost.QuantileDMatrix(sample[:, columns], **shared)
        self.columns, self.turns = columns, 0
        self.matrices = [xgboost.QuantileDMatrix(_batches(source, columns), ref=bins, **shared) for source in sources]
        self.booster = xgboost.Booster(settings, self.matrices)
        self.given: list[Array | float] = [0.0] * len(sources)

    def boost(self, gradient: Floats, hessian: Floats, scores: list[Floats]) -> None:
        """Grow one tree for each class, and add their leaves to the scores of every source."""
        self.booster.boost(self.matrices[0], self.turns, grad=gradient, hess=hessian)
        self.turns += 1
        for index, matrix in enumerate(self.matrices):
            total = self.booster.predict(matrix, output_margin=True, validate_features=False, strict_shape=True)
            scores[index] += total - self.given[index]
            self.given[index] = total

    def trees(self) -> list[dict[str, Any]]:
        return json.loads(self.booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]


class _Judge:
    """Follows the held-out rows. Their calibrated log loss is steadier than their error, and turns when it does."""

    def __init__(self, scores: Floats, labels: Integers) -> None:
        self.labels, self.best = labels, 0
        self.errors = [self._error(scores)]
        self.first = self.least = calibrated(scores, labels)[1]

    def stale_rounds(self, scores: Floats) -> int:
        """Take the scores after one more round, and count the rounds since the best."""
        turn, losses = len(self.errors), calibrated(scores, self.labels)[1]
        self.errors.append(self._error(scores))
        if losses.mean() < self.least.mean():
            self.best, self.least = turn, losses
        return turn - self.best

    @property
    def convinced(self) -> bool:
        """Whether the trees' gain is more than its standard error."""
        gains = self.first - self.least
        return bool(gains.mean() > gains.std() / np.sqrt(len(gains)))

    def _error(self, scores: Floats) -> float:
        return float((scores.argmax(axis=1) != self.labels).mean())


def _start(classes: int, linear: bool, batch: Batch) -> Floats:
    return batch.x[:, :classes].copy() if linear else np.zeros((len(batch.x), classes), np.float32)


def _derivatives(scores: Floats, labels: Integers) -> tuple[Floats, Floats]:
    """Those of XGBoost's multi:softprob, whose hessian is twice the true diagonal."""
    gradient = softmax(scores)
    hessian = np.maximum(2 * gradient * (1 - gradient), np.float32(1e-16))
    gradient[np.arange(len(labels)), labels] -= 1
    return gradient, hessian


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


def _interleaved(teams: list[_Team], rounds: int, classes: int) -> Trees:
    """The teams' trees in the order in which they grew. XGBoost puts a right child just after the left one."""
    forests = [team.trees() for team in teams[:rounds]]
    roots, columns, values, lefts = [0], [], [], []
    for turn in range(rounds):
        own_turn, team = divmod(turn, len(teams))
        for tree in forests[team][own_turn * classes : (own_turn + 1) * classes]:
            children = np.array(tree["left_children"])
            columns.append(np.where(children >= 0, teams[team].columns[tree["split_indices"]], -1))
            lefts.append(np.where(children >= 0, children + roots[-1], 0))
            values.append(tree["split_conditions"])
            roots.append(roots[-1] + len(children))
    return Trees(
        roots=np.array(roots[:-1], np.int32),
        votes=np.tile(np.arange(classes, dtype=np.int32), rounds),
        columns=np.concatenate(columns).astype(np.int32),
        values=np.concatenate(values).astype(np.float32),
        lefts=np.concatenate(lefts).astype(np.int32),
    )
