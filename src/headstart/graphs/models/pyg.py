"""Trained models as modules of plain PyTorch Geometric layers."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch_geometric import nn as layers
from torch_geometric.data import Data

from headstart.errors import InputError
from headstart.graphs.models.cell_network import HEADS, CellNetwork
from headstart.graphs.models.gnn_network import PAGERANK_STEPS, GnnNetwork
from headstart.graphs.models.label_propagation import PRIOR_WEIGHT, LabelPropagation, hints, seeds
from headstart.graphs.models.linear import Logistic
from headstart.graphs.models.networks import HINT_GAIN, Member, Networks
from headstart.graphs.models.sage_network import SageNetwork
from headstart.graphs.view import View
from headstart.supervised.learner import Learner, Weights

_EDGES = "edge_index, edge_weight"
_WEIGHTED, _UNWEIGHTED = "{}, " + _EDGES, "{}, edge_index"
_PROPAGATE = f"x, {_EDGES} -> x"

_Step = tuple[Callable, str]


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


def best_member(learners: Sequence[Learner], shares: Sequence[float]) -> int:
    """The position of the network with the largest share, or else of another model that PyG can hold."""
    for kinds in Networks, Logistic | LabelPropagation:
        if found := [position for position, learner in enumerate(learners) if isinstance(learner, kinds)]:
            return max(found, key=shares.__getitem__)
    raise InputError(
        "This model is a forest, or works on precomputed features, which PyG has no layers for. Pass a "
        "network as --config, or fit with --space nas-bench-graph."
    )


def to_module(learner: Learner, weights: Weights) -> nn.Module:
    """A module in evaluation mode that maps `(x, edge_index, edge_weight)` of `to_data` to logits."""
    with torch.random.fork_rng(devices=[]):
        return _sequence(_from_learner(learner, weights)).eval()


def to_data(learner: Learner, weights: Weights, view: View) -> Data:
    """Edges run both ways, unless the model tells the ways apart."""
    if isinstance(learner, Networks):
        blocks = [learner.features(weights, view)]
        blocks += [HINT_GAIN * hints(weights, view)] if learner.labels else []
    else:
        blocks = [seeds(weights) if isinstance(learner, LabelPropagation) else view.features]
    edges = (view.edges if isinstance(learner, Networks) and learner.directed else view.adjacency).tocoo()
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


def from_network(network: nn.Module) -> nn.Module:
    if isinstance(network, SageNetwork):
        return _from_sage(network)
    assert isinstance(network, CellNetwork | GnnNetwork)
    return _from_cell(network) if isinstance(network, CellNetwork) else _from_gnn(network)


def _from_learner(learner: Learner, weights: Weights) -> list[_Step]:
    if isinstance(learner, Networks):
        return [(_mean([_from_member(member) for member in learner.members(weights)]), _PROPAGATE)]
    if isinstance(learner, LabelPropagation):
        smooth = partial(torch.add, other=torch.tensor(PRIOR_WEIGHT * weights["prior"]))
        spread = layers.APPNP(learner.steps, learner.restart)
        return [(spread, _PROPAGATE), (smooth, "x -> x"), (torch.log, "x -> x")]
    assert isinstance(learner, Logistic)
    linear = nn.Linear(*weights["weight"].shape)
    linear.load_state_dict({name: torch.tensor(weights[name].T) for name in ("weight", "bias")})
    return [(layers.APPNP(learner.hops, alpha=0), _PROPAGATE), (linear, "x -> x")]


def _mean(modules: Sequence[nn.Module]) -> nn.Module:
    """The logarithm of the sum of probabilities, which has their mean as its softmax."""
    if len(modules) == 1:
        return modules[0]
    steps: list[_Step] = []
    for position, module in enumerate(modules):
        steps += [(module, f"x, {_EDGES} -> y"), (nn.Softmax(dim=1), f"y -> {'y' if position else 'total'}")]
        steps += [(add, "total, y -> total")] * bool(position)
    return _sequence([*steps, (torch.log, "total -> x")])


def _from_member(member: Member) -> nn.Module:
    network = from_network(member.network)
    if member.hints is None:
        return network
    apart = partial(torch.tensor_split, indices=[-len(member.hints.weight)], dim=1)
    steps: list[_Step] = [(apart, "x -> x, hints"), (network, _PROPAGATE)]
    return _sequence([*steps, (convert("fc", member.hints), "hints -> hints"), (add, "x, hints -> x")])


def _from_cell(network: CellNetwork) -> nn.Module:
    steps: list[_Step] = [(nn.Dropout(network.dropout), "x -> h0")]
    if network.pre:
        steps.append((convert("fc", network.pre), "h0 -> h0"))
    for node, (parent, operation) in enumerate(zip(*network.cell, strict=True), 1):
        prepare = nn.Sequential(deepcopy(network.norms[node - 1]), nn.ReLU(), nn.Dropout(network.dropout))
        steps.append((nn.Identity() if network.raw[parent] else prepare, f"h{parent} -> h{node}"))
        if operation != "skip":
            arguments = EQUIVALENTS[operation].arguments.format(f"h{node}")
            steps.append((convert(operation, network.layers[node - 1]), f"{arguments} -> h{node}"))
    leaves = ", ".join(f"h{leaf}" for leaf in network.cell.leaves)
    head = [convert("fc", layer) for layer in (network.merge, network.post) if layer]
    steps += [(_side_by_side, f"{leaves} -> x"), (nn.Sequential(nn.ReLU(), *head), "x -> x")]
    return _sequence(steps)


def _from_gnn(network: GnnNetwork) -> nn.Module:
    config = network.config
    steps: list[_Step] = [(nn.Dropout(config["input_dropout"]), "x -> x")]
    for position, (block, norm) in enumerate(zip(network.blocks, network.norms, strict=True)):
        for count, (name, branch) in enumerate(block.named_children()):
            arguments = EQUIVALENTS[name].arguments.format("x")
            steps.append((convert(name, branch), f"{arguments} -> {'other' if count else 'h'}"))
            steps += [(add, "h, other -> h")] * count
        steps.append((nn.Sequential(deepcopy(norm), nn.ReLU(), nn.Dropout(config["dropout"])), "h -> h"))
        steps.append((add, "h, x -> x") if position and config["residual"] else (nn.Identity(), "h -> x"))
    steps.append((convert("fc", network.head), "x -> x"))
    if "restart" in config:
        steps.append((layers.APPNP(PAGERANK_STEPS, config["restart"]), _PROPAGATE))
    return _sequence(steps)


def _from_sage(network: SageNetwork) -> nn.Module:
    steps: list[_Step] = []
    for position, layer in enumerate(network.layers):
        between = nn.Sequential(deepcopy(network.prelu) or nn.ReLU(), nn.Dropout(network.config["dropout"]))
        steps += [(between, "x -> x")] * bool(position)
        kind = "max" if network.config["aggregation"] == "max" else "sage"
        steps.append((convert(kind, layer), "x, edge_index -> x"))
    return _sequence(steps)


def _side_by_side(*leaves: Tensor) -> Tensor:
    return torch.cat(leaves, dim=1)


def _sequence(steps: Sequence[_Step]) -> nn.Module:
    return layers.Sequential(f"x, {_EDGES}", list(steps))
