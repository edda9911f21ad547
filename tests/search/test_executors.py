"""The contract of an executor: every job ends in one outcome."""

import os
import time
from pathlib import Path

import pytest
from ray_cluster import two_nodes

from headstart.knowledge.records import Status
from headstart.search.executors import Placement
from headstart.search.jobs import Job, Outcome


@pytest.fixture(scope="module", params=["one process", "two", pytest.param("ray", marks=pytest.mark.slow)])
def placement(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parent)
        patch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
        if request.param != "ray":
            yield Placement(workers=1 + (request.param == "two"))
            return
        with two_nodes() as (address, _):
            yield Placement(ray=address)


@pytest.fixture
def executor(placement):
    with placement.executor("scripted:evaluator", 42, 1) as executor:
        yield executor


def run(executor, config, **job):
    """All that is heard of one job, the outcome last."""
    executor.submit(7, Job(config=config, settings={}, seed=3, **job))
    heard = []
    while not (heard and isinstance(heard[-1], Outcome)):
        ticket, news = executor.wait()
        assert ticket == 7
        heard.append(news)
    return heard


def test_a_job_gets_the_data_and_its_progress_comes_before_its_outcome(executor):
    *progress, outcome = run(executor, {"do": "sleep"})
    assert (outcome.status, outcome.score, outcome.arrays["data"]) == (Status.COMPLETE, 3, 42)
    assert progress
    assert executor.idle


def test_an_exception_or_a_death_costs_only_its_job(executor):
    raised, died, after = (run(executor, {"do": do})[-1] for do in ("raise", "die", ""))
    assert (raised.status, raised.error, raised.lost) == (Status.FAILED, "MemoryError: too wide", False)
    assert (died.status, died.lost, after.status) == (Status.FAILED, True, Status.COMPLETE)


def test_a_job_that_hangs_is_killed_after_its_deadline(executor):
    run(executor, {})
    assert run(executor, {"do": "hang"}, deadline=time.time() + 0.5, grace=0.3)[-1].status is Status.TIMED_OUT
    assert run(executor, {})[-1].status is Status.COMPLETE


def test_its_workers_end_with_it(placement):
    with placement.executor("scripted:evaluator", 42, 1) as executor:
        worker = run(executor, {})[-1].arrays["pid"].item()
    deadline = time.time() + 20
    while Path(f"/proc/{worker}").exists() and time.time() < deadline:
        time.sleep(0.1)
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)
