"""The space of NAS-Bench-Graph (Qin et al. 2022): cells of four operations, wired as a tree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from typing import NamedTuple, Self

import numpy as np

from headstart.errors import InputError
from headstart.knowledge.domains import Choice
from headstart.knowledge.records import Config
from headstart.knowledge.space import Parameter
from headstart.supervised.family import Family, Input, ModelSpace, Settings
from headstart.supervised.learner import Learner

OPERATIONS = ("gat", "gcn", "gin", "cheb", "sage", "arma", "graph", "fc", "skip")

TOPOLOGIES = ("0000", "0001", "0011", "0012", "0013", "0111", "0112", "0122", "0123")
"""For nodes 1 to 4, the node that each reads. 0 is the cell's input."""

_SLOTS = ("op1", "op2", "op3", "op4")


class Cell(NamedTuple):
    parents: tuple[int, ...]
    operations: tuple[str, ...]

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(tuple(map(int, str(config["topology"]))), tuple(str(config[slot]) for slot in _SLOTS))

    def children(self, parent: int) -> list[int]:
        return [node for node, source in enumerate(self.parents, 1) if source == parent]

    @property
    def leaves(self) -> list[int]:
        return [node for node in range(1, 5) if not self.children(node)]


class _Branch(NamedTuple):
    operation: str
    children: tuple[_Branch, ...] = ()


_SKIP = _Branch("skip")


@dataclass(frozen=True, kw_only=True)
class CellSettings(Settings):
    """How a cell is wrapped and trained. The benchmark fixes these for each of its datasets."""

    pre_layer: bool = False
    post_layer: bool = False
    width: int = 128
    dropout: float = 0.5
    optimizer: str = "adam"
    learning_rate: float = 0.01
    weight_decay: float = 5e-4
    epochs: int = 500

    def rules(self) -> dict[str, bool]:
        return {
            "width must be a positive multiple of 4": self.width > 0 and self.width % 4 == 0,
            "dropout must be at least 0 and below 1": 0 <= self.dropout < 1,
            "optimizer must be adam or sgd": self.optimizer in ("adam", "sgd"),
            "learning_rate and epochs must be positive": self.learning_rate > 0 and self.epochs > 0,
            "weight_decay must not be negative": self.weight_decay >= 0,
        }

    def __str__(self) -> str:
        extras = [
            name for name, used in (("pre-layer", self.pre_layer), ("post-layer", self.post_layer)) if used
        ]
        optimizer = f"{'Adam' if self.optimizer == 'adam' else 'SGD'} at {self.learning_rate:g}"
        parts = [f"width {self.width}", *extras, f"dropout {self.dropout:g}", optimizer]
        return ", ".join([*parts, f"decay {self.weight_decay:g}", f"up to {self.epochs} epochs"])


class CellFamily(Family):
    name = "nas-bench-graph"
    parameters = (
        Parameter("topology", Choice(TOPOLOGIES)),
        *(Parameter(slot, Choice(OPERATIONS)) for slot in _SLOTS),
    )
    settings = CellSettings
    exportable = True
    warm_start = True

    def learner(self, config: Config, settings: CellSettings) -> Learner:
        from headstart.graphs.models.cell_network import CellNetwork
        from headstart.graphs.models.networks import NetworkLearner
        from headstart.nn.training import Schedule

        options = {name: getattr(settings, name) for name in ("learning_rate", "weight_decay", "optimizer")}
        build = partial(CellNetwork, Cell.from_config(config), settings)
        return NetworkLearner(build=build, schedule=Schedule(epochs=settings.epochs), **options)

    def inputs(self, config: Config) -> Input:
        return Input.FEATURES | Input.EDGES

    def describe(self, config: Config) -> str:
        """Such as `gcn -> [gat, skip]`: arrows chain operations, and brackets set them side by side."""
        return _draw(_branches(Cell.from_config(config)))

    def drawing(self, config: Config, settings: CellSettings) -> list:
        before = ["features", "linear"] if settings.pre_layer else ["features"]
        after = ["linear", "linear"] if settings.post_layer else ["linear"]
        return [*before, *_chain(_branches(Cell.from_config(config))), *after]


@dataclass(frozen=True, eq=False)
class CellSpace(ModelSpace):
    """The 26,206 distinct cells. A config is `topology` and the operations `op1` to `op4`."""

    name: str = CellFamily.name
    families: tuple[Family, ...] = (CellFamily(),)
    parameters: tuple[Parameter, ...] = CellFamily.parameters
    borrows_settings: bool = True
    guide: str = (
        "A graph neural network of four layers, op1 to op4. Digit i of the topology is the layer that "
        "layer i reads, where 0 is the input. fc is a linear layer, graph is k-GNN, and skip changes nothing."
    )

    def sample(self, rng: np.random.Generator) -> Config:
        operations = rng.choice(OPERATIONS, 4).tolist()
        if set(operations) == {"skip"}:
            return self.sample(rng)
        return self.simplest(config_of(str(rng.choice(TOPOLOGIES)), operations))

    def canonical(self, config: Config) -> Config:
        if set(config) != {"topology", *_SLOTS}:
            raise InputError(f"A config of {self.name} has exactly the keys topology, {', '.join(_SLOTS)}.")
        return super().canonical(config)

    def adopt(self, config: Config) -> Config:
        """Results are stored in their canonical spelling, which takes long to work out again."""
        return config

    def simplest(self, config: Config) -> Config:
        """The benchmark's spelling: idle skips come first, and interchangeable nodes are in order."""
        branches = _branches(Cell.from_config(config))
        if not branches:
            raise InputError("A cell needs at least one operation that is not skip.")
        while len(nodes := list(_flatten(branches))) < 4:
            branches = (_Branch("skip", branches),)
        topology, operations = min(_spellings(nodes))
        return config_of(topology, [OPERATIONS[index] for index in operations])

    def encode(self, configs: Sequence[Config]) -> np.ndarray:
        """(m, 50): the operations in each of four roles, the depths of the leaves, and the topology.

        A role is whether an operation's result is at most one layer deep, and whether it is a leaf. Unlike
        its position, that means the same in every topology.
        """
        topologies = np.array([TOPOLOGIES.index(str(config["topology"])) for config in configs], dtype=int)
        operations = np.array([[OPERATIONS.index(str(c[s])) for s in _SLOTS] for c in configs], dtype=int)
        operations, parents = (
            operations.reshape(-1, 4),
            np.array([list(map(int, t)) for t in TOPOLOGIES])[topologies],
        )
        cells, (hops, layers) = np.arange(len(configs)), np.zeros((2, len(configs), 5), dtype=int)
        for node, (parent, operation) in enumerate(zip(parents.T, operations.T, strict=True), 1):
            hops[:, node] = hops[cells, parent] + (operation < OPERATIONS.index("fc"))
            layers[:, node] = layers[cells, parent] + (operation < OPERATIONS.index("skip"))
        leaf = (parents[:, None] != np.arange(1, 5)[:, None]).all(axis=2)
        roles = np.eye(4)[2 * (layers[:, 1:] > 1) + ~leaf]
        counts = (roles.transpose(0, 2, 1) @ np.eye(9)[operations]).reshape(-1, 36)
        depths = (np.eye(5)[hops[:, 1:]] * leaf[..., None]).max(axis=1)
        return np.hstack([(0.75 * counts).clip(max=1), depths, np.eye(9)[topologies]])


def _chain(branches: Sequence[_Branch]) -> list:
    chains = [[branch.operation, *_chain(branch.children)] for branch in branches]
    return [chains] if len(chains) > 1 else next(iter(chains), [])


def config_of(topology: str, operations: Sequence[str]) -> Config:
    return {"topology": topology, **dict(zip(_SLOTS, operations, strict=True))}


def _branches(cell: Cell, parent: int = 0) -> tuple[_Branch, ...]:
    """The tree below a node, without the skips that the benchmark takes to change nothing."""
    found: list[_Branch] = []
    for node in cell.children(parent):
        operation, below = cell.operations[node - 1], _branches(cell, node)
        if operation == "skip":
            found += below or [_SKIP]
        else:
            found.append(_Branch(operation, () if below == (_SKIP,) else below))
    return tuple(branch for branch in found if parent or branch != _SKIP)


def _flatten(
    branches: Sequence[_Branch], path: tuple[int, ...] = ()
) -> Iterator[tuple[tuple[int, ...], str]]:
    """Each node's path from the input, and its operation."""
    for position, branch in enumerate(branches):
        yield (*path, position), branch.operation
        yield from _flatten(branch.children, (*path, position))


def _spellings(nodes: Sequence[tuple[tuple[int, ...], str]]) -> Iterator[tuple[str, list[int]]]:
    """Every numbering of the nodes that gives one of the nine topologies."""
    for order in permutations(nodes):
        paths = [(), *(path for path, _ in order)]
        topology = "".join(str(paths.index(path[:-1])) for path, _ in order)
        if topology in TOPOLOGIES:
            yield topology, [OPERATIONS.index(operation) for _, operation in order]


def _draw(branches: Sequence[_Branch]) -> str:
    parts = [b.operation + (f" -> {_draw(b.children)}" if b.children else "") for b in branches]
    return parts[0] if len(parts) == 1 else f"[{', '.join(parts)}]"
