"""The networks of the space `gnn`."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from operator import add
from typing import Any

from torch import Tensor, nn

from headstart.graphs.models.cell_network import GRAPH_LAYERS
from headstart.knowledge.records import Config
from headstart.nn.dropout import dropout, relu_dropout
from headstart.nn.field import EVERYWHERE, Field
from headstart.nn.layers import Convolution, Linear, Own
from headstart.nn.propagation import Propagation

PAGERANK_STEPS = 10

_LAYERS: dict[str, Callable[[int, int], nn.Module]] = {
    **GRAPH_LAYERS,
    "fc": Own,
    "incoming": partial(Convolution, propagation=Propagation.INCOMING, root=True, glorot=False),
    "outgoing": partial(Convolution, propagation=Propagation.OUTGOING, root=False, glorot=False),
}
_BRANCHES = {"directed": ["incoming", "outgoing"], "ppr": ["fc"], "none": ["fc"]}
_NORMS = {"none": nn.Identity, "layer": nn.LayerNorm, "batch": nn.BatchNorm1d}


def block_of(kind: str, inputs: int, outputs: int, *, root: bool) -> nn.ModuleDict:
    """The layers whose results a block adds up."""
    names = [*_BRANCHES.get(kind, [kind]), *(["fc"] if root else [])]
    return nn.ModuleDict({name: _LAYERS[name](inputs, outputs) for name in names})


def block_to_pyg(block: nn.Module) -> list:
    """The steps from `x` to that sum, `h`."""
    from headstart.graphs.models import pyg

    steps: list[pyg.Step] = []
    for name, branch in block.named_children():
        layer, arguments = pyg.convert(name, branch), pyg.EQUIVALENTS[name].arguments.format("x")
        steps += (
            [(layer, f"{arguments} -> other"), (add, "h, other -> h")]
            if steps
            else [(layer, f"{arguments} -> h")]
        )
    return steps


class GnnNetwork(nn.Module):
    """Dropout, `depth` blocks and a linear layer. With `ppr`, personalised PageRank then smooths the scores.

    A block is H' = dropout(ReLU(norm(sum of its branches of H))), plus H if it is residual and not the first.
    """

    def __init__(self, config: Config, features: int, outputs: int) -> None:
        super().__init__()
        self.config: dict[str, Any] = dict(config)
        kind, width, depth = (self.config[name] for name in ("propagation", "width", "depth"))
        root = self.config.get("root", False)
        self.blocks = nn.ModuleList(
            block_of(kind, width if block else features, width, root=root) for block in range(depth)
        )
        self.norms = nn.ModuleList(_NORMS[self.config["norm"]](width) for _ in range(depth))
        self.head = Linear(width, outputs)
        self._reach = int(kind not in ("ppr", "none"))

    def forward(self, field: Field) -> Tensor:
        """(targets, outputs) scores."""
        config, smooths = self.config, "restart" in self.config
        # In training, batch norm takes its statistics over the whole graph.
        whole = smooths or (self.training and config["norm"] == "batch")
        hops = EVERYWHERE if whole else self._reach * len(self.blocks)
        x: Any = dropout(field.features(hops), config["input_dropout"] * self.training)
        for position, (block, norm) in enumerate(zip(self.blocks, self.norms, strict=True)):
            hops -= self._reach
            first, *others = (branch(x, field, hops) for branch in block.children())
            result = relu_dropout(norm(sum(others, first)), config["dropout"] * self.training)
            x = result + field.narrow(x, hops) if position and config["residual"] else result
        if not smooths:
            return self.head(field.narrow(x, 0))

        x = self.head(x)
        start, matrix = config["restart"] * x, field.block(Propagation.CLOSED_SYMMETRIC, EVERYWHERE, x)
        for _ in range(PAGERANK_STEPS):
            x = start.add(matrix @ x, alpha=1 - config["restart"])
        return field.narrow(x, 0)

    def to_pyg(self) -> nn.Module:
        from headstart.graphs.models import pyg

        config = self.config
        steps: list[pyg.Step] = [(nn.Dropout(config["input_dropout"]), "x -> x")]
        for position, (block, norm) in enumerate(zip(self.blocks, self.norms, strict=True)):
            steps += block_to_pyg(block)
            steps.append((nn.Sequential(deepcopy(norm), nn.ReLU(), nn.Dropout(config["dropout"])), "h -> h"))
            steps.append((add, "h, x -> x") if position and config["residual"] else (nn.Identity(), "h -> x"))
        steps.append((pyg.convert("fc", self.head), "x -> x"))
        if "restart" in config:
            steps.append(pyg.pagerank(PAGERANK_STEPS, config["restart"]))
        return pyg.sequence(steps)
