"""The report of `train` and `evaluate`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pixhop.arrays import Integers, Pixels, Scalar
from pixhop.data.dataset import Problem, Split
from pixhop.export.footprint import footprint
from pixhop.learn.heads.cascade import History
from pixhop.model.model import Model
from pixhop.model.stages.hop import Hop
from pixhop.report import baseline, classifier_charts
from pixhop.report.evaluation import Evaluation
from pixhop.report.explain import heat_map, overlay
from pixhop.report.history import replayed
from pixhop.report.page import write_page

_THRESHOLDS = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
_MISTAKES, _SUCCESSES, _PAIRS, _FILTERS = 20, 10, 12, 96
_CLASSES_ON_A_SCREEN = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class Findings:
    name: str  # of the data
    model: Model
    part: str  # what the scored pictures are, such as "test" or "held-out"
    scored: Split
    evaluation: Evaluation
    train: Split | None = None  # for the baseline to learn from
    problems: Sequence[Problem] = ()
    history: History | None = None  # only training has one
    seed: int = 0


class Example(NamedTuple):
    name: str
    truth: Scalar
    answer: Scalar
    confidence: float
    picture: Pixels
    explained: Pixels


class Cell(NamedTuple):
    """One that is not zero, in a row of the confusion matrix. Leaving out the rest keeps many classes light."""

    gap: int  # empty cells before it
    column: int
    pictures: int
    share: float  # of its row


def write_report(path: str | os.PathLike[str], findings: Findings) -> None:
    model, evaluation = findings.model, findings.evaluation
    assert model.preparation
    history = findings.history or replayed(model, findings.scored)
    surest = np.argsort(-evaluation.confidences, kind="stable")
    wrong, right = surest[~evaluation.right[surest]], surest[evaluation.right[surest]]
    best_of_each_class = right[np.unique(evaluation.truth[right], return_index=True)[1]]
    rival = findings.train and baseline.fit_baseline(findings.train, findings.scored, model.preparation, findings.seed)
    many_classes, filters = len(model.head.classes) > _CLASSES_ON_A_SCREEN, _filters(model)
    write_page(
        path,
        "classifier.html",
        title=f"{findings.name}: how the classifier does",
        findings=findings,
        model=model,
        evaluation=evaluation,
        baseline=rival,
        baseline_settings=baseline,
        matrix=[_cells(row) for row in evaluation.confusion],
        overview=classifier_charts.confusion(evaluation) if many_classes else None,
        pairs=_commonest_pairs(evaluation),
        n_wrong=len(wrong),
        mistakes=_examples(findings, wrong[:_MISTAKES]),
        successes=_examples(findings, best_of_each_class[:_SUCCESSES]),
        thresholds=[(threshold, *evaluation.kept(threshold)) for threshold in _THRESHOLDS],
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


def _examples(findings: Findings, rows: Integers) -> list[Example]:
    model, evaluation, pictures = findings.model, findings.evaluation, findings.scored.inputs.take(rows)
    return [
        Example(
            name=name,
            truth=model.head.classes[evaluation.truth[row]],
            answer=model.head.classes[evaluation.answers[row]],
            confidence=float(evaluation.confidences[row]),
            picture=picture,
            explained=overlay(picture, heat_map(model, picture)),
        )
        for row, name, picture in zip(rows, pictures.names, pictures.prepared(model.preparation), strict=True)
    ]


def _filters(model: Model) -> list[Pixels]:
    """Those of the first hop that sees more than one pixel, each scaled on its own so that zero is mid-grey."""
    hop = next((each for each in model.stages if isinstance(each, Hop) and each.window > 1), None)
    if not hop or hop.weights.shape[2] not in (1, 3):
        return []
    filters = np.moveaxis(hop.real_weights, 3, 0)
    return [(127.5 + 127.5 * weights / (np.abs(weights).max() or 1)).astype(np.uint8) for weights in filters]
