"""Persistent, killable workers on this machine.

They are plain subprocesses, because `multiprocessing` would run the user's script or notebook again
wherever it cannot fork.
"""

import math
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Self

import cloudpickle

from headstart.knowledge.records import Status
from headstart.machine import THREAD_VARIABLES
from headstart.search.jobs import Job, Outcome, Progress

# By default glibc hands freed tensors back to the kernel, and every epoch pays to fault them in again.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**30)}
# Waiting threads soon sleep: those of LLVM's and Intel's OpenMP after 1 ms, and OpenBLAS's after 2 ** 20
# cycles. The worker itself sees to GNU's OpenMP.
_SHORT_SPINS = {"KMP_BLOCKTIME": "1", "OPENBLAS_THREAD_TIMEOUT": "20"}

_News = SimpleQueue[tuple["_Process", Progress | Outcome | None]]


class _Process:
    """One worker. Threads do the reading and writing, so a stuck worker never blocks the coordinator."""

    def __init__(self, entry_point: str, news: _News, threads: int | None, ahead: Sequence[str] = ()) -> None:
        search_path = os.pathsep.join(filter(None, sys.path))
        limits = dict.fromkeys(THREAD_VARIABLES, str(threads)) if threads else {}
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "headstart.search.worker", entry_point, *ahead],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Ctrl-C reaches a terminal's whole group, and it is for the coordinator to act on it.
            start_new_session=True,
            env=ALLOCATOR | _SHORT_SPINS | os.environ | limits | {"PYTHONPATH": search_path},
        )
        self._writer = ThreadPoolExecutor(1)
        self._reader = threading.Thread(target=self._read, args=(news,), daemon=True)
        self._reader.start()
        self.has_data = False

    def send(self, message: Any) -> None:
        self._writer.submit(self._write, message)

    def kill(self) -> int:
        self._child.kill()
        self._writer.shutdown()
        self._reader.join()
        with suppress(OSError), self._child:
            pass
        return self._child.wait()

    def _write(self, message: Any) -> None:
        assert self._child.stdin
        try:
            cloudpickle.dump(message, self._child.stdin, pickle.HIGHEST_PROTOCOL)
            self._child.stdin.flush()
        except Exception:
            # A worker with half a message would wait for ever. Its death is reported by the reader.
            self._child.kill()

    def _read(self, news: _News) -> None:
        assert self._child.stdout
        try:
            with suppress(EOFError, pickle.UnpicklingError):
                while True:
                    news.put((self, pickle.load(self._child.stdout)))
        finally:
            news.put((self, None))


@dataclass(frozen=True)
class _Running:
    ticket: int
    started: float
    kill_at: float


class Processes:
    """An `Executor` of `count` workers.

    Args:
        entry_point: `module:name` of a callable that makes an `Evaluator` from `data`.
        data: Sent once to each worker, before its first job.
        threads: How many each worker's libraries may use.
        ahead: Modules that they import at once. With None, each starts only when it is given a job.
    """

    def __init__(
        self,
        entry_point: str,
        data: Any,
        count: int = 1,
        threads: int | None = None,
        *,
        ahead: Sequence[str] | None = (),
    ) -> None:
        self._data, self._count = data, count
        self._news: _News = SimpleQueue()
        self._start = partial(_Process, entry_point, self._news, threads)
        self._waiting = [] if ahead is None else [self._start(ahead) for _ in range(count)]
        self._running: dict[_Process, _Running] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for process in (*self._waiting, *self._running):
            process.kill()
        self._waiting, self._running = [], {}

    @property
    def idle(self) -> int:
        return self._count - len(self._running)

    def submit(self, ticket: int, job: Job) -> None:
        process = self._waiting.pop() if self._waiting else self._start()
        self._running[process] = _Running(ticket, time.time(), job.deadline + job.grace)
        if not process.has_data:
            process.send(self._data)
            process.has_data = True
        process.send(job)

    def wait(self) -> tuple[int, Progress | Outcome]:
        while True:
            first = min(self._running, key=lambda process: self._running[process].kill_at)
            left = self._running[first].kill_at - time.time()
            try:
                # News that arrived in time counts, even if it is read late.
                process, news = self._news.get(timeout=None if left == math.inf else max(left, 0))
            except Empty:
                return self._end(first, Status.TIMED_OUT)
            if process in self._waiting:  # It died between jobs.
                self._waiting.remove(process)
                process.kill()
            elif process not in self._running:  # The last words of a killed worker.
                continue
            elif news is None:
                return self._end(process, Status.FAILED)
            elif isinstance(news, Outcome):
                self._waiting.append(process)
                return self._running.pop(process).ticket, news
            else:
                return self._running[process].ticket, news

    def _end(self, process: _Process, status: Status) -> tuple[int, Outcome]:
        job, code = self._running.pop(process), process.kill()
        if status is Status.TIMED_OUT:
            error = "stopped at the deadline"
        else:
            error = f"the worker died with exit code {code}" + (
                ", perhaps out of memory" if code == -9 else ""
            )
        return job.ticket, Outcome(
            status=status, error=error, cost=time.time() - job.started, lost=status is Status.FAILED
        )
