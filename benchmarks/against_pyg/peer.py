"""PyG under Optuna, as a careful user would set it up.

Its clock is the CPU time of the search alone, so imports, reading and other processes cost it nothing. It
gets the features as our reader scales them, and trains on three quarters of its labels. Without features it
chooses between a learnt vector for each node and PyG's degree profile. A trial that is cut off counts.
"""

import time
import warnings
from dataclasses import replace
from tempfile import TemporaryDirectory

import numpy as np
import optuna
import torch
from scipy import sparse
from torch import nn
from torch.nn import functional
from torch_geometric import nn as layers
from torch_geometric.data import Data
from torch_geometric.transforms import LocalDegreeProfile
from torch_geometric.utils import to_torch_csr_tensor

from headstart import read_graph

MARKS = 20, 60, 200
EPOCHS, PATIENCE, WIDE = 1000, 50, 256
TEXTBOOK = {
    **{"layer": "gcn", "depth": 2, "width": 64, "norm": "none", "residual": False, "dropout": 0.5},
    **{"learning_rate": 0.01, "weight_decay": 5e-4, "inputs": "identity"},
}
LAYERS = {
    "gcn": lambda size, width: layers.GCNConv(size, width, cached=True),
    "sage": layers.SAGEConv,
    "gat": lambda size, width: layers.GATConv(size, width // 4, heads=4),
}
NORMS = {"none": nn.Identity, "layer": nn.LayerNorm, "batch": nn.BatchNorm1d}


class Textbook(nn.Module):
    def __init__(self, features, classes, width, dropout):
        super().__init__()
        self.first, self.second = LAYERS["gcn"](features, width), LAYERS["gcn"](width, classes)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x, adjacency):
        return self.second(self.dropout(self.first(x, adjacency).relu()), adjacency)


class Tuned(nn.Module):
    def __init__(self, features, classes, *, layer, depth, width, norm, residual, dropout):
        super().__init__()
        self.narrow = nn.Linear(features, width) if features > WIDE else nn.Identity()
        sizes = [width if features > WIDE else features] + [width] * (depth - 1)
        self.layers = nn.ModuleList(LAYERS[layer](size, width) for size in sizes)
        self.norms = nn.ModuleList(NORMS[norm](width) for _ in sizes)
        self.head, self.dropout, self.residual = nn.Linear(width, classes), nn.Dropout(dropout), residual

    def forward(self, x, adjacency):
        x = self.narrow(x)
        for layer, norm in zip(self.layers, self.norms, strict=True):
            result = self.dropout(norm(layer(x, adjacency)).relu())
            x = result + x if self.residual and x.shape == result.shape else result
        return self.head(x)


def _inputs(graph, edges):
    if graph.features.shape[1]:
        return {"features": torch.as_tensor(sparse.csr_array(graph.features).toarray(), dtype=torch.float32)}
    degrees = LocalDegreeProfile()(Data(edge_index=edges, num_nodes=len(graph.ids))).x.log1p()
    return {"identity": torch.eye(len(graph.ids)), "degrees": (degrees - degrees.mean(0)) / degrees.std(0)}


def _split(labels, seed):
    """Every fourth node of each class validates."""
    nodes = np.random.default_rng(seed).permutation(np.flatnonzero(labels >= 0))
    nodes = nodes[np.argsort(labels[nodes], kind="stable")]
    validates = np.arange(len(nodes)) % 4 == 3
    return nodes[~validates], nodes[validates]


def _network(trial, features, classes):
    shape = {
        "layer": trial.suggest_categorical("layer", list(LAYERS)),
        "depth": trial.suggest_int("depth", 1, 10, log=True),
        "width": trial.suggest_categorical("width", [32, 64, 128, 256]),
        "norm": trial.suggest_categorical("norm", list(NORMS)),
        "residual": trial.suggest_categorical("residual", [False, True]),
        "dropout": trial.suggest_float("dropout", 0, 0.7, step=0.1),
    }
    if trial.number == 0:
        return Textbook(features, classes, shape["width"], shape["dropout"])
    return Tuned(features, classes, **shape)


def measure(case):
    warnings.simplefilter("ignore")
    torch.set_flush_denormal(True)
    torch.manual_seed(case.seed)
    with TemporaryDirectory() as folder:
        graph = read_graph(case.write(folder))
    edges = torch.tensor(np.stack(graph.adjacency.nonzero()), dtype=torch.long)
    inputs, adjacency = _inputs(graph, edges), to_torch_csr_tensor(edges, size=len(graph.ids))
    labels, (train, validation) = torch.tensor(graph.labels).long(), _split(graph.labels, case.seed)
    target = replace(graph.target, positive=1 if case.metric == "roc-auc" else None)
    metric = target.metrics()[case.metric]
    best, leaders, started = -np.inf, {}, time.process_time()

    def objective(trial):
        nonlocal best
        x = inputs.get("features")
        x = inputs[trial.suggest_categorical("inputs", list(inputs))] if x is None else x
        network = _network(trial, x.shape[1], len(graph.classes))
        optimizer = torch.optim.Adam(
            network.parameters(),
            lr=trial.suggest_float("learning_rate", 2e-3, 3e-2, log=True),
            weight_decay=trial.suggest_float("weight_decay", 1e-6, 1e-2, log=True),
            fused=True,
        )
        own_best, improved = -np.inf, 0
        for epoch in range(1, EPOCHS + 1):
            optimizer.zero_grad()
            functional.cross_entropy(network.train()(x, adjacency)[train], labels[train]).backward()
            optimizer.step()
            with torch.no_grad():
                probabilities = network.eval()(x, adjacency).softmax(dim=1).nan_to_num().numpy()
            score = metric.score(target, graph.labels[validation], probabilities[validation])
            if (seconds := time.process_time() - started) > max(MARKS):
                trial.study.stop()
                break
            if score > own_best:
                own_best, improved = score, epoch
            if score > best:
                best = score
                open_marks = [mark for mark in MARKS if seconds <= mark] + ["textbook"] * (trial.number == 0)
                leaders.update(dict.fromkeys(open_marks, probabilities))
            if epoch - improved >= PATIENCE:
                break
            if epoch % 5 == 0:
                trial.report(own_best, epoch)
                if trial.should_prune():
                    raise optuna.TrialPruned
        return own_best

    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=case.seed, multivariate=True, n_startup_trials=5),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=1, n_warmup_steps=20),
    )
    study.enqueue_trial(TEXTBOOK)
    study.optimize(objective)
    scores = {str(mark): case.score(probabilities, graph.classes) for mark, probabilities in leaders.items()}
    return {"trials": len(study.trials), **scores}
