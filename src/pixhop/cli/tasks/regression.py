"""--task regression"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pixhop.arrays import Array, Pixels
from pixhop.cli.tasks.base import Facts, Outcome, Task, Training
from pixhop.cli.tasks.scoring import for_verification, unlearned
from pixhop.data.dataset import NO_VALUES, Dataset, Problem, Split, counted
from pixhop.data.splitting import Roles, roles
from pixhop.errors import require
from pixhop.inference import decisions
from pixhop.model.heads.regressor import differences
from pixhop.model.model import Model
from pixhop.options import Options

if TYPE_CHECKING:
    from pixhop.export.verification import Verification
    from pixhop.learn.pipeline import Trained


class Regress(Task):
    columns = "value", "unknown"

    def read(self, load: Callable[..., Dataset], data: list[str], test: str | None) -> Dataset:
        return load(*data, values=True)

    def roles(self, dataset: Dataset, where: str, options: Options) -> Roles:
        require(dataset.train.values is not None, f"{where}: {NO_VALUES}")
        return roles(dataset, options.seed)

    def score(self, training: Training, trained: "Trained", seconds: float) -> Outcome:
        from pixhop.report.readings import Readings

        dataset, (train, _, scored, part) = training.dataset, training.roles
        assert train.values is not None
        readings = Readings.of(trained.model, scored, part, training.cluster)
        low, high = train.values.min(), train.values.max()
        problems = _far_out_values(train, training.options.period)
        lines = [f"Trained on {counted(len(train))} with values from {low:g} to {high:g} in {seconds:.1f} s"]
        report = partial(_report, name=dataset.name, readings=readings, problems=dataset.problems + problems)
        return Outcome(readings.summary(), lines + readings.lines(), problems, report)

    def evaluate(self, model: Model, data: str, label_column: str | None, unseen: bool, for_report: bool) -> Outcome:
        from pixhop.data.loading import load_scored
        from pixhop.report.readings import Readings

        loaded = load_scored(data, None, label_column, with_train=False)
        name, part, scored, _, problems, _ = unlearned(loaded, model, data, unseen)
        readings = Readings.of(model, scored, part)
        report = partial(_report, name=name, readings=readings, problems=problems)
        return Outcome(readings.summary(), readings.lines(), problems, report)

    def outputs(self, model: Model, pixels: Pixels) -> Array:
        return decisions(model, pixels)

    def answer(self, model: Model, outputs: Array, min_confidence: float) -> Facts:
        return {"value": float(f"{outputs['value']:.12g}"), "unknown": bool(outputs["unknown"])}

    def cells(self, answer: Facts) -> tuple[object, ...]:
        return ("unknown" if answer["unknown"] else f"{answer['value']:g}",)

    def verification_split(self, model: Model, data: str, label_column: str | None) -> Split:
        """NaN marks the pictures that are not to be scored."""
        from pixhop.data.loading import load_dataset

        split, scored = for_verification(load_dataset(data, label_column=label_column, values=True), model, data)
        return split if split.values is None else replace(split, values=np.where(scored, split.values, np.nan))

    def verified(self, verification: "Verification", split: Split) -> tuple[Facts, list[str]]:
        same = len(split) - verification.mismatched.sum()
        lines = [f"It gives Python's value for {same:,} of {counted(len(split))}"]
        facts: Facts = {"agreement": same / len(split), "n_scored": 0, "mean_absolute_error": None}
        if split.values is not None and (known := ~np.isnan(split.values)).any():
            errors = differences(verification.given["value"], split.values, verification.model.head.period)
            error = np.abs(errors[known]).mean()
            lines.append(f"Mean absolute error {error:.3g} on {known.sum():,} of them")
            facts |= {"n_scored": known.sum(), "mean_absolute_error": error}
        return facts, lines


def _far_out_values(train: Split, period: float | None) -> list[Problem]:
    from pixhop.data.overlaps import names_of
    from pixhop.learn.bins import far_out

    assert train.values is not None
    if period or not len(rows := np.flatnonzero(far_out(train.values))):
        return []
    names = (
        f"{name} ({value:g})" for name, value in zip(names_of(train.inputs, rows), train.values[rows], strict=True)
    )
    summary = f"took {counted(len(rows), 'value')} far from all others for the nearest end of the range"
    return [Problem("far-out", summary, tuple(names))]


def _report(path: Path, **findings: Any) -> None:
    from pixhop.report.regressor import write_report

    write_report(path, **findings)


TASK = Regress()
