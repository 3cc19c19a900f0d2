"""The report of `train` and `evaluate` on a classifier."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pixhop.arrays import Integers, Pixels, Scalar
from pixhop.data.dataset import Problem, Split
from pixhop.export.footprint import footprint
from pixhop.learn.heads.fitted import History
from pixhop.model.model import Model
from pixhop.model.stages.hop import Hop
from pixhop.model.stages.integer_hop import IntegerHop
from pixhop.report import baseline, classifier_charts
from pixhop.report.evaluation import Evaluation
from pixhop.report.explain import explained
from pixhop.report.history import replayed
from pixhop.report.page import write_page
from pixhop.report.photographs import photograph
from pixhop.report.robustness import Robustness
from pixhop.report.scores import Fold, Score
from pixhop.report.thresholds import thresholds

_MISTAKES, _SUCCESSES, _PAIRS, _FILTERS = 20, 10, 12, 96
_PHOTOGRAPH_SIDE = 320
_LISTED_PHOTOGRAPHS, _LISTED_SIDE = 300, 128  # about 1.5 MB of the page
_CLASSES_ON_A_SCREEN = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class Findings:
    name: str  # of the data
    score: Score
    train: Split | None = None  # for the baseline to learn from
    problems: Sequence[Problem] = ()
    history: History | None = None  # only training has one
    seed: int = 0
    robustness: Robustness | None = None  # if it was measured already


class Example(NamedTuple):
    name: str
    truth: Scalar
    answer: Scalar
    runner_up: Scalar
    confidence: float
    photograph: Pixels | None = None
    explained: Pixels | None = None


class Cell(NamedTuple):
    """One that is not zero, in a row of the confusion matrix. Leaving out the rest keeps many classes light."""

    gap: int  # empty cells before it
    column: int
    pictures: int
    share: float  # of its row


def write_report(path: str | os.PathLike[str], findings: Findings) -> None:
    (model, scored, _), evaluation = findings.score.folds[0], findings.score.evaluation
    assert model.preparation
    history = findings.history or replayed(model, scored)
    surest = np.argsort(-evaluation.confidences, kind="stable")
    wrong, right = surest[~evaluation.right[surest]], surest[evaluation.right[surest]]
    best_of_each_class = right[np.unique(evaluation.truth[right], return_index=True)[1]]
    rival = findings.train and baseline.fit_baseline(findings.train, scored, model.preparation, findings.seed)
    many_classes, filters = len(model.head.classes) > _CLASSES_ON_A_SCREEN, _filters(model)
    write_page(
        path,
        "classifier.html",
        title=f"{findings.name}: how the classifier does",
        findings=findings,
        model=model,
        evaluation=evaluation,
        robustness=findings.robustness or Robustness.of(model, scored),
        baseline=rival,
        baseline_settings=baseline,
        matrix=[_cells(row) for row in evaluation.confusion],
        overview=classifier_charts.confusion(evaluation) if many_classes else None,
        pairs=_commonest_pairs(evaluation),
        mistakes=_examples(findings.score, wrong[:_MISTAKES], with_map=True),
        every_mistake=_examples(findings.score, wrong, with_map=False),
        successes=_examples(findings.score, best_of_each_class[:_SUCCESSES], with_map=True),
        thresholds=thresholds(evaluation.confidences, evaluation.right),
        coverage=classifier_charts.coverage(evaluation),
        footprint=footprint(model),
        filters=filters[:_FILTERS],
        n_filters=len(filters),
        dft=classifier_charts.dft(history),
        boosting=classifier_charts.boosting(history, len(model.head.classes)),
    )


def _cells(row: Integers) -> list[Cell]:
    columns = np.flatnonzero(row)
    gaps, shares = np.diff(columns, prepend=-1) - 1, row[columns] / max(row.sum(), 1)
    return list(map(Cell, gaps.tolist(), columns.tolist(), row[columns].tolist(), shares.tolist()))


def _commonest_pairs(evaluation: Evaluation) -> list[tuple[Scalar, Scalar, int]]:
    mistakes, classes = evaluation.mistakes, evaluation.classes
    pairs = [(classes[row], classes[column], int(mistakes[row, column])) for row, column in np.argwhere(mistakes)]
    return sorted(pairs, key=lambda pair: -pair[2])[:_PAIRS]


def _examples(score: Score, rows: Integers, with_map: bool) -> list[Example]:
    """Rows of the pooled evaluation. The model that gave an answer is the one that explains it."""
    starts = np.cumsum([0, *(len(fold.scored) for fold in score.folds)])
    folds = np.searchsorted(starts, rows, side="right") - 1
    side = _PHOTOGRAPH_SIDE if with_map else _LISTED_SIDE
    return [
        _example(score.folds[fold], row - starts[fold], side if at < _LISTED_PHOTOGRAPHS else None, with_map)
        for at, (row, fold) in enumerate(zip(rows, folds, strict=True))
    ]


def _example(fold: Fold, row: int, side: int | None, with_map: bool) -> Example:
    model, scored, evaluation = fold
    assert model.preparation
    one = scored.inputs.take([row])
    columns = evaluation.truth, evaluation.answers, evaluation.runners_up
    truth, answer, runner_up = (evaluation.classes[column[row]] for column in columns)
    example = Example(one.names[0], truth, answer, runner_up, float(evaluation.confidences[row]))
    if side:
        example = example._replace(photograph=photograph(one, model.preparation, side))
    if with_map:
        example = example._replace(explained=explained(model, one.prepared(model.preparation)[0]))
    return example


def _filters(model: Model) -> list[Pixels]:
    """Those of the first hop that sees more than one pixel, each scaled on its own so that zero is mid-grey."""
    hop = next((each for each in model.stages if isinstance(each, Hop | IntegerHop) and each.window > 1), None)
    if not hop or hop.weights.shape[2] not in (1, 3):
        return []
    filters = np.moveaxis(hop.weights.astype(np.float32), 3, 0)
    return [(127.5 + 127.5 * weights / (np.abs(weights).max() or 1)).astype(np.uint8) for weights in filters]
