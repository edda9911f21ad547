"""`fit` against PyG with Optuna: `python benchmarks/against_pyg/measure.py DATA_FOLDER SIDE...`.

Every side runs on one core. Ours are timed by the wall clock as a whole process, with no history and with the
graph's family left out of the knowledge, so keep that core free. A rerun measures only what is missing.
`report.py` prints the tables.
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

# For each of our sides, its changes in `variants.py` and its seconds.
SIDES = {
    "default": (None, 20),
    "single": ("single", 20),
    "space": ("tpe,single", 20),
    "trainer": ("narrow,single", 20),
    "portfolio": ("portfolio", 20),
    "tpe-60": ("tpe", 60),
    "tpe-200": ("tpe", 200),
}
PRESETS = {"autogluon": "best_quality", "autogluon-medium": "medium_quality"}


def fit(case, changes, seconds):
    with TemporaryDirectory() as folder:
        options = {"metric": case.metric, "exclude": case.family, "time": seconds, "seed": case.seed}
        options |= {"out": str(Path(folder, "run")), "store": "none"}
        graph, flags = case.write(folder), (f"--{name}={value}" for name, value in options.items())
        variant = Path(__file__).with_name("variants.py"), changes, graph, json.dumps(options)
        command = [sys.executable, *(variant if changes else ("-m", "headstart", "fit", graph, *flags))]
        started = time.perf_counter()
        subprocess.run(command, capture_output=True, check=True)
        elapsed = time.perf_counter() - started
        summary = json.loads(Path(folder, "run/summary.json").read_text())
        table = pd.read_csv(Path(folder, "run/predictions.csv")).filter(regex="^p_")
    score = case.score(table.to_numpy(), [name.removeprefix("p_") for name in table])
    return {"score": score, "trials": len(summary["trials"]), "seconds": round(elapsed, 1)}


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
    parser.add_argument("sides", nargs="+", choices=["pyg", "luo", *PRESETS, *SIDES])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--core", type=int, default=0)
    parser.add_argument("--unseen", action="store_true", help="the six graphs that nothing was tuned on")
    parser.add_argument("--autogluon", metavar="PYTHON", help="an interpreter that has AutoGluon")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {arguments.core})
    os.environ["OMP_NUM_THREADS"] = "1"
    for side in arguments.sides:
        if side == "luo":
            cases = [Published(arguments.data, graph, 0) for graph in LUO]
            measure_missing(side, cases, partial(fit, changes=None, seconds=300))
            continue
        graphs = UNSEEN if arguments.unseen else GRAPHS
        cases = (Case(arguments.data, graph, seed) for seed in range(arguments.seeds) for graph in graphs)
        if side == "pyg":
            measure_missing(side, cases, pyg)
        elif side in PRESETS:
            measure_missing(side, cases, partial(autogluon, python=arguments.autogluon, preset=PRESETS[side]))
        else:
            measure_missing(side, cases, partial(fit, changes=SIDES[side][0], seconds=SIDES[side][1]))
