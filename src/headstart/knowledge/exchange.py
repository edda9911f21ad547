"""A store's content as one Parquet file, for colleagues to import."""

import json
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import compute, parquet

from headstart.errors import InputError
from headstart.knowledge.domains import is_number, plain
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.pack import SCHEMA, Batch, complete
from headstart.knowledge.records import Dataset, Direction, Status
from headstart.runs.writing import replacing
from headstart.tables.content import check_unpacked_size
from headstart.tables.formats import parquet_size

FORMAT = 1
_METADATA = b"headstart export"
_REQUIRED = "dataset", "space", "space_version", "metric", "fidelity", "run", "number"


def write_export(knowledge: Knowledge, path: Path, spaces: Collection[str]) -> int:
    """The user's results, with their datasets. Everyone has the packs. Returns how many results."""
    tables = [table for _, table in knowledge.tables(spaces, packs=False)]
    if not tables:
        raise InputError("The store has no results to export. The packs come with every installation.")
    results = pa.concat_tables(tables)
    used = set(results["dataset"].unique().to_pylist())
    about = {
        "format": FORMAT,
        "datasets": [asdict(d) for d in knowledge.own_datasets() if d.fingerprint in used],
    }
    with replacing(path) as file:
        parquet.write_table(
            results.replace_schema_metadata({_METADATA: json.dumps(about)}), file, compression="zstd"
        )
    return len(results)


def is_export(path: Path) -> bool:
    try:
        with path.open("rb") as file:  # Arrow itself opens no file whose name is not UTF-8.
            return _METADATA in (parquet.read_metadata(file).metadata or {})
    except pa.ArrowException, OSError:
        return False


def read_export(path: Path) -> Batch:
    try:
        with path.open("rb") as stream, parquet.ParquetFile(stream) as file:
            about = json.loads(file.metadata.metadata[_METADATA])
            if about["format"] > FORMAT:
                raise InputError(f"{path} was written by a newer headstart. Upgrade this one.")
            check_unpacked_size(path, parquet_size(file))
            batch = Batch([Dataset(**each) for each in about["datasets"]], complete(file.read(SCHEMA.names)))
        _check(batch)
    except InputError:
        raise
    except (
        pa.ArrowException,
        OSError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        RecursionError,
    ) as error:
        raise InputError(
            f"{path} is a damaged export: {error}. Export it again. Nothing was imported."
        ) from None
    return batch


def _check(batch: Batch) -> None:
    def is_config(text: Any) -> bool:
        return all(plain(value) == value for value in json.loads(text).values())

    results, fingerprints = batch.results, {dataset.fingerprint for dataset in batch.datasets}
    rules: dict[str, Any] = {
        **dict.fromkeys(("config", "settings", "hardware"), is_config),
        "dataset": fingerprints.__contains__,
        "direction": set(Direction).__contains__,
        "status": set(Status).__contains__,
    }
    for name in _REQUIRED:
        if (row := compute.index(results[name].is_null(), True).as_py()) >= 0:
            raise ValueError(f"row {row + 1} has no {name}")
    for name, holds in rules.items():
        for value in results[name].unique().to_pylist():
            if not holds(value):
                raise ValueError(f"row {compute.index(results[name], value).as_py() + 1} has a wrong {name}")
    for dataset in batch.datasets:
        texts = dataset.fingerprint, dataset.family, dataset.invariants, dataset.description, *dataset.names
        if not (
            all(isinstance(text, str) for text in texts) and all(map(is_number, dataset.profile.values()))
        ):
            raise ValueError(f"the dataset {dataset.name!r} is described wrongly")
