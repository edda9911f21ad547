"""A table of named columns, whatever it was read from."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from headstart.errors import InputError
from headstart.tables.column import Column, Origin
from headstart.tables.names import listed, name_key


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length with distinct names.

    Attributes:
        header: The row that the names came from, as typed. Empty if they were stored as names, and
            None if there were none: the columns are then named `1`, `2`, ...
        notes: What the reader skipped or guessed, in sentences for the user.
    """

    origin: Origin
    columns: tuple[Column, ...]
    rows: int
    header: tuple[str, ...] | None = ()
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        loose = {name_key(column.name): column for column in reversed(self.columns)}
        return loose | {column.name: column for column in self.columns}

    def named(self, name: str) -> Column | None:
        """The column of that name, failing that in another case or spacing."""
        return self._by_name.get(name) or self._by_name.get(name_key(name))

    def find(self, choice: str) -> Column | None:
        """The column that a user means by a name or a 1-based position."""
        column = self.named(choice)
        if column is None and choice.isdecimal() and 1 <= int(choice) <= len(self.columns):
            return self.columns[int(choice) - 1]
        return column

    def pick(self, choice: str, option: str) -> Column:
        """Like `find`, but a miss is refused in the words of the option that named the column."""
        if column := self.find(choice):
            return column
        held = (
            f"It has no header, so pass {option} a position from 1 to {len(self.columns)}"
            if self.header is None
            else f"Pass {option} one of {listed(self.names)}"
        )
        raise InputError(f"{self.origin.name} has no column {choice!r}. {held}.")

    def without(self, columns: Collection[Column | None]) -> "Table":
        return replace(self, columns=tuple(column for column in self.columns if column not in columns))

    def headerless(self) -> "Table":
        """The table with its header as a first row, for a caller that can tell that it was data."""
        assert self.header
        assert self.origin.lines is not None
        first = self.origin.lines[0] - 1 if self.rows else 1
        origin = replace(self.origin, lines=np.append(first, self.origin.lines[: self.rows]).astype(int))
        columns = tuple(
            Column(str(position), pa.concat_arrays([pa.array([cell], old.cells.type), old.cells]), origin)
            for position, (cell, old) in enumerate(zip(self.header, self.columns, strict=True), 1)
        )
        return Table(origin, columns, self.rows + 1, None, self.notes)
