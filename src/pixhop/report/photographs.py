"""A picture as a report shows it."""

from dataclasses import replace

from pixhop.arrays import Pixels
from pixhop.data.pictures import Pictures
from pixhop.model.preparation import Preparation
from pixhop.reduce.inputs import sized_within


def photograph(picture: Pictures, preparation: Preparation, side: int) -> Pixels:
    """The whole of one picture, at most `side` pixels long, with the black and white of a model's `preparation`."""
    return picture.prepared(replace(sized_within(picture, side), black=preparation.black, white=preparation.white))[0]
