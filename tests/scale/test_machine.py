"""Limits on cores and memory, read from a mock of a container's /proc and /sys."""

import time
from types import SimpleNamespace

import joblib
import psutil
import pytest

from pixhop import PixhopError, machine, threads

GIB = 1 << 30
NO_LIMIT = 2**63 - 4096  # as cgroups 1 writes it


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Makes the files of a container on a host with 64 cores and 100 GiB to spare."""
    monkeypatch.setattr(machine, "_ROOT", tmp_path)
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100 * GIB))
    monkeypatch.delenv("PIXHOP_THREADS", raising=False)

    def make(membership, files):
        named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
        for name, text in ({"proc/self/cgroup": membership} | named if membership else {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        machine.cores.cache_clear()

    yield make
    machine.cores.cache_clear()


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        (None, {}, 64),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/", {"cpu.max": "9900000 100000"}, 64),
        ("0::/pod/job", {"pod/cpu.max": "300000 100000", "pod/job/cpu.max": "800000 100000"}, 3),
        ("2:cpu,cpuacct:/docker/1f", {"cpu/cpu.cfs_quota_us": 200000, "cpu/cpu.cfs_period_us": 50000}, 4),
        ("1:cpu:/\n0::/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 64),
    ],
)
def test_threads_keep_to_the_quota(container, membership, files, cores):
    container(membership, files)
    assert threads.count() == cores


@pytest.mark.parametrize(
    ("membership", "files", "gib"),
    [
        (None, {}, 100),
        ("0::/", {"memory.max": "max", "memory.current": GIB}, 100),
        ("0::/", {"memory.max": 4 * GIB, "memory.current": GIB}, 3),
        ("0::/", {"memory.max": 4 * GIB, "memory.high": GIB, "memory.current": 2 * GIB}, 0),
        ("0::/", {"memory.max": 4 * GIB, "memory.current": 4 * GIB, "memory.stat": f"anon 9\ninactive_file {GIB}"}, 1),
        ("0::/pod/job", {"pod/memory.max": 8 * GIB, "pod/memory.current": GIB, "pod/job/memory.max": "max"}, 7),
        ("4:memory:/docker/1f", {"memory/memory.limit_in_bytes": 3 * GIB, "memory/memory.usage_in_bytes": GIB}, 2),
        ("4:memory:/", {"memory/memory.limit_in_bytes": NO_LIMIT, "memory/memory.usage_in_bytes": GIB}, 100),
    ],
)
def test_available_memory_keeps_to_the_limit(container, membership, files, gib):
    container(membership, files)
    assert machine.available_memory() == gib * GIB


@pytest.mark.parametrize("n_jobs", [3, -1, -2, -64, -100])
def test_n_jobs_means_what_it_does_in_scikit_learn(container, monkeypatch, n_jobs):
    container(None, {})
    monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda: 64)
    with threads.limited(n_jobs):
        assert threads.count() == joblib.effective_n_jobs(n_jobs)


def test_no_threads_are_refused():
    with pytest.raises(PixhopError, match="0 threads"), threads.limited(0):
        pass


@pytest.mark.parametrize("text", ["0", "-1", "many"])
def test_a_wrong_count_in_the_environment_is_named(text, monkeypatch):
    monkeypatch.setenv("PIXHOP_THREADS", text)
    with pytest.raises(PixhopError, match="PIXHOP_THREADS"):
        threads.count()


def test_a_task_that_threads_share_runs_once_and_all_wait_for_it():
    runs = []
    task = threads.once(lambda: (time.sleep(0.02), runs.append(1)))
    with threads.limited(4):
        assert threads.together(*[lambda: (task(), len(runs))[1]] * 6) == [1] * 6
