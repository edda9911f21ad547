"""A table of named columns, whatever it was read from."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from headstart.errors import InputError
from headstart.tables.column import Column, Origin
from headstart.tables.names import distinct_names, listed, name_key
from headstart.tables.schema import ColumnSchema, Role, TableSchema


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length with distinct names.

    Attributes:
        header: The row that the names came from, as typed. Empty if they were stored as names, and
            None if there were none: the columns are then named `1`, `2`, ...
        skipped: The lines that are neither blank, the header nor a row.
        notes: What the reader skipped or guessed, in sentences for the user.
    """

    origin: Origin
    columns: tuple[Column, ...]
    rows: int
    header: tuple[str, ...] | None = ()
    skipped: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        loose = {name_key(column.name): column for column in reversed(self.columns)}
        return loose | {column.name: column for column in self.columns}

    def named(self, name: str | None) -> Column | None:
        """The column of that name, failing that in another case or spacing."""
        return None if name is None else self._by_name.get(name) or self._by_name.get(name_key(name))

    def find(self, choice: str | None) -> Column | None:
        """The column that a user means by a name or a 1-based position. The last of three may be `weight`."""
        if choice == "weight" and self.header is None and len(self.columns) == 3:
            return self.columns[2]
        column = self.named(choice)
        if column is None and choice and choice.isdecimal() and 1 <= int(choice) <= len(self.columns):
            return self.columns[int(choice) - 1]
        return column

    def pick(self, choice: str, option: str) -> Column:
        """Like `find`, but a miss is refused in the words of the option that named the column."""
        if column := self.find(choice):
            return column
        held = f"Pass {option} one of {listed(self.names)}"
        if not self.columns:
            held = f"It has none at all, so leave out {option}"
        elif self.header is None:
            held = f"It has no header, so pass {option} a position from 1 to {len(self.columns)}"
        raise InputError(f"{self.origin.name} has no column {choice!r}. {held}.")

    def having(self, role: Role | None) -> list[Column]:
        return [column for column in self.columns if column.schema.role is role]

    def first(self, role: Role) -> Column | None:
        return next(iter(self.having(role)), None)

    def updated(self, columns: Iterable[Column]) -> Self:
        """With these columns in the place of their namesakes."""
        new = {column.name: column for column in columns}
        return replace(self, columns=tuple(new.get(column.name, column) for column in self.columns))

    def where(self, wanted: np.ndarray | None) -> Self:
        """With the rows that a mask marks, which may be longer than the table. None marks all."""
        if wanted is None:
            return self
        wanted, lines = wanted[: self.rows], self.origin.lines
        origin = replace(self.origin, lines=None if lines is None else np.asarray(lines)[: self.rows][wanted])
        columns = tuple(
            replace(each, cells=each.cells.filter(wanted), origin=origin) for each in self.columns
        )
        return replace(self, origin=origin, columns=columns, rows=int(wanted.sum()))

    def assigned(self, role: Role, *columns: Column) -> Self:
        """With these columns in a role. One that only a single column can have is taken from any other."""
        others = [] if role in (Role.IGNORED, Role.KEPT) else self.having(role)
        return self.updated(
            [*(c.declared(role=None) for c in others), *(c.declared(role=role) for c in columns)]
        )

    @property
    def schema(self) -> TableSchema:
        return replace(
            self.origin.conventions, columns={column.name: column.schema for column in self.columns}
        )

    def declared(self, columns: Iterable[tuple[str, ColumnSchema]], missing: Collection[str] = ()) -> Self:
        """With these schemas on the columns that it has, and more signs for a blank on all."""
        schemas = {self.named(name): schema for name, schema in columns}
        table = self.updated(replace(column, schema=schema) for column, schema in schemas.items() if column)
        signed = table.columns if missing else ()
        return table.updated(
            c.declared(missing=tuple(dict.fromkeys([*c.schema.missing, *missing]))) for c in signed
        )

    def headerless(self) -> Table:
        """The table with its header as a first row, for a caller that can tell that it was data."""
        assert self.header
        assert self.origin.lines is not None
        lines = np.append(self.origin.lines[0] - 1 if self.rows else 1, self.origin.lines[: self.rows])
        origin = Origin(self.origin.name, lines.astype(int), replace(self.origin.conventions, header=False))
        columns = tuple(
            Column(
                str(place),
                pa.concat_arrays([pa.array([cell], old.cells.type), old.cells]),
                origin,
                old.schema,
            )
            for place, (cell, old) in enumerate(zip(self.header, self.columns, strict=True), 1)
        )
        return replace(self, origin=origin, columns=columns, rows=self.rows + 1, header=None)


def table_of(name: str, columns: Iterable[tuple[Any, Any]], rows: int) -> Table:
    """A table from pairs of a name and an Arrow array or a sequence of Python values."""
    origin, pairs = Origin(name), list(columns)
    names = distinct_names(str(label) for label, _ in pairs)
    cells = (arrow_array(values) for _, values in pairs)
    return Table(origin, tuple(Column(*named, origin) for named in zip(names, cells, strict=True)), rows)


def arrow_array(values: Any) -> pa.Array:
    """Values of mixed types become text."""
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        try:
            values = pa.array(values, from_pandas=True)
        except pa.ArrowException, TypeError, OverflowError:
            values = pa.array([cell_text(value) for value in values], pa.string())
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def cell_text(value: Any) -> str:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, float) and (value != value or value.is_integer()):
        return "" if value != value else str(int(value))
    return str(value)
