"""What a model's operating point buys and costs on scored pictures."""

from typing import NamedTuple, Self

from pixhop.arrays import Array, Scalar
from pixhop.learn.heads.operating_point import too_few
from pixhop.model.heads.classifier import OperatingPoint
from pixhop.report.evaluation import Evaluation
from pixhop.report.wording import percent


class TradeOff(NamedTuple):
    """Each pair is a share without the operating point and with it, or None where no picture tells."""

    label: Scalar
    asked: float
    warning: str | None  # if there were too few pictures to promise that
    recall: tuple[float | None, ...]
    false_alarm_rate: tuple[float | None, ...]  # of the other classes' pictures, those taken for this one
    accuracy: tuple[float | None, ...]

    @classmethod
    def of(cls, point: OperatingPoint, evaluation: Evaluation) -> Self:
        name, own = evaluation.classes[point.label], evaluation.truth == point.label
        both = evaluation.likeliest, evaluation.answers
        return cls(
            label=name,
            asked=point.recall,
            warning=None if point.is_promised else too_few(point, name),
            recall=tuple(_share(answers[own] == point.label) for answers in both),
            false_alarm_rate=tuple(_share(answers[~own] == point.label) for answers in both),
            accuracy=tuple(_share(answers == evaluation.truth) for answers in both),
        )

    def lines(self) -> list[str]:
        recall, alarms, accuracy = (
            " to ".join(map(percent, pair)) for pair in (self.recall, self.false_alarm_rate, self.accuracy)
        )
        cost = (
            f"Asking for {100 * self.asked:g}% of {self.label} takes its recall from {recall}, "
            f"false alarms from {alarms}, and accuracy from {accuracy}"
        )
        return [cost, *filter(None, [self.warning])]


def _share(hits: Array) -> float | None:
    return float(hits.mean()) if len(hits) else None
