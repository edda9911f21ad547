"""Keeping OpenMP's threads from spinning on a busy machine.

Between two operations the threads spin. On an idle machine that is far quicker than to sleep and be woken.
On a busy one they spin for a thread that has no core, and a short operation takes many times as long. Fewer
threads would round sums differently, so their number stays, and only the way in which they wait changes.

GNU's runtime, which PyTorch, LightGBM and scikit-learn use on Linux, reads its wait policy once. But it all
but stops spinning while it has more threads than there are CPUs (see GOMP_SPINCOUNT in its manual). So a
spare team of sleeping threads is kept for as long as the machine is busy.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
from threadpoolctl import ThreadpoolController

_SAMPLE_SECONDS = 0.1
# A thread that shares its core with one other process lacks half a core.
_TOLERATED_CORES = 0.25


@contextmanager
def sleep_when_busy(threads: int) -> Iterator[None]:
    """Within the block, waiting threads sleep whenever other processes leave fewer cores than `threads`."""
    if threads == 1 or sys.platform != "linux":
        yield
        return
    done = threading.Event()
    watcher = threading.Thread(target=_watch, args=(threads, done), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _watch(threads: int, done: threading.Event) -> None:
    while not done.is_set():
        if _is_busy(threads, done):
            # A team lasts as long as the thread that started it.
            leader = threading.Thread(target=_keep_spare_team, args=(threads, done), daemon=True)
            leader.start()
            leader.join()


def _keep_spare_team(threads: int, done: threading.Event) -> None:
    """Until the machine is idle, or a module is imported, which may bring another copy of the runtime."""
    modules = len(sys.modules)
    size = len(os.sched_getaffinity(0)) + 1
    for runtime in ThreadpoolController().select(prefix="libgomp").lib_controllers:
        library = runtime.dynlib
        library.GOMP_parallel(library.omp_get_thread_num, None, size, 0)
    while _is_busy(threads, done) and len(sys.modules) == modules:
        pass


def _is_busy(threads: int, done: threading.Event) -> bool:
    """Whether this process could not have had so many cores in the next moment, which is waited for."""
    started = time.monotonic()
    before = _seconds_on_offer()
    if done.wait(_SAMPLE_SECONDS):
        return False
    cores = (_seconds_on_offer() - before) / (time.monotonic() - started)
    return cores < threads - _TOLERATED_CORES


def _seconds_on_offer() -> float:
    """The CPU time that this process has used, and that nobody has used on the CPUs where it may run."""
    allowed = os.sched_getaffinity(0)
    times = psutil.cpu_times(percpu=True)
    # A container may number the CPUs that it shows afresh.
    own = times if len(times) <= len(allowed) else [each for cpu, each in enumerate(times) if cpu in allowed]
    return time.process_time() + sum(each.idle + each.iowait for each in own)
