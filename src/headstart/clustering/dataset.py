"""A table as it is given, and as the knowledge graph sees it."""

import os
import re
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np

from headstart.clustering.columns import EncodedTable
from headstart.clustering.profile import profile_of
from headstart.errors import InputError
from headstart.knowledge.records import Dataset
from headstart.tables.content import dataset_name
from headstart.tables.formats import is_table, is_workbook, read_table
from headstart.tables.schema import TableSchema
from headstart.tables.table import Table

SAMPLE = 1500
FEWEST_ROWS = 4
_HEADER_NAMES = "id", "name", "class", "label"


def load_table(data: Any, schema: TableSchema | None, names: Iterable[str] = ()) -> Table:
    """A file, or a data frame without its index. `names` are columns that the user has spoken of."""
    if hasattr(data, "reset_index"):
        data = data.reset_index(drop=True)
    elif (
        schema
        and schema.sheet
        and isinstance(data, str | os.PathLike)
        and Path(data).is_file()
        and not is_workbook(Path(data))
    ):
        raise InputError(f"{data} is not a workbook, so it has no sheet {schema.sheet!r}. Name no sheet.")
    return read_table(data, schema, expected=(*_HEADER_NAMES, *names))


def name_of(data: Any) -> str:
    if isinstance(data, str | os.PathLike):
        return dataset_name(Path(data))
    return "the data frame" if is_table(data) else "the array"


def notes_of(table: Table | None, reading: EncodedTable) -> list[str]:
    """The columns that are used, by kind, and what the reader skipped or guessed."""
    if table is None or (schema := reading.plan.schema) is None:
        return []
    used = {name: column for name, column in schema.columns.items() if name not in reading.left_out}
    return [f"{table.origin.name}: {TableSchema(columns=used).describe({})}.", *table.notes]


def check_rows(name: str, rows: int) -> None:
    if rows < FEWEST_ROWS:
        raise InputError(
            f"{name} has {rows} of the {FEWEST_ROWS} rows with values that clustering needs at least."
        )


def sample_rows(cells: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Rows at even steps in the order of a hash of their cells, so their order in the file does not count.

    Blank rows are passed over. The rows come shuffled, so any first few are a sample too.
    """
    rng, hashes, blank = (
        np.random.default_rng(seed),
        np.zeros(len(cells), np.uint64),
        np.ones(len(cells), bool),
    )
    for column in cells.T:
        # Single precision, so that the last digits, which depend on how a file was saved, do not count.
        with np.errstate(over="ignore"):
            bits = np.where(np.isnan(column), np.pi, column + 0.0).astype(np.float32).view(np.uint32)
        hashes = (hashes ^ (hashes >> np.uint64(29)) ^ bits) * (
            rng.integers(2**63, dtype=np.uint64) | np.uint64(1)
        )
        blank &= np.isnan(column)
    order = np.flatnonzero(~blank)[np.argsort(hashes[~blank])]
    return rng.permutation(order[np.linspace(0, len(order) - 1, min(size, len(order))).astype(int)])


def fingerprint_of(reading: EncodedTable) -> str:
    digest = blake2b(repr(reading.plan.features).encode(), digest_size=16)
    for column in reading.cells.T:
        digest.update(np.ascontiguousarray(column).data)
    return digest.hexdigest()


def dataset_of(name: str, reading: EncodedTable, sampled: np.ndarray) -> Dataset:
    """A family is a name without its digits, with its columns, as weekly exports share."""
    features = reading.plan.features
    columns = blake2b(repr([feature.name for feature in features]).encode(), digest_size=3).hexdigest()
    return Dataset(
        name=name,
        fingerprint=fingerprint_of(reading),
        family=re.sub(r"[\d\W_]+", "-", name.casefold()).strip("-") + f"-{columns}",
        attributes={"task": "clustering", "modality": "table"},
        profile=profile_of(sampled, np.array([bool(f.categories) for f in features]), len(reading.cells)),
    )
