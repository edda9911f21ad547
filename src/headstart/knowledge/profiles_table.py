"""A table that describes the datasets of imported results."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from headstart.errors import InputError
from headstart.knowledge.pack import Batch
from headstart.knowledge.records import Dataset
from headstart.knowledge.results_table import numbers_of
from headstart.tables.formats import read_table
from headstart.tables.names import listed, names_a_row_index

_FIELDS, _ATTRIBUTES = ("description", "family"), ("task", "modality", "domain", "heterogeneity")


def with_profiles(batch: Batch, source: Any, dataset: str | None) -> Batch:
    """The datasets with the numbers, fields and attributes of a table that has a row for each."""
    table = read_table(source, expected=[dataset or "dataset", *_FIELDS], name="the profiles")
    columns = [column for column in table.columns if not names_a_row_index(column.name)]
    names = (
        table.named(dataset or "dataset")
        or table.named("dataset")
        or table.named("index")
        or table.columns[0]
    )
    worded = {
        part: found
        for part in (*_FIELDS, *_ATTRIBUTES)
        if (found := table.named(part)) and found is not names
    }
    texts = {part: column.text().to_pylist() for part, column in worded.items()}
    numbers, unused = {}, []
    for column in (column for column in columns if column not in (names, *worded.values())):
        if np.isfinite(column.parsed()[0]).any():
            numbers[column.name] = numbers_of(column)
        else:
            unused.append(column.name)
    rows: dict[str, int] = {}
    for row, name in enumerate(names.text().to_pylist()):
        if rows.setdefault(name.casefold(), row) != row:
            raise InputError(f"{names.place(row)}: {name!r} has a second row. Keep one for each dataset.")
    lacking = [known.name for known in batch.datasets if known.name.casefold() not in rows]
    if len(lacking) == len(batch.datasets):
        raise InputError(f"Column {names.name!r} of {table.origin.name} names none of {listed(lacking)}.")
    notes = [f"{table.origin.name} has no profile of {listed(lacking)}."] * bool(lacking)
    notes += [f"{table.origin.name}: passed over {listed(unused)}, which hold no numbers."] * bool(unused)

    def described(known: Dataset) -> Dataset:
        if (row := rows.get(known.name.casefold())) is None:
            return known
        profile = {name: float(values[row]) for name, values in numbers.items() if math.isfinite(values[row])}
        given: dict[str, Any] = {part: cells[row] for part, cells in texts.items() if cells[row]}
        attributes = {part: given.pop(part) for part in _ATTRIBUTES if part in given}
        return known.updated(replace(known, profile=profile, attributes=attributes, **given))

    return Batch(list(map(described, batch.datasets)), batch.results, (*batch.notes, *table.notes, *notes))
