"""A classifier's score as the commands give it: cross-validated where a class is too small to hold out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from pixhop.dask_cluster import Cluster
from pixhop.data.dataset import Problem, Split, counted
from pixhop.model.model import Model
from pixhop.report.evaluation import ClassFigures, Evaluation, evaluate, pooled
from pixhop.report.operating_point import TradeOff
from pixhop.report.wording import between, percent

if TYPE_CHECKING:
    from pixhop.learn.pipeline import Trained


class Fold(NamedTuple):
    model: Model
    scored: Split
    evaluation: Evaluation


@dataclass(frozen=True, eq=False)
class Score:
    part: str  # what the scored pictures are, such as "test" or "held-out"
    folds: Sequence[Fold]  # the first is the saved model's, and any others are cross-validation's

    @classmethod
    def of(cls, model: Model, scored: Split, part: str, cluster: Cluster | None = None) -> Self:
        return cls(part, [Fold(model, scored, evaluate(model, scored, cluster))])

    def cross_validated(
        self, folds: Iterable[tuple[Split, Split]], fit: Callable[[Split], "Trained"], cluster: Cluster | None = None
    ) -> Self:
        """With a further fold for each pair of rows to train on and rows to score."""
        more = [self.of(fit(train).model, scored, self.part, cluster).folds[0] for train, scored in folds]
        return type(self)(self.part, [*self.folds, *more])

    @cached_property
    def evaluation(self) -> Evaluation:
        return pooled([fold.evaluation for fold in self.folds])

    @cached_property
    def trade(self) -> TradeOff | None:
        point = self.folds[0].model.head.operating_point
        return TradeOff.of(point, self.evaluation) if point else None

    @property
    def problems(self) -> list[Problem]:
        names = tuple(str(each.name) for each in self.evaluation.by_class if not each.pictures)
        summary = f"no picture was scored for {len(names):,} of the {len(self.evaluation.classes):,} classes"
        return [Problem("unscored", summary, names)] if names else []

    def summary(self) -> dict[str, Any]:
        evaluation, own = self.evaluation, self.folds[0].evaluation
        folds = {"folds": len(self.folds), "n_scored": len(evaluation), "saved_model_accuracy": own.accuracy}
        return {
            "accuracy": evaluation.accuracy,
            "unknown_share": evaluation.unknown_share,
            "accuracy_interval": evaluation.interval,
            "balanced_accuracy": evaluation.balanced_accuracy,
            "n_test": len(own),
            "scored_on": self.part,
            "classes": evaluation.classes,
            "recalls": [each.recall for each in evaluation.by_class],
            "recall_counts": [each.pictures for each in evaluation.by_class],
            "recall_intervals": [each.interval for each in evaluation.by_class],
            "cross_validation": folds if len(self.folds) > 1 else None,
            "operating_point": self.trade and self.trade._asdict(),
        }

    def lines(self) -> list[str]:
        evaluation = self.evaluation
        pictures, interval = counted(len(evaluation), f"{self.part} picture"), between(evaluation.interval, 2)
        lines = [
            f"Accuracy {percent(evaluation.accuracy, 2)} on {pictures} (95% interval {interval})",
            f"Balanced accuracy {percent(evaluation.balanced_accuracy, 2)}"
            + "".join(f", but {problem}" for problem in self.problems),
        ]
        if self.folds[0].model.head.novelty:
            lines.append(f"Unknown {percent(evaluation.unknown_share, 2)}; the accuracies count their best class")
        lines += self.trade.lines() if self.trade else []
        if len(self.folds) > 1:
            lines.append(
                f"A class is too small to score once, so these figures pool {len(self.folds)} folds of cross-validation"
            )
        return lines


def class_rows(classes: Iterable[ClassFigures]) -> list[tuple[object, ...]]:
    """A table of recalls, with its header."""
    rows = (
        (each.name, f"{each.pictures:,}", percent(each.recall), between(each.interval), percent(each.precision))
        for each in classes
    )
    return [("class", "scored", "recall", "95% interval", "precision"), *rows]
