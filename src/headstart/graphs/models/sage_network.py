"""The networks of the space `graphsage`."""

from copy import deepcopy
from itertools import pairwise
from typing import Any

from torch import Tensor, nn

from headstart.graphs.models.cell_network import GRAPH_LAYERS
from headstart.knowledge.records import Config
from headstart.nn.dropout import dropout, relu_dropout
from headstart.nn.field import Field
from headstart.nn.layers import MaxConvolution


class SageNetwork(nn.Module):
    """PyG's `GraphSAGE`: SAGE layers, with the activation and dropout between them."""

    def __init__(self, config: Config, features: int, outputs: int) -> None:
        super().__init__()
        self.config: dict[str, Any] = dict(config)
        make = MaxConvolution if config["aggregation"] == "max" else GRAPH_LAYERS["sage"]
        widths = [features, *[self.config["width"]] * (self.config["layers"] - 1), outputs]
        self.layers = nn.ModuleList(make(*shape) for shape in pairwise(widths))
        self.prelu = nn.PReLU() if config["activation"] == "prelu" else None

    def forward(self, field: Field) -> Tensor:
        """(targets, outputs) scores."""
        rate = self.config["dropout"] * self.training
        x: Any = field.features(len(self.layers))
        for hops, layer in zip(reversed(range(len(self.layers))), self.layers, strict=True):
            x = layer(x, field, hops)
            if hops:
                x = dropout(self.prelu(x), rate) if self.prelu else relu_dropout(x, rate)
        return x

    def to_pyg(self) -> nn.Module:
        from headstart.graphs.models import pyg

        steps: list[pyg.Step] = []
        for position, layer in enumerate(self.layers):
            between = nn.Sequential(deepcopy(self.prelu) or nn.ReLU(), nn.Dropout(self.config["dropout"]))
            steps += [(between, "x -> x")] if position else []
            kind = "max" if self.config["aggregation"] == "max" else "sage"
            steps.append((pyg.convert(kind, layer), "x, edge_index -> x"))
        return pyg.sequence(steps)
