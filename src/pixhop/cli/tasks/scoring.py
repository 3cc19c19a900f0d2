"""Which pictures of DATA a saved model may be scored on, whatever its task."""

from typing import TYPE_CHECKING

import numpy as np

from pixhop.arrays import Array
from pixhop.cli.output import warn
from pixhop.data.dataset import Dataset, Split
from pixhop.data.learned import is_set_aside, scorable
from pixhop.errors import require
from pixhop.model.model import Model

if TYPE_CHECKING:
    from pixhop.data.loading import Scored


def unlearned(scored: "Scored", model: Model, data: str, unseen: bool) -> "Scored":
    """Without the pictures that the model learned from, which become a problem."""
    rows, left_out = scorable(scored.split, model.learned, unseen or is_set_aside(data, scored.part))
    require(rows.any(), f"{data}: nothing is left to score on: {'; '.join(each.summary for each in left_out)}")
    return scored._replace(split=scored.split.take(rows), problems=scored.problems + left_out)


def for_verification(dataset: Dataset, model: Model, data: str) -> tuple[Split, Array]:
    """The pictures to compare an export on, and a mask of those that may be scored as well."""
    warn(*dataset.problems)
    split = dataset.test or dataset.validation or dataset.train
    require(split, f"{data}: there are no pictures to verify on")
    if split.labels is None and split.values is None:
        return split, np.zeros(len(split), bool)
    rows, left_out = scorable(split, model.learned, split is not dataset.train or is_set_aside(data, "labelled"))
    warn(*(each.summary for each in left_out))
    return split, rows
