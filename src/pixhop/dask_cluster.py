"""A Dask cluster, for the work that is cut into slices. Dask schedules it, and does again what a dead worker took."""

import io
import pickle
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from pixhop import __version__, threads
from pixhop.errors import PixhopError, require

Item = TypeVar("Item")
Result = TypeVar("Result")

PATIENCE_SECONDS = 30.0  # with no worker at all, which leaves time for one to be restarted
_POLL_SECONDS = 1
_FETCH_SECONDS = 30
_LOST = "lost the connection to the Dask scheduler"


@dataclass(frozen=True)
class Cluster:
    client: Any  # a distributed.Client

    @property
    def slots(self) -> int:
        """How many tasks can run at once."""
        with self._explained():
            return sum(self.client.nthreads().values())

    def check_versions(self) -> None:
        with self._explained():
            versions = self.client.run(_version, on_error="return")
        for worker, version in versions.items():
            require(version == __version__, f"the Dask worker at {worker} needs pixhop {__version__}, not: {version}")

    def submit(self, work: Callable[[], Any], kind: str) -> Any:
        """Start `work`, and give its future. Futures and Dask arrays anywhere inside it arrive as their values.

        Dask learns how long each `kind` of task takes, and from that whether one is worth moving to another worker.
        """
        import cloudpickle
        import dask
        from distributed import Future

        client = self.client
        needs: list[Any] = []

        class Packer(cloudpickle.Pickler):
            def persistent_id(self, value: Any) -> int | None:
                if not isinstance(value, Future) and not is_dask_array(value):
                    return None
                needs.append(value if isinstance(value, Future) else client.compute(value))
                return len(needs) - 1

        Packer(packed := io.BytesIO()).dump(work)
        # Pictures that have no file travel in their task. Unlike scattered data, that outlives a worker.
        with self._explained(), dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            key = f"pixhop_{kind}-{secrets.token_hex(16)}"
            return client.submit(_run, packed.getvalue(), *needs, key=key)

    def wait(self, future: Any) -> None:
        """Dask itself would wait for ever for a worker."""
        import distributed

        last_worker = time.monotonic()
        with self._explained():
            while not future.done():
                try:
                    with self.client.as_current():
                        distributed.wait([future], _POLL_SECONDS)
                except TimeoutError:
                    last_worker = time.monotonic() if self.slots else last_worker
                    require(time.monotonic() - last_worker < PATIENCE_SECONDS, "the Dask cluster has no workers")
            if future.status in ("error", "cancelled"):
                future.result()

    def result(self, future: Any) -> Any:
        seconds = _FETCH_SECONDS
        while True:
            self.wait(future)
            try:
                with self._explained():
                    return future.result(seconds)
            except TimeoutError:  # its worker died in between, or the network is slow
                seconds *= 2

    def each(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Like `map`, on the workers, and never far ahead of the consumer."""
        pending: deque[Any] = deque()
        ahead = 4 * max(self.slots, 1)
        for item in items:
            pending.append(self.submit(partial(function, item), "slice"))
            if len(pending) > ahead:
                yield self.result(pending.popleft())
        while pending:
            yield self.result(pending.popleft())

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError

        try:
            require(self.client.status == "running", _LOST)
            yield
        except KilledWorker as error:
            raise PixhopError("Dask workers keep dying on one task: they may need more memory") from error
        except (CancelledError, ClosedClientError, CommClosedError) as error:
            raise PixhopError(_LOST) from error


def is_dask_array(value: Any) -> bool:
    return type(value).__module__.startswith("dask.array") and hasattr(value, "chunks")


def each(function: Callable[[Item], Result], items: Iterable[Item], cluster: Cluster | None) -> Iterator[Result]:
    """`map`, on the workers if there is a cluster."""
    return cluster.each(function, items) if cluster else map(function, items)


def _version() -> str:
    return __version__


def _run(packed: bytes, *values: Any) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            return values[place]

    with threads.limited(1):
        return Unpacker(io.BytesIO(packed)).load()()
