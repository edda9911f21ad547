"""Retrain NAS-Bench-Graph's cells with its settings: `python benchmarks/retrain.py DATA_FOLDER [GRAPH...]`.

Five architectures, drawn with a fixed seed, train on Cora and Citeseer with the public split and three
seeds. The benchmark's validation score is the highest of any epoch, but its test score behaves as that of
the epoch with the lowest validation loss; deep cells score far lower there. The floor is a mean distance
of 2 points at that epoch. The test score at the most accurate epoch, which `fit` keeps, stands beside it.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from headstart import read_graph
from headstart.graphs.models.cell_network import CellNetwork
from headstart.graphs.models.cells import Cell, CellSettings, CellSpace
from headstart.knowledge.graph import Knowledge
from headstart.nn.field import Field, Inputs
from headstart.nn.optimizer import Optimizer
from headstart.nn.training import LabelledBatch, infer, step
from headstart.supervised.parts import Part

FLOOR = 2
SPACE = CellSpace()


def retrain(graph, config, settings, seed):
    """The best validation accuracy, and the test accuracy at the lowest loss and at that best."""
    torch.manual_seed(seed)
    inputs, labels = Inputs(graph.features, graph.adjacency, torch.device("cpu")), torch.tensor(graph.labels)
    parts = Part.TRAIN, Part.VALIDATION, Part.TEST
    train, validation, test = (np.flatnonzero((graph.split == part) & (graph.labels >= 0)) for part in parts)
    examples, everything = (
        LabelledBatch(Field(inputs, train), labels[train], cross_entropy),
        Field(inputs, np.arange(len(labels))),
    )
    network = CellNetwork(Cell.from_config(config), settings, graph.features.shape[1], len(graph.classes))
    optimizer = Optimizer(
        network.parameters(), settings.optimizer, settings.learning_rate, settings.weight_decay
    )
    curve = []
    for _ in range(settings.epochs):
        step(network, optimizer, examples)
        logits = infer(network, everything)
        right = 100.0 * (logits.argmax(dim=1) == labels)
        loss = cross_entropy(logits[validation], labels[validation])
        curve.append([value.item() for value in (loss, right[validation].mean(), right[test].mean())])
    losses, validated, tested = np.array(curve).T
    return validated.max(), tested[losses.argmin()], tested[validated.argmax()]


def published(name, config):
    """The benchmark's settings, and its validation and test accuracy in per cent."""
    scores = []
    for kind in ("validation", "test"):
        sources = Knowledge("none").sources(SPACE, {}, scores=kind)
        source = next(source for source in sources if source.dataset.name == name)
        row = next(row for row in source.rows if sources.config(row) == config)
        scores.append(100 * source.scores[source.rows == row].item())
    return CellSettings.parse(source.settings), *scores


def main(data, names):
    sources, gaps = Knowledge("none").sources(SPACE, {}), []
    configs = [sources.config(row) for row in np.random.default_rng(0).choice(len(sources.keys), 5)]
    print("| Graph | Cell | Validation: published | ours | Test: published | ours | ours at best accuracy |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name in names or ("cora", "citeseer"):
        graph = read_graph(data / "graphs" / f"{name}.npz")
        for config in configs:
            settings, validation, test = published(name, config)
            runs = np.array([retrain(graph, config, settings, seed) for seed in range(3)])
            gaps.append(runs.mean(axis=0) - [validation, test, test])
            ours = [f"{scores.mean():.1f} ± {scores.std(ddof=1):.1f}" for scores in runs.T]
            figures = f"{validation:.1f} | {ours[0]} | {test:.1f} | {ours[1]} | {ours[2]}"
            print(f"| {name} | `{SPACE.describe(config)}` | {figures} |", flush=True)
    distances = np.abs(gaps).mean(axis=0)
    print("\nmean distance: validation {:.2f}, test {:.2f}, test at best accuracy {:.2f}".format(*distances))
    print("mean difference: validation {:+.2f}, test {:+.2f}".format(*np.mean(gaps, axis=0)))
    sys.exit(int(distances[1] > FLOOR))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
