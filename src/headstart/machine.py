"""What this machine has to offer. A container may have less than its host."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import psutil
from threadpoolctl import threadpool_limits

from headstart.errors import InputError

THREAD_VARIABLES = "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"


@cache
def memory() -> int:
    """In bytes."""
    return min([psutil.virtual_memory().total, *_limit("memory.max")])


def cores() -> int:
    """The physical cores that this process may use, and no more than `OMP_NUM_THREADS`."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limits = [allowed, max(psutil.cpu_count(logical=False) or allowed, 2)]
    if len(quota := _limit("cpu.max")) == 2:
        limits.append(math.ceil(quota[0] / quota[1]))
    if (threads := os.environ.get(THREAD_VARIABLES[0], "")).isdecimal():
        limits.append(int(threads))
    return max(min(limits), 1)


@contextmanager
def one_thread() -> Iterator[None]:
    """Numerical libraries use one thread. Theirs spin while they wait, which stalls them on a busy machine."""
    with threadpool_limits(1):
        yield


def check_memory(what: str, needed: float, remedy: str) -> None:
    """Refuse what would exhaust the memory, before it does."""
    if needed > memory():
        raise InputError(
            f"{what} would need about {needed / 2**30:,.0f} GiB of memory, and this machine has "
            f"{memory() / 2**30:,.0f}. {remedy}"
        )


def _limit(name: str) -> list[int]:
    file = Path("/sys/fs/cgroup", name)
    return [int(word) for word in file.read_text().split() if word.isdecimal()] if file.is_file() else []
