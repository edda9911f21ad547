"""How much memory a design needs on a graph, estimated before it is trained."""

from typing import Any

from headstart import machine
from headstart.graphs.spaces.gnn import GnnSpace
from headstart.knowledge.records import Config
from headstart.supervised.problem import Problem

_FLOAT = 4
_STRUCTURAL = 34
_PLAIN_GCN = GnnSpace().canonical({})
# Above these peaks of a plain GCN, an epoch takes about a second, and about ten.
_HEAVY, _LARGE = 256 << 20, 2 << 30
_FEWEST_EPOCHS = 150
_IDLE_WORKER = 500 << 20
_MOST_WORKERS = 8


def memory_share(problem: Problem, config: Config = _PLAIN_GCN, workers: int = 1) -> float:
    """Of what each of these workers may use."""
    return workers * peak_bytes(problem, config) / machine.memory()


def is_large(problem: Problem, seconds: float) -> bool:
    """Whether the graph is too large to train on whole, for the memory or for so much time."""
    peak = peak_bytes(problem, _PLAIN_GCN)
    return peak > min(_LARGE, machine.memory() / 4, _HEAVY * max(seconds / _FEWEST_EPOCHS, 1))


def worker_count(problem: Problem) -> int:
    """One for each core, if memory allows. Where few trials fit in the time, each gets four cores."""
    peak = peak_bytes(problem, _PLAIN_GCN)
    by_cores = machine.cores() // (4 if peak > _HEAVY else 1)
    return max(int(min(by_cores, machine.memory() / 2 // (_IDLE_WORKER + 4 * peak), _MOST_WORKERS)), 1)


def peak_bytes(problem: Problem, config: Config) -> float:
    """Roughly, for a config of the space `gnn`, beyond the graph itself."""
    view, classes = problem.view, len(problem.classes)
    options: dict[str, Any] = dict(config)
    nodes, columns = view.features.shape
    columns += _STRUCTURAL * options.get("structure", False)
    # Probabilities and their gradients, and the hints that are made from labels.
    floats = nodes * classes * (6 + 12 * options.get("labels", False))
    if options["model"] == "boosted":
        floats += 5 * nodes * (options["hops"] + 1) * min(columns, 128)
    elif options["model"] == "network":
        width, depth, kind = options["width"], options["depth"], options["propagation"]
        branches = 3 if kind == "directed" else 1 + (kind == "sage" or options.get("root", False))
        # Each layer keeps its inputs for the backward pass, and one layer at a time has temporaries.
        floats += nodes * width * (depth * (1 + branches + (options["norm"] != "none")) + 4)
        floats += view.adjacency.nnz * (6 + (12 * depth + 8) * (kind == "gat"))
        # Weights, gradients, Adam's two moments and the best epoch's copy, for each fold.
        floats += (
            (columns + nodes * options["adjacency"] + (depth - 1) * width)
            * width
            * branches
            * (4 + 2 * len(problem.folds))
        )
        entries = view.features.size  # Of a sparse matrix, those that are stored.
        floats += entries * (2 + 2 * (options["input_dropout"] > 0))
    return _FLOAT * floats
