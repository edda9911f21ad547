"""Evaluating the configs of a space on a graph, in a worker."""

import platform
from dataclasses import replace

import numpy as np
import torch

from headstart.knowledge.records import Config, Status
from headstart.search.jobs import Job, Outcome, Report
from headstart.supervised.designs import Design
from headstart.supervised.learner import Applied, TrainBudget, Weights
from headstart.supervised.problem import Problem, Refit


class NodeEvaluator:
    def __init__(self, task: tuple[Problem, str]) -> None:
        """For a problem and the name of a space."""
        # Weight decay drives unused weights into the denormal range, where arithmetic is very slow.
        torch.set_flush_denormal(True)
        self._problem, self._space = task

    def __call__(self, job: Job, report: Report) -> Outcome:
        problem, learner = self._problem, Design(self._space, job.config, job.settings).learner()
        sitting = TrainBudget(job.deadline, job.seed, report)

        def arrays(weights: Weights, validation: np.ndarray) -> dict[str, np.ndarray]:
            probabilities = learner.predict(weights, problem.view)
            if not np.isfinite(probabilities).all():
                raise FloatingPointError("training diverged")
            return Applied(weights, probabilities, validation).arrays()

        if isinstance(job, Refit):
            weights = learner.retrain(replace(problem, labels=job.labels), job.weights, job.steps, sitting)
            return Outcome(status=Status.COMPLETE, arrays=arrays(weights, np.empty(0)))
        trained = learner.train(problem, sitting)
        return Outcome(
            status=Status.TIMED_OUT if trained.effort.timed_out else Status.COMPLETE,
            score=problem.validate(trained.validation),
            steps=trained.effort.steps,
            best_step=trained.effort.best_step,
            parameters=trained.parameters,
            hardware=_hardware(trained.gpu),
            arrays=arrays(trained.weights, trained.validation),
        )


def _hardware(gpu: str | None) -> Config:
    return {
        "cpu": platform.machine(),
        "gpu": gpu,
        "os": platform.system(),
        "threads": torch.get_num_threads(),
    }
