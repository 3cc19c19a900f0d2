"""The one thread pool. Work is cut up the same way for any thread count, and results come back in order."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from pixhop import machine
from pixhop.errors import require

Item = TypeVar("Item")
Result = TypeVar("Result")

_local = threading.local()


def count() -> int:
    """Threads that the caller may use: its `limited` block's, PIXHOP_THREADS, or every core."""
    return getattr(_local, "limit", None) or _from_environment()


@contextmanager
def limited(threads: int | None) -> Iterator[None]:
    """Use this many threads inside the block, or the present count for None.

    As with scikit-learn's `n_jobs`, -1 takes every core, -2 all but one, and so on.
    """
    require(threads != 0, "cannot work with 0 threads")
    if threads is not None and threads < 0:
        threads = max(1, machine.cores() + 1 + threads)
    before = getattr(_local, "limit", None)
    _local.limit = threads or before
    try:
        yield
    finally:
        _local.limit = before


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread a call, as its own pool would fight ours for the cores."""
    with _blas_threads(1):
        yield


@contextmanager
def limited_blas() -> Iterator[None]:
    """Give BLAS the caller's threads and no more, for work that is mostly one large call."""
    with _blas_threads(count()):
        yield


def each(function: Callable[[Item], Result], items: Iterable[Item], ahead: int = 1) -> Iterator[Result]:
    """Like `map`, on all threads, with so many more items begun `ahead`. Nested calls stay on their thread."""
    threads, rest = count(), iter(items)
    first = list(islice(rest, threads + ahead))
    if threads == 1 or len(first) == 1:
        yield from map(function, first)
        yield from map(function, rest)
        return
    pool = _pool(threads, os.getpid())
    pending: deque[Future[Result]] = deque(pool.submit(function, item) for item in first)
    try:
        while pending:
            result = pending.popleft().result()
            pending.extend(pool.submit(function, item) for item in islice(rest, 1))
            yield result
    finally:
        for future in pending:
            future.cancel()


def together(*tasks: Callable[[], Any]) -> list[Any]:
    """The results of unlike tasks that run at the same time."""
    return list(each(lambda task: task(), tasks, ahead=len(tasks)))


def once(task: Callable[[], Result]) -> Callable[[], Result]:
    """The first thread to call the result runs the task, and any other waits for it."""
    lock, remembered = threading.Lock(), cache(task)

    def run() -> Result:
        with lock:
            return remembered()

    return run


def spans(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def _from_environment() -> int:
    asked = os.environ.get("PIXHOP_THREADS", "").strip()
    valid = not asked or (asked.isdecimal() and int(asked) > 0)
    require(valid, f"PIXHOP_THREADS is a number of threads above zero, not {asked!r}")
    return int(asked or machine.cores())


def _blas_threads(threads: int) -> AbstractContextManager[object]:
    import scipy.linalg  # noqa: F401  SciPy brings a BLAS of its own, which has to be loaded to be limited.
    from threadpoolctl import threadpool_limits

    return threadpool_limits(threads, user_api="blas")


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process too, because threads do not survive a fork."""
    return ThreadPoolExecutor(threads, "pixhop", initializer=setattr, initargs=(_local, "limit", 1))
