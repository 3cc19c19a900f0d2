"""The rows of a CSV file, however a spreadsheet or a person has saved it, or of a list or JSON that stands for one."""

import csv
import gzip
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from pixhop.data import limits
from pixhop.data.decoding import PICTURE_ENDING, PICTURE_NAME
from pixhop.data.storage import File, reading
from pixhop.errors import PixhopError, import_extra, require

HEAD_ROWS = 50  # that are looked at to tell the delimiter and the columns

_LABEL_NAMES = ("label", "labels", "class", "classname", "labelname", "category", "target", "choice", "classid")
_MISSING = re.compile(r"|NA|N/A|<NA>|NaN|nan|NULL|#N/A|#(VALUE|REF|DIV/0)!|#NAME\?")  # from R, pandas, SQL and Excel
_LISTED = re.compile(rf'"?([^"\t]+?{PICTURE_ENDING})"? +([^\s,;|].*)', re.IGNORECASE)  # a path, a space and a label
_MAX_LINE = 16 << 20


class Row(NamedTuple):
    line: int
    cells: list[str]


def rows(file: File) -> Iterator[Row]:
    """The rows that hold anything, without the spaces around their cells."""
    name = file.path.lower().removesuffix(".gz")
    if name.endswith((".json", ".jsonl", ".parquet")):
        return _record_rows(_records(file))
    lines = _lines(file)
    head = list(islice(lines, HEAD_ROWS))
    delimiter = _delimiter(head)
    listed = 2 * sum(bool(_LISTED.match(line.strip())) for line in head) > sum(bool(line.strip()) for line in head)
    if listed or not (delimiter or name.endswith((".csv", ".tsv"))):
        return (Row(at, _words(line.strip())) for at, line in enumerate(chain(head, lines), 1) if line.strip())
    return _csv_rows(file, chain(head, lines), delimiter or ",")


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


def label_in(cell: str) -> str | None:
    """A cell's label, or None if it marks a missing one."""
    return None if _MISSING.fullmatch(cell) else cell


def _words(line: str) -> list[str]:
    """A line of a list, in which a path with its ending may hold spaces, and so may a label that is not numbers."""
    if match := _LISTED.match(line):
        return [match[1], *(match[2].split() if re.fullmatch(r"[-\d.\s]+", match[2]) else [match[2].strip('"')])]
    return [line] if PICTURE_NAME.search(line) else line.split()


def _records(file: File) -> list[tuple[int, Any]]:
    """The objects of JSON Lines with their lines, or those of a JSON list or of Parquet with their places."""
    if file.path.lower().endswith(".parquet"):
        parquet, arrow = import_extra("pyarrow.parquet", "parquet"), import_extra("pyarrow", "parquet")
        with reading(file.path, arrow.ArrowException), file.open() as stream:
            return list(enumerate(parquet.read_table(stream).to_pylist(), 1))
    lines, records = enumerate(_lines(file), 1), []
    for at, line in lines:
        try:
            if line.lstrip().startswith("["):
                return list(enumerate(json.loads("".join([line, *(rest for _, rest in lines)])), 1))
            if line.strip():
                records.append((at, json.loads(line)))
        except (ValueError, RecursionError) as error:
            raise PixhopError(f"{file.path}, line {at}: expected a JSON list, or one JSON object a line") from error
    return records


def _record_rows(records: list[tuple[int, Any]]) -> Iterator[Row]:
    objects = [(at, _flat(record)) for at, record in records if isinstance(record, dict)]
    if keys := list(dict.fromkeys(key for _, record in objects for key in record)):
        yield Row(0, keys)
        yield from (Row(at, [_cell(record.get(key)) for key in keys]) for at, record in objects)


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """A task of Label Studio's full JSON as its data and the choices made for it. Any other record is as it was."""
    try:
        results = [result["value"] for annotation in record["annotations"] for result in annotation["result"]]
        return {**record["data"], "choice": sorted({name for value in results for name in value.get("choices", ())})}
    except (KeyError, TypeError, AttributeError):
        return record


def _cell(value: Any) -> str:
    return "" if value is None else value.strip() if isinstance(value, str) else json.dumps(value, default=str)


def _csv_rows(file: File, lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            cells = list(map(str.strip, cells))
            if any(cells) and not (reader.line_num == 1 and cells[0].startswith("sep=")):
                yield Row(reader.line_num, cells)
    except csv.Error as error:
        raise PixhopError(f"{file.path}, line {reader.line_num}: a quote is out of place ({error})") from error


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


def _delimiter(head: list[str]) -> str | None:
    """The one that cuts the most lines alike. The comma goes last, as it is also a decimal mark."""
    bare = [re.sub('"[^"]*"', "", line) for line in head]

    def agreeing(delimiter: str) -> int:
        return max(Counter(filter(None, (line.count(delimiter) for line in bare))).values(), default=0)

    best = max("\t;|,", key=agreeing)
    return best if agreeing(best) else None
