"""Tunes a support-vector machine on one dataset after another, each beside a study that starts cold."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import optuna
from sklearn import datasets
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from headstart import KnowledgeGraph, TransferSampler

DATASETS = {
    "iris": datasets.load_iris(return_X_y=True),
    "wine": datasets.load_wine(return_X_y=True),
    "breast cancer": datasets.load_breast_cancer(return_X_y=True),
    "digits": tuple(part[:400] for part in datasets.load_digits(return_X_y=True)),
}


def accuracy(x, y, trial):
    model = SVC(
        C=trial.suggest_float("C", 1e-4, 1e4, log=True),
        gamma=trial.suggest_float("gamma", 1e-6, 1e2, log=True),
    )
    return cross_val_score(make_pipeline(StandardScaler(), model), x, y, cv=3).mean()


def tune(data, sampler, trials):
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.optimize(partial(accuracy, *data), n_trials=trials)
    return [trial.value for trial in study.trials]


optuna.logging.set_verbosity(optuna.logging.ERROR)
with tempfile.TemporaryDirectory() as folder:
    knowledge = KnowledgeGraph(Path(folder, "store.sqlite"))
    print("Mean accuracy of the first three trials, after a first study on iris:")
    for name, data in DATASETS.items():
        # This line is all that differs from a plain Optuna script.
        warm = tune(
            data, TransferSampler(knowledge, space="svm", dataset=name, metric="accuracy", seed=0), 25
        )
        cold = [tune(data, optuna.samplers.TPESampler(seed=seed), 3) for seed in range(5)]
        if name != "iris":
            print(f"{name:14} warm {np.mean(warm[:3]):.3f}   cold {np.mean(cold):.3f}")
