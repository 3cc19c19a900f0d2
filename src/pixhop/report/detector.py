"""The report on a detector."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pixhop.arrays import Integers, Pixels
from pixhop.data.dataset import Label, Problem, Split
from pixhop.export.footprint import footprint
from pixhop.report.defect_map import explained
from pixhop.report.detection import Detection
from pixhop.report.page import GREEN, GREY, ORANGE, chart, write_page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EXAMPLES, _SIDE = 6, 400
_FALSE_ALARM_RATES = 0, 0.01, 0.02, 0.05, 0.1, 0.2


class Example(NamedTuple):
    name: str
    kind: Label
    score: int
    photograph: Pixels
    explained: Pixels


class Choice(NamedTuple):
    threshold: int
    false_alarm_rate: float
    catch_rate: float


def write_report(
    path: str | os.PathLike[str],
    name: str,
    detection: Detection,
    problems: Sequence[Problem],
    train: Split | None,
    train_scores: Integers | None,
) -> None:
    """`train` is the good pictures that the model was given, if they are at hand."""

    def examples(split: Split, scores: Integers, rows: Integers) -> list[Example]:
        assert split.labels is not None
        assert model.preparation
        made = []
        for row in rows[:_EXAMPLES].tolist():
            one, kind = split.inputs.take([row]), split.labels[row]
            mask = detection.masks.of(one.names[0], model.preparation) if kind else None
            pair = explained(model, one, _SIDE, mask, always_ring=True)
            made.append(Example(one.names[0], detection.kinds[kind], scores[row], *pair))
        return made

    model, suspects = detection.model, []
    defective = detection.ranked(defective=True)
    caught = defective[_EXAMPLES:][detection.scores[defective[_EXAMPLES:]] > model.head.threshold]
    if train and train_scores is not None:
        suspects = examples(train, train_scores, np.argsort(-train_scores, kind="stable"))
    write_page(
        path,
        "detector.html",
        title=name,
        model=model,
        detection=detection,
        memory=footprint(model),
        problems=problems,
        histogram=_histogram(detection),
        choices=_choices(detection),
        misses=examples(detection.split, detection.scores, defective),
        caught=examples(detection.split, detection.scores, caught[:: len(caught) // _EXAMPLES or 1]),
        alarms=examples(detection.split, detection.scores, detection.ranked(defective=False)),
        suspects=suspects,
    )


def _histogram(detection: Detection) -> "Figure":
    axes, scores, threshold = chart("score", "pictures"), detection.scores, detection.model.head.threshold
    edges = np.histogram_bin_edges(np.r_[scores, threshold], 40).tolist()
    axes.hist(scores[detection.truth == 0], edges, color=GREEN, alpha=0.7, label="good")
    axes.hist(scores[detection.truth > 0], edges, color=ORANGE, alpha=0.7, label="defective")
    axes.axvline(threshold, color=GREY, linestyle="--", label="threshold")
    axes.locator_params("y", integer=True)
    axes.legend(frameon=False)
    return axes.figure  # type: ignore[return-value]


def _choices(detection: Detection) -> list[Choice]:
    """What other thresholds would do to the scored pictures."""
    good, defective = detection.scores[detection.truth == 0], detection.scores[detection.truth > 0]
    if not len(good) or not len(defective):
        return []
    others = np.quantile(good, 1 - np.array(_FALSE_ALARM_RATES), method="higher").tolist()
    thresholds = sorted({*others, detection.model.head.threshold}, reverse=True)
    return [Choice(each, float((good > each).mean()), float((defective > each).mean())) for each in thresholds]
