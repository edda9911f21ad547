"""The network that NATS-Bench builds around a cell."""

from typing import Any

from torch import Tensor, nn

from headstart.errors import InputError
from headstart.knowledge.records import Config
from headstart.papers.nats.space import EDGES, NatsSpace


def build_network(
    design: Any, classes: int, *, channels: int = 3, width: int = 16, cells: int = 5
) -> nn.Module:
    """An untrained module from (n, channels, h, w) images to (n, classes) logits.

    It has a stem, and three stages of `cells` cells, between which a residual block halves the size and
    doubles the width. The defaults are the benchmark's.

    Args:
        design: One that `recommend` gave for images, its config, or the benchmark's string for a cell.
    """
    given = getattr(design, "config", design)
    config = NatsSpace().canonical({"cell": given} if isinstance(given, str) else given)
    if min(classes, channels, width, cells) < 1:
        raise InputError("classes, channels, width and cells must each be at least 1.")
    layers: list[nn.Module] = [nn.Conv2d(channels, width, 3, padding=1, bias=False), nn.BatchNorm2d(width)]
    for stage in range(3):
        layers += [Reduction(width << stage - 1)] if stage else []
        layers += [Cell(config, width << stage) for _ in range(cells)]
    head = (
        nn.BatchNorm2d(4 * width),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(4 * width, classes),
    )
    return nn.Sequential(*layers, *head)


class Cell(nn.Module):
    """Each of three nodes sums an operation of every node before it. The last is the result."""

    def __init__(self, config: Config, width: int) -> None:
        super().__init__()
        self.edges = nn.ModuleDict(
            {edge: _operation(str(config[edge]), width) for edge in EDGES if config[edge] != "none"}
        )

    def forward(self, x: Tensor) -> Tensor:
        nodes = [x, *[x.new_zeros(()).expand_as(x)] * 3]
        for edge, operation in self.edges.items():
            start, end = EDGES[edge]
            nodes[end] = nodes[end] + operation(nodes[start])
        return nodes[3]


class Reduction(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.main = nn.Sequential(
            _convolution(width, 2 * width, 3, stride=2), _convolution(2 * width, 2 * width, 3)
        )
        self.shortcut = nn.Sequential(
            nn.AvgPool2d(2, ceil_mode=True), nn.Conv2d(width, 2 * width, 1, bias=False)
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.main(x) + self.shortcut(x)


def _operation(name: str, width: int) -> nn.Module:
    if name == "avg_pool_3x3":
        return nn.AvgPool2d(3, stride=1, padding=1, count_include_pad=False)
    return nn.Identity() if name == "skip_connect" else _convolution(width, width, int(name[-1]))


def _convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    return nn.Sequential(nn.ReLU(), convolution, nn.BatchNorm2d(outputs))
