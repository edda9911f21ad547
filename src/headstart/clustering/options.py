"""What the user asks of a clustering, checked once."""

import re
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

from headstart.errors import InputError
from headstart.options import ClusterOptions
from headstart.search.executors import Placement
from headstart.tables.schema import ColumnSchema, Schema, declared_kinds, texts_of

MOST_CLUSTERS = 200
_TRIED_COUNTS = 12


@dataclass(frozen=True, kw_only=True)
class Options:
    """`ClusterOptions`, checked. `k` is the least and the greatest number of clusters."""

    k: tuple[int, int] | None
    time: float | None
    seed: int
    id: str | None
    ignore: tuple[str, ...]
    keep: tuple[str, ...]
    missing: tuple[str, ...]
    kinds: tuple[tuple[str, ColumnSchema], ...]
    schema: Schema
    name: str | None
    placement: Placement

    @classmethod
    def check(cls, given: ClusterOptions) -> Self:
        if not (given.time is None or 0 < given.time < 1e8):
            raise InputError("--time must be a positive number of seconds.")
        if not isinstance(given.seed, Integral) or given.seed < 0:
            raise InputError("--seed must be a whole number, and not negative.")
        if given.name is not None and not given.name.strip():
            raise InputError("--name is blank. Give the dataset a name, or leave the option out.")
        return cls(
            k=_range(given.k),
            time=given.time,
            seed=int(given.seed),
            id=None if given.id is None else str(given.id),
            ignore=texts_of(given.ignore),
            keep=texts_of(given.keep),
            missing=texts_of(given.missing),
            kinds=tuple(declared_kinds(given.column)),
            schema=Schema.read(given.schema, ["table"]).with_table(
                "table", sheet=given.sheet, header=given.header
            ),
            name=given.name,
            placement=Placement(given.workers, given.ray),
        )

    @property
    def names(self) -> tuple[str, ...]:
        """The columns that the user speaks of."""
        return (*([self.id] if self.id else []), *self.ignore, *self.keep, *dict(self.kinds))

    @property
    def counts(self) -> list[int]:
        """Some numbers of clusters, spread over `k`."""
        return np.unique(np.geomspace(*self.k, _TRIED_COUNTS).round()).astype(int).tolist() if self.k else []

    def allows(self, count: int) -> bool:
        return self.k is None or self.k[0] <= count <= self.k[1]


def _range(k: Any) -> tuple[int, int] | None:
    if k is None:
        return None
    text = ":".join(texts_of(k))
    match = re.fullmatch(r"\s*(\d{1,9})\s*(?:(?::|-|\.\.)\s*(\d{1,9})\s*)?", text)
    if not match or not 2 <= int(match[1]) <= int(match[2] or match[1]) <= MOST_CLUSTERS:
        raise InputError(f"--k is {text[:40]}, and must be a number or MIN:MAX, from 2 to {MOST_CLUSTERS}.")
    return int(match[1]), int(match[2] or match[1])
