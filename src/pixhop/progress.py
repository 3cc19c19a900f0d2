"""Progress bars, drawn only where the command line has asked for them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

_shown = ContextVar("shown", default=False)


@contextmanager
def shown(wanted: bool) -> Iterator[None]:
    token = _shown.set(wanted)
    try:
        yield
    finally:
        _shown.reset(token)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    if not _shown.get():
        return items
    import rich.console
    import rich.progress

    console = rich.console.Console(stderr=True)
    return rich.progress.track(items, description, total, console=console, transient=True)
