"""A regressor's answers beside the true values, and the figures that sum them up."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.special

from pixhop import inference
from pixhop.arrays import Array
from pixhop.dask_cluster import Cluster
from pixhop.data.dataset import Split, counted
from pixhop.model.heads.regressor import Regressor, differences
from pixhop.model.model import Model
from pixhop.report.wording import percent


@dataclass(frozen=True, eq=False)
class Readings:
    model: Model[Regressor]
    scored: Split
    part: str  # what the scored pictures are, such as "test" or "held-out"
    values: Array  # the true ones
    answers: Array
    unknown: Array  # a mask; these pictures are scored like the rest

    @classmethod
    def of(cls, model: Model[Regressor], scored: Split, part: str, cluster: Cluster | None = None) -> Self:
        assert scored.values is not None
        records = inference.outputs(model, scored.inputs, cluster, inference.decisions)
        return cls(model, scored, part, scored.values, records["value"], records["unknown"])

    @cached_property
    def differences(self) -> Array:
        return differences(self.answers, self.values, self.model.head.period)

    @cached_property
    def errors(self) -> Array:
        return np.abs(self.differences)

    @property
    def interval(self) -> tuple[float, float] | None:
        """Student's 95% interval of the mean error. A group of near-duplicates counts as one observation."""
        groups, mean = np.unique(self.scored.groups, return_inverse=True)[1], self.errors.mean()
        sums = np.bincount(groups, self.errors - mean)
        if len(sums) < 2:
            return None
        deviation = np.sqrt(sums @ sums * len(sums) / (len(sums) - 1)) / len(groups)
        half = scipy.special.stdtrit(len(sums) - 1, 0.975) * deviation
        return float(max(mean - half, 0)), float(mean + half)

    @property
    def constant_error(self) -> float:
        """That of the best answer that ignores the picture."""
        constants = np.quantile(self.values, np.linspace(0, 1, 51))
        return min(float(np.abs(differences(each, self.values, self.model.head.period)).mean()) for each in constants)

    @property
    def share(self) -> str:
        """The mean error in words that need no unit."""
        (low, high), period = self.model.head.span, self.model.head.period
        share = self.errors.mean() / (period or high - low or np.inf)
        return f"{percent(share, 2)} of the {'period' if period else 'range'}"

    def summary(self) -> dict[str, Any]:
        return {
            "mean_absolute_error": self.errors.mean(),
            "mean_absolute_error_interval": self.interval,
            "median_absolute_error": np.median(self.errors),
            "root_mean_squared_error": np.sqrt(np.mean(self.errors**2)),
            "error_95": np.quantile(self.errors, 0.95),
            "largest_error": self.errors.max(),
            "constant_error": self.constant_error,
            "unknown_share": self.unknown.mean(),
            "period": self.model.head.period,
            "n_test": len(self.errors),
            "scored_on": self.part,
        }

    def lines(self) -> list[str]:
        mean, (median, most, worst) = self.errors.mean(), np.quantile(self.errors, [0.5, 0.95, 1])
        interval = " (95% interval {:.3g} to {:.3g})".format(*self.interval) if self.interval else ""
        lines = [
            f"Mean absolute error {mean:.3g} on {counted(len(self.errors), f'{self.part} picture')}{interval}",
            f"That is {self.share}; the best constant answer is off by {self.constant_error:.3g}",
            f"Half of the errors are within {median:.3g}, 95% are within {most:.3g}, and the largest is {worst:.3g}",
        ]
        if self.unknown.any():
            lines.append(f"Unknown {percent(self.unknown.mean(), 2)}; the errors count those too")
        return lines
