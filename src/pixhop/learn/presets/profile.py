"""The data profile: what may vary in a set of pictures without changing the answer."""

import math
from dataclasses import dataclass, replace
from typing import Self

from pixhop.learn.augmentation import Distortion, Symmetry
from pixhop.learn.light import ignored_light
from pixhop.learn.presets import settings
from pixhop.model.stages.normaliser import Ignored
from pixhop.options import Variation


@dataclass(frozen=True, kw_only=True)
class Profile:
    channels: int
    ignores: Ignored = "exposure"  # what the normaliser takes out
    casts: bool = False  # it leaves the colour in, and some copies are under a mild cast
    symmetries: tuple[Symmetry, ...] = ()  # these keep a picture in its class
    rotation: bool = False  # and so does any turn, which only the user can tell
    error: float = 0.0  # of a trial, as a measure of how hard the set is

    @classmethod
    def told(cls, channels: int, vary: tuple[Variation, ...] | None) -> Self:
        """From what the user says may vary, before any trial."""
        if vary is None:
            return cls(channels=channels)
        symmetries: tuple[Symmetry, ...] = ("mirror",) if "mirror" in vary else ()
        return cls(channels=channels, ignores=ignored_light(vary), symmetries=symmetries, rotation="rotation" in vary)

    @property
    def mirrored(self) -> bool:
        return "mirror" in self.symmetries

    def distortion(self) -> Distortion:
        """What copies may differ by."""
        usual = settings.DISTORTION
        distortion = replace(
            usual,
            symmetries=tuple(each for each in self.symmetries if each != "mirror"),  # the filters see to that one
            rotation=math.pi * self.rotation,
            cast=usual.cast * self.casts,
        )
        return replace(distortion, exposure=0, contrast=0, gamma=0) if self.ignores == "nothing" else distortion

    def in_words(self) -> str:
        light = {"nothing": [], "exposure": ["exposure"], "colour": ["exposure", "colour cast"]}[self.ignores]
        turns = {"mirror": "mirroring", "flip": "flipping upside down", "transpose": "transposing"}
        words = light + ["mild colour cast"] * self.casts + [turns[each] for each in self.symmetries]
        return ", ".join(words + ["rotation"] * self.rotation) or "nothing"
