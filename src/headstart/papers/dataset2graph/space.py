"""The paper's three algorithms and their grids."""

from dataclasses import dataclass
from itertools import product
from typing import Any

from headstart.errors import InputError
from headstart.knowledge.records import Config
from headstart.knowledge.space import Space

ALGORITHMS = "k-means", "agglomerative", "dbscan"
"""In the order in which ties are broken."""

LINKAGES = "ward", "complete", "average", "single"
COUNTS = range(2, 21)
RADII = tuple(round(0.01 + 0.05 * step, 2) for step in range(20))
GRID: list[dict[str, Any]] = [
    *({"algorithm": "k-means", "k": k} for k in COUNTS),
    *({"algorithm": "agglomerative", "linkage": linkage, "k": k} for linkage, k in product(LINKAGES, COUNTS)),
    *({"algorithm": "dbscan", "min_samples": least, "eps": eps} for least, eps in product(COUNTS, RADII)),
]


@dataclass(frozen=True, eq=False)
class GridSpace(Space):
    name: str = "dataset2graph"

    def canonical(self, config: Config) -> Config:
        if config not in GRID:
            raise InputError(f"{dict(config)} is not in the grids of {self.name}.")
        return GRID[GRID.index(dict(config))]

    def describe(self, config: Config) -> str:
        return ", ".join(
            str(value) if name == "algorithm" else f"{name} = {value}" for name, value in config.items()
        )
