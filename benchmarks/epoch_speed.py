"""Epoch time and peak memory against PyG: `python benchmarks/epoch_speed.py DATA_FOLDER`.

An epoch is one optimiser step and one evaluation on the validation nodes. Both sides train the same
model: two layers of width 128 (4 heads in GAT's first), ReLU and dropout 0.5 between them, fused Adam,
and the split that `fit` would use. There is no dropout on the input, which would cost PyG far more
than us. PyG runs with an edge list and with a sparse adjacency, GCN's normalisation cached, and is
credited with its better time and its lower memory. On a processor with bfloat16 it is also timed under
autocast, with the edge list. Each measurement is a process of its own, with the
allocator settings of our workers. Memory is the peak above that of the process with its data loaded.
"""

import argparse
import gc
import json
import os
import subprocess
import sys
import time
import warnings
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch.nn import functional

from headstart.graphs.fit import problem_of
from headstart.graphs.models.cell_network import GRAPH_LAYERS
from headstart.graphs.reading import read_graph
from headstart.graphs.split import split_nodes
from headstart.nn.dense import has_bfloat16, quick_products
from headstart.nn.dropout import relu_dropout
from headstart.nn.field import Field, Inputs
from headstart.nn.layers import Attention
from headstart.nn.optimizer import Optimizer
from headstart.nn.training import LabelledBatch, infer, step
from headstart.search.processes import ALLOCATOR

GRAPHS = "cora citeseer pubmed amazon_photo amazon_computers coauthor_cs squirrel minesweeper".split()  # noqa: SIM905
MODELS = ("gcn", "sage", "gat")
WIDTH, SECONDS = 128, 1.5
FLOORS = {"dense": 5, "sparse": 13}


class TwoLayers(nn.Module):
    def __init__(self, model, features, classes):
        super().__init__()
        self.first = GRAPH_LAYERS[model](features, WIDTH)
        self.second = Attention(WIDTH, classes, 1) if model == "gat" else GRAPH_LAYERS[model](WIDTH, classes)

    def forward(self, field):
        x = self.first(field.features(2), field, 1)
        return self.second(relu_dropout(x, 0.5 if self.training else 0), field, 0)


def ours(model, problem):
    inputs = Inputs(problem.view.features, problem.view.adjacency, torch.device("cpu"))
    train, validation = (
        LabelledBatch(Field(inputs, n), torch.tensor(problem.labels[n]), nn.functional.cross_entropy)
        for n in problem.folds[0]
    )
    network = TwoLayers(model, problem.view.features.shape[1], problem.target.width)
    optimizer = Optimizer(network.parameters(), "adam", 0.01, 5e-4)

    @quick_products()
    def epoch():
        step(network, optimizer, train)
        return (infer(network, validation.inputs).argmax(dim=1) == validation.labels).float().mean()

    return epoch


def pyg(model, problem, as_sparse, autocast):
    from torch_geometric import nn as layers
    from torch_geometric.utils import to_torch_csr_tensor

    x = torch.as_tensor(
        problem.view.features.toarray() if sparse.issparse(problem.view.features) else problem.view.features
    )
    edges = torch.tensor(np.stack(problem.view.adjacency.nonzero()), dtype=torch.long)
    edges = to_torch_csr_tensor(edges, size=len(x)) if as_sparse else edges
    labels, (train, validation) = torch.tensor(problem.labels), map(torch.tensor, problem.folds[0])
    sizes = (x.shape[1], WIDTH), (WIDTH, problem.target.width)
    first, second = network = nn.ModuleList(
        {
            "gcn": lambda: [layers.GCNConv(*size, cached=True) for size in sizes],
            "sage": lambda: [layers.SAGEConv(*size) for size in sizes],
            "gat": lambda: [layers.GATConv(x.shape[1], WIDTH // 4, heads=4), layers.GATConv(*sizes[1])],
        }[model]()
    )
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01, weight_decay=5e-4, fused=True)

    def forward(training):
        with torch.autocast("cpu", enabled=autocast):
            return second(functional.dropout(first(x, edges).relu(), 0.5, training), edges)

    def epoch():
        optimizer.zero_grad()
        functional.cross_entropy(forward(True)[train], labels[train]).backward()
        optimizer.step()
        with torch.no_grad():
            return (forward(False)[validation].argmax(dim=1) == labels[validation]).float().mean()

    return epoch


def megabytes(name):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(name)) / 1024


def measure(file, model, side):
    """Print the median milliseconds of an epoch and the peak megabytes, as JSON."""
    warnings.simplefilter("ignore")
    torch.set_flush_denormal(True)
    if side != "ours":  # Its imports are not charged to it.
        import torch_geometric.nn  # noqa: F401

        torch.optim.Adam([nn.Parameter(torch.zeros(1))]).step()
    graph = read_graph(file)
    problem = problem_of(graph, split_nodes(graph), "accuracy")
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    epoch = (
        ours(model, problem) if side == "ours" else pyg(model, problem, side == "sparse", side == "autocast")
    )
    epoch()
    times = []
    while len(times) < 3 or sum(times) < SECONDS:
        started = time.perf_counter()
        epoch()
        times.append(time.perf_counter() - started)
    dense = isinstance(
        Inputs(problem.view.features, problem.view.adjacency, torch.device("cpu")).features,
        np.ndarray,
    )
    print(json.dumps({"ms": 1e3 * median(times), "mb": megabytes("VmHWM") - before, "dense": dense}))


def main(data, graphs):
    print("| Graph | Features | Model | PyG ms | With autocast | Ours ms | Ratio | PyG MB | Ours MB |")
    print("|---|---|---|--:|--:|--:|--:|--:|--:|")
    ratios, with_autocast, heavier = {"sparse": [], "dense": []}, {"sparse": [], "dense": []}, 0
    for name in graphs:
        for model in MODELS:
            command = [sys.executable, __file__, str(data / "graphs" / f"{name}.npz"), "--measure", model]
            found = {
                side: json.loads(subprocess.check_output([*command, side], env=ALLOCATOR | os.environ))
                for side in ("ours", "edges", "sparse", *(["autocast"] if has_bfloat16() else []))
            }
            own, peers = found["ours"], (found["edges"], found["sparse"])
            kind, peer = "dense" if own["dense"] else "sparse", min(each["ms"] for each in peers)
            ratios[kind].append(peer / own["ms"])
            heavier += own["mb"] > min(each["mb"] for each in peers)
            if "autocast" in found:
                with_autocast[kind].append(min(peer, found["autocast"]["ms"]) / own["ms"])
            autocast = f"{found['autocast']['ms']:.0f}" if "autocast" in found else ""
            times = f"{peer:.0f} | {autocast} | {own['ms']:.1f} | {ratios[kind][-1]:.1f}x"
            memory = f"{min(each['mb'] for each in peers):.0f} | {own['mb']:.0f}"
            print(f"| {name} | {kind} | {model} | {times} | {memory} |", flush=True)
    print(f"\nbfloat16: {has_bfloat16()}")
    for kind, values in ratios.items():
        if values:
            print(f"{kind}: geometric mean {geometric_mean(values):.1f}x, least {min(values):.1f}x")
        if with_autocast[kind]:
            print(f"  where PyG may use autocast: {geometric_mean(with_autocast[kind]):.1f}x")
    print(f"cases with a higher peak than PyG: {heavier}")
    missed = (geometric_mean(each) < FLOORS[kind] or min(each) < 1 for kind, each in ratios.items() if each)
    sys.exit(any(missed) or heavier > 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--graphs", nargs="+", default=GRAPHS)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        measure(arguments.data, *arguments.measure)
    else:
        main(arguments.data, arguments.graphs)
