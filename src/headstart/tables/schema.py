"""Every decision about the input: how each file is written, and what each of its columns is.

One type holds what the user declares and what is inferred. A field that is not set is still to be inferred.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

from headstart.errors import InputError
from headstart.tables.content import read_bytes
from headstart.tables.names import listed


class Kind(StrEnum):
    NUMBER = "number"
    CATEGORY = "category"
    ORDERED = "ordered"
    TEXT = "text"
    DATE = "date"
    TAGS = "tags"
    VECTOR = "vector"
    ID = "id"


class Role(StrEnum):
    """What a column is for. One without a role is a feature, if its kind can be one."""

    ID = "id"
    SOURCE = "source"
    TARGET = "target"
    WEIGHT = "weight"
    LABEL = "label"
    SPLIT = "split"
    WHEN = "when"
    GROUP = "group"
    IGNORED = "ignored"
    KEPT = "kept"


@dataclass(frozen=True)
class ColumnSchema:
    """`order` ranks the values of an ordered column. `units` follow its numbers. `missing` mean a blank.

    Dates such as 3/4/2025 have the day first, or else the month.
    """

    kind: Kind | None = None
    role: Role | None = None
    order: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    day_first: bool | None = None

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        single = "kind", "role", "day_first"
        kind, role, day_first = map(saved.get, single)
        lists = {name: texts_of(values) for name, values in saved.items() if name not in single}
        if not isinstance(day_first, bool | None):
            raise ValueError("day_first is true or false")
        if kind is not None and kind not in list(Kind):
            raise ValueError(f"{kind!r} is not a kind. Choose one of {', '.join(Kind)}")
        if role is not None and role not in list(Role):
            raise ValueError(f"{role!r} is not a role. Choose one of {', '.join(Role)}")
        if (kind == Kind.ORDERED) != bool(lists.get("order")):
            raise ValueError("an order goes with the kind ordered, as in ordered:low,medium,high")
        return cls(kind and Kind(kind), role and Role(role), day_first=day_first, **lists)


@dataclass(frozen=True)
class TableSchema:
    """A file's conventions, and its columns. A blank as the `separator` stands for any run of them.

    In a graph with two kinds of node, a table about nodes describes one `end`: source or target.
    The conventions `of_earlier_file` give way where the file at hand proves others.
    """

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    end: str | None = None
    columns: Mapping[str, ColumnSchema] = field(default_factory=dict)
    of_earlier_file: bool | None = None

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        columns = {name: ColumnSchema.from_json(column) for name, column in saved.get("columns", {}).items()}
        table = cls(**{**saved, "columns": columns})
        "".encode(table.encoding or "utf-8")
        if len((table.separator or ",").encode()) != 1 or table.decimal not in (None, ".", ","):
            raise ValueError("a separator is one ASCII character, and the decimal mark is . or ,")
        if not isinstance(table.header, bool | None) or not isinstance(table.sheet, str | None):
            raise ValueError("header is true or false, and sheet is a name")
        if table.end not in (None, Role.SOURCE, Role.TARGET):
            raise ValueError("an end is source or target")
        return table

    def named(self, *roles: Role | None) -> list[str]:
        return [name for name, column in self.columns.items() if column.role in roles]

    def for_new_file(self) -> Self:
        """A new file may lack a header that the first one had. The saved names will tell."""
        return replace(self, header=None if self.header else self.header, of_earlier_file=True)

    def describe(self, unused: Mapping[str, str]) -> str:
        """In one line, by role and kind. `unused` has the reason for each column that is left out."""
        groups = defaultdict(list)
        for name, column in self.columns.items():
            role = None if column.role is Role.KEPT else column.role
            shown = f"{name} ({', '.join(column.units)})" if column.units else name
            groups[role or (f"left out ({unused[name]})" if name in unused else column.kind)].append(shown)
        return "; ".join(f"{group} {listed(names, 8)}" for group, names in groups.items())


@dataclass(frozen=True)
class Schema:
    """The tables of a job, and for a graph what holds across them.

    Attributes:
        tables: By their part in the job, such as `edges`.
        bipartite, predicted: Whether edges join two kinds of node, and the end whose kind is predicted.
        first_id: The id of the first row of an adjacency matrix: 0 or 1.
    """

    tables: Mapping[str, TableSchema] = field(default_factory=dict)
    bipartite: bool | None = None
    predicted: str | None = None
    first_id: int | None = None

    @classmethod
    def read(cls, source: str | os.PathLike[str] | Mapping[str, Any] | None, parts: Iterable[str]) -> Self:
        """From `schema.json` or its contents, whole or in part. `parts` are the tables that it may have."""
        content = read_bytes(Path(source)) if isinstance(source, str | os.PathLike) else None
        try:
            saved: Any = (source or {}) if content is None else json.loads(content)
            tables = {part: TableSchema.from_json(table) for part, table in saved.get("tables", {}).items()}
            schema = cls(**{**saved, "tables": tables})
            if tables.keys() - parts or not isinstance(schema.bipartite, bool | None):
                raise ValueError(f"its tables can be {listed(list(parts))}, and bipartite is true or false")
            if schema.predicted not in (None, Role.SOURCE, Role.TARGET) or schema.first_id not in (
                None,
                0,
                1,
            ):
                raise ValueError("predicted is source or target, and first_id is 0 or 1")
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            place = "schema=" if content is None else source
            raise InputError(f"{place} is not a usable schema: {error}.") from None
        return schema

    def to_json(self) -> dict[str, Any]:
        return as_json(self)

    def __getitem__(self, part: str) -> TableSchema:
        return self.tables.get(part, TableSchema())

    def with_table(self, part: str, **conventions: Any) -> Self:
        """With those of a table's conventions that are not None."""
        given = {name: value for name, value in conventions.items() if value is not None}
        return replace(self, tables={**self.tables, part: replace(self[part], **given)})


def declared_kinds(
    given: Mapping[Any, str] | Iterable[str] | str | None,
) -> Iterator[tuple[str, ColumnSchema]]:
    """The columns of `--column`, from texts such as `size=ordered:S,M,L` or from a mapping."""
    pairs = [f"{name}={kind}" for name, kind in given.items()] if isinstance(given, Mapping) else given
    for text in texts_of(pairs):
        head, _, order = text.partition("=ordered:")
        name, _, kind = (head, "=", "ordered") if order else text.rpartition("=")
        try:
            if not name:
                raise ValueError("write it as COL=KIND")
            levels = [level.strip() for level in order.split(",") if order]
            kind = kind.strip().casefold()
            day_first = {"date:dmy": True, "date:mdy": False}.get(kind)
            fields = {"kind": kind if day_first is None else "date", "order": levels, "day_first": day_first}
            yield name.strip(), ColumnSchema.from_json(fields)
        except ValueError as error:
            raise InputError(f"--column={text}: {error}.") from None


def texts_of(values: Any) -> tuple[str, ...]:
    """None, one value or several, as texts."""
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(map(str, values if several else () if values is None else [values]))


def as_json(value: Any) -> Any:
    """Dataclasses as JSON values, without the fields that are not set."""
    if hasattr(value, "__dataclass_fields__"):
        value = {name: part for name, part in vars(value).items() if part is not None and part != ()}
    if isinstance(value, Mapping):
        return {name: as_json(part) for name, part in value.items()}
    if isinstance(value, tuple | list):
        return [as_json(part) for part in value]
    return str(value) if isinstance(value, StrEnum) else value
