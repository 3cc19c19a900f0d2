"""The cores and memory that this process may use. In a container, Linux control groups (cgroups) set lower limits than
the host's, which are all that `os` and psutil report."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_ROOT = Path("/")


@cache
def cores() -> int:
    """A quota of part of a core is rounded up, as joblib and Dask do."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _groups("cpu"):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # cgroups 2, and cgroups 1
            with suppress(OSError, ValueError):  # no limit reads "max" or -1
                quota, period = map(int, _words(group, *files))
                if quota > 0:
                    allowed = min(allowed, math.ceil(quota / period))
    return allowed


def available_memory() -> int:
    """The bytes that the process can still take without swapping or being killed."""
    import psutil

    available: int = psutil.virtual_memory().available
    for group in _groups("memory"):
        for limit_file, usage_file, prefix in (
            ("memory.max", "memory.current", ""),
            ("memory.high", "memory.current", ""),
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
        ):
            with suppress(OSError, ValueError):
                limit, usage = map(int, _words(group, limit_file, usage_file))
                available = min(available, max(0, limit - usage + _page_cache(group, prefix)))
    return available


def _page_cache(group: Path, prefix: str) -> int:
    """Files that were read count as used memory, but the kernel drops them when it needs the room."""
    try:
        words = _words(group, "memory.stat")
    except OSError:
        return 0
    counts = dict(zip(words[::2], words[1::2], strict=True))
    return sum(int(counts.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of those above it, whose limits apply too."""
    try:
        lines = os.fsdecode((_ROOT / "proc/self/cgroup").read_bytes()).splitlines()
    except OSError:
        return
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount, group = _ROOT / "sys/fs/cgroup" / (controllers and controller), Path(path.lstrip("/"))
            yield from (mount / each for each in (group, *group.parents))


def _words(group: Path, *files: str) -> list[str]:
    return [word for file in files for word in (group / file).read_text().split()]
