"""A worker process: `python -m headstart.search.worker MODULE:NAME [MODULE...]`.

It reads the task's data and then jobs from standard input, and writes progress and outcomes to standard
output, all pickled. Only its own coordinator holds the other ends of those pipes.
"""

import gc
import os
import pickle
import pkgutil
import signal
import sys
import threading
import time
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO

from headstart import machine
from headstart.knowledge.records import Status
from headstart.search.jobs import Evaluator, Job, Outcome, Progress
from headstart.search.pruning import Pruner
from headstart.threads.spinning import sleep_when_busy

_REPORT_SECONDS = 0.1
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def serve(entry_point: str, *ahead: str) -> None:
    """`ahead` are modules to import before there is a job."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no sessions to keep Ctrl-C away.
    # Whatever a library prints must stay out of the pipe.
    outbox = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # On Windows, SciPy's libraries cannot load while a thread waits on standard input: they ask about it.
    pipe = os.fdopen(os.dup(0), "rb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)

    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    make_evaluator = pkgutil.resolve_name(entry_point)
    for name in ahead:
        import_module(name)
    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(pipe, inbox), daemon=True).start()
    evaluator = make_evaluator(inbox.get())
    with sleep_when_busy(machine.cores()):
        while True:
            _send(outbox, _evaluate(evaluator, inbox.get(), outbox))


def _listen(pipe: BinaryIO, inbox: SimpleQueue[Any]) -> None:
    """The pipe closes when the coordinator ends, however it ends, and no worker outlives it."""
    try:
        while True:
            inbox.put(pickle.load(pipe))
    finally:
        os._exit(1)


def _evaluate(evaluator: Evaluator, job: Job, outbox: BinaryIO) -> Outcome:
    started = reported = time.monotonic()
    pruner = Pruner(job.bar)

    def report(step: int, score: float) -> bool:
        nonlocal reported
        if time.monotonic() - reported >= _REPORT_SECONDS:
            reported = time.monotonic()
            _send(outbox, Progress(step, score))
        return pruner(step, score)

    try:
        outcome = evaluator(job, report)
        outcome = replace(outcome, status=Status.PRUNED) if pruner.gave_up else outcome
    except Exception as error:
        outcome = Outcome(status=Status.FAILED, error=f"{type(error).__name__}: {error}")
    return replace(outcome, cost=outcome.cost or time.monotonic() - started)


def _send(outbox: BinaryIO, message: Progress | Outcome) -> None:
    try:
        pickle.dump(message, outbox, pickle.HIGHEST_PROTOCOL)
        outbox.flush()
    except OSError:
        os._exit(1)


if __name__ == "__main__":
    serve(*sys.argv[1:])
