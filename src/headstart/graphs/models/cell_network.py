"""The network around a NAS-Bench-Graph cell."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial

import torch
from torch import Tensor, nn

from headstart.graphs.models.cells import Cell, CellSettings
from headstart.nn.dropout import dropout, relu_dropout
from headstart.nn.field import EVERYWHERE, Field
from headstart.nn.layers import Arma, Attention, Convolution, Linear, Own
from headstart.nn.propagation import Propagation
from headstart.nn.sparse import Sparse

HEADS = 4

GRAPH_LAYERS: dict[str, Callable[[int, int], nn.Module]] = {
    "gat": partial(Attention, heads=HEADS),
    "gcn": partial(Convolution, propagation=Propagation.CLOSED_SYMMETRIC, root=False, glorot=True),
    "gin": partial(Convolution, propagation=Propagation.CLOSED_SUM, root=False, glorot=False),
    "cheb": partial(Convolution, propagation=Propagation.LAPLACIAN, root=True, glorot=True),
    "sage": partial(Convolution, propagation=Propagation.MEAN, root=True, glorot=False),
    "arma": Arma,
    "graph": partial(Convolution, propagation=Propagation.SUM, root=True, glorot=False),
}


class CellNetwork(nn.Module):
    """Dropout, an optional linear layer, the cell, ReLU of its leaves side by side, one or two linear layers.

    Each node of the cell applies batch norm, ReLU and dropout to what it reads, unless that is the raw
    features, and then its operation. A node owns its batch norm even if it skips it, as in the benchmark.
    """

    def __init__(self, cell: Cell, settings: CellSettings, features: int, outputs: int) -> None:
        super().__init__()
        self.cell, self.dropout, width = cell, settings.dropout, settings.width
        self.pre = Linear(features, width) if settings.pre_layer else None
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in cell.parents)
        self.layers = nn.ModuleList()
        self.raw = [self.pre is None]
        for parent, operation in zip(*cell, strict=True):
            layer = GRAPH_LAYERS.get(operation, Own if operation == "fc" else nn.Identity)
            self.layers.append(layer(features if self.raw[parent] else width, width))
            self.raw.append(self.raw[parent] and operation == "skip")
        self.merge = Linear(len(cell.leaves) * width, width if settings.post_layer else outputs)
        self.post = Linear(width, outputs) if settings.post_layer else None

    def forward(self, field: Field) -> Tensor:
        """(targets, outputs) scores."""
        hops, rate = self._hops(), self.dropout if self.training else 0
        x = dropout(field.features(hops[0]), rate)
        states: list[Tensor | Sparse] = [self.pre(x) if self.pre else x]
        for node, (parent, operation) in enumerate(zip(*self.cell, strict=True)):
            x, layer = states[parent], self.layers[node]
            if not self.raw[parent]:
                x = relu_dropout(self.norms[node](x), rate)
            states.append(x if operation == "skip" else layer(x, field, hops[node + 1]))
        leaves = [field.narrow(states[leaf], 0) for leaf in self.cell.leaves]  # type: ignore[arg-type]
        x = self.merge(torch.cat(leaves, dim=1).relu_())
        return self.post(x) if self.post else x

    def _hops(self) -> list[float]:
        """How far from the targets the input and each node's output are needed."""
        hops: list[float] = [0] * 5
        for node in range(4, 0, -1):
            parent, operation = self.cell.parents[node - 1], self.cell.operations[node - 1]
            # In training, batch norm takes its statistics over the whole graph.
            normalised = self.training and not self.raw[parent]
            needed = EVERYWHERE if normalised else hops[node] + (operation in GRAPH_LAYERS)
            hops[parent] = max(hops[parent], needed)
        return hops

    def to_pyg(self) -> nn.Module:
        from headstart.graphs.models import pyg

        steps: list[pyg.Step] = [(nn.Dropout(self.dropout), "x -> h0")]
        if self.pre:
            steps.append((pyg.convert("fc", self.pre), "h0 -> h0"))
        for node, (parent, operation) in enumerate(zip(*self.cell, strict=True), 1):
            prepare = nn.Sequential(deepcopy(self.norms[node - 1]), nn.ReLU(), nn.Dropout(self.dropout))
            steps.append((nn.Identity() if self.raw[parent] else prepare, f"h{parent} -> h{node}"))
            if operation != "skip":
                arguments = pyg.EQUIVALENTS[operation].arguments.format(f"h{node}")
                steps.append((pyg.convert(operation, self.layers[node - 1]), f"{arguments} -> h{node}"))
        leaves = ", ".join(f"h{leaf}" for leaf in self.cell.leaves)
        head = [pyg.convert("fc", layer) for layer in (self.merge, self.post) if layer]
        steps += [(pyg.side_by_side, f"{leaves} -> x"), (nn.Sequential(nn.ReLU(), *head), "x -> x")]
        return pyg.sequence(steps)
