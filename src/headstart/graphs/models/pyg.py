"""Trained models as modules of plain PyTorch Geometric layers."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import add
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch_geometric import nn as layers
from torch_geometric.data import Data

from headstart.graphs.models.cell_network import HEADS
from headstart.graphs.view import View
from headstart.supervised.learner import Weights
from headstart.supervised.pooling import Calibration
from headstart.supervised.target import InTorch, Target

_EDGES = "edge_index, edge_weight"
_WEIGHTED, _UNWEIGHTED = "{}, " + _EDGES, "{}, edge_index"
PROPAGATE = f"x, {_EDGES} -> x"

type Step = tuple[Callable, str]


class Exportable(Protocol):
    """A learner whose models PyG has layers for."""

    def pyg_module(self, folds: Sequence[Weights], target: Target, prior: np.ndarray) -> nn.Module:
        """From `x`, `edge_index` and `edge_weight` to raw scores."""

    def pyg_inputs(self, weights: Weights, view: View) -> tuple[list, Any]:
        """The blocks of `x`, and the matrix of edges."""


class Equivalent(NamedTuple):
    """PyG's layer for an operation, its arguments, and its name for each of our parameters."""

    make: Callable[[int, int], nn.Module]
    arguments: str
    names: dict[str, str]


def _gin(inputs: int, outputs: int) -> nn.Module:
    return layers.GINConv(nn.Linear(inputs, outputs))


def _gat(inputs: int, outputs: int) -> nn.Module:
    return layers.GATConv(inputs, outputs // HEADS, heads=HEADS)


_SAGE = {"weight": "lin_l.weight", "root": "lin_r.weight", "bias": "lin_l.bias"}
_GRAPH = {"weight": "lin_rel.weight", "root": "lin_root.weight", "bias": "lin_rel.bias"}
_ARMA = {"weight": "init_weight", "root": "root_weight", "recurrent": "weight"}
_CHEB = {"weight": "lins.1.weight", "root": "lins.0.weight"}
_GAT = {"weight": "lin.weight", "sender": "att_src", "receiver": "att_dst"}

EQUIVALENTS = {
    "gat": Equivalent(_gat, _UNWEIGHTED, _GAT),
    "gcn": Equivalent(layers.GCNConv, _WEIGHTED, {"weight": "lin.weight"}),
    "gin": Equivalent(_gin, _UNWEIGHTED, {"weight": "nn.weight", "bias": "nn.bias"}),
    "cheb": Equivalent(partial(layers.ChebConv, K=2), _WEIGHTED, _CHEB),
    "sage": Equivalent(layers.SAGEConv, _UNWEIGHTED, _SAGE),
    "max": Equivalent(partial(layers.SAGEConv, aggr="max"), _UNWEIGHTED, _SAGE),
    "arma": Equivalent(layers.ARMAConv, _WEIGHTED, _ARMA),
    "graph": Equivalent(layers.GraphConv, _WEIGHTED, _GRAPH),
    "fc": Equivalent(nn.Linear, "{}", {}),
    "incoming": Equivalent(layers.SAGEConv, _UNWEIGHTED, _SAGE),
    "outgoing": Equivalent(
        partial(layers.SAGEConv, root_weight=False, flow="target_to_source"), _UNWEIGHTED, _SAGE
    ),
}


def to_module(
    learner: Exportable, folds: Sequence[Weights], target: Target, prior: np.ndarray, calibration: Calibration
) -> nn.Module:
    """A module in evaluation mode that takes `(x, edge_index, edge_weight)` of `to_data`."""
    with torch.random.fork_rng(devices=[]):
        steps: list[Step] = [(learner.pyg_module(folds, target, prior), PROPAGATE)]
    after: list[Any] = [
        partial(torch.mul, other=calibration.scale),
        partial(torch.add, other=calibration.shift),
    ]
    return sequence([*steps, *((step, "x -> x") for step in (*after, *target.in_torch().output))]).eval()


def to_data(learner: Exportable, weights: Weights, view: View) -> Data:
    blocks, matrix = learner.pyg_inputs(weights, view)
    edges = matrix.tocoo()
    return Data(
        x=torch.tensor(np.hstack([x.toarray() if isinstance(x, sparse.csr_array) else x for x in blocks])),
        edge_index=torch.tensor(np.stack([edges.row, edges.col]), dtype=torch.long),
        edge_weight=torch.tensor(edges.data),
    )


def convert(operation: str, layer: nn.Module) -> nn.Module:
    """PyG's layer for one of ours, with the same weights."""
    make, _, names = EQUIVALENTS[operation]
    converted = make(*layer.get_parameter("weight").shape)
    for name, values in layer.state_dict().items():
        target = converted.get_parameter(names.get(name, name))
        # Linear layers keep their weights as (outputs, inputs).
        target.data.copy_(values.T if target.ndim == 2 else values.view(target.shape))
    return converted


def mean(modules: Sequence[nn.Module], functions: InTorch) -> nn.Module:
    """A module whose scores stand for the mean of these modules' predictions."""
    if len(modules) == 1:
        return modules[0]
    steps: list[Step] = []
    for position, module in enumerate(modules):
        steps += [(module, f"x, {_EDGES} -> y"), (functions.link, f"y -> {'y' if position else 'total'}")]
        steps += [(add, "total, y -> total")] if position else []
    divide = partial(torch.div, other=len(modules))
    return sequence([*steps, (divide, "total -> x"), (functions.unlink, "x -> x")])


def linear(weight: np.ndarray, bias: np.ndarray) -> nn.Module:
    """x weight + bias."""
    layer = nn.Linear(*weight.shape)
    layer.load_state_dict({"weight": torch.tensor(weight.T), "bias": torch.tensor(bias)})
    return layer


def pagerank(steps: int, restart: float) -> Step:
    return layers.APPNP(steps, restart), PROPAGATE


def side_by_side(*leaves: Tensor) -> Tensor:
    return torch.cat(leaves, dim=1)


def sequence(steps: Sequence[Step]) -> nn.Module:
    return layers.Sequential(f"x, {_EDGES}", list(steps))
