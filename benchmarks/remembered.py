"""Results that are kept one by one, so that a long benchmark can be stopped and resumed."""

import json
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pixhop.files import write_text


def remembered(work: Path, name: str, measure: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    path = work / f"{name}.json"
    if not path.exists():
        write_text(path, json.dumps(measure(*arguments)))
    return json.loads(path.read_text())


def with_cpu_seconds(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def print_table(title: str, headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    headings = list(headings)
    print(f"\n{title}\n")
    for row in [headings, ["---"] * len(headings), *rows]:
        print("|", " | ".join(map(str, row)), "|", flush=True)
