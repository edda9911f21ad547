"""What this machine has to offer. A container, a batch job or a shell's limits may leave less."""

import math
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path, PurePosixPath

import psutil

from headstart.errors import InputError
from headstart.threads.pools import at_most
from headstart.threads.spinning import sleep_when_busy

THREAD_VARIABLES = "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"

_MANY_ROWS = 20_000
_PROCESS = Path("/proc/self")


@cache
def memory() -> int:
    """The bytes that this process may use: the machine's, or what its cgroups or `ulimit` allow."""
    limits = [psutil.virtual_memory().total, *_address_space()]
    for group in _cgroups("memory"):
        limits += _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes")
    return min(limits)


def cores() -> int:
    """The physical cores that this process may use, and no more than `OMP_NUM_THREADS`."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limits = [allowed, max(psutil.cpu_count(logical=False) or allowed, 2)]
    for group in _cgroups("cpu"):
        files = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
        match [number for name in files for number in _numbers(group / name)]:
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    threads = os.environ.get(THREAD_VARIABLES[0], "")
    if threads.isdecimal():
        limits.append(int(threads))
    return max(min(limits), 1)


@contextmanager
def one_thread() -> Iterator[None]:
    """Numerical libraries use one thread. Theirs spin while they wait, which stalls them on a busy machine.

    It is a decorator too. It holds for the libraries that are loaded when it begins, so code that imports
    PyTorch or LightGBM late enters it, or `threads_for`, again. Afterwards all are as they were.
    """
    with at_most(1):
        yield


def threads_for(rows: int) -> AbstractContextManager[None]:
    """One thread for work on a few rows, and every core for work on many, also within `one_thread`.

    The number never follows the machine's load, so that results repeat.
    """
    return one_thread() if rows < _MANY_ROWS else _all_cores()


def check_memory(what: str, needed: float, remedy: str) -> None:
    """Refuse what would exhaust the memory, before it does."""
    if needed > memory():
        raise InputError(
            f"{what} would need about {_gibibytes(needed)} GiB of memory, and this machine has "
            f"{_gibibytes(memory())}. {remedy}"
        )


@contextmanager
def _all_cores() -> Iterator[None]:
    count = cores()
    with at_most(count), sleep_when_busy(count):
        yield


def _gibibytes(size: float) -> str:
    amount = size / 2**30
    return f"{amount:,.0f}" if amount >= 10 else f"{amount:.1f}"


def _address_space() -> list[int]:
    """What `ulimit -v` and `ulimit -d` leave. They count all that is mapped, such as libraries and stacks."""
    if not hasattr(psutil, "RLIMIT_AS"):
        return []
    process = psutil.Process()
    mapped = process.memory_info()
    left = []
    for kind, used in (psutil.RLIMIT_AS, mapped.vms), (psutil.RLIMIT_DATA, mapped.data):
        limit = process.rlimit(kind)[0]
        if limit != psutil.RLIM_INFINITY:
            left.append(max(limit - used, 1))
    return left


def _cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup and of those above it, of version 1 or 2. Each may set a limit."""
    memberships = {}
    for line in _read(_PROCESS / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            memberships["cgroup2"] = PurePosixPath(path)
        elif controller in controllers.split(","):
            memberships["cgroup"] = PurePosixPath(path)
    for line in _read(_PROCESS / "mountinfo").splitlines():
        mount, _, source = line.partition(" - ")
        kind = source.split(" ")[0]
        options = source.split(" ")[-1].split(",")
        if kind not in memberships or (kind == "cgroup" and controller not in options):
            continue
        # A container mounts only its own part of the tree.
        root, folder = mount.split(" ")[3:5]
        own = memberships[kind]
        below = own.relative_to(root) if own.is_relative_to(root) else PurePosixPath()
        yield from (Path(folder, each) for each in (below, *below.parents))


def _numbers(file: Path) -> list[int]:
    """Where there is no limit, the file says `max` or -1, or is absent."""
    return [int(word) for word in _read(file).split() if word.isdecimal()]


def _read(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""
