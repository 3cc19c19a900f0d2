"""What every task has to offer. `predict` has to start quickly, so a task imports the rest inside its methods."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias

from pixhop.arrays import Array, Pixels
from pixhop.cli.output import show, warn
from pixhop.dask_cluster import Cluster
from pixhop.data.dataset import Dataset, Problem, Split
from pixhop.data.pictures import Pictures
from pixhop.data.splitting import Roles
from pixhop.model.model import Model
from pixhop.options import Options

if TYPE_CHECKING:
    from pixhop.export.verification import Verification
    from pixhop.learn.pipeline import Trained

Facts: TypeAlias = dict[str, Any]  # as --json prints them


@dataclass(frozen=True, eq=False)
class Training:
    dataset: Dataset
    roles: Roles
    options: Options
    cluster: Cluster | None


class Outcome(NamedTuple):
    """What `train` or `evaluate` has to say."""

    facts: Facts
    lines: list[str]
    problems: list[Problem]
    write_report: Callable[[Path], None]

    def show(self, report: Path | None, as_json: bool, earlier: Sequence[Problem] = ()) -> None:
        """The `earlier` problems have been warned of, and are only listed in the JSON."""
        warn(*self.problems)
        if report:
            self.write_report(report)
        facts = {**self.facts, "problems": [vars(each) for each in (*earlier, *self.problems)]}
        show(facts, as_json, [*self.lines, *([f"Wrote {report}"] if report else [])])


class Task(ABC):
    columns: ClassVar[tuple[str, ...]]  # of predict's CSV, between the path and the error

    # pixhop train

    def read(self, load: Callable[..., Dataset], data: list[str], test: str | None) -> Dataset:
        """`load` is `load_dataset` with the command's options, of which `test` is one."""
        return load(*data)

    @abstractmethod
    def roles(self, dataset: Dataset, where: str, options: Options) -> Roles:
        """Which pictures train and which score. It refuses data that the task cannot learn from."""

    def fit(self, training: Training, split: Split) -> "Trained":
        from pixhop.learn.pipeline import train

        return train(split, training.dataset.classes, training.options, training.roles.validation, training.cluster)

    @abstractmethod
    def score(self, training: Training, trained: "Trained", seconds: float) -> Outcome: ...

    # pixhop evaluate

    @abstractmethod
    def evaluate(
        self, model: Model, data: str, label_column: str | None, unseen: bool, for_report: bool
    ) -> Outcome: ...

    # pixhop predict

    def outputs(self, model: Model, pixels: Pixels) -> Array:
        """A row for each prepared picture. This may run on a Dask worker."""
        return model(pixels)

    @abstractmethod
    def answer(self, model: Model, outputs: Array, min_confidence: float) -> Facts:
        """The `columns`, and any further keys for JSON, from one row of `outputs`."""

    @abstractmethod
    def cells(self, answer: Facts) -> tuple[object, ...]:
        """An answer as a person reads it."""

    def explain(self, path: Path, model: Model, picture: Pictures, prepared: Pixels) -> None:
        """Write a PNG of what decided one picture."""
        from pixhop.report.explain import write_explanation

        write_explanation(path, model, prepared)

    # pixhop export --verify

    @abstractmethod
    def verification_split(self, model: Model, data: str, label_column: str | None) -> Split:
        """The pictures to run the export on, with whatever labels `verified` needs."""

    @abstractmethod
    def verified(self, verification: "Verification", split: Split) -> tuple[Facts, list[str]]:
        """How far the export agrees with Python, and how well each does."""
