"""What fitting a head gives."""

import math
from dataclasses import dataclass, field
from typing import Generic, NamedTuple

import numpy as np

from pixhop.arrays import Array
from pixhop.learn.heads.boosting import Curve
from pixhop.model.model import HeadType


@dataclass(frozen=True, eq=False, kw_only=True)
class History:
    """What training saw. The DFT losses, one for each column and not sorted, are the last round's."""

    raw_losses: Array = field(default_factory=lambda: np.zeros(0))
    generated_losses: Array = field(default_factory=lambda: np.zeros(0))
    curves: tuple[Curve, ...] = ()  # one for each round that tried trees


class Fitted(NamedTuple, Generic[HeadType]):
    head: HeadType
    history: History | None = None
    loss: float = math.inf  # on the held-out pictures, before it learned from them; heads of one kind compare by it
