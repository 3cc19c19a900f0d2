"""Reaching a Dask scheduler, or starting a local one."""

import logging
import os
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from pixhop import threads
from pixhop.dask_cluster import Cluster
from pixhop.errors import PixhopError, import_extra, require

CONNECT_SECONDS = 5


@contextmanager
def connected(client: Any, memory: int | None = None) -> Iterator[Cluster | None]:
    """The cluster of a Client, the one at an address, or a "local" one. None gives None.

    The workers of a local cluster share `memory`.
    """
    if client is None:
        yield None
        return
    distributed = import_extra("distributed", "dask")
    require(isinstance(client, str | distributed.Client), f'expected a Dask Client, an address or "local": {client!r}')
    with ExitStack() as stack:
        if isinstance(client, str):
            stack.enter_context(_silenced("distributed"))
            client = stack.enter_context(_local(memory) if client == "local" else _client_of(client))
        cluster = Cluster(client)
        cluster.check_versions()
        yield cluster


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
        _environment_kept() as restore_environment,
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
        restore_environment()
        yield client


@contextmanager
def _environment_kept() -> Iterator[Callable[[], None]]:
    """Whenever Dask starts a worker, it sets OMP_NUM_THREADS=1 and the like in this process too, and leaves them."""
    import dask

    names = [*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONHASHSEED"]
    before = {name: os.environ.get(name) for name in names}

    def restore() -> None:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    try:
        yield restore
    finally:
        restore()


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
