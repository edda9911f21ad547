"""The space `clusters`: a scaling, an algorithm, and the value of that algorithm's one parameter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from headstart.errors import InputError
from headstart.knowledge.records import Config
from headstart.knowledge.space import Space

SCALINGS = {
    "standard": "standardised columns",
    "raw": "the columns as they are",
    "range": "columns scaled to their range",
    "log": "standardised columns, the skewed ones as logarithms",
    "rank": "ranks",
}

_FEW = (*range(2, 11), 12, 15)
_SOME = (*range(2, 17), 18, 20)
_MANY = (*_SOME, 25, 30, 35, 40, 50)


class Algorithm(NamedTuple):
    parameter: str
    values: Sequence[float]
    scalings: Sequence[str]


ALGORITHMS = {
    "k-means": Algorithm("k", (*_MANY, 70, 100), tuple(SCALINGS)),
    "full mixture": Algorithm("k", (*_FEW, 20), ("standard", "log")),
    "shared mixture": Algorithm("k", _FEW, ("standard", "log")),
    "diagonal mixture": Algorithm("k", _FEW, ("standard", "log")),
    "spectral": Algorithm("k", _SOME, tuple(SCALINGS)),
    "ward linkage": Algorithm("k", _FEW, ("standard", "raw", "range", "log")),
    "average linkage": Algorithm("k", _FEW, ("standard", "raw")),
    "single linkage": Algorithm("k", _FEW, ("standard", "raw")),
    "dbscan": Algorithm("core_share", (0.6, 0.75, 0.85, 0.92, 0.97), ("standard", "raw")),
    "hdbscan": Algorithm("smallest_share", (0.01, 0.04), ("standard", "raw")),
}


class Method(NamedTuple):
    """An algorithm on a scaling, for all values of its parameter."""

    scaling: str
    algorithm: str

    @classmethod
    def from_config(cls, config: Config) -> Method:
        return cls(str(config["scaling"]), str(config["algorithm"]))

    def config(self, value: float) -> Config:
        return {
            "scaling": self.scaling,
            "algorithm": self.algorithm,
            ALGORITHMS[self.algorithm].parameter: value,
        }


METHODS = [Method(scaling, name) for name, algorithm in ALGORITHMS.items() for scaling in algorithm.scalings]


def value_of(config: Config) -> float:
    value = config[ALGORITHMS[str(config["algorithm"])].parameter]
    assert isinstance(value, int | float)
    return value


@dataclass(frozen=True, eq=False)
class ClusterSpace(Space):
    name: str = "clusters"

    def canonical(self, config: Config) -> Config:
        method = Method(str(config.get("scaling")), str(config.get("algorithm")))
        if method not in METHODS or config.keys() != method.config(0).keys():
            raise InputError(
                f"{dict(config)} is not a scaling, an algorithm and its parameter in {self.name}."
            )
        return method.config(value_of(config))

    def describe(self, config: Config) -> str:
        method, value = Method.from_config(config), value_of(config)
        settings = {
            "dbscan": f"DBSCAN with {value:.0%} core points",
            "hdbscan": f"HDBSCAN with clusters of at least {value:.0%}",
        }
        name = method.algorithm.replace("mixture", "Gaussian mixture").replace("ward", "Ward")
        return f"{settings.get(method.algorithm, f'{name}, k = {value},')} on {SCALINGS[method.scaling]}"
