"""Workers on a Ray cluster. Ray places them and gives them GPUs, and each is then a local worker."""

import logging
import socket
import time
from dataclasses import dataclass, replace
from typing import Any, Self
from urllib.parse import urlsplit

import psutil
import ray

from headstart.errors import InputError, WorkersError
from headstart.knowledge.records import Status
from headstart.search.jobs import Job, Outcome, Progress
from headstart.search.processes import Processes

_MOST_BY_DEFAULT = 64
_CONNECT_SECONDS, _LATE_SECONDS, _ABSENT_SECONDS = 3, 1, 60
_POLL_SECONDS = 0.2


class _Host:
    """An actor. Its worker can hang or die without harm to it."""

    def start(self, entry_point: str, data: Any) -> None:
        self._worker = Processes(entry_point, data, 1, threads=1)

    def run(self, job: Job, seconds: float) -> Progress | Outcome:
        """The nodes' clocks need not agree, so the deadline travels as a duration."""
        self._worker.submit(0, replace(job, deadline=time.time() + seconds))
        return self.news()

    def news(self) -> Progress | Outcome:
        return self._worker.wait()[1]


@dataclass(frozen=True)
class _Call:
    """What is awaited of an actor: news of a job, or with no ticket that it has started."""

    actor: Any
    ticket: int | None = None


class RayWorkers:
    """An `Executor` with a worker for each GPU of the cluster, or if it has none for each CPU, unless told.

    The data goes into Ray's object store once. A lost worker is replaced as soon as the cluster has room.
    """

    def __init__(self, address: str, entry_point: str, data: Any, count: int | None) -> None:
        self._ours = not ray.is_initialized()
        if self._ours:
            _connect(address)
        resources = ray.cluster_resources()
        cpus, gpus = resources.get("CPU", 0), resources.get("GPU", 0)
        count = count or max(int(min(gpus or cpus, cpus, _MOST_BY_DEFAULT)), 1)
        self._kind: Any = ray.remote(num_cpus=1, num_gpus=gpus and 1 / -(-count // gpus))(_Host)
        self._arguments = entry_point, ray.put(data)
        self._calls: dict[Any, _Call] = {}
        self._free: list[Any] = []
        self._jobs: dict[int, Job] = {}
        self._queued: list[int] = []
        self._served = time.time()
        for _ in range(count):
            self._hire()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for actor in (*self._free, *(call.actor for call in self._calls.values())):
            ray.kill(actor)
        if self._ours:
            ray.shutdown()

    @property
    def idle(self) -> int:
        """One job may wait for a worker while there is none."""
        starting = [reference for reference, call in self._calls.items() if call.ticket is None]
        for reference in ray.wait(starting, num_returns=len(starting), timeout=0)[0] if starting else ():
            self._receive(reference)
        return max(len(self._free) - len(self._queued), int(not self._jobs))

    def submit(self, ticket: int, job: Job) -> None:
        self._jobs[ticket] = job
        self._served = time.time() if self._free else self._served
        self._queued.append(ticket)
        self._dispatch()

    def wait(self) -> tuple[int, Progress | Outcome]:
        while True:
            self._dispatch()
            for reference in ray.wait(list(self._calls), timeout=_POLL_SECONDS)[0]:
                if news := self._receive(reference):
                    return news
            for ticket, job in self._jobs.items():
                if time.time() > job.deadline + job.grace + _LATE_SECONDS:
                    return self._abandon(ticket)
            if len(self._queued) < len(self._jobs):
                self._served = time.time()
            elif time.time() > self._served + _ABSENT_SECONDS:
                raise WorkersError(
                    f"The Ray cluster has had no room for a worker for {_ABSENT_SECONDS} s. "
                    "Check `ray status`. The same command goes on from the finished trials."
                )

    def _hire(self) -> None:
        actor = self._kind.remote()
        self._calls[actor.start.remote(*self._arguments)] = _Call(actor)

    def _dispatch(self) -> None:
        while self._queued and self._free:
            actor, job = self._free.pop(), self._jobs[ticket := self._queued.pop(0)]
            self._calls[actor.run.remote(job, job.deadline - time.time())] = _Call(actor, ticket)

    def _receive(self, reference: Any) -> tuple[int, Progress | Outcome] | None:
        call = self._calls.pop(reference)
        try:
            news = ray.get(reference)
        except ray.exceptions.RayError as error:
            if isinstance(error, ray.exceptions.RayTaskError) or getattr(error, "actor_init_failed", False):
                cause = str(error).strip().rpartition("\n")[2]
                raise WorkersError(
                    f"A Ray worker failed ({cause}). Install this headstart on every node."
                ) from None
            ray.kill(call.actor)
            self._hire()
            news = Outcome(status=Status.FAILED, error="its Ray worker was lost", lost=True)
        else:
            if isinstance(news, Progress):
                self._calls[call.actor.news.remote()] = call
            else:
                self._free.append(call.actor)
        if call.ticket is None:
            return None
        if isinstance(news, Outcome):
            del self._jobs[call.ticket]
        return call.ticket, news

    def _abandon(self, ticket: int) -> tuple[int, Outcome]:
        del self._jobs[ticket]
        if waiting := ticket in self._queued:
            self._queued.remove(ticket)
        for reference in [reference for reference, call in self._calls.items() if call.ticket == ticket]:
            ray.kill(self._calls.pop(reference).actor)
            self._hire()
        return ticket, Outcome(
            status=Status.TIMED_OUT, error="no Ray worker finished it in time", lost=waiting
        )


def _connect(address: str) -> None:
    try:
        if address != "auto":
            # Ray itself would go on trying for minutes.
            parts = urlsplit(address if "://" in address else f"//{address}")
            socket.create_connection((parts.hostname, parts.port or 0), _CONNECT_SECONDS).close()
        # Ray would wait a minute for a node to appear here. Its client, at ray://, needs none.
        reachable = address.startswith("ray://") or _runs_a_node()
        if reachable:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(
            f"No Ray cluster can be used at {address}: {error}. "
            "Pass the HOST:PORT that `ray start --head` prints, on a machine of that cluster."
        ) from None
    if not reachable:
        raise InputError(
            "--ray works only on a machine of the cluster, and no Ray node runs on this one. Run headstart "
            f"on a node, or first join without taking trials: `ray start --address {address} --num-cpus 0`"
        )


def _runs_a_node() -> bool:
    return any(process.info["name"] in ("raylet", "raylet.exe") for process in psutil.process_iter(["name"]))
