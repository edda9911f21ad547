"""Layers, each equal in output, gradient and initialisation to its namesake in PyTorch Geometric.

A graph layer is called as `layer(x, field, hops)`: `x` has a row for at least the nodes within
`hops + 1` of the field's targets, and the result has one for those within `hops`. Weights are stored
(inputs, outputs), which is the layout that a sparse input needs.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from headstart.nn.dense import product
from headstart.nn.field import Field
from headstart.nn.propagation import Propagation
from headstart.nn.sparse import Sparse

# One multiply-add costs about this many times more in a sparse product than in a dense one.
_SPARSE_COST = 4


def _uniform(bound: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


def _weight(inputs: int, outputs: int, glorot: bool) -> nn.Parameter:
    return _uniform(math.sqrt(6 / (inputs + outputs) if glorot else 1 / inputs), inputs, outputs)


def _bias(inputs: int, outputs: int, glorot: bool) -> nn.Parameter:
    return _uniform(0 if glorot else math.sqrt(1 / inputs), outputs)


def _own_product(x: Tensor | Sparse, weight: Tensor, field: Field, hops: float) -> Tensor:
    """X W for the nodes within `hops`."""
    if field.is_features(x):
        return field.constant(hops) @ weight
    if isinstance(x, Tensor) and weight.shape[0] <= weight.shape[1]:
        return product(field.narrow(x, hops), weight)
    return field.narrow(product(x, weight), hops)


class Linear(nn.Module):
    """X W + b, for a dense or a sparse X."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = _weight(inputs, outputs, glorot=False)
        self.bias = _bias(inputs, outputs, glorot=False)

    def forward(self, x: Tensor | Sparse) -> Tensor:
        return product(x, self.weight).add_(self.bias)


class Own(Linear):
    """`Linear` as a graph layer that looks at no neighbour."""

    def forward(self, x: Tensor | Sparse, field: Field, hops: float) -> Tensor:  # type: ignore[override]
        return _own_product(x, self.weight, field, hops).add_(self.bias)


class Convolution(nn.Module):
    """P X W + X R + b, for a propagation matrix P and an optional root weight R.

    This is GCN, GraphSAGE, GIN, k-GNN and first-order ChebNet, by the choice of P and R.
    """

    def __init__(
        self, inputs: int, outputs: int, propagation: Propagation, *, root: bool, glorot: bool
    ) -> None:
        super().__init__()
        self.propagation = propagation
        self.weight = _weight(inputs, outputs, glorot)
        self.root = _weight(inputs, outputs, glorot) if root else None
        self.bias = _bias(inputs, outputs, glorot)

    def forward(self, x: Tensor | Sparse, field: Field, hops: float) -> Tensor:
        result = self._gathered(x, field, hops)
        if self.root is not None:
            result.add_(_own_product(x, self.root, field, hops))
        return result.add_(self.bias)

    def _gathered(self, x: Tensor | Sparse, field: Field, hops: float) -> Tensor:
        if isinstance(x, Tensor) and field.is_features(x):
            return field.propagated(self.propagation, hops, x) @ self.weight
        block = field.block(self.propagation, hops, x)
        if isinstance(x, Tensor) and self._cheaper_to_propagate_first(block):
            return product(block @ x, self.weight)
        return block @ field.product(x, self.weight)

    def _cheaper_to_propagate_first(self, block: Sparse) -> bool:
        (rows, columns), (inputs, outputs) = block.shape, self.weight.shape
        entries = _SPARSE_COST * len(block.values)
        return (entries + rows * outputs) * inputs <= (entries + columns * inputs) * outputs


class MaxConvolution(Convolution):
    """GraphSAGE with the element-wise maximum of a node's neighbours in place of their mean."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, Propagation.MEAN, root=True, glorot=False)

    def _gathered(self, x: Tensor | Sparse, field: Field, hops: float) -> Tensor:
        return product(field.maximum(x, hops), self.weight)


class Arma(Convolution):
    """ReLU(D^-1/2 A D^-1/2 X W + X R + b): one stack of one ARMA layer (Bianchi et al. 2021)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, Propagation.SYMMETRIC, root=True, glorot=True)
        # Only a second layer would use this, but PyG allocates it and published sizes count it.
        self.recurrent = _weight(outputs, outputs, glorot=True)

    def forward(self, x: Tensor | Sparse, field: Field, hops: float) -> Tensor:
        return super().forward(x, field, hops).relu_()


class Attention(nn.Module):
    """GAT (Velickovic et al. 2018), its heads concatenated to `outputs` columns. For each head,

        y_i = sum_j softmax_j(LeakyReLU(s . h_j + t . h_i)) h_j + b,   h = X W,

    over node i and its neighbours j. The coefficients become the values of a sparse matrix, so no
    message is ever stored per edge. If `weighted`, an edge's weight multiplies its term in the softmax.
    """

    def __init__(self, inputs: int, outputs: int, heads: int, weighted: bool = False) -> None:
        super().__init__()
        self.weighted = weighted
        self.weight = _weight(inputs, outputs, glorot=True)
        self.sender = _weight(heads, outputs // heads, glorot=True)
        self.receiver = _weight(heads, outputs // heads, glorot=True)
        self.bias = _bias(inputs, outputs, glorot=True)

    def forward(self, x: Tensor | Sparse, field: Field, hops: float) -> Tensor:
        block = field.block(Propagation.CLOSED_WEIGHTED if self.weighted else Propagation.CLOSED_SUM, hops, x)
        hidden = field.product(x, self.weight)
        vectors = torch.cat([torch.block_diag(*self.sender), torch.block_diag(*self.receiver)])
        sent, received = (hidden @ vectors.T).chunk(2, dim=1)
        received = field.narrow(received, hops)
        # LeakyReLU is monotone, so the largest sender gives each softmax its largest logit.
        peaks = leaky_relu(received.detach() + block.maximum(sent.detach()), 0.2)

        pattern, ones, results = block.pattern, hidden.new_ones(len(hidden), 1), []
        by_head = (columns.T.contiguous() for columns in (sent, received, peaks))
        for values, sender, receiver, peak in zip(hidden.chunk(len(self.sender), 1), *by_head, strict=True):
            logits = sender.index_select(0, pattern.columns) + receiver.index_select(0, pattern.rows)
            shifted = leaky_relu(logits, 0.2).sub_(peak.index_select(0, pattern.rows))
            coefficients = Sparse(pattern, shifted.exp() * block.values if self.weighted else shifted.exp_())
            results.append((coefficients @ values) / (coefficients @ ones))
        return torch.cat(results, dim=1).add_(self.bias)
