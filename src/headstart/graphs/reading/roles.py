"""The columns that the user has named for a role."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from headstart.errors import InputError
from headstart.graphs.reading.inputs import Inputs, load_split
from headstart.graphs.reading.listing import Log
from headstart.tables.column import Column
from headstart.tables.options import columns_meant
from headstart.tables.schema import Role
from headstart.tables.table import Table


def assign_roles(inputs: Inputs, named: Mapping[Role, Sequence[str]]) -> Inputs:
    if inputs.graph and named.keys() & {Role.SOURCE, Role.TARGET}:
        raise InputError(f"{inputs.graph.origin} is not an edge table. Leave out --source and --target.")
    tables, taken = dict(inputs.tables), dict[tuple[str, str], Role]()
    for role, (choice, *others) in named.items():
        if role is Role.WHEN:
            continue
        if others and role is not Role.LABEL:
            raise InputError(f"--{role} takes one column, and was given {len(others) + 1}.")
        if role is Role.ID and choice == "id" and inputs.own_nodes and not tables["nodes"].named("id"):
            tables["nodes"] = tables["nodes"].assigned(Role.ID)  # A network's own keys are not a column.
            continue
        for part in _parts_meant(inputs, role, choice):
            columns = [column for each in (choice, *others) for column in _picked(tables[part], each, role)]
            for column in columns:
                if (other := taken.setdefault((part, column.name), role)) is not role:
                    raise InputError(f"--{other} and --{role} both name {column.name!r}. Name two columns.")
            tables[part] = tables[part].assigned(role, *columns)
    return replace(inputs, tables=_with_times(tables, named.get(Role.WHEN, ())))


def _with_times(tables: dict[str, Table], names: Sequence[str]) -> dict[str, Table]:
    """A name means its column in every table that has it."""
    for name in names:
        for part, column in columns_meant(tables, name, "--when").items():
            if column.schema.role not in (None, Role.WHEN):
                raise InputError(f"--when={name} names the {column.schema.role} column. Name one of times.")
            if (other := tables[part].first(Role.WHEN)) and other.name != column.name and other.name in names:
                raise InputError(f"--when names two columns of {tables[part].origin.name}. Name one of them.")
            tables[part] = tables[part].assigned(Role.WHEN, column)
    return tables


def attach_split(inputs: Inputs, split: Any, log: Log) -> Inputs:
    """`split` is `COL`, `FILE`, `FILE:INDEX` or `:INDEX`, or holds the parts itself."""
    if isinstance(split, str | os.PathLike | int):
        split = str(split)
        name, colon, index = split.rpartition(":")
        if colon and index.isdecimal():
            split, inputs = name or None, replace(inputs, split_index=int(index))
        for part in "labels", "nodes":
            if (table := inputs.tables.get(part)) and (column := table.find(split)):
                return replace(inputs, tables={**inputs.tables, part: table.assigned(Role.SPLIT, column)})
    return inputs if split is None else replace(inputs, split=load_split(split, log))


def _picked(table: Table, choice: str, role: Role) -> list[Column]:
    """A label may be a pattern, such as `tag_*`."""
    pattern = role is Role.LABEL and not table.find(choice)
    matched = (
        [c for c in table.columns if fnmatchcase(c.name.casefold(), choice.casefold())] if pattern else []
    )
    return matched or [table.pick(choice, f"--{role}")]


def _parts_meant(inputs: Inputs, role: Role, choice: str) -> list[str]:
    """The label is in the last table about nodes. Ids are in all, but a position is about the first."""
    if role not in (Role.ID, Role.LABEL, Role.GROUP):
        return ["edges"]
    if not (parts := [part for part in ("nodes", "labels") if part in inputs.tables]):
        problem = f"--{role}={choice} names a column of --nodes or --labels. Pass one of them."
        if (edges := inputs.tables["edges"]).named(choice):
            problem += f" If {edges.origin.name} holds both nodes and edges, save the two apart."
        raise InputError(problem)
    if role is Role.LABEL:
        return parts[-1:]
    having = [part for part in parts if inputs.tables[part].find(choice)] or parts
    return having[:1] if choice.isdecimal() else having
