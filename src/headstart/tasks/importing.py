"""Which kind of results a user has brought, and what came of adding them."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pyarrow import compute

from headstart.errors import InputError
from headstart.files.content import check_file
from headstart.knowledge.exchange import is_export, read_export
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.pack import Batch
from headstart.knowledge.records import Direction, key
from headstart.knowledge.results_table import Layout, read_results
from headstart.knowledge.space import Space
from headstart.tasks.catalogue import BUILT_IN, GRAPH_SPACES, IMAGE_SPACE, TABLE_SPACES
from headstart.tasks.nodes.designs import Design

_OPTIONS = {
    "a table": ("space", "dataset", "metric", "direction", "config", "test", "cost"),
    "an Optuna storage": ("space", "dataset", "metric", "studies"),
    "an export": (),
    "NATS-Bench's files": (),
}


@dataclass(frozen=True)
class Change:
    """Results that were added or removed, or with `dry_run` would be, by dataset. `known` were there already."""

    results: int
    datasets: dict[str, int]
    known: int = 0
    notes: Sequence[str] = ()
    dry_run: bool = False


def read_batch(source: Any, knowledge: Knowledge, **options: Any) -> Batch:
    kind, given = _kind_of(source), {name: value for name, value in options.items() if value}
    if unfit := [name for name in given if name not in _OPTIONS[kind]]:
        raise InputError(f"--{unfit[0]} does not apply to {kind}. Leave it out.")
    if kind == "an export":
        return _checked(read_export(Path(source)), source)
    if kind == "NATS-Bench's files":
        from headstart.tasks.images.nats import read_native

        return read_native(Path(source), IMAGE_SPACE, knowledge)
    if lacking := [name for name in _OPTIONS[kind][: 5 if kind == "a table" else 1] if name not in given]:
        raise InputError(f"Importing {kind} needs {', '.join(f'--{name}' for name in lacking)}.")
    name = given.pop("space").strip()
    if not name or name in TABLE_SPACES or (name in BUILT_IN and kind != "a table"):
        raise InputError(f"The space {name!r} cannot take these results. Give yours a name of its own.")
    if kind == "an Optuna storage":
        from headstart.knowledge.studies import read_studies

        names = options["dataset"], options["metric"]
        return read_studies(source, options["studies"], Space(name), *names, knowledge)
    columns = [given["config"]] if isinstance(given["config"], str) else list(given["config"])
    layout = replace(Layout(**given), direction=_direction(given["direction"]), config=columns)
    return read_results(source, layout, BUILT_IN.get(name) or Space(name), knowledge)


def _kind_of(source: Any) -> str:
    if not isinstance(source, str | os.PathLike):
        return "a table" if hasattr(source, "columns") else "an Optuna storage"
    if "://" in str(source):
        return "an Optuna storage"
    path = Path(source)
    if path.is_dir() or path.suffix == ".pbz2":
        return "NATS-Bench's files"
    if not path.exists() and ":" in path.name:  # A workbook's sheet.
        return "a table"
    check_file(path)
    if is_export(path):
        return "an export"
    try:
        with path.open("rb") as file:
            start = file.read(16)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    return "an Optuna storage" if start.startswith((b"SQLite format", b'{"op_code"')) else "a table"


def _direction(text: str) -> Direction:
    for direction in Direction:
        if text.strip().casefold() in (direction[:3], direction.value, direction.replace("z", "s")):
            return direction
    raise InputError(f"--direction is {text!r}, and must be maximize or minimize.")


def _checked(batch: Batch, source: Any) -> Batch:
    """A config of one of our spaces is later trained and described, so it must be one."""
    distinct = batch.results.group_by(["space", "space_version", "config", "settings"]).aggregate([])
    for name, space in BUILT_IN.items():
        ours = (compute.field("space") == name) & (compute.field("space_version") == space.version)
        for row in distinct.filter(ours).to_pylist():
            config, settings = json.loads(row["config"]), json.loads(row["settings"])
            try:
                if name in GRAPH_SPACES:
                    Design.of({"space": name, "config": config, "settings": settings})
                if key(space.canonical(config)) != row["config"]:
                    raise InputError("It is not in its canonical spelling.")
            except InputError as error:
                raise InputError(
                    f"{source} has {row['config'][:200]}, which is no config of {name}. {error}"
                ) from None
    return batch
