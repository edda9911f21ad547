"""A node table's columns as matrices: numbers that may need scaling, and indicators that do not."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from headstart.errors import InputError
from headstart.tables.column import Column
from headstart.tables.kinds import Kind, kind_of
from headstart.tables.names import listed, packed, unpacked
from headstart.tables.table import Table
from headstart.tasks.nodes.graph import Matrix
from headstart.tasks.nodes.reading.listing import Log
from headstart.tasks.nodes.reading.matrices import MOST_FEATURES, as_float32, lean, side_by_side

MOST_CATEGORIES = 256
_COLUMNS_AT_A_TIME = 256


def learn_columns(table: Table, log: Log) -> tuple[dict[str, Any], Matrix, list[Matrix]]:
    """How to read each usable column, as JSON values, with the numbers and the indicator blocks."""
    by_kind: dict[Kind, list[Column]] = defaultdict(list)

    def numeric() -> Iterator[np.ndarray]:
        for column in table.columns:
            kind, values = kind_of(column)
            by_kind[kind].append(column)
            if kind is Kind.NUMBER:
                yield values

    scalars = _stacked(numeric())
    plan: dict[str, Any] = {
        "numbers": packed(column.name for column in by_kind.pop(Kind.NUMBER, [])),
        "vectors": [],
        "index_lists": [],
        "categories": [[column.name, _commonest(column, log)] for column in by_kind.pop(Kind.CATEGORY, [])],
    }
    for column in by_kind.pop(Kind.LIST, []):
        form, width = _list_form(column)
        plan[form].append([column.name, width])
    for kind, columns in by_kind.items():
        names = listed([column.name for column in columns])
        log.notes.append(f"{table.origin.name}: left out for holding {kind.value}: {names}.")
    return plan, *_matrices(table, plan, scalars)


def read_columns(table: Table, plan: Mapping[str, Any]) -> tuple[Matrix, list[Matrix]]:
    """The numbers and the indicator blocks of a new table, under a saved plan."""
    numbers = unpacked(plan["numbers"])
    others = [name for form in ("vectors", "index_lists", "categories") for name, _ in plan[form]]
    if absent := [name for name in numbers + others if table.named(name) is None]:
        raise InputError(
            f"{table.origin.name} lacks columns that the model was trained with: {listed(absent)}. Add them; "
            "cells may be blank."
        )
    return _matrices(table, plan, _stacked(_column(table, name).numbers() for name in numbers))


def _column(table: Table, name: str) -> Column:
    column = table.named(name)
    assert column is not None
    return column


def _matrices(table: Table, plan: Mapping[str, Any], scalars: list[Matrix]) -> tuple[Matrix, list[Matrix]]:
    vectors = [_vectors(_column(table, name), width) for name, width in plan["vectors"]]
    indicators = [_index_lists(_column(table, name), width) for name, width in plan["index_lists"]]
    indicators += [_one_hot(_column(table, name), values) for name, values in plan["categories"]]
    return side_by_side(scalars + vectors, table.rows), indicators


def _stacked(columns: Iterator[np.ndarray]) -> list[Matrix]:
    """Blocks of a few columns each, so that a wide sparse table is never dense as a whole."""
    blocks = []
    while batch := [as_float32(values) for values in islice(columns, _COLUMNS_AT_A_TIME)]:
        blocks.append(lean(np.stack(batch).T))
    return blocks


def _category_text(column: Column) -> pa.Array:
    return pc.utf8_lower(column.text())


def _commonest(column: Column, log: Log) -> list[str]:
    counts = pc.value_counts(_category_text(column)).to_pylist()
    ranked = sorted((-entry["counts"], entry["values"]) for entry in counts if entry["values"])
    if len(ranked) > MOST_CATEGORIES:
        log.notes.append(
            f"{column.origin.name}: column {column.name!r} has {len(ranked):,} categories, "
            f"of which the commonest {MOST_CATEGORIES} are told apart."
        )
    return sorted(value for _, value in ranked[:MOST_CATEGORIES])


def _one_hot(column: Column, values: list[str]) -> sparse.csr_array:
    """A blank or unseen category is a row of zeros."""
    codes = pc.index_in(_category_text(column), pa.array(values, pa.large_string())).fill_null(-1).to_numpy()
    rows = np.flatnonzero(codes >= 0)
    return _indicators(rows, codes[rows], (len(codes), len(values)))


def _indicators(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape).astype(np.float32)


def _lists(column: Column) -> tuple[np.ndarray, np.ndarray]:
    if (lists := column.lists()) is None:
        raise InputError(f"{column.origin.name}: every cell of column {column.name!r} must list numbers.")
    return lists


def _list_form(column: Column) -> tuple[str, int]:
    """Lists of one length are vectors. Others list the positions of the ones in a vector of zeros."""
    values, lengths = _lists(column)
    usual = int(np.bincount(lengths[lengths > 0]).argmax())
    positions = ((values % 1 == 0) & (values >= 0) & (values < MOST_FEATURES)).all()
    if positions and not np.isin(lengths, (0, usual)).all():
        width = int(values.max()) + 1
        # Vectors with a row cut short also differ in length, but they are full of repeats.
        if 2 * _index_lists(column, width).nnz > len(values):
            return "index_lists", width
    return "vectors", usual


def _vectors(column: Column, width: int) -> Matrix:
    values, lengths = _lists(column)
    if (wrong := ~np.isin(lengths, (0, width))).any():
        row = int(wrong.argmax())
        raise InputError(
            f"{column.place(row)} lists {lengths[row]} numbers where {width} are expected. "
            f"Correct the cell, or train with --ignore {column.name}."
        )
    vectors = np.full((len(lengths), width), np.nan, np.float32)
    vectors[lengths > 0] = as_float32(values).reshape(-1, width)
    return lean(vectors)


def _index_lists(column: Column, width: int) -> sparse.csr_array:
    values, lengths = _lists(column)
    rows, seen = np.repeat(np.arange(len(lengths)), lengths), (values >= 0) & (values < width)
    return _indicators(rows[seen], values[seen].astype(np.int64), (len(lengths), width))
