"""Any number of pictures through a model, in bounded memory."""

import math
from collections.abc import Iterator

from pixhop import progress, threads
from pixhop.arrays import Floats
from pixhop.data.pictures import Pictures
from pixhop.model.model import Model
from pixhop.model.preparation import Preparation

_SLICE_BYTES = 32 << 20
_SLICE_ROWS = 4096


def slices(count: int, preparation: Preparation) -> list[slice]:
    """Spans of pictures to prepare at a time. No pictures make one empty span."""
    return threads.spans(max(count, 1), min(_SLICE_ROWS, _SLICE_BYTES // math.prod(preparation.shape)))


def probabilities_in_slices(model: Model, pictures: Pictures) -> Iterator[Floats]:
    assert model.preparation
    for span in progress.track(slices(len(pictures), model.preparation), "Scoring"):
        yield model.probabilities(pictures.take(span).prepared(model.preparation))
