"""A detector's scores on labelled pictures, and the figures that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.metrics import roc_auc_score

from pixhop import inference
from pixhop.arrays import Array, Integers, Pixels
from pixhop.dask_cluster import Cluster
from pixhop.data.dataset import Label, Split, counted
from pixhop.data.defects import Masks
from pixhop.model.heads.detector import HIGHEST_SCORE, Detector
from pixhop.model.model import Model
from pixhop.report.defect_map import pixel_scores
from pixhop.report.evaluation import share_interval
from pixhop.report.wording import between, percent


class Flagged(NamedTuple):
    """How many of some pictures are above the threshold."""

    name: Label
    pictures: int
    flagged: int
    share: float | None  # None without pictures
    interval: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Detection:
    model: Model[Detector]
    split: Split
    part: str  # what the split is called
    kinds: Sequence[Label]  # that `truth` counts through; the first is the good one
    truth: Integers
    scores: Integers
    pixel_auroc: float | None
    masks: Masks

    @classmethod
    def of(
        cls,
        model: Model[Detector],
        split: Split,
        part: str,
        kinds: Sequence[Label],
        masks: Masks,
        cluster: Cluster | None = None,
    ) -> Self:
        assert split.labels is not None
        distances = inference.outputs(model, split.inputs, cluster, Model.features)
        pixel_auroc = _pixel_auroc(model, distances, split.inputs.names, split.labels, masks)
        return cls(model, split, part, kinds, split.labels, model.head(distances)[:, 0], pixel_auroc, masks)

    @property
    def auroc(self) -> float | None:
        """The chance that a defective picture scores higher than a good one."""
        both = 0 < np.count_nonzero(self.truth) < len(self.truth)
        return float(roc_auc_score(self.truth > 0, self.scores)) if both else None

    @cached_property
    def false_alarms(self) -> Flagged:
        return self._flagged(self.kinds[0], self.truth == 0)

    @cached_property
    def caught(self) -> Flagged:
        return self._flagged("all defects", self.truth > 0)

    @cached_property
    def by_kind(self) -> list[Flagged]:
        return [self._flagged(self.kinds[kind], self.truth == kind) for kind in np.unique(self.truth) if kind]

    def ranked(self, defective: bool) -> Integers:
        """The defective rows from the lowest score up, or the good ones from the highest down."""
        rows = np.flatnonzero((self.truth > 0) == defective)
        return rows[np.argsort(self.scores[rows] * (1 if defective else -1), kind="stable")]

    def summary(self, misses: int = 10) -> dict[str, Any]:
        threshold = self.model.head.threshold
        missed = [row for row in self.ranked(defective=True)[:misses] if self.scores[row] <= threshold]
        names = self.split.inputs.names
        return {
            "auroc": self.auroc,
            "pixel_auroc": self.pixel_auroc,
            "false_alarm_rate": self.false_alarms.share,
            "catch_rate": self.caught.share,
            "catch_rate_by_kind": {str(each.name): each.share for each in self.by_kind},
            "threshold": threshold,
            "worst_misses": [{"path": names[row], "score": self.scores[row]} for row in missed],
            "n_test": len(self.truth),
            "scored_on": self.part,
        }

    def rows(self) -> list[tuple[object, ...]]:
        """A table with its heading."""
        cells = (
            (each.name, f"{each.pictures:,}", f"{each.flagged:,}", percent(each.share), between(each.interval))
            for each in (self.false_alarms, *self.by_kind)
        )
        return [("kind", "pictures", "flagged", "share", "95% interval"), *cells]

    def lines(self) -> list[str]:
        rates = [f"{percent(self.false_alarms.share)} false alarms"] if self.false_alarms.pictures else []
        rates += [f"{percent(self.caught.share)} of the defects caught"] if self.caught.pictures else []
        areas = {"AUROC": self.auroc, "pixel AUROC": self.pixel_auroc}
        found = ", ".join(f"{name} {value:.3f}" for name, value in areas.items() if value is not None)
        scored = counted(len(self.truth), f"{self.part} picture")
        headline = f"On {scored}, above the threshold of {self.model.head.threshold}: {', '.join(rates)}"
        return [headline, found] if found else [headline]

    def _flagged(self, name: Label, rows: Array) -> Flagged:
        above = self.scores[rows] > self.model.head.threshold
        if not len(above):
            return Flagged(name, 0, 0, None, None)
        interval = share_interval(above, self.split.groups[rows])
        return Flagged(name, len(above), int(above.sum()), float(above.mean()), interval)


def _pixel_auroc(
    model: Model[Detector], distances: Pixels, names: list[str], truth: Integers, masks: Masks
) -> float | None:
    """Over the prepared pixels of the good pictures and of those with a mask. Scores are counted, not kept."""
    assert model.preparation
    if not any(map(masks.has, names)):
        return None
    counts, tally = np.zeros((2, HIGHEST_SCORE + 1)), partial(np.bincount, minlength=HIGHEST_SCORE + 1)
    for own, name, kind in zip(distances, names, truth, strict=True):
        mask = masks.of(name, model.preparation) if kind else np.zeros(model.preparation.shape[:2], bool)
        if mask is not None:
            scores = np.rint(pixel_scores(model, own)).astype(np.intp)
            counts += tally(scores[~mask]), tally(scores[mask])
    defective, scores = np.indices(counts.shape).reshape(2, -1)
    return float(roc_auc_score(defective, scores, sample_weight=counts.ravel())) if counts.any(axis=1).all() else None
