"""The figures of a classifier's report."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pixhop.learn.heads.fitted import History
from pixhop.report.evaluation import Evaluation
from pixhop.report.page import GREEN, ORANGE, chart

_MOST_POINTS = 400


def coverage(evaluation: Evaluation) -> Any:
    """Accuracy against the share of the pictures kept, as the confidence threshold rises."""
    order = np.argsort(-evaluation.confidences, kind="stable")
    # A threshold cannot part equal confidences, so the curve has points only where they change.
    kept = np.flatnonzero(np.diff(evaluation.confidences[order], append=-1)) + 1
    kept = kept[kept >= len(order) / 20]  # the accuracy of the first few says nothing
    kept = kept[np.unique(np.linspace(0, len(kept) - 1, _MOST_POINTS, dtype=int))]
    axes = chart("pictures kept", "accuracy on those")
    axes.plot(kept / len(order), np.cumsum(evaluation.right[order])[kept - 1] / kept, marker="o", markevery=[-1])
    axes.set_xlim(1.03, 0)
    axes.set_ylim(top=min(axes.get_ylim()[1], 1 + np.ptp(axes.get_ylim()) / 25))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    return axes.figure


def dft(history: History) -> Any:
    axes = chart("features, best first", "DFT loss (lower is better)")
    for name, losses in ("from the hops", history.raw_losses), ("made by the LNT", history.generated_losses):
        if len(losses):
            marker = "." if len(losses) < 30 else ""
            axes.semilogx(np.arange(len(losses)) + 1, np.sort(losses), marker=marker, label=name)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter("")
    axes.legend(frameon=False)
    return axes.figure


def boosting(history: History, classes: int) -> Any:
    """None if no round has a curve."""
    curves = [(number, curve) for number, curve in enumerate(history.curves, 1) if len(curve.errors)]
    if not curves:
        return None
    axes = chart("trees", "error")
    for number, curve in curves:
        trees = np.arange(len(curve.errors)) * classes
        axes.plot(trees, curve.errors, marker="o", markevery=[curve.kept], label=f"round {number}")
    # Without a linear start the first answers are guesses, which would flatten the rest.
    top = max(max(curve.errors[len(curve.errors) // 20 :].max(), curve.errors[curve.kept]) for _, curve in curves)
    axes.set_ylim(max(axes.get_ylim()[0], 0), min(axes.get_ylim()[1], top * 1.2 + 0.005))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if len(curves) > 1:
        axes.legend(frameon=False)
    return axes.figure


def confusion(evaluation: Evaluation) -> Any:
    """Every class at a glance, for when the table no longer fits a screen."""
    rows, columns = np.nonzero(evaluation.confusion)
    shares = evaluation.confusion[rows, columns] / evaluation.confusion.sum(axis=1)[rows]
    count = len(evaluation.classes)
    axes = chart("answer, by number", "true class, by number", (4.6, 4.5))
    colours = np.where(rows == columns, GREEN, ORANGE)
    axes.scatter(columns + 1, rows + 1, max(260 / count, 1.5) ** 2, colours, marker="s", linewidths=0,
                 alpha=0.35 + 0.65 * shares, rasterized=True)  # fmt: skip
    axes.set(xlim=(0.5, count + 0.5), ylim=(count + 0.5, 0.5), aspect=1)
    return axes.figure
