"""Evaluating designs, in a worker."""

import platform
import sys
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from headstart import machine
from headstart.boosting import load_lightgbm
from headstart.errors import InputError
from headstart.knowledge.records import Status
from headstart.search.jobs import Job, Outcome, Report
from headstart.supervised.cross_fit import cross_fit, refit
from headstart.supervised.learner import TrainBudget
from headstart.supervised.plan import Searched
from headstart.supervised.problem import Problem
from headstart.supervised.stages import Refit


class DesignEvaluator:
    def __init__(self, task: tuple[Problem, Searched]) -> None:
        self._problem, self._searched = task
        if not self._searched.has_users_families:
            with suppress(InputError):
                load_lightgbm(alone=True)

    def __call__(self, job: Job, report: Report) -> Outcome:
        design = self._searched.design(job.config, job.settings)
        design.learner()  # It imports torch if it needs it.
        if torch := sys.modules.get("torch"):
            # Weight decay drives unused weights into the denormal range, where arithmetic is very slow.
            torch.set_flush_denormal(True)
        budget = TrainBudget(deadline=job.deadline, seed=job.seed, report=report)
        if isinstance(job, Refit):
            trained = refit(
                design, job.problem or self._problem, job.labels, job.folds, replace(budget, steps=job.steps)
            )
            return Outcome(status=Status.COMPLETE, arrays=trained.arrays())
        started = time.monotonic()
        trained, measures = cross_fit(design, self._problem, budget)
        hardware: dict[str, Any] = {
            "cpu": platform.machine(),
            "os": platform.system(),
            "threads": machine.cores(),
        }
        outcome = Outcome(**vars(measures), arrays=trained.arrays())
        return replace(outcome, cost=time.monotonic() - started, hardware={**measures.hardware, **hardware})
