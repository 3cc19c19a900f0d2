"""Labels that are numbers to be read from a picture, and not the names of classes."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from pixhop.data.dataset import Label
from pixhop.data.readers.contents import Contents
from pixhop.errors import PixhopError, require

MAX_VALUE = 1e30  # float32 has to hold a value, and the span of all
THOUSANDS_COMMA = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # a number whose comma could mark thousands or decimals

# A number with a decimal point or comma, and perhaps a unit such as % or bar.
_VALUE = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*((?:[^\W\d_]|[%°/])*)", re.IGNORECASE)
_MOST_FRACTIONS = 20  # up to so many could well be classes, such as coins or the sizes of screws
_FEWEST_SINGLES = 8


def with_values(contents: Contents, where: str) -> Contents:
    """With every label as a float, which is how the rest of loading tells values from classes."""
    labels = dict.fromkeys(label for part in contents.parts.values() for label in part.labels or ())
    texts = {label: _parts(label) for label in labels if label is not None}
    if wrong := [label for label, parts in texts.items() if not parts]:
        raise PixhopError(f"{where}: regression needs a number for each picture, and {wrong[0]!r} is none")
    numbers = {label: parts[0] for label, parts in texts.items() if parts}
    units = sorted({parts[1] for parts in texts.values() if parts} - {""})
    require(len(units) < 2, f"{where}: the values are in several units: {', '.join(units[:4])}")
    commas = [number for number in numbers.values() if "," in number]
    if commas and all(map(THOUSANDS_COMMA.fullmatch, commas)):
        raise PixhopError(f"{where}: the comma in {commas[0]} could mark thousands or decimals")
    values: dict[Label, Label] = {label: _float(number) for label, number in numbers.items()}
    parts = {
        split: part._replace(labels=part.labels and list(map(values.get, part.labels)))
        for split, part in contents.parts.items()
    }
    return replace(contents, parts=parts, classes=())


def are_numbers(labels: Iterable[Label]) -> bool:
    return all(map(_parts, labels))


def look_measured(counts: Mapping[Label, int]) -> bool:
    """Whether classes with so many pictures each are more likely values. Classes that are just numbered are not."""
    if not are_numbers(counts):
        return False
    numbers = sorted(_float(parts[0]) for parts in map(_parts, counts) if parts)
    whole, singles = all(number.is_integer() for number in numbers), sum(count == 1 for count in counts.values())
    if not whole and len(numbers) > _MOST_FRACTIONS:
        return True
    if singles < max(_FEWEST_SINGLES, len(numbers) / 2):
        return False
    return not (whole and numbers[-1] - numbers[0] == len(numbers) - 1)


def _parts(label: Label) -> tuple[str, str] | None:
    """Its number and its unit."""
    match = _VALUE.fullmatch(str(label).strip().replace("\u2212", "-"))
    return (match[1], match[2]) if match and abs(_float(match[1])) < MAX_VALUE else None


def _float(number: str) -> float:
    return float(number.replace(",", "."))
