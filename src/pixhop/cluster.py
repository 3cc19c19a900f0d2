"""A Dask cluster, for the work that is cut into slices. Dask schedules it, and does again what a dead worker took."""

import io
import logging
import pickle
import secrets
import signal
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from pixhop import __version__, threads
from pixhop.errors import PixhopError, import_extra, require

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_SECONDS = 5
PATIENCE_SECONDS = 30.0  # with no worker at all, which leaves time for one to be restarted
_POLL_SECONDS = 1
_FETCH_SECONDS = 30
_LOST = "lost the connection to the Dask scheduler"

_current: ContextVar["Cluster | None"] = ContextVar("cluster", default=None)


@dataclass(frozen=True)
class Cluster:
    client: Any  # a distributed.Client

    @property
    def slots(self) -> int:
        """How many tasks can run at once."""
        with self._explained():
            return sum(self.client.nthreads().values())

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


def current() -> Cluster | None:
    return _current.get()


def each(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, on the workers if there is a cluster."""
    cluster = current()
    return cluster.each(function, items) if cluster else map(function, items)


@contextmanager
def connected(client: Any, memory: int | None = None) -> Iterator[None]:
    """Work on a cluster inside the block: a Client's, the one at an address, or a "local" one. None changes nothing.

    The workers of a local cluster share `memory`.
    """
    if client is None:
        yield
        return
    distributed = import_extra("distributed", "dask")
    require(isinstance(client, str | distributed.Client), f'expected a Dask Client, an address or "local": {client!r}')
    with ExitStack() as stack:
        if isinstance(client, str):
            stack.enter_context(_silenced("distributed"))
            client = stack.enter_context(_local(memory) if client == "local" else _client_of(client))
        cluster = Cluster(client)
        with cluster._explained():
            versions = client.run(_version, on_error="return")
        for worker, version in versions.items():
            require(version == __version__, f"the Dask worker at {worker} needs pixhop {__version__}, not: {version}")
        stack.callback(_current.reset, _current.set(cluster))
        yield


def _client_of(address: str) -> Any:
    from distributed import Client

    require(address.strip(), "the Dask scheduler's address is empty")
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PixhopError(f"cannot reach a Dask scheduler at {address}: {error}") from error


@contextmanager
def _local(memory: int | None) -> Iterator[Any]:
    """A worker process for each thread that may be used."""
    import dask
    from distributed import Client, LocalCluster

    count, loopback = threads.count(), "127.0.0.1"
    # Workers spill what passes their limit. One that paused there might never go on.
    only_spill = {"distributed.worker.memory.pause": False, "distributed.worker.memory.terminate": False}
    with (
        tempfile.TemporaryDirectory(prefix="pixhop-") as folder,
        dask.config.set(only_spill, temporary_directory=folder),
        LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            memory_limit=memory // count if memory else "auto",
            host=loopback,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{loopback}:0"},  # for the health page, which is always served
            silence_logs=logging.CRITICAL,
        ) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        client.run(_ignore_ctrl_c)
        yield client


def _ignore_ctrl_c() -> None:
    """A terminal sends it to the workers too, which would each print a traceback before we close them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def _silenced(name: str) -> Iterator[None]:
    """Dask logs with tracebacks what we report in one line."""
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        logger.setLevel(level)


def _version() -> str:
    return __version__


def _run(packed: bytes, *values: Any) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            return values[place]

    with threads.limited(1):
        return Unpacker(io.BytesIO(packed)).load()()
