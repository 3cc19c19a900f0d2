"""What a user can ask of training. Light to import, as --help reads it."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Literal, TypeAlias, get_args

from pixhop.errors import PixhopError, check_choice, is_count, require

TaskName: TypeAlias = Literal["classify", "anomaly", "regression"]
Pretrained: TypeAlias = bool | str | os.PathLike[str]  # True for the hub's network, or a file of weights
Preset: TypeAlias = Literal["fast", "default", "accurate", "tiny", "paper"]
LntKind: TypeAlias = Literal["none", "basic", "low-rank"]
PaperSet: TypeAlias = Literal["mnist", "fashion-mnist", "cifar-10", "other"]
Variation: TypeAlias = Literal["exposure", "colour", "mirror", "rotation"]
ChannelOrder: TypeAlias = Literal["rgb", "bgr"]
Roi: TypeAlias = tuple[float, float, float, float]  # a region's left, top, width and height, as shares of a picture
Recall: TypeAlias = tuple[str | int | float, float]  # a class, and the share of its pictures that has to be caught

_RECALL = "recall is a class and a share above 0 and below 1, such as defect=0.99"
_ROI = "roi is a left, top, width and height as shares of the picture from 0 to 1, such as 0.25,0,0.5,1"


@dataclass(frozen=True, kw_only=True)
class Options:
    task: TaskName | None = None  # None classifies, unless the labels look like another task's
    period: float | None = None  # for regression: after this, the values start again
    preset: Preset = "default"
    pretrained: Pretrained = False
    size: tuple[int, int] | None = None  # height and width; None leaves it to the data
    crop: bool = False
    roi: Roi | None = None
    seed: int = 0
    max_flash: int | None = None  # bytes
    max_ram: int | None = None
    max_instructions: int | None = None  # for one picture, on a Cortex-M4
    vary: tuple[Variation, ...] | None = None  # what may change without changing the answer; None leaves it to the data
    unknown: bool = True  # whether the model can say that a picture is like none that it was trained on
    recall: Recall | None = None
    memory: int | None = None  # bytes that training may add to the process; it never changes the model
    false_alarm_rate: float | None = None  # the share of good pictures that a detector may flag
    rounds: int | None = None  # these three belong to the paper preset
    lnt: LntKind | None = None
    paper_set: PaperSet | None = None  # whose settings to take from the paper's tables

    def __post_init__(self) -> None:
        check_choice(self.task, TaskName, "the task", optional=True)
        check_choice(self.preset, Preset, "the preset")
        check_roi(self.roi)
        require(self.seed >= 0, "the seed cannot be negative")
        self._check_task()
        self._check_paper()
        self._check_limits()

    def _check_task(self) -> None:
        if (period := self.period) is not None:
            require(self.task == "regression", "a period needs the task regression")
            require(
                isinstance(period, Real) and 0 < period < 1e30, f"the period is a number above zero, not {period!r}"
            )
        if self.recall:
            require(0 < self.recall[1] < 1, _RECALL)
            require(self.task in (None, "classify"), "only a classifier takes a recall")
        if (rate := self.false_alarm_rate) is not None:
            require(self.task == "anomaly", "false_alarm_rate needs task anomaly")
            require(0 < rate <= 0.5, f"false_alarm_rate is a share above 0 and up to 0.5, such as 0.01, not {rate}")

    def _check_paper(self) -> None:
        require(self.rounds in (None, 1, 2), "rounds must be 1 or 2")
        check_choice(self.lnt, LntKind, "lnt", optional=True)
        check_choice(self.paper_set, PaperSet, "paper_set", optional=True)
        if self.preset == "paper":
            require(self.task != "regression", "the paper preset does no regression")
            require(not (self.max_flash or self.max_ram or self.max_instructions), "paper takes no budget")
            require(not self.pretrained, "paper learns its own filters, so it is not pretrained")
            require(self.vary is None, "paper cannot be told what may vary")
        else:
            require(not (self.rounds or self.lnt or self.paper_set), "rounds, lnt and paper_set need preset paper")

    def _check_limits(self) -> None:
        for name in "memory", "max_flash", "max_ram", "max_instructions":
            value, unit = getattr(self, name), "instructions" if name == "max_instructions" else "bytes"
            require(value is None or is_count(value), f"{name} is a number of {unit} above zero, not {value!r}")


def check_roi(roi: Roi | None) -> None:
    if roi:
        left, top, width, height = roi
        inside = min(left, top) >= 0 and left + width < 1.0001 and top + height < 1.0001  # with room for rounding
        require(inside and min(width, height) > 0, f"{_ROI}, and {roi} is not inside the picture")


def roi_of(given: str | Iterable[float] | None) -> Roi | None:
    """From four numbers, or from text such as 0.25,0,0.5,1."""
    if given is None:
        return None
    try:
        left, top, width, height = map(float, given.split(",") if isinstance(given, str) else given)
    except (TypeError, ValueError):
        raise PixhopError(f"{_ROI}, not {given!r}") from None
    return left, top, width, height


def recall_of(given: str | Recall | None) -> Recall | None:
    """From a pair, or from text such as defect=0.99 or defect=99%."""
    if given is None:
        return None
    try:
        name, share = given.rsplit("=", 1) if isinstance(given, str) else given
        return name, float(str(share).strip().replace("%", "e-2"))
    except (TypeError, ValueError):
        raise PixhopError(f"{_RECALL}, not {given!r}") from None


def pattern_of(group_by: str | None) -> re.Pattern[str] | None:
    try:
        return None if group_by is None else re.compile(group_by)
    except re.error as error:
        raise PixhopError(f"{group_by} is not a regular expression: {error}") from error


def variations(given: str | Iterable[str] | None) -> tuple[Variation, ...] | None:
    """From a list of what may vary, or from text such as "exposure,mirror" or "nothing"."""
    if given is None:
        return None
    words = {
        word.lower().replace("color", "colour")
        for word in (given.replace(",", " ").split() if isinstance(given, str) else given)
    }
    known = get_args(Variation)
    require(words <= set(known) or words == {"nothing"}, f'what may vary is "nothing", or any of {", ".join(known)}')
    return tuple(each for each in known if each in words)


def paper_set_named(name: str) -> PaperSet:
    """The paper's set that data of this name are, if any. Fashion_MNIST and cifar-10-batches-bin count too."""

    def letters(text: str) -> str:
        return re.sub(r"[\W_]|batches-bin$", "", text.lower())

    return next((known for known in get_args(PaperSet) if letters(known) == letters(name)), "other")
