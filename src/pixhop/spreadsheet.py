"""CSV that a spreadsheet shows as it is, and never runs."""

import csv
import io
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from pixhop.files import write_text

# Text that already starts with quotes before such a sign gets one more, so that `unguarded` is an exact inverse.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r\n])")


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Rows as CSV lines. Text that a spreadsheet would take for a formula gets a leading quote."""
    return "".join(map(_line, rows))


def csv_encoding() -> str:
    """UTF-8. Excel knows it only by a byte order mark, which would trip the tools of other systems."""
    return "utf-8-sig" if sys.platform == "win32" else "utf-8"


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    """A file with other letters than ASCII's gets the mark on every system, as Excel would garble them anywhere."""
    text = csv_text(rows)
    write_text(path, text, csv_encoding() if text.isascii() else "utf-8-sig")


def unguarded(cell: str) -> str:
    """The text that `csv_text` was given for this cell."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _line(row: Iterable[object]) -> str:
    line = io.StringIO()
    # The writer quotes only the line breaks that it would end a line with, so it is left to end them with both.
    csv.writer(line).writerow(f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row)
    return line.getvalue().removesuffix("\r\n") + "\n"
