"""The meta-model (section 3.2): graph layers with edge weights, mean pooling, and a classifier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from headstart.nn.field import EVERYWHERE, Field, Inputs
from headstart.nn.layers import Attention, Convolution, Linear
from headstart.nn.optimizer import Optimizer
from headstart.nn.propagation import Propagation
from headstart.nn.sparse import Sparse
from headstart.nn.training import LabelledBatch, step
from headstart.papers.dataset2graph.space import ALGORITHMS

_EPOCHS = 80
_LEARNING_RATE = 0.005
_CPU = torch.device("cpu")


class _Isomorphism(nn.Module):
    """GIN: a two-layer perceptron on the weighted sum over a node and its neighbours."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = Convolution(inputs, outputs, Propagation.CLOSED_WEIGHTED, root=False, glorot=False)
        self.second = Linear(outputs, outputs)

    def forward(self, x: Tensor, field: Field, hops: float) -> Tensor:
        return self.second(self.first(x, field, hops).relu())


LAYERS: dict[str, tuple[Callable[[int, int], nn.Module], int]] = {
    "gcn": (partial(Convolution, propagation=Propagation.CLOSED_SYMMETRIC, root=False, glorot=True), 3),
    "gat": (partial(Attention, heads=1, weighted=True), 2),
    "gin": (_Isomorphism, 2),
}
"""Each kind of layer, and the depth that the paper found best for it."""


@dataclass(frozen=True, eq=False)
class Reduced:
    """A graph's (n, n) weights and (n, f) node features."""

    weights: sparse.csr_array
    features: np.ndarray


class Batch:
    """Graphs side by side as one, with the matrix that takes the mean over each."""

    def __init__(self, graphs: Sequence[Reduced]) -> None:
        # Merging sums weights, so their scale follows the number of rows and says nothing.
        weights = [graph.weights / graph.weights.data.max(initial=1e-9) for graph in graphs]
        adjacency = sparse.csr_array(sparse.block_diag(weights, format="csr", dtype=np.float32))
        self.features = torch.tensor(np.vstack([graph.features for graph in graphs]), dtype=torch.float32)
        self.field = Field(Inputs(self.features.numpy(), adjacency, _CPU), np.arange(adjacency.shape[0]))
        means = [np.full((1, len(graph.features)), 1 / len(graph.features)) for graph in graphs]
        self.pooling = Sparse.from_scipy(
            sparse.block_diag(list(map(sparse.coo_array, means)), format="csr"), _CPU
        )


class MetaModel(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, layer: str, features: int, width: int, depth: int | None = None) -> None:
        super().__init__()
        make, usual = LAYERS[layer]
        self.layers = nn.ModuleList(make(width if i else features, width) for i in range(depth or usual))
        self.head = nn.Sequential(Linear(width, width), nn.ReLU(), Linear(width, len(ALGORITHMS)))
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))

    def embed(self, batch: Batch) -> Tensor:
        """(graphs, width)"""
        x = (batch.features - self.centre) / self.spread
        for layer in self.layers:
            x = layer(x, batch.field, EVERYWHERE).relu()
        return batch.pooling @ x

    def forward(self, batch: Batch) -> Tensor:
        """(graphs, 3) logits of `ALGORITHMS`."""
        return self.head(self.embed(batch))

    def learn(self, batch: Batch, best: np.ndarray) -> None:
        """For a fixed number of epochs: there are too few tables to hold some out for stopping."""
        self.centre, self.spread = batch.features.mean(dim=0), batch.features.std(dim=0).clamp(min=1e-6)
        optimizer = Optimizer(self.parameters(), "adam", _LEARNING_RATE, 5e-4)
        for _ in range(_EPOCHS):
            step(self, optimizer, LabelledBatch(batch, torch.as_tensor(best), nn.functional.cross_entropy))
