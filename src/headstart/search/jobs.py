"""The contract between the coordinator and a worker."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from headstart.knowledge.records import Config
from headstart.transfer.strategy import Measures

GRACE_SECONDS = 1.0

Arrays = Mapping[str, np.ndarray]
Report = Callable[[int, float], bool]
"""Called with the step that has just ended and the best score so far. It says whether to stop."""


@dataclass(frozen=True, kw_only=True)
class Job:
    """Evaluate a config. At `deadline`, a `time.time()`, return the best so far.

    A job that has not returned `grace` seconds later is killed. One with no hope of scoring `bar` is pruned.
    """

    config: Config
    settings: Config
    seed: int
    deadline: float = math.inf
    grace: float = GRACE_SECONDS
    bar: float | None = None


@dataclass(frozen=True, kw_only=True)
class Outcome(Measures):
    """What came of a job. `arrays` holds weights and predictions, and `lost` says that it lost its worker.

    The arrays travel back by value, so a worker needs no disk in common with its coordinator.
    """

    lost: bool = False
    arrays: Arrays = field(default_factory=dict)


@dataclass(frozen=True)
class Progress:
    step: int
    score: float


class Evaluator(Protocol):
    """Lives in a worker, where it is made once from the task's data. An exception fails the job alone."""

    def __call__(self, job: Job, report: Report) -> Outcome: ...


class Executor(Protocol):
    """Runs jobs, each known by a ticket of the caller's choice. Every job ends in exactly one `Outcome`."""

    @property
    def idle(self) -> int:
        """How many more jobs could start now."""

    def submit(self, ticket: int, job: Job) -> None: ...

    def wait(self) -> tuple[int, Progress | Outcome]:
        """The next news of any running job."""


type Announce = Callable[[str, bool], None]
"""Called with a line of text, and whether it reports something finished or something under way."""


def shares[T](parts: Sequence[T], deadline: float) -> Iterator[tuple[T, float]]:
    """Each part with its own deadline: an equal share of the time that is left when its turn comes."""
    for done, item in enumerate(parts):
        yield item, time.time() + (deadline - time.time()) / (len(parts) - done)
