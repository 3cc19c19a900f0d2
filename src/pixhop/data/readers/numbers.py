"""A CSV of numbers: Kaggle's pixels, or any table."""

import re
from collections.abc import Iterable
from typing import NoReturn

import numpy as np

from pixhop.arrays import Array
from pixhop.data.dataset import Label, Problem
from pixhop.data.readers.contents import MEASUREMENTS, Contents, RawSplit, Request, square_side
from pixhop.data.readers.sheet import Row, label_column, label_in, plain
from pixhop.data.values import THOUSANDS_COMMA
from pixhop.errors import PixhopError, require

_NUMBER = re.compile(r"[-+\u2212]?(\d[\d.,]*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+(e[-+]?\d+)?", re.IGNORECASE)
_THOUSANDS_POINT = re.compile(r"^[-+]?[1-9]\d{0,2}\.\d{3}$", re.MULTILINE)
_PIXEL = re.compile(r"(pixel|pix|px)\d{1,9}|\d{1,9}x\d{1,9}")
_ROW_NUMBERS = ("", "id", "index", "unnamed0")
_LEAST_UNNAMED_PIXELS = 64


def read_numbers(path: str, head: list[Row], rows: Iterable[Row], request: Request, split: str) -> Contents:
    widest = max(_filled(row) for row in head)
    head = [row for row in head if 2 * _filled(row) > widest]  # without any title above the table
    header = head[0] if _is_header(head) else None
    body = head[1:] if header else head
    require(body, f"{path} has a header and no rows")
    width = max(at + 1 for row in head[:2] for at, cell in enumerate(row.cells) if cell)
    names = header.cells[:width] if header else [f"column {at + 1}" for at in range(width)]
    headings = dict(enumerate(names + [""] * (width - len(names))))

    pixels = _pixel_columns(headings)
    label_at = _label_column(headings, header is not None, pixels, body, request, path)
    others = [at for at in headings if at != label_at]
    columns = pixels or [at for at in others if _is_measured(headings[at], at, body)]
    require(columns, f"{path} has neither paths of pictures nor columns of numbers")
    data = (row for row in rows if row.line > head[0].line - (not header) and row.cells != (header and header.cells))
    table, labels = _parsed(path, data, headings, columns, label_at)

    contents, names = Contents({}), [headings[at] for at in columns]
    if left_out := tuple(headings[at] or f"column {at + 1}" for at in sorted(set(others) - set(columns))):
        contents.problems.append(Problem("ignored", f"left out the row numbers and text in {path}", left_out))
    shape = _named_shape(names, path) if pixels else _unnamed_shape(table, request.tables)
    require(shape or request.tables, f"{path} is a table, and this needs pictures: paths and labels, or rows of pixels")
    if shape and table.max() <= 16:
        table = table.astype(np.float32)  # text has no type, and uint8 would say that white is 255
    inputs = request.pictures(table.reshape(-1, *shape, 1), split, path) if shape else table.astype(np.float64)
    known = tuple(map(plain, names)) if header and not shape else ()
    typed = labels if request.values else _typed(labels, path)
    contents.parts[split] = RawSplit(inputs, None if label_at is None else typed, known)
    return contents


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _is_header(head: list[Row]) -> bool:
    """Whether the first row has words above numbers, or counts the columns as pandas does."""
    first, second = head[0].cells, head[min(1, len(head) - 1)].cells
    numbers = [cell for cell in first if _NUMBER.fullmatch(cell)]
    if not numbers or (len(numbers) > 2 and numbers == [str(at) for at in range(len(numbers))]):
        return True
    return any(a and not _NUMBER.fullmatch(a) and _NUMBER.fullmatch(b) for a, b in zip(first, second, strict=False))


def _pixel_columns(headings: dict[int, str]) -> list[int]:
    """The columns called pixel0 or 1x1 and so on, in the order of their numbers, if most are."""
    places = {at: _place(name) for at, name in headings.items() if _PIXEL.fullmatch(plain(name))}
    return sorted(places, key=places.__getitem__) if 2 * len(places) > len(headings) else []


def _place(heading: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", heading)]


def _is_measured(heading: str, at: int, body: list[Row]) -> bool:
    """Whether a column is neither row numbers nor text."""
    starts = {row.cells[at][:1] for row in body if at < len(row.cells) and row.cells[at].lower() != "nan"} - {""}
    return not (at < 2 and plain(heading) in _ROW_NUMBERS) and not (starts and all(map(str.isalpha, starts)))


def _label_column(
    headings: dict[int, str], named: bool, pixels: list[int], body: list[Row], request: Request, path: str
) -> int | None:
    if not named and request.label_column and request.label_column.isdecimal():
        return label_column(headings, f"column {request.label_column}", path)
    if pixels:
        others = {
            at: headings[at] for at in sorted(headings.keys() - pixels) if plain(headings[at]) not in _ROW_NUMBERS
        }
        return label_column(others, request.label_column, path, guess=True)
    if (found := label_column(headings, request.label_column, path)) is not None:
        return found
    last_at = len(headings) - 1
    if not (last_at >= _LEAST_UNNAMED_PIXELS and square_side(last_at)) or (named and request.tables):
        return None
    # Unnamed pixels have their label first, unless only the last column looks like one.
    first, last = ({row.cells[at] for row in body if len(row.cells) > at} for at in (0, last_at))
    return last_at if len(first) == 1 < len(last) and first <= {"0", "255"} else 0


def _parsed(
    path: str, rows: Iterable[Row], headings: dict[int, str], columns: list[int], label_at: int | None
) -> tuple[Array, list[str | None]]:
    table, labels, width = [], [], len(headings)
    commas: dict[bool, tuple[int, str]] = {}  # the first number with a comma, by whether it could mark thousands
    point: tuple[int, str] | None = None  # the first number whose point could mark thousands

    def refuse(line: int, cells: list[str]) -> NoReturn:
        at = next(at for at in columns if not np.isfinite(_number(cells[at])))
        cause = f"holds {cells[at]!r}, which is not a plain number" if cells[at] else "is empty"
        raise PixhopError(f"{path}, line {line}: {headings[at]} {cause}")

    for line, cells in rows:
        if len(cells) < width - (label_at == width - 1) or any(cells[width:]):
            raise PixhopError(f"{path}, line {line}: expected {width} cells, found {len(cells)}")
        picked = [cells[at] for at in columns]
        try:
            values = np.array(picked, np.float64)
        except ValueError:
            values = np.array([_number(cell) for cell in picked])
            for cell in filter(_DECIMAL_COMMA.fullmatch, picked):
                commas.setdefault(bool(THOUSANDS_COMMA.fullmatch(cell)), (line, cell))
        if not np.isfinite(values).all():
            refuse(line, cells)
        if not point and "." in (text := "\n".join(picked)) and (match := _THOUSANDS_POINT.search(text)):
            point = line, match[0]
        small = values.clip(0, 255).astype(np.uint8)  # an eighth of the memory, for the usual pixels
        table.append(small if (small == values).all() else values)
        labels.append(label_in(cells[label_at]) if label_at is not None and label_at < len(cells) else None)
    if list(commas) == [True]:
        raise PixhopError("{}, line {}: the comma in {} could mark thousands or decimals".format(path, *commas[True]))
    if commas and point:
        raise PixhopError(
            "{}, line {}: beside decimal commas, the point in {} could mark thousands".format(path, *point)
        )
    return np.stack(table), labels


def _number(cell: str) -> float:
    cell = cell.replace("\u2212", "-")
    try:
        return float(cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell)
    except ValueError:
        return np.nan


def _typed(labels: list[str | None], path: str) -> list[Label]:
    """Integers if all of them are, and otherwise text."""
    numbers = {label: _number(label) for label in set(labels) if label}
    if not all(map(np.isfinite, numbers.values())):
        return list(labels)
    require(all(number.is_integer() for number in numbers.values()), f"{path}: {MEASUREMENTS}")
    return [int(numbers[label]) if label else None for label in labels]


def _named_shape(headings: list[str], path: str) -> tuple[int, int]:
    side, last = square_side(len(headings)) or 0, _place(headings[-1])
    height, width = last if len(last) == 2 else (side, side)
    require(height * width == len(headings), f"{path}: {len(headings)} pixels are no square: name them 1x1, 1x2, ...")
    return height, width


def _unnamed_shape(table: Array, tables: bool) -> tuple[int, int] | None:
    side = square_side(table.shape[1])
    like_pixels = table.dtype == np.uint8 or (not tables and table.min() >= 0)
    return (side, side) if side and like_pixels and table.shape[1] >= _LEAST_UNNAMED_PIXELS else None
