"""--task classify"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pixhop.arrays import Array, Pixels
from pixhop.cli.output import table
from pixhop.cli.tasks.base import Facts, Outcome, Task, Training
from pixhop.cli.tasks.scoring import for_verification, unlearned
from pixhop.data.dataset import NO_LABELS, Dataset, Split, class_numbers, some
from pixhop.data.pictures import Pictures
from pixhop.data.splitting import Roles, further_folds, roles
from pixhop.data.values import look_measured
from pixhop.errors import PixhopError, require
from pixhop.inference import decisions
from pixhop.model.model import Model
from pixhop.options import Options
from pixhop.report.wording import percent

if TYPE_CHECKING:
    from pixhop.export.verification import Verification
    from pixhop.learn.pipeline import Trained

_MOST_CLASSES_SHOWN = 20
_POOR, _LEAST_PHOTOGRAPH = 0.9, 32  # an accuracy, and pixels a side


class Classify(Task):
    columns = "label", "confidence"

    def roles(self, dataset: Dataset, where: str, options: Options) -> Roles:
        hint = "To find defects after learning from good pictures alone, give --task anomaly"
        require(dataset.classes, f"{where}: {NO_LABELS}. {hint}")
        found = _listed(dataset)
        require(
            len(dataset.classes) > 1,
            f"{where}: there is only one class, {found}, and training needs two or more. {hint}",
        )
        if options.task is None and look_measured(dataset.class_counts()):
            raise PixhopError(
                f"{where}: its {len(dataset.classes):,} labels look like measurements ({some(dataset.classes)}): "
                "give --task regression to read them as numbers, or --task classify to keep them as classes"
            )
        return roles(dataset, options.seed)

    def score(self, training: Training, trained: "Trained", seconds: float) -> Outcome:
        from pixhop.report.robustness import Robustness
        from pixhop.report.scores import Score, class_rows

        dataset, (train, _, scored, part), seed = training.dataset, training.roles, training.options.seed
        score = Score.of(trained.model, scored, part, training.cluster)
        if part == "held-out":
            folds = further_folds(dataset.train, seed, seconds)
            score = score.cross_validated(folds, partial(self.fit, training), training.cluster)
        classes, guesses = score.evaluation.by_class, part == "held-out" and dataset.train.guessed.any()
        robustness = Robustness.of(trained.model, scored, training.cluster)
        lines = [
            f"Classes: {_listed(dataset)}",
            f"Trained on {len(train):,} pictures of {len(classes):,} classes in {seconds:.1f} s",
            *([f"The {_MOST_CLASSES_SHOWN} lowest recalls:"] if len(classes) > _MOST_CLASSES_SHOWN else []),
            *table(class_rows(score.evaluation.worst_first[:_MOST_CLASSES_SHOWN])),
            *score.lines(),
            *(["Only names that a person gave were scored"] if guesses else []),
            *robustness.lines(),
            *_advice(training.options, trained.model, train.inputs, score.evaluation.accuracy),
        ]
        problems = dataset.problems + score.problems
        report = partial(
            _report,
            name=dataset.name,
            score=score,
            train=train,
            problems=problems,
            history=trained.history,
            seed=seed,
            robustness=robustness,
        )
        facts = {**score.summary(), "class_counts": dataset.class_counts(), "robustness": robustness.summary()}
        return Outcome(facts, lines, score.problems, report)

    def evaluate(self, model: Model, data: str, label_column: str | None, unseen: bool, for_report: bool) -> Outcome:
        from pixhop.data.loading import load_scored
        from pixhop.report.scores import Score, class_rows

        loaded = load_scored(data, model.head.classes, label_column, with_train=for_report)
        name, part, scored, train, problems, _ = unlearned(loaded, model, data, unseen)
        score = Score.of(model, scored, part)
        problems += score.problems
        lines = [*table(class_rows(score.evaluation.by_class)), "", *score.lines()]
        report = partial(_report, name=name, score=score, train=train, problems=problems)
        return Outcome({**score.summary(), "confusion": score.evaluation.confusion}, lines, problems, report)

    def outputs(self, model: Model, pixels: Pixels) -> Array:
        return decisions(model, pixels)

    def answer(self, model: Model, outputs: Array, min_confidence: float) -> Facts:
        guess = model.head.classes[outputs["guess"]]
        confidence = round(float(outputs["probabilities"][outputs["guess"]]), 7)
        if outputs["unknown"] or confidence < min_confidence:
            return {"label": "unknown" if outputs["unknown"] else "unsure", "confidence": confidence, "guess": guess}
        return {"label": guess, "confidence": confidence}

    def cells(self, answer: Facts) -> tuple[object, ...]:
        return answer["label"], f"{answer['confidence']:.3f}"

    def verification_split(self, model: Model, data: str, label_column: str | None) -> Split:
        """With labels in the model's numbering. -1 marks the pictures that are not to be scored."""
        from pixhop.data.loading import load_dataset

        dataset = load_dataset(data, label_column=label_column)
        split, scored = for_verification(dataset, model, data)
        if split.labels is None:
            return split
        labels = class_numbers(dataset.classes, model.head.classes)[split.labels]
        return replace(split, labels=np.where(scored, labels, -1))

    def verified(self, verification: "Verification", split: Split) -> tuple[Facts, list[str]]:
        same, agreement = (verification.labels == verification.expected).sum(), percent(verification.agreement, 2)
        lines = [f"It gives Python's label for {same:,} of {len(split):,} pictures ({agreement})"]
        if verification.explained:
            lines.append(f"Rounding at a threshold or a tie explains the other label of {verification.explained:,}")
        facts: Facts = {"n_scored": 0, "accuracy": None, "python_accuracy": None}
        if split.labels is not None and (known := split.labels >= 0).any():
            own, python = (float((labels == split.labels)[known].mean()) for labels in verification.guesses)
            lines.append(f"Accuracy {percent(own, 2)} on {known.sum():,} of them, and {percent(python, 2)} in Python")
            facts = {"n_scored": known.sum(), "accuracy": own, "python_accuracy": python}
        return facts, lines


def _advice(options: Options, model: Model, pictures: Pictures, accuracy: float) -> list[str]:
    if options.pretrained and "weights" not in model.settings:
        return ["The pretrained network did not fit or did not validate best, so the model has hops of its own"]
    photographs = pictures.shape[2] == 3 and min(pictures.shape[:2]) >= _LEAST_PHOTOGRAPH
    limited = options.preset in ("tiny", "paper") or options.max_flash or options.max_ram or options.max_instructions
    if photographs and accuracy < _POOR and not (options.pretrained or limited):
        return ["If these are everyday photographs, --pretrained is likely to do better (it downloads 15 MB once)"]
    return []


def _listed(dataset: Dataset) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in dataset.class_counts().items())


def _report(path: Path, **findings: Any) -> None:
    from pixhop.report.classifier import Findings, write_report

    write_report(path, Findings(**findings))


TASK = Classify()
