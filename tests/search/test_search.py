import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from headstart.knowledge.records import Status
from headstart.search.jobs import Job
from headstart.search.journal import Journal
from headstart.search.loop import Budget, Running, search
from headstart.search.processes import Processes
from headstart.transfer.strategy import Proposal, Trial


class InTurn:
    def __init__(self, *configs):
        self.configs = configs

    def propose(self, space, sources, trials, pending, rng):
        position = len(trials) + len(pending)
        return Proposal(self.configs[position]) if position < len(self.configs) else None


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)


def run(folder, *configs, workers=1, **budget):
    journal = Journal(folder, history=0)
    with Processes("scripted:evaluator", 42, workers) as executor:
        news = list(search(None, None, InTurn(*configs), executor, journal, Budget(**budget), seed=0))
    return journal, news


def test_a_hanging_trial_reports_progress_is_killed_and_the_search_goes_on(tmp_path):
    journal, news = run(tmp_path, {"score": 0}, {"do": "hang"}, {"score": 1}, seconds_per_trial=1.5)
    assert [trial.status for trial in journal.trials] == [Status.COMPLETE, Status.TIMED_OUT, Status.COMPLETE]
    assert any(isinstance(item, Running) and item.progress and item.progress.score == 0.25 for item in news)


def test_a_trial_that_the_deadline_kills_before_it_has_a_score_is_left_for_next_time(tmp_path):
    journal, news = run(tmp_path, {"do": "hang"}, deadline=time.time() + 0.5)
    assert (news[0].number, journal.trials) == (1, [])


def test_nothing_starts_after_the_deadline(tmp_path):
    assert run(tmp_path, {"score": 1}, deadline=time.time() - 1)[0].trials == []


def test_each_trial_is_on_disk_before_it_is_announced(tmp_path):
    strategy, seen = InTurn({"score": 1}, {"score": 3}, {"score": 2}), []
    with Processes("scripted:evaluator", 42) as executor:
        for news in search(None, None, strategy, executor, Journal(tmp_path, 0, keep=1), Budget(), seed=0):
            if isinstance(news, Trial):
                seen.append(news)
                assert Journal(tmp_path, 0).trials == seen
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "journal.json",
        "trial-2.safetensors",
        "trials.jsonl",
    ]
    assert Journal(tmp_path, 0).arrays(seen[1])["data"] == 42


def test_a_resumed_search_has_the_seeds_and_the_history_of_an_unbroken_one(tmp_path):
    configs = [{"n": number} for number in range(4)]
    whole, _ = run(tmp_path / "whole", *configs)
    begun, _ = run(tmp_path / "parts", *configs, trials=2)
    resumed, _ = run(tmp_path / "parts", *configs, trials=4)
    assert [trial.score for trial in resumed.trials] == [trial.score for trial in whole.trials]
    assert len({trial.seed for trial in whole.trials}) == 4
    assert (resumed.run, Journal(tmp_path / "parts", history=7).history) == (begun.run, 0)


def test_two_workers_share_the_trials(tmp_path):
    journal, news = run(tmp_path, *({"n": number} for number in range(5)), workers=2, trials=4)
    assert sorted(trial.number for trial in journal.trials) == [1, 2, 3, 4]
    assert [type(item) for item in news[:3]] == [Running, Running, Trial]


def test_a_lost_workers_trial_is_tried_once_more(tmp_path):
    journal, _ = run(tmp_path, {"do": "die once", "mark": str(tmp_path / "mark")}, {"do": "die"})
    assert [trial.status for trial in journal.trials] == [Status.COMPLETE, Status.FAILED]


def test_a_repeated_proposal_is_not_evaluated(tmp_path):
    assert len(run(tmp_path, {"n": 1}, {"n": 1})[0].trials) == 1


def test_with_retry_a_later_sitting_tries_again_what_gave_no_score(tmp_path):
    counts = [len(run(tmp_path, {"do": "raise"}, retry=retry)[0].trials) for retry in (True, False, True)]
    assert counts == [1, 1, 2]


def test_it_gives_up_when_everything_fails(tmp_path):
    assert len(run(tmp_path, *({"do": "raise", "n": number} for number in range(20)))[0].trials) == 6


def test_a_busy_worker_ends_when_its_coordinator_is_killed():
    script = """
from headstart.search.jobs import Job
from headstart.search.processes import Processes
executor = Processes("scripted:evaluator", 0)
executor.submit(0, Job(config={"do": "hang"}, settings={}, seed=0))
executor.wait()
print("training", flush=True)
input()
"""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, text=True, **pipes) as coordinator:
        assert coordinator.stdout.readline() == "training\n"
        coordinator.kill()
        # The worker shares this standard error, which closes only when both have ended.
        assert "Traceback" not in coordinator.communicate(timeout=30)[1]


def test_no_thread_of_a_worker_waits_on_standard_input():
    """On Windows that would keep SciPy's libraries from loading."""
    with Processes("scripted:evaluator", 42) as executor:
        executor.submit(0, Job(config={"do": "look at standard input"}, settings={}, seed=0))
        assert executor.wait()[1].status is Status.COMPLETE
