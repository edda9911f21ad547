"""Where trials run: in this process, in workers on this machine, or on a Ray cluster."""

import pkgutil
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from headstart import machine
from headstart.errors import InputError
from headstart.extras import require
from headstart.search.jobs import Executor, Job, Outcome
from headstart.search.processes import Processes

MOST_WORKERS = 1024


@dataclass(frozen=True)
class Placement:
    """What the user asked for: a number of `workers`, and the address of a `ray` cluster."""

    workers: int | None = None
    ray: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and not 1 <= self.workers <= MOST_WORKERS:
            raise InputError(f"--workers must be from 1 to {MOST_WORKERS:,}.")
        if self.ray:
            require("ray", "ray", "--ray")

    @contextmanager
    def executor(
        self, entry_point: str, data: Any, default: int, *, ahead: Sequence[str] | None = ()
    ) -> Iterator[Executor]:
        """Local workers share the cores evenly. A `default` of none means this process itself.

        They start at once and import the modules `ahead`, or with None start with their first job.
        """
        count = self.workers or default
        if self.ray:
            from headstart.search.remote import RayWorkers

            with RayWorkers(self.ray, entry_point, data, self.workers) as remote:
                yield remote
        elif count:
            threads = max(machine.cores() // count, 1)
            with Processes(entry_point, data, count, threads, ahead=ahead) as processes:
                yield processes
        else:
            yield Inline(pkgutil.resolve_name(entry_point)(data))


class Inline:
    """An `Executor` for jobs that are too short to be worth a worker's start. Nothing can kill them."""

    def __init__(self, evaluator: Any) -> None:
        self._evaluator, self._jobs = evaluator, deque[tuple[int, Job]]()

    @property
    def idle(self) -> int:
        return 1 - len(self._jobs)

    def submit(self, ticket: int, job: Job) -> None:
        self._jobs.append((ticket, job))

    def wait(self) -> tuple[int, Outcome]:
        ticket, job = self._jobs.popleft()
        return ticket, self._evaluator(job, lambda step, score: False)
