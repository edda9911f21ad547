"""Results as Arrow tables, and packs: read-only results that ship in the wheel, one Parquet file each."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from headstart.knowledge.columns import Column
from headstart.knowledge.records import Dataset, Result

FOLDER = Path(__file__).parent / "packs"
_METADATA = b"headstart"
_TEXT = pa.string()

SCHEMA = pa.schema(
    {
        "dataset": _TEXT,
        "space": _TEXT,
        "space_version": pa.int32(),
        "config": _TEXT,
        "settings": _TEXT,
        "metric": _TEXT,
        "direction": _TEXT,
        "status": _TEXT,
        "validation": pa.float64(),
        "test": pa.float64(),
        "label_budget": pa.int64(),
        "fidelity": pa.float64(),
        "cost": pa.float64(),
        "steps": pa.int64(),
        "parameters": pa.int64(),
        "hardware": _TEXT,
        "seed": pa.int64(),
        "run": _TEXT,
        "number": pa.int64(),
        "contribution": pa.float64(),
    }
)


def complete(table: pa.Table) -> pa.Table:
    """With the columns of `SCHEMA`. A file need have no contributions."""
    if "contribution" not in table.column_names:
        table = table.append_column("contribution", pa.nulls(len(table), pa.float64()))
    return table.select(SCHEMA.names).cast(SCHEMA)


def table_of(results: Iterable[Result]) -> pa.Table:
    return pa.Table.from_pylist([result.row() for result in results], SCHEMA)


@dataclass(frozen=True)
class Batch:
    """Results to add, with their datasets, and notes on how they were read."""

    datasets: Sequence[Dataset]
    results: pa.Table
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Pack:
    """The results of one space, a row for each `Result`. The file's metadata holds the other fields."""

    path: Path
    version: int
    space: str
    space_version: int
    credit: str
    datasets: tuple[Dataset, ...]

    @property
    def name(self) -> str:
        return self.path.stem

    @classmethod
    def open(cls, path: Path) -> Self:
        about = json.loads(parquet.read_metadata(path).metadata[_METADATA])
        datasets = tuple(Dataset(**dataset) for dataset in about.pop("datasets"))
        return cls(path=path, datasets=datasets, **about)

    def table(self) -> pa.Table:
        with parquet.ParquetFile(self.path) as file:
            return complete(file.read())

    def read(self, names: Sequence[str], **equal: object) -> dict[str, Column]:
        """Some columns of the results that have the given values."""
        texts = [field.name for field in SCHEMA if field.type == _TEXT]
        with parquet.ParquetFile(self.path, read_dictionary=texts) as file:
            columns = {
                name: Column.from_arrow(file.read([name], use_threads=False)[name])
                for name in (*names, *equal)
                if name in file.schema.names
            }
        matches = (
            np.array([x == value for x in columns[name].values], bool)[columns[name].codes]
            for name, value in equal.items()
        )
        rows = np.logical_and.reduce([np.ones(len(columns[names[0]].codes), bool), *matches])
        return {
            name: Column(columns[name].codes[rows], columns[name].values) for name in names if name in columns
        }

    def write(self, results: Iterable[Result]) -> None:
        about = {name: value for name, value in asdict(self).items() if name != "path"}
        table = table_of(results).replace_schema_metadata({_METADATA: json.dumps(about)})
        parquet.write_table(
            table, self.path, compression="zstd", compression_level=19, dictionary_pagesize_limit=2**26
        )


def shipped() -> tuple[Pack, ...]:
    return tuple(Pack.open(path) for path in sorted(FOLDER.glob("*.parquet")))
