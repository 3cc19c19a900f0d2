"""What a distortion does to a picture's value, found by trying it.

A shift changes a level that is measured against the frame, a zoom changes a size, and a turn moves an angle by a known
amount. The trial is one untrained hop under the regressor's own head, and is scored on pictures that it left out.
"""

import math
from dataclasses import replace

import numpy as np

from pixhop.arrays import Array, Integers, Pixels
from pixhop.data.dataset import Split
from pixhop.learn.augmentation import Distortion
from pixhop.learn.bins import LEVELS
from pixhop.learn.heads.regression import RegressionPlan
from pixhop.learn.presets.geometry import shrunk
from pixhop.learn.presets.trials import untrained_stages
from pixhop.learn.recipe import Recipe
from pixhop.model import extraction
from pixhop.model.heads.regressor import differences
from pixhop.sources.source import Batch, Source
from pixhop.sources.statistics import Moments

FEWEST = 12  # pictures that a verdict needs
_HELD_EVERY = 3
_WINDINGS = (1, -1, 2, -2, 3, -3, 4, -4, 6, -6)  # a needle has 1, a rod 2, a square 4 and a nut 6
_TURNS = 3  # of each picture
_CHANCE, _CHANCE_DEVIATION = 1 / 4, 48**-0.5  # of an answer's distance from a random value, in periods
_SURE = 4  # standard errors
_SURVIVING = 0.5  # of the trial's lead over chance, on turned pictures


class Trial:
    """It learns from two thirds of the sample, and holds out every third picture in the order of the values."""

    def __init__(self, sample: Split, recipe: Recipe, head: RegressionPlan, seed: int) -> None:
        assert sample.labels is not None
        self._size, self._seed = shrunk(*recipe.preparation.shape[:2], 2), seed
        pixels = sample.inputs.prepared(replace(recipe.preparation, height=self._size[0], width=self._size[1]))
        self._stages = untrained_stages(pixels, recipe.ignores, seed)
        self._plan = replace(head, penalties=head.penalties[1:2])
        pictures = Batch(pixels, sample.labels, np.arange(len(sample)))
        held = np.argsort(np.argsort(sample.labels)) % _HELD_EVERY == 1
        self._seen, self._unseen = pictures.take(~held), pictures.take(held)
        self._sums, self._held = self._sums_of(self._seen.x), self._unseen._replace(x=self._features(self._unseen.x))
        self._errors = self._plan.errors(self._sums, self._held)
        self._best = min(self._errors, key=self._errors.__getitem__)

    @property
    def adds_up(self) -> bool:
        """Whether regression on the value itself beats all bins, as it does for a count."""
        return self._best.bins is None

    def error_ratio(self, distortion: Distortion) -> float | None:
        """The error after learning from such copies too, over that without. None if it cannot tell.

        Copies that raise it carry wrong values.
        """
        sums = self._sums + self._sums_of(distortion(self._seed, self._size, self._seen))
        before, after = (min(each.values()) for each in (self._errors, self._plan.errors(sums, self._held)))
        return after / before if before else None

    def winding(self, aspect: float) -> int:
        """The periods that a full clockwise turn adds to a value that runs round, or 0 if it follows no such rule.

        Having learned from plain pictures alone, the trial reads turned ones, and its answers have to move with them.
        """
        scale, turn = self._plan.scale, Distortion(rotation=math.pi, aspect=aspect)
        head = self._plan.head(self._sums, self._best)

        def error(answers: Array, labels: Integers) -> float:
            return float(np.abs(differences(scale.labels(answers), labels, LEVELS)).mean()) / LEVELS

        turned = Batch.joined([self._unseen] * _TURNS)._replace(ids=np.arange(_TURNS * len(self._held.y)))
        answers = head(self._features(turn(self._seed, self._size, turned)))
        leads = {
            winding: _CHANCE - error(answers, replace(turn, winding=winding).labels(self._seed, turned.y, turned.ids))
            for winding in _WINDINGS
        }
        best, plain = max(leads, key=leads.__getitem__), _CHANCE - error(head(self._held.x), self._held.y)
        return best * (leads[best] > max(_SURVIVING * plain, _SURE * _CHANCE_DEVIATION / math.sqrt(len(answers))))

    def _features(self, pixels: Pixels) -> Array:
        return extraction.features(self._stages, pixels)

    def _sums_of(self, pixels: Pixels) -> Moments:
        return self._plan.sums(Source.of(self._features(pixels), self._seen.y))
