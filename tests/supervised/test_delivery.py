"""What happens to a model once it has been scored: the refit, and the correction of its confidence."""

import time
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special

from headstart.graphs.catalogue import GNN, LINEAR_RIDGES
from headstart.knowledge.records import Status
from headstart.search.jobs import Outcome
from headstart.supervised.classes import Classes
from headstart.supervised.confidence import corrected_calibration
from headstart.supervised.cross_fit import Trained
from headstart.supervised.designs import Design
from headstart.supervised.ensemble import Candidate, Ensemble
from headstart.supervised.pooling import Calibration
from headstart.supervised.problem import Problem
from headstart.supervised.stages import Stages

TWO = Classes(("a", "b"))


def world(count, seed=0):
    """A task whose fifths validate, test and train, and the true log odds of its labels."""
    rng = np.random.default_rng(seed)
    log_odds = 1.5 * rng.normal(size=count)
    labels, fifth = (rng.random(count) < special.expit(log_odds)).astype(int), np.arange(count) % 5
    folds = ((np.flatnonzero(fifth > 1), np.flatnonzero(fifth == 0)),)
    problem = Problem(None, TWO, TWO.only(labels, fifth != 1), folds, fifth % 4, TWO.metrics()["accuracy"])
    test = SimpleNamespace(rows=np.flatnonzero(fifth == 1))
    return SimpleNamespace(problem=problem, test=test, all_labels=labels, wary=False, large=False), log_odds


def alone(task, log_odds, design=LINEAR_RIDGES[0], **more):
    predictions = TWO.link(np.float32([-log_odds / 2, log_odds / 2]).T)
    model = Trained(({},), predictions, predictions[task.problem.validation.rows])
    member = Candidate(design, model, task.problem.labels, 0.5, 10, **more)
    return Ensemble(members=(member,), shares=(1.0,), calibration=Calibration(), validation=model.validation)


@pytest.mark.parametrize("boldness", [0.85, 1.0, 1.25])
def test_a_model_that_is_too_bold_or_too_timid_is_put_right(boldness):
    scales = []
    for task, log_odds in (world(20_000, seed) for seed in range(8)):
        (closed_form,) = alone(task, log_odds).members
        scales.append(corrected_calibration(task, alone(task, boldness * log_odds), closed_form).scale)
    assert np.mean(scales) * boldness == pytest.approx(1, abs=0.06)


def test_a_few_labels_hardly_move_the_scale():
    worlds = (world(30, seed) for seed in range(20))
    scored = ((task, alone(task, log_odds)) for task, log_odds in worlds)
    scales = [corrected_calibration(task, each, each.members[0]).scale for task, each in scored]
    assert np.mean(np.abs(np.subtract(scales, 1))) < 0.15


@pytest.mark.parametrize(
    ("model", "cost", "overruns", "refitted"),
    [
        ("boosted", 0, False, True),
        ("boosted", 0, True, False),
        ("boosted", 99, False, False),
        ("network", 99, True, True),
    ],
)
def test_a_training_from_scratch_counts_only_if_it_ends_in_time(monkeypatch, model, cost, overruns, refitted):
    task, log_odds = world(100)
    better, now = alone(task, 2.0 * task.all_labels - 1).members[0].model, time.time()

    def wait():
        monkeypatch.setattr(time, "time", lambda: now + (60 if overruns else 1))
        return 0, Outcome(status=Status.COMPLETE, arrays=better.arrays())

    unused = dict.fromkeys(("searched", "sources", "ready", "workers"))
    stages = Stages(
        task=task,
        plan=SimpleNamespace(seed=0),
        journal=SimpleNamespace(derived=lambda number, make, name: make()[0]),
        executor=SimpleNamespace(idle=1, submit=lambda ticket, job: None, wait=wait),
        announce=lambda line, finished: None,
        deadline=now + 30,
        **unused,
    )
    scored = alone(task, log_odds, Design(GNN, GNN.canonical({"model": model})), trial=1, cost=cost)
    assert stages.refit(scored, task.all_labels).refitted == refitted
