"""`fit` against its peers: `python benchmarks/against_pyg/measure.py DATA_FOLDER SIDE...`.

Every side runs on one core. Ours are timed by the wall clock as a whole process, with no history and with the
graph's family left out of the knowledge, so keep that core free. A rerun measures only what is missing.
`report.py` prints the tables and draws the plot. AutoGluon's environment is made by
`pip install 'autogluon.tabular[lightgbm,catboost,xgboost,fastai]' 'plum-dispatch<2.6'` under Python 3.13.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from cases import GRAPHS, LUO, UNSEEN, Case, Published, measure_missing

# Our sides. Without --time, a fit stops by itself.
SECONDS = {"ours-2": 2, "ours-3": 3, "ours-20": 20, "ours": None}
PRESETS = {"autogluon": "best_quality", "autogluon-medium": "medium_quality"}


def fit(case, seconds):
    with TemporaryDirectory() as folder:
        options = {"metric": case.metric, "exclude": case.family, "seed": case.seed}
        options |= {"out": Path(folder, "run"), "store": "none"} | ({"time": seconds} if seconds else {})
        flags = (f"--{name}={value}" for name, value in options.items())
        command = [sys.executable, "-m", "headstart", "fit", case.write(folder), *flags]
        started = time.perf_counter()
        subprocess.run(command, capture_output=True, check=True)
        elapsed = time.perf_counter() - started
        summary = json.loads(Path(folder, "run/summary.json").read_text())
        table = pd.read_csv(Path(folder, "run/predictions.csv"), dtype={"prediction": str})
    if (columns := table.filter(regex="^p_")).empty:  # There are too many classes for a column each.
        columns = pd.get_dummies(table["prediction"], prefix="p").mul(table["confidence"], axis=0)
    probabilities, classes = columns.to_numpy(), [name.removeprefix("p_") for name in columns]
    return {
        "score": case.score(probabilities, classes),
        "overconfidence": case.overconfidence(probabilities, classes),
        "labels": summary["dataset"]["labelled"],
        "trials": len(summary["trials"]),
        "seconds": round(elapsed, 1),
    }


def pyg(case):
    import optuna
    import peer
    import torch

    torch.set_num_threads(1)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return peer.measure(case)


def autogluon(case, python, preset):
    import autogluon_peer

    from headstart import read_graph

    with TemporaryDirectory() as folder:
        graph = read_graph(case.write(folder))
        autogluon_peer.write_table(graph, folder, case.seed)
        started = time.perf_counter()
        command = python, "-I", autogluon_peer.__file__, folder, case.metric, preset, str(case.seed)
        subprocess.run(command, check=True)
        with np.load(Path(folder, "predicted.npz")) as file:
            probabilities, models = file["probabilities"], int(file["models"])
    score = case.score(probabilities, graph.classes[: probabilities.shape[1]])
    return {"score": score, "trials": models, "seconds": round(time.perf_counter() - started, 1)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sides", nargs="+", choices=["pyg", "luo", *PRESETS, *SECONDS])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--core", type=int, default=0)
    parser.add_argument("--unseen", action="store_true", help="the six graphs that nothing was tuned on")
    parser.add_argument("--autogluon", metavar="PYTHON", help="an interpreter that has AutoGluon")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {arguments.core})
    os.environ["OMP_NUM_THREADS"] = "1"
    for side in arguments.sides:
        if side == "luo":
            cases = [
                Published(arguments.data, graph, seed) for seed in range(arguments.seeds) for graph in LUO
            ]
            measure_missing(side, cases, partial(fit, seconds=300))
            continue
        graphs = UNSEEN if arguments.unseen else GRAPHS
        cases = (Case(arguments.data, graph, seed) for seed in range(arguments.seeds) for graph in graphs)
        if side == "pyg":
            measure_missing(side, cases, pyg)
        elif side in PRESETS:
            measure_missing(side, cases, partial(autogluon, python=arguments.autogluon, preset=PRESETS[side]))
        else:
            measure_missing(side, cases, partial(fit, seconds=SECONDS[side]))
