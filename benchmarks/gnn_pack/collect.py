"""Measure the shared configs on one core: `python benchmarks/gnn_pack/collect.py DATA_FOLDER [GRAPH...]`.

Each result is appended to `results/<task>.jsonl` as it comes, and a rerun measures only what is missing.
Several collectors may run at once: each takes the cheapest task that no other is at. Training is that of
`fit`, to convergence, with no deadline.
"""

import fcntl
import json
import sys
import time
from pathlib import Path

import numpy as np
import torch
from graphs import tasks
from threadpoolctl import threadpool_limits

from headstart.supervised.predictions import Part
from headstart.graphs.models.gnn import GnnSpace
from headstart.graphs.split import split_nodes
from headstart.knowledge.records import key
from headstart.supervised.designs import Design
from headstart.supervised.learner import TrainBudget
from headstart.supervised.problem import Problem

HERE = Path(__file__).parent


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def metric_of(task):
    """ROC-AUC tells two-class models apart with far less noise than accuracy."""
    return "roc-auc" if task.about["classes"] == "2" else "accuracy"


def measure(config, graph, problem, seed):
    learner, started = Design(GnnSpace.name, config).learner(), time.process_time()
    trained = learner.train(problem, TrainBudget(seed=seed))
    probabilities = learner.predict(trained.weights, problem.view)
    cost, test = time.process_time() - started, graph.split == Part.TEST
    return {
        "validation": problem.validate(trained.validation),
        "test": problem.metric.score(problem.translate(graph.labels[test]), probabilities[test]),
        "cost": cost,
        "steps": trained.effort.steps,
        "parameters": trained.parameters or 0,
    }


def collect(task, data, configs, file):
    done = {key(row["config"]) for row in lines(Path(file.name))}
    if not (missing := [config for config in configs if key(config) not in done]):
        return
    graphs = list(task.splits(task.read(data)))
    problems = [Problem.of(graph, split_nodes(graph), metric_of(task)) for graph in graphs]
    for config in missing:
        try:
            runs = [
                measure(config, *pair, seed) for seed, pair in enumerate(zip(graphs, problems, strict=True))
            ]
            row = {name: round(float(np.mean([run[name] for run in runs])), 4) for name in runs[0]}
        except FloatingPointError:
            row = {"diverged": True}
        print(json.dumps({"config": config, **row}, separators=(",", ":")), file=file, flush=True)
    print(task.name, flush=True)


def main(data, names):
    import lightgbm  # noqa: F401  Loaded first, so that its threads are limited too.

    threadpool_limits(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    configs = [GnnSpace().canonical(config) for config in lines(HERE / "configs.jsonl")]
    (HERE / "results").mkdir(exist_ok=True)
    for task in tasks(data):
        if not names or task.graph in names or task.name in names:
            with (HERE / "results" / f"{task.name}.jsonl").open("a") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                collect(task, data, configs, file)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
