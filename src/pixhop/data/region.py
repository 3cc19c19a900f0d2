"""Pictures as training sees them through a region of interest."""

from dataclasses import dataclass, replace
from typing import Any, Self

from pixhop.arrays import Array, Integers, Pixels, Shape
from pixhop.dask_cluster import Cluster
from pixhop.data import ranges
from pixhop.data.dataset import Split
from pixhop.data.decoding import PHOTO_PIXELS, PHOTO_SIDE
from pixhop.data.pictures import Pictures, Rows
from pixhop.model.preparation import Preparation
from pixhop.options import Roi


@dataclass(eq=False)
class RegionPictures(Pictures):
    """They have the region's shape and are always prepared from it, so no learner needs to know of it."""

    whole: Pictures
    roi: Roi

    def __len__(self) -> int:
        return len(self.whole)

    @property
    def shape(self) -> Shape:
        height, width, channels = self.whole.shape
        # A photograph was shrunk for its first look. Its region is read with more detail.
        scale = (PHOTO_PIXELS / (height * width)) ** 0.5 if min(height, width) == PHOTO_SIDE else 1
        return max(1, round(height * scale * self.roi[3])), max(1, round(width * scale * self.roi[2])), channels

    @property
    def range(self) -> ranges.Range:
        return self.whole.range

    @property
    def names(self) -> list[str]:
        return self.whole.names

    def take(self, rows: Rows) -> Self:
        return replace(self, whole=self.whole.take(rows))

    def prepared(self, preparation: Preparation) -> Pixels:
        return self.whole.prepared(replace(preparation, roi=self.roi))

    def salvaged(self, preparation: Preparation) -> tuple[Pixels, dict[int, Any]]:
        return self.whole.salvaged(replace(preparation, roi=self.roi))

    def cached(self) -> Self:
        return replace(self, whole=self.whole.cached())

    def fingerprints(self, cluster: Cluster | None = None) -> Integers:
        return self.whole.fingerprints(cluster)

    def thumbnails(self, cluster: Cluster | None = None) -> Array:
        return self.whole.thumbnails(cluster)


def within(split: Split, roi: Roi | None) -> Split:
    return replace(split, inputs=RegionPictures(split.inputs, roi)) if roi else split
