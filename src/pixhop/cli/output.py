"""Results go to stdout, and everything else to stderr."""

import io
import json
import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from pixhop.spreadsheet import csv_encoding

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_MOST_WARNINGS = 20


@contextmanager
def standard_streams() -> Iterator[None]:
    """Keep stdout and stderr from ending a command in a traceback, whatever they are connected to."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed, as by >&-
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    # A file name need not be valid text, nor a class name fit the terminal's encoding.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        yield
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # a full disk or a broken pipe, which Python would report again as it exits
            with suppress(OSError):
                sys.stdout.close()


def start_csv() -> None:
    """Make stdout UTF-8 for CSV. Redirected on Windows, it is in a code page that lacks most letters."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding=csv_encoding(), errors="backslashreplace")


def show(result: Mapping[str, Any], as_json: bool, lines: Iterable[str]) -> None:
    """Print a command's result: as one line of JSON, or as lines for a person."""
    if as_json:
        print(json.dumps(result, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)))
    else:
        print(*map(printable, lines), sep="\n")


def table(rows: Sequence[Sequence[object]], left: int = 1) -> list[str]:
    """Lines of aligned columns: the first `left` of them to the left, and the rest to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligned = ([f"{cell:{'<' if at < left else '>'}{widths[at]}}" for at, cell in enumerate(row)] for row in cells)
    return ["  ".join(row).rstrip() for row in aligned]


def complain(kind: str, message: object) -> None:
    print(f"pixhop: {kind}: {printable(message)}", file=sys.stderr)


def warn(*messages: object) -> None:
    for message in messages[:_MOST_WARNINGS]:
        complain("warning", message)
    if len(messages) > _MOST_WARNINGS:
        complain("warning", f"and {len(messages) - _MOST_WARNINGS} more")


@contextmanager
def compiling_announced() -> Iterator[None]:
    """Explain the wait, once, if a kernel turns out not to be in the cache."""
    logger = logging.getLogger("pixhop.kernels.cache")

    class Notice(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            logger.setLevel(logging.WARNING)
            complain("note", "compiling for this processor on first use, which can take half a minute")

    logger.addHandler(notice := Notice())
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(notice)
        logger.setLevel(logging.NOTSET)


def printable(text: object) -> str:
    """Control characters as escapes, so that a name neither breaks its line nor steers the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))
