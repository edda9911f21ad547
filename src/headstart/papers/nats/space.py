"""The topology space of NATS-Bench (Dong et al. 2021): an operation on each of a cell's six edges."""

from dataclasses import dataclass

from headstart.errors import InputError
from headstart.knowledge.domains import Choice
from headstart.knowledge.records import Config
from headstart.knowledge.space import Parameter, Space

OPERATIONS = "none", "skip_connect", "nor_conv_1x1", "nor_conv_3x3", "avg_pool_3x3"
EDGES = {f"op_{start}_{end}": (start, end) for end in range(1, 4) for start in range(end)}

STATISTICS = (
    *("num_classes", "height", "width"),
    *(f"{colour}_{moment}" for moment in ("mean", "deviation") for colour in ("red", "green", "blue")),
    *("brightness_spread", "contrast", "saturation", "edge_strength", "entropy"),
)
"""The numbers by which sets of images are compared. Their count is not one: the known ones are samples."""

HOW_TO_IMPORT = (
    "Cells for images are ranked from NATS-Bench, which does not ship with headstart. Download "
    "NATS-tss-v1_0-3ffb9-simple.tar by the link at https://github.com/D-X-Y/NATS-Bench, unpack it, and run: "
    "headstart import NATS-tss-v1_0-3ffb9-simple"
)


@dataclass(frozen=True, eq=False)
class NatsSpace(Space):
    name: str = "nats-tss"
    parameters: tuple[Parameter, ...] = tuple(Parameter(edge, Choice(OPERATIONS)) for edge in EDGES)

    def canonical(self, config: Config) -> Config:
        """The benchmark's own string, as the only value, is a config too."""
        if len(config) == 1 and str(text := next(iter(config.values()))).startswith("|"):
            steps = [step.partition("~") for step in str(text).replace("+", "").split("|") if step]
            if [start for _, _, start in steps] != [str(start) for start, _ in EDGES.values()]:
                raise InputError(f"{str(text)[:200]!r} is not a cell of NATS-Bench's topology space.")
            config = {edge: operation for edge, (operation, _, _) in zip(EDGES, steps, strict=True)}
        if config.keys() != EDGES.keys():
            raise InputError(f"A config of {self.name} has exactly the keys {', '.join(EDGES)}.")
        return super().canonical(config)

    def describe(self, config: Config) -> str:
        """The benchmark's own string."""
        nodes = (
            "|".join(f"{config[f'op_{start}_{end}']}~{start}" for start in range(end)) for end in range(1, 4)
        )
        return "+".join(f"|{node}|" for node in nodes)
