"""`TransferSampler` through Optuna, on continuous objectives: `python benchmarks/sampler.py`.

Each family of objectives has a shifted optimum for each dataset. Eight datasets are the history, at 50 random
trials each, and eight others are tuned. Then proposals are timed with 50,000 past results.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from scipy import stats

from headstart import KnowledgeGraph, TransferSampler

TRIALS, DATASETS, BUDGETS = 50, 8, (1, 5, 10, 20, 50)
FAMILIES = {
    "bowl": (6, lambda x: np.square(x * np.arange(1, 7) ** 0.5).sum()),
    "valley": (4, lambda x: (20 * (x[1:] - 2 * x[:-1] ** 2) ** 2 + x[:-1] ** 2).sum()),
    "ripples": (3, lambda x: (4 * x**2 + 0.3 * (1 - np.cos(18 * x))).sum()),
}


def loss(family, dataset, point):
    size, function = FAMILIES[family]
    optimum = np.random.default_rng(0).uniform(0.2, 0.8, size) + np.random.default_rng(dataset).normal(
        0, 0.08, size
    )
    return float(function(np.asarray(point) - optimum))


def history(path, family, datasets, each, direction="minimize"):
    names, rng = [f"x{axis}" for axis in range(FAMILIES[family][0])], np.random.default_rng(1)
    table = pd.DataFrame(rng.random((datasets * each, len(names))), columns=names)
    table["dataset"] = 100 + np.arange(len(table)) // each
    table["loss"] = [loss(family, int(row[-1]), row[:-1]) for row in table.to_numpy()]
    knowledge = KnowledgeGraph(path)
    knowledge.import_results(
        table, space=family, dataset="dataset", metric="loss", direction=direction, config=names
    )
    return knowledge


def tune(family, dataset, sampler, trials=TRIALS):
    study = optuna.create_study(sampler=sampler)

    def objective(trial):
        return loss(
            family, dataset, [trial.suggest_float(f"x{axis}", 0, 1) for axis in range(FAMILIES[family][0])]
        )

    study.optimize(objective, n_trials=trials)
    return study


def main(folder):
    print(f"| Objective | History | {' | '.join(map(str, BUDGETS))} | At 50, less TPE |")
    for family in FAMILIES:
        curves = {}
        for side, direction in ("TPE", None), ("right", "minimize"), ("reversed", "maximize"):
            knowledge = direction and history(
                folder / f"{family}-{side}", family, DATASETS, TRIALS, direction
            )
            for dataset in range(1, DATASETS + 1):
                sampler = optuna.samplers.TPESampler(seed=dataset)
                if knowledge:
                    sampler = TransferSampler(
                        knowledge, space=family, dataset="new", exclude="new", seed=dataset
                    )
                values = [trial.value for trial in tune(family, dataset, sampler).trials]
                curves.setdefault(side, []).append(np.log10(np.minimum.accumulate(values)))
            gaps = np.subtract(curves[side], curves["TPE"])[:, -1]
            cells = (f"{np.mean(curves[side], axis=0)[budget - 1]:.2f}" for budget in BUDGETS)
            print(
                f"| {family} | {side} | {' | '.join(cells)} | {gaps.mean():+.2f} ± {stats.sem(gaps):.2f} |",
                flush=True,
            )
    for datasets in 50, 500:
        knowledge = history(folder / f"large-{datasets}", "bowl", datasets, 50_000 // datasets)
        sampler, seconds = TransferSampler(knowledge, space="bowl", dataset="new"), []
        study = optuna.create_study(sampler=sampler)
        for _ in range(100):
            started, trial = time.perf_counter(), study.ask()
            point = [trial.suggest_float(f"x{axis}", 0, 1) for axis in range(6)]
            seconds.append(time.perf_counter() - started)
            study.tell(trial, loss("bowl", 1, point))
        later = 1000 * np.array(seconds[2:])
        print(
            f"50,000 results on {datasets} datasets: {sum(seconds[:2]):.1f} s for the first two proposals,",
            end=" ",
        )
        print(
            f"then a median of {np.median(later[:19]):.0f} ms to trial 20, and at most {later.max():.0f} ms"
        )


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
