import math
import pickle

import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.testing import pytest_samplers as conformance

from headstart import InputError, KnowledgeGraph, TransferSampler
from headstart.knowledge.graph import Knowledge

optuna.logging.set_verbosity(optuna.logging.ERROR)


@pytest.mark.slow
class TestConformance(
    conformance.BasicSamplerTestCase,
    conformance.RelativeSamplerTestCase,
    conformance.SingleOnlySamplerTestCase,
):
    @pytest.fixture(params=["no history", "pooled"])
    def sampler(self, request):
        if request.param != "no history":
            table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=["x", "y", "loss"])
            layout = {"dataset": "data", "metric": "loss", "direction": "minimize", "config": ["x", "y"]}
            KnowledgeGraph().import_results(table.assign(data="old"), space="toy", **layout)
        return lambda: TransferSampler(space="toy", dataset="new")


def loss(trial):
    """Least at an rbf kernel with gamma 0.01, and C 10."""
    kernel, value = trial.suggest_categorical("kernel", ["linear", "rbf", None]), 1
    if kernel == "rbf":
        value = abs(math.log10(trial.suggest_float("gamma", 1e-5, 10, log=True)) + 2) / 3
    return value + abs(trial.suggest_int("C", 1, 100, log=True) - 10) / 50


def tune(dataset, objective=loss, trials=25, *, direction="minimize", storage=None, n_jobs=1, **options):
    sampler = TransferSampler(space="svm", dataset=dataset, **{"seed": 0} | options)
    study = optuna.create_study(
        study_name=dataset, sampler=sampler, direction=direction, storage=storage, load_if_exists=True
    )
    study.optimize(objective, n_trials=trials, n_jobs=n_jobs, catch=ArithmeticError)
    return study


def remembered():
    return [row for _, table in Knowledge().tables(["svm"]) for row in table.to_pylist()]


@pytest.fixture
def history():
    for seed, name in enumerate("abc"):
        study = optuna.create_study(study_name=name, sampler=optuna.samplers.RandomSampler(seed))
        study.optimize(loss, n_trials=40)
        KnowledgeGraph().import_results(study, space="svm")


def test_with_no_history_it_is_tpe_and_remembers_the_study():
    plain = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    plain.optimize(loss, n_trials=25)
    assert [trial.params for trial in tune("first").trials] == [trial.params for trial in plain.trials]
    assert [row["validation"] for row in remembered()] == [trial.value for trial in plain.trials]


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_it_starts_well_and_improves_in_either_direction(history, direction, sign):
    study = tune("new", lambda trial: sign * loss(trial), 15, direction=direction)
    assert sign * study.trials[0].value < 0.5
    assert sign * study.best_value < 0.1


def test_cross_rf_starts_well_too(history):
    assert tune("new", trials=1, strategy="cross-rf").best_value < 0.5


def test_the_profile_and_the_datasets_own_past_decide_whom_to_trust():
    for name, peak in ("small", 0.1), ("large", 0.9):
        study = optuna.create_study(study_name=name, sampler=optuna.samplers.RandomSampler(0))
        study.optimize(lambda trial, peak=peak: abs(trial.suggest_float("x", 0, 1) - peak), n_trials=30)
        KnowledgeGraph().import_results(
            study, space="svm", profiles=pd.DataFrame({"dataset": [name], "rows": [peak]})
        )

    def first(dataset, **options):
        sampler = TransferSampler(space="svm", dataset=dataset, seed=0, **options)
        return optuna.create_study(sampler=sampler).ask().suggest_float("x", 0, 1)

    assert first("new", profile={"rows": 0.1}) < 0.3 < 0.7 < first("new", profile={"rows": 0.9})
    assert first("Small") < 0.3 < 0.7 < first("small", exclude="small")


def test_a_space_may_drift(history):
    def drifted(trial):
        kernel = trial.suggest_categorical("kernel", ["poly", "rbf"])
        gamma = trial.suggest_float("gamma", 0.05, 100, log=True) if kernel == "rbf" else 1
        return abs(math.log10(gamma) + 2) / 3 + (trial.suggest_float("tolerance", 0, 1, step=0.1) - 0.8) ** 2

    study = tune("new", drifted, 20)
    assert study.trials[0].params["kernel"] == "rbf"
    assert study.best_value < 0.3
    assert len({str(trial.params) for trial in study.trials}) >= 18


def test_it_steers_away_from_pruned_and_failed_trials(history):
    def fragile(trial):
        value = loss(trial)
        if trial.params["kernel"] == "rbf":
            raise optuna.TrialPruned if trial.number % 2 else ArithmeticError
        return value

    assert sum(trial.value is not None for trial in tune("new", fragile, 20).trials[10:]) >= 6
    assert {row["status"] for row in remembered()} == {"complete", "pruned", "failed"}


def test_it_leaves_the_edge_of_a_moved_range_even_if_trials_fail_there(history):
    def moved(trial):
        if trial.suggest_int("C", 500, 1000) < 600:
            raise ArithmeticError
        return 0

    assert len({trial.params["C"] for trial in tune("new", moved, 6).trials}) >= 4


def test_hyperbands_brackets_are_one_study(history):
    def stepwise(trial):
        trial.report(value := loss(trial), 1)
        if trial.should_prune():
            raise optuna.TrialPruned
        return value

    study = optuna.create_study(
        sampler=TransferSampler(space="svm", dataset=31), pruner=optuna.pruners.HyperbandPruner(1, 9)
    )
    study.optimize(stepwise, n_trials=12)
    assert KnowledgeGraph().import_results(study, space="svm").known == 12


def test_a_broken_store_costs_the_history_and_not_the_study(home):
    (home / "store.sqlite").write_text("no database" * 99)
    with pytest.warns(UserWarning, match="not remembered"):
        assert len(tune("new", trials=3).trials) == 3


def test_a_seeded_study_with_no_history_does_not_replay_on_resume():
    storage = optuna.storages.InMemoryStorage()
    *_, study = (tune("new", trials=4, storage=storage) for _ in range(2))
    assert [trial.params for trial in study.trials[:4]] != [trial.params for trial in study.trials[4:]]


def test_threads_and_a_resumed_study_repeat_no_trial(history, tmp_path):
    storage = f"sqlite:///{tmp_path}/study.db"
    pickle.dumps(tune("new", trials=8, storage=storage, n_jobs=4).sampler)
    study = tune("new", trials=6, storage=storage)
    assert len({str(sorted(trial.params.items())) for trial in study.trials}) == 14
    assert len(remembered()) == 120 + 14


@pytest.mark.parametrize(
    "options", [{"strategy": "best"}, {"space": "gnn"}, {"profile": {"a": "many"}}, {"dataset": " "}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        TransferSampler(**{"space": "svm", "dataset": "d"} | options)
