"""The rows of a CSV file, however a spreadsheet or a person has saved it."""

import csv
import gzip
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from pixhop.data import limits
from pixhop.data.storage import File, reading
from pixhop.errors import PixhopError, require

HEAD_ROWS = 50  # that are looked at to tell the delimiter and the columns

_LABEL_NAMES = ("label", "labels", "class", "classname", "labelname", "category", "target")
_MAX_LINE = 16 << 20


class Row(NamedTuple):
    line: int
    cells: list[str]


def rows(file: File) -> Iterator[Row]:
    """The rows that hold anything, without the spaces around their cells."""
    lines = _lines(file)
    head = list(islice(lines, HEAD_ROWS))
    reader = csv.reader(chain(head, lines), delimiter=_delimiter(head), skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            cells = list(map(str.strip, cells))
            if any(cells) and not (reader.line_num == 1 and cells[0].startswith("sep=")):
                yield Row(reader.line_num, cells)
    except csv.Error as error:
        raise PixhopError(f"{file.path}, line {reader.line_num}: a quote is out of place ({error})") from error


def plain(heading: str) -> str:
    """A heading without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", heading.casefold())


def label_column(headings: dict[int, str], wanted: str | None, path: str, *, guess: bool = False) -> int | None:
    """The column that is asked for, or one with a usual name. With `guess`, also the only one there is."""
    columns = [(plain(heading), at) for at, heading in headings.items()]
    for name in _LABEL_NAMES if wanted is None else [plain(wanted)]:
        if found := [at for heading, at in columns if heading == name]:
            require(len(found) == 1, f"{path} has {len(found)} columns called {headings[found[0]]}")
            return found[0]
    listing = ", ".join(islice(headings.values(), 8)) + (", ..." if len(headings) > 8 else "")
    require(wanted is None, f"{path} has no column called {wanted}: it has {listing}")
    if not guess or not headings:
        return None
    require(len(headings) == 1, f"{path}: which of {listing} holds the labels? Call it label, or give --label-column")
    return next(iter(headings))


def _lines(file: File) -> Iterator[str]:
    with reading(file.path), file.open() as raw:
        packed, size, length = file.path.lower().endswith(".gz"), file.size(), 0
        text = io.TextIOWrapper(gzip.GzipFile(fileobj=raw) if packed else raw, "utf-8-sig", newline="")
        try:
            while line := text.readline(_MAX_LINE):
                length += len(line)
                if "\0" in line:
                    raise UnicodeError
                if packed:
                    limits.check_expansion(file.path, size, length)
                if len(line) == _MAX_LINE:
                    raise PixhopError(f"{file.path} has a line past the limit of {_MAX_LINE >> 20} MiB")
                yield line
        except UnicodeError as error:
            raise PixhopError(f"{file.path} is not UTF-8 text: save it again as CSV UTF-8") from error


def _delimiter(head: list[str]) -> str:
    """The one that cuts the most lines alike. The comma goes last, as it is also a decimal mark."""
    bare = [re.sub('"[^"]*"', "", line) for line in head]

    def agreeing(delimiter: str) -> int:
        return max(Counter(filter(None, (line.count(delimiter) for line in bare))).values(), default=0)

    best = max("\t;|,", key=agreeing)
    return best if agreeing(best) else ","
