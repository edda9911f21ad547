"""A study is one run, in whatever time zone it is met."""

import pickle
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import optuna
import pytest

from headstart import KnowledgeGraph, TransferSampler
from headstart.knowledge.graph import Knowledge

pytestmark = pytest.mark.skipif(not hasattr(time, "tzset"), reason="the time zone cannot be changed")

KATHMANDU = "NPT-5:45"
HONOLULU = "HST10"


def objective(trial):
    return trial.suggest_float("x", 0, 1)


def imported(source):
    return KnowledgeGraph().import_results(source, space="toy").results


@pytest.fixture
def move_to(monkeypatch):
    def move(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()

    move(KATHMANDU)
    yield move
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize("stored_in", ["UTC", "local time"])
def test_a_study_is_imported_and_resumed_elsewhere_as_the_same_run(move_to, tmp_path, home, stored_in):
    storage = f"sqlite:///{tmp_path}/study.db"
    study = optuna.create_study(study_name="s", storage=storage)
    study.optimize(objective, n_trials=3)
    assert imported(storage) == 3
    name = f"toy/s/{study.trials[0].datetime_start.astimezone(UTC).isoformat()}"
    if stored_in == "local time":
        name = f"toy/s/{study.trials[0].datetime_start.isoformat()}"
        with closing(sqlite3.connect(home / "store.sqlite")) as connection, connection:
            connection.execute("UPDATE results SET run = ?", [name])

    move_to(HONOLULU)
    assert imported(storage) == 0
    sampler = TransferSampler(space="toy", dataset="s")
    optuna.load_study(study_name="s", storage=storage, sampler=sampler).optimize(objective, n_trials=2)
    assert imported(storage) == 0
    assert Knowledge().runs("toy") == {name: ("minimize", 5)}


def test_a_pickled_study_is_the_same_elsewhere(move_to):
    study = optuna.create_study()
    study.optimize(objective, n_trials=3)
    assert imported(study) == 3
    move_to(HONOLULU)
    assert imported(pickle.loads(pickle.dumps(study))) == 0


@pytest.mark.parametrize(("microsecond", "later"), [(0, timedelta(days=1)), (17, timedelta(seconds=3601))])
def test_another_study_of_the_same_name_is_another_run(microsecond, later):
    first = datetime(2026, 3, 1, 2, microsecond=microsecond)
    for start in first, first + later:
        distributions = {"x": optuna.distributions.FloatDistribution(0, 1)}
        trial = optuna.trial.create_trial(params={"x": 0.5}, distributions=distributions, value=1)
        trial.datetime_start = start
        study = optuna.create_study(study_name="nightly")
        study.add_trial(trial)
        assert imported(study) == 1
