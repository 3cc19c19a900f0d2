"""The report of `train` and `evaluate` on a regressor."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import PercentFormatter

from pixhop.arrays import Pixels
from pixhop.data.dataset import Problem
from pixhop.export.footprint import footprint
from pixhop.report.explain import explained
from pixhop.report.page import GREY, chart, write_page
from pixhop.report.photographs import photograph
from pixhop.report.readings import Readings

_WORST, _PHOTOGRAPH_SIDE = 12, 320


class Example(NamedTuple):
    name: str
    value: float
    answer: float
    error: float
    photograph: Pixels
    explained: Pixels


def write_report(path: str | os.PathLike[str], *, name: str, readings: Readings, problems: Sequence[Problem]) -> None:
    write_page(
        path,
        "regressor.html",
        title=f"{name}: how the regressor does",
        readings=readings,
        figures=readings.summary(),
        model=readings.model,
        problems=problems,
        footprint=footprint(readings.model),
        scatter=_scatter(readings),
        tolerances=_tolerances(readings),
        worst=[_example(readings, row) for row in np.argsort(-readings.errors, kind="stable")[:_WORST]],
    )


def _example(readings: Readings, row: int) -> Example:
    model, one = readings.model, readings.scored.inputs.take([row])
    assert model.preparation
    whole = photograph(one, model.preparation, _PHOTOGRAPH_SIDE)
    picture, numbers = one.prepared(model.preparation)[0], (readings.values, readings.answers, readings.errors)
    value, answer, error = (float(each[row]) for each in numbers)
    return Example(one.names[0], value, answer, error, whole, explained(model, picture))


def _scatter(readings: Readings) -> Any:
    """With a period, an answer is drawn on the turn that is nearest to the true value."""
    axes, values = chart("true value", "answer", (4.6, 4.2)), readings.values
    axes.axline((values[0], values[0]), slope=1, color=GREY, linewidth=0.8)
    axes.scatter(values, values + readings.differences, 10, alpha=0.6, linewidths=0, rasterized=True)
    return axes.figure


def _tolerances(readings: Readings) -> Any:
    axes, shares = chart("tolerance", "pictures within it", (4.6, 4.2)), np.linspace(0, 0.99, 100)
    axes.plot(np.quantile(readings.errors, shares), shares)
    axes.set(xlim=(0, None), ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return axes.figure
