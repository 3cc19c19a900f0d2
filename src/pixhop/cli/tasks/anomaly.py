"""--task anomaly"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pixhop import inference
from pixhop.arrays import Array, Integers, Pixels
from pixhop.cli.output import table, warn
from pixhop.cli.tasks.base import Facts, Outcome, Task, Training
from pixhop.cli.tasks.scoring import unlearned
from pixhop.data.dataset import Dataset, Label, Problem, Split, counted, some
from pixhop.data.defects import GOOD, Masks, good_part, kinds_of, renumbered, small_groups
from pixhop.data.pictures import Pictures
from pixhop.data.splitting import FOLDS, Roles, held_out, roles
from pixhop.errors import require
from pixhop.model.heads.detector import LABELS
from pixhop.model.model import Model
from pixhop.options import Options

if TYPE_CHECKING:
    from pixhop.export.verification import Verification
    from pixhop.learn.pipeline import Trained
    from pixhop.report.detection import Detection


@dataclass(frozen=True, eq=False, kw_only=True)
class _InspectionData(Dataset):
    """Its classes are GOOD and then the kinds of defect."""

    good: Label  # what the data call a good part, which is anything if training has only that class
    masks: Masks


class Anomaly(Task):
    columns = "label", "score"

    def read(self, load: Callable[..., Dataset], data: list[str], test: str | None) -> Dataset:
        dataset, masks = load(*data, good_class=GOOD), Masks(data)
        assert dataset.train.labels is not None
        trained_on = dataset.classes[: dataset.train.labels.max() + 1]
        good = trained_on[0] if len(trained_on) == 1 else GOOD
        kinds, numbers = kinds_of(dataset.classes, [good])
        require(
            0 in numbers[: len(trained_on)],
            f"{data[0]}: which of its classes ({some(trained_on)}) is the good one? Name that folder {GOOD}",
        )
        train, validation, scored = (
            split and renumbered(split, numbers) for split in (dataset.train, dataset.validation, dataset.test)
        )
        assert train
        problems = _unless_masks(dataset.problems, masks)
        if test:  # DATA's masks are those of other pictures, which may have the same names
            masks = Masks([test])
            problems = _unless_masks(problems, masks)
        return _InspectionData(
            name=dataset.name, classes=kinds, train=train, validation=validation, test=scored, problems=problems,
            good=good, masks=masks,
        )  # fmt: skip

    def roles(self, dataset: Dataset, where: str, options: Options) -> Roles:
        if dataset.test or dataset.validation:
            return roles(dataset, options.seed)
        split = dataset.train
        held = held_out(None, small_groups(split.groups), 1 / FOLDS, options.seed) | (split.labels != 0)
        return Roles(split.take(~held), None, split.take(held), "held-out")

    def fit(self, training: Training, split: Split) -> "Trained":
        from pixhop.learn.detection import train_detector
        from pixhop.learn.pipeline import Trained

        assert isinstance(training.dataset, _InspectionData)
        model = train_detector(split, training.options, training.roles.validation, training.cluster)
        good = training.dataset.good
        return Trained(model if good in (GOOD, None) else replace(model, settings=model.settings | {GOOD: good}), None)

    def score(self, training: Training, trained: "Trained", seconds: float) -> Outcome:
        from pixhop.report.detection import Detection

        dataset, (train, _, scored, part), model = training.dataset, training.roles, trained.model
        assert isinstance(dataset, _InspectionData)
        detection = Detection.of(model, scored, part, dataset.classes, dataset.masks, training.cluster)
        good, scores, problems = good_part(train), None, []
        if count := int(model.settings["suspects"] or 0):
            scores = inference.outputs(model, good.inputs, training.cluster)[:, 0]
            names = good.inputs.take(np.argsort(-scores, kind="stable")[:count]).names
            problems.append(Problem("suspect", f"did not learn from {counted(count)} unlike the rest", tuple(names)))
        lines = [f"Trained on {counted(len(good), 'good picture')} in {seconds:.1f} s", *_lines(detection)]
        report = partial(_report, dataset.name, detection, dataset.problems + problems, good, scores)
        return Outcome(detection.summary(), lines, problems, report)

    def evaluate(self, model: Model, data: str, label_column: str | None, unseen: bool, for_report: bool) -> Outcome:
        from pixhop.data.loading import load_scored
        from pixhop.report.detection import Detection

        loaded, masks = load_scored(data, _good(model), label_column, for_report, open_classes=True), Masks([data])
        kinds, numbers = kinds_of(loaded.classes, _good(model))
        loaded = unlearned(loaded, model, data, unseen)
        detection = Detection.of(model, renumbered(loaded.split, numbers), loaded.part, kinds, masks)
        train = loaded.train and renumbered(loaded.train, numbers)
        problems, good = _unless_masks(loaded.problems, masks), train and good_part(train)
        report = partial(_report, loaded.name, detection, problems, good, None)
        return Outcome(detection.summary(), _lines(detection), problems, report)

    def answer(self, model: Model, outputs: Array, min_confidence: float) -> Facts:
        (score, x, y), (height, width, _) = outputs.tolist(), model.input_shape
        label = LABELS[score > model.head.threshold]
        return {"label": label, "score": score, "x": round((x + 0.5) / width, 3), "y": round((y + 0.5) / height, 3)}

    def cells(self, answer: Facts) -> tuple[object, ...]:
        return answer["label"], answer["score"]

    def explain(self, path: Path, model: Model, picture: Pictures, prepared: Pixels) -> None:
        from pixhop.report.defect_map import write_defect_map

        write_defect_map(path, model, picture)

    def verification_split(self, model: Model, data: str, label_column: str | None) -> Split:
        """Only agreement is checked. Every score has to be Python's, so the export's figures are the model's."""
        from pixhop.data.loading import load_dataset

        dataset = load_dataset(data, label_column=label_column, good_class=GOOD)
        warn(*_unless_masks(dataset.problems, Masks([data])))
        return dataset.test or dataset.validation or dataset.train

    def verified(self, verification: "Verification", split: Split) -> tuple[Facts, list[str]]:
        same = len(split) - verification.mismatched.sum()
        return {}, [f"It gives Python's label, score and place for {same:,} of {len(split):,} pictures"]


def _good(model: Model) -> tuple[Label, ...]:
    return (model.settings.get(GOOD, GOOD),)


def _unless_masks(problems: list[Problem], masks: Masks) -> list[Problem]:
    """Masks are not left out here."""
    paths = masks.paths
    return [each for each in problems if not (each.kind == "ignored" and paths.issuperset(each.names))]


def _lines(detection: "Detection") -> list[str]:
    return [*table(detection.rows()), *detection.lines()]


def _report(
    name: str, detection: "Detection", problems: list[Problem], good: Split | None, scores: Integers | None, path: Path
) -> None:
    from pixhop.report.detector import write_report

    if good and scores is None:
        scores = inference.outputs(detection.model, good.inputs)[:, 0]
    write_report(path, name, detection, problems, good, scores)


TASK = Anomaly()
