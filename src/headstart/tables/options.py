"""What the user says about columns, applied to the tables that have them."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from headstart.errors import InputError
from headstart.tables.column import Column
from headstart.tables.names import listed
from headstart.tables.schema import ColumnSchema, Role, Schema
from headstart.tables.table import Table


def declare(
    tables: Mapping[str, Table],
    schema: Schema,
    kinds: Iterable[tuple[str, ColumnSchema]] = (),
    ignore: Sequence[str] = (),
    missing: Collection[str] = (),
) -> dict[str, Table]:
    """The tables, by their part, under `--schema`, then `--column`, `--ignore` and `--missing`."""
    for part, table in tables.items():
        if absent := [name for name in schema[part].columns if not table.named(name)]:
            raise InputError(f"--schema names {listed(absent)}, which {table.origin.name} lacks.")
    tables = {part: table.declared(schema[part].columns.items()) for part, table in tables.items()}
    for name, given in kinds:
        for part, column in columns_meant(tables, name, "--column").items():
            role = None if column.schema.role is Role.IGNORED else column.schema.role
            tables[part] = tables[part].updated(
                [column.declared(kind=given.kind, order=given.order, day_first=given.day_first, role=role)]
            )
    for name in ignore:
        for part, column in columns_meant(tables, name, "--ignore").items():
            tables[part] = tables[part].assigned(Role.IGNORED, column)
    return {part: table.declared((), missing) for part, table in tables.items()}


def columns_meant(tables: Mapping[str, Table], name: str, option: str) -> dict[str, Column]:
    """A name means its column in every table, and a position that of the first table which is so wide."""
    found = {part: column for part, table in tables.items() if (column := table.find(name))}
    if not found:
        held = [name for table in tables.values() for name in table.names]
        raise InputError(f"{option}={name} names no column. There are: {listed(held) or 'none'}.")
    return dict(list(found.items())[:1]) if name.isdecimal() else found
