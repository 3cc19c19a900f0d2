"""Values as the learners see them: as labels on a fine scale, and as soft targets over a few bins."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pixhop.arrays import Array, Floats, Integers
from pixhop.data.dataset import Split
from pixhop.errors import require
from pixhop.model.heads.regressor import differences

LEVELS = 4096  # rounding to them adds a mean error of 0.006% of the range


@dataclass(frozen=True)
class Scale:
    """The range of the values. A label counts its LEVELS from the low end."""

    low: float
    high: float
    period: float | None = None

    @classmethod
    def of(cls, values: Array, period: float | None) -> Self:
        low, high = float(values.min()), float(values.max())
        require(low < high, f"every picture to learn from has the value {low:g}, and regression needs two or more")
        if period is None:
            usual = values[~far_out(values)]
            return cls(float(usual.min()), float(usual.max()))
        within = high - low <= period * (1 + 1e-6)
        require(within, f"the values run from {low:g} to {high:g}, which is more than the period of {period:g}")
        start = -period / 2 if -period / 2 * (1 + 1e-6) <= low < 0 else float(np.floor(low / period) * period)
        return cls(start, start + period, float(period))

    def labels(self, values: Array) -> Integers:
        shares = (values - self.low) / (self.high - self.low)
        return np.asarray(np.rint(LEVELS * (shares % 1 if self.period else shares.clip(0, 1))), np.intp)

    def labelled(self, split: Split) -> Split:
        assert split.values is not None
        return replace(split, labels=self.labels(split.values))


@dataclass(frozen=True)
class Bins:
    """Evenly spaced over a Scale. A value's target is a Gaussian bump over them (Imani and White, 2018)."""

    count: int  # within the range
    width: float  # the bump's standard deviation, in bins
    margin: int = 0  # further bins past each end of a range that does not run round, which keep the bumps there whole

    def targets(self, circular: bool) -> Floats:
        """Labels x bins. Each row adds up to one."""
        centres = np.arange(-self.first(circular), self.count + self.first(circular))
        places = np.arange(LEVELS + 1)[:, None] / LEVELS * self.gaps(circular)
        bumps = np.exp(-0.5 * (differences(places, centres, self.count if circular else None) / self.width) ** 2)
        bumps[bumps < 1e-9] = 0  # denormal floats are slow
        return np.asarray(bumps / bumps.sum(axis=1, keepdims=True), np.float32)

    def first(self, circular: bool) -> int:
        """The bin at the low end of the range."""
        return 0 if circular else self.margin

    def gaps(self, circular: bool) -> int:
        """Between bins, from one end of the range to the other."""
        return self.count if circular else self.count - 1


def far_out(values: Array) -> Array:
    """A mask of the values that lie a whole range beyond the middle 98%, as a slip of the decimal point does."""
    low, high = np.quantile(values, 0.01, method="higher"), np.quantile(values, 0.99, method="lower")
    return ((values < 2 * low - high) | (values > 2 * high - low)) & (low < high)
