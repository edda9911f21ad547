"""Evaluating designs, in a worker."""

import platform
from dataclasses import replace
from typing import Any

import torch

from headstart.knowledge.records import Status
from headstart.search.jobs import Job, Outcome, Report
from headstart.supervised.cross_fit import cross_fit, refit
from headstart.supervised.learner import TrainBudget
from headstart.supervised.plan import Searched
from headstart.supervised.problem import Problem
from headstart.supervised.stages import Refit


class DesignEvaluator:
    def __init__(self, task: tuple[Problem, Searched]) -> None:
        # Weight decay drives unused weights into the denormal range, where arithmetic is very slow.
        torch.set_flush_denormal(True)
        self._problem, self._searched = task

    def __call__(self, job: Job, report: Report) -> Outcome:
        design = self._searched.design(job.config, job.settings)
        budget = TrainBudget(deadline=job.deadline, seed=job.seed, report=report)
        if isinstance(job, Refit):
            trained = refit(design, self._problem, job.labels, job.folds, replace(budget, steps=job.steps))
            return Outcome(status=Status.COMPLETE, arrays=trained.arrays())
        trained, measures = cross_fit(design, self._problem, budget)
        machine: dict[str, Any] = {
            "cpu": platform.machine(),
            "os": platform.system(),
            "threads": torch.get_num_threads(),
        }
        outcome = Outcome(**vars(measures), arrays=trained.arrays())
        return replace(outcome, hardware={**measures.hardware, **machine})
