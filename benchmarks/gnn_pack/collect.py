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

from headstart.graphs.catalogue import GNN
from headstart.graphs.fit import problem_of
from headstart.graphs.split import split_nodes
from headstart.knowledge.records import key
from headstart.supervised.cross_fit import cross_fit
from headstart.supervised.designs import Design
from headstart.supervised.learner import TrainBudget
from headstart.supervised.parts import Part

HERE = Path(__file__).parent


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def measure(config, graph, problem, seed):
    started = time.process_time()
    model, measures = cross_fit(Design(GNN, config), problem, TrainBudget(seed=seed))
    cost, test, target = time.process_time() - started, graph.split == Part.TEST, problem.target
    return {
        "validation": measures.score,
        "test": problem.metric.score(
            target, target.recode(graph.labels, graph.target)[test], model.predictions[test]
        ),
        "cost": cost,
        "steps": measures.steps,
        "parameters": measures.parameters or 0,
    }


def collect(task, data, configs, file):
    done = {key(row["config"]) for row in lines(Path(file.name))}
    if not (missing := [config for config in configs if key(config) not in done]):
        return
    graphs = list(task.splits(task.read(data)))
    problems = [problem_of(graph, split_nodes(graph), task.metric) for graph in graphs]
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
    configs = [GNN.canonical(config) for config in lines(HERE / "configs.jsonl")]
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
