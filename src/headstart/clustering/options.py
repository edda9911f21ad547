"""What the user asks of a clustering, checked once."""

import re
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

from headstart.errors import InputError
from headstart.search.executors import Placement
from headstart.tables.schema import ColumnSchema, Schema, declared_kinds, texts_of

MOST_CLUSTERS = 200
_TRIED_COUNTS = 12


@dataclass(frozen=True, kw_only=True)
class Options:
    """See `AutoClusterer`. `k` is the least and the greatest number of clusters."""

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
    def of(
        cls,
        *,
        k: Any = None,
        time: float | None = None,
        seed: Any = 0,
        id: Any = None,
        ignore: Any = (),
        keep: Any = (),
        missing: Any = (),
        sheet: str | None = None,
        column: Any = (),
        schema: Any = None,
        header: bool | None = None,
        name: str | None = None,
        workers: int | None = None,
        ray: str | None = None,
    ) -> Self:
        if not (time is None or 0 < time < 1e8):
            raise InputError("--time must be a positive number of seconds.")
        if not isinstance(seed, Integral) or seed < 0:
            raise InputError("--seed must be a whole number, and not negative.")
        if name is not None and not name.strip():
            raise InputError("--name is blank. Give the dataset a name, or leave the option out.")
        return cls(
            k=_range(k),
            time=time,
            seed=int(seed),
            id=None if id is None else str(id),
            ignore=texts_of(ignore),
            keep=texts_of(keep),
            missing=texts_of(missing),
            kinds=tuple(declared_kinds(column)),
            schema=Schema.read(schema, ["table"]).with_table("table", sheet=sheet, header=header),
            name=name,
            placement=Placement(workers, ray),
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
