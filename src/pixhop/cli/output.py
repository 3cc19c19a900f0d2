"""Results go to stdout, and everything else to stderr."""

import json
import logging
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_MOST_WARNINGS = 20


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
