"""Which columns of a table describe its rows, and their cells as numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from headstart.clustering.options import Options
from headstart.clustering.sentinels import sentinel_warnings
from headstart.errors import InputError
from headstart.tables.column import Column
from headstart.tables.drift import Fault, Reference, reference_of
from headstart.tables.encoders import CONSTANT, EMPTY, UNSEEN, UNUSABLE, Feature, columns_for
from headstart.tables.kinds import typed
from headstart.tables.numerals import parse_numbers
from headstart.tables.options import declare
from headstart.tables.schema import Kind, Role, TableSchema
from headstart.tables.table import Table

MOST_CATEGORIES = 30
MOST_COLUMNS = 100_000
_MOST_BLANK = 0.6
_LARGEST = 1e100
_UNUSABLE = UNUSABLE | {Kind.TAGS: "lists", Kind.VECTOR: "lists of numbers"}


@dataclass(frozen=True)
class Plan:
    """How to read a table again, and a reference for each feature to compare it with.

    Without a `schema` the columns are those of an array, in which the `missing` numbers are blanks.
    """

    features: Sequence[Feature]
    schema: TableSchema | None = None
    missing: Sequence[str] = ()
    references: Sequence[Reference] = ()

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        schema = TableSchema.from_json(saved["schema"]) if "schema" in saved else None
        features = list(map(Feature.from_json, saved["features"]))
        references = [Reference(*each) for each in saved.get("references", ())]
        return cls(features, schema, saved.get("missing", ()), references)

    @property
    def id(self) -> str | None:
        return next(iter(self.schema.named(Role.ID)), None) if self.schema else None

    @property
    def kept(self) -> list[str]:
        return self.schema.named(Role.KEPT) if self.schema else []

    def read(self, data: Table | np.ndarray) -> tuple[np.ndarray, list[Fault]]:
        """(n, d) numbers and positions among the categories, and how they differ from the fitted ones."""
        if isinstance(data, Table):
            pairs = zip(self.features, columns_for(self.features, data), strict=True)
            columns = [feature.values(column) for feature, column in pairs]
        else:
            columns = list(
                np.where(
                    np.isin(data, parse_numbers(pa.array(self.missing, pa.string()), ".")), np.nan, data
                ).T
            )
        watched = zip(self.features, self.references, columns, strict=False)
        faults = [fault for feature, usual, values in watched for fault in usual.faults(feature.name, values)]
        return _cells(self.features, columns), faults


@dataclass(frozen=True)
class EncodedTable:
    """A table's plan and cells, with the reason for each column that was left out."""

    plan: Plan
    cells: np.ndarray
    left_out: dict[str, str] = field(default_factory=dict)
    warnings: Sequence[str] = ()


def read_columns(table: Table, options: Options) -> EncodedTable:
    """Keep numbers and categories."""
    if len(table.columns) > MOST_COLUMNS:
        raise InputError(f"{table.origin.name} has over {MOST_COLUMNS:,} columns, the limit. Pass fewer.")
    table = declare({"table": table}, options.schema, options.kinds, options.ignore, options.missing)["table"]
    table = table.assigned(Role.KEPT, *(table.pick(name, "--keep") for name in options.keep))
    if options.id is not None:
        table = table.assigned(Role.ID, table.pick(options.id, "--id"))
    left_out, found, schemas = {}, {}, {}
    for column in table.columns:
        role = column.schema.role
        column = _typed(column) if role in (None, Role.KEPT) else column
        schemas[column.name] = column.schema
        if role not in (None, Role.KEPT):
            left_out[column.name] = "--id" if role is Role.ID else "--ignore"
        elif column.schema.kind in _UNUSABLE:
            left_out[column.name] = _UNUSABLE[column.schema.kind]
        else:
            feature = replace(Feature.learn(column, MOST_CATEGORIES), offset=None)
            values = feature.values(column)
            if reason := _useless(feature, values, kept=role is Role.KEPT):
                left_out[column.name] = reason
            elif feature.categories and np.isnan(values).any():  # A blank is a category too.
                found[replace(feature, categories=("", *feature.categories))] = values + (values != UNSEEN)
            else:
                found[feature] = values
    if not found:
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in list(left_out.items())[:8])
        raise InputError(
            f"{table.origin.name} has no column of numbers or categories to cluster on ({reasons})."
        )
    ids = [name for name, reason in left_out.items() if reason == UNUSABLE[Kind.ID]]
    if ids and not table.first(Role.ID):
        schemas[ids[0]] = replace(schemas[ids[0]], role=Role.ID)
    references = [reference_of(values, categories=bool(each.categories)) for each, values in found.items()]
    plan = Plan(tuple(found), replace(table.schema, columns=schemas), references=references)
    numbers = {feature.name: values for feature, values in found.items() if not feature.categories}
    return EncodedTable(
        plan, _cells(plan.features, list(found.values())), left_out, list(sentinel_warnings(numbers))
    )


def read_array(cells: np.ndarray, missing: Sequence[str] = ()) -> EncodedTable:
    """Every column of an array is a feature, whatever it looks like."""
    plan = Plan(tuple(Feature(f"x{position}") for position in range(cells.shape[1])), missing=missing)
    cells, _ = plan.read(cells)
    return EncodedTable(replace(plan, references=list(map(reference_of, cells.T))), cells)


def _typed(column: Column) -> Column:
    """A column that is kept is numbers or categories, whatever it looks like."""
    if column.schema.role is Role.KEPT and column.schema.kind in (None, *_UNUSABLE):
        column = column.declared(kind=Kind.CATEGORY if column.parsed()[1].any() else Kind.NUMBER)
    return typed(column)


def _cells(features: Sequence[Feature], columns: Sequence[np.ndarray]) -> np.ndarray:
    """NaN is a blank number, or a category that is not told apart."""
    cells = np.empty((len(columns[0]), len(features)), order="F")
    for position, (feature, values) in enumerate(zip(features, columns, strict=True)):
        known = values != UNSEEN if feature.categories else np.abs(values) < _LARGEST
        cells[:, position] = np.where(known, values, np.nan)
        if "" in feature.categories:
            cells[np.isnan(values), position] = 0
    return cells


def _useless(feature: Feature, values: np.ndarray, *, kept: bool) -> str | None:
    known = values[np.abs(values) < _LARGEST]
    if not len(known):
        return EMPTY
    blank = 1 - len(known) / len(values)
    if known.min() == known.max() and not (feature.categories and blank):
        return CONSTANT
    return f"{blank:.0%} missing" if blank > _MOST_BLANK and not (feature.categories or kept) else None
