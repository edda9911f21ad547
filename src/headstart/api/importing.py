"""Which kind of results a user has brought, and what came of adding them."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from pyarrow import compute

from headstart.api.catalogue import BUILT_IN, GRAPH_SPACES, IMAGE_SPACE, TABLE_SPACES
from headstart.errors import InputError
from headstart.graphs.catalogue import CATALOGUE
from headstart.knowledge.domains import is_number, plain
from headstart.knowledge.exchange import is_export, read_export
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.namesakes import distinct_names
from headstart.knowledge.pack import Batch, table_of
from headstart.knowledge.records import Config, Dataset, Direction, key
from headstart.knowledge.results_table import ResultColumns, identities, read_results, template_of
from headstart.knowledge.snapshots import FEWEST_RESULTS
from headstart.knowledge.space import Space
from headstart.tables.content import check_file
from headstart.tables.names import counted

_TABLE, _STORAGE, _EXPORT, _NATS = "a table", "an Optuna storage", "an export", "NATS-Bench's files"
_NEEDED = {_TABLE: ("space", "metric", "direction", "config"), _STORAGE: ("space",)}
_OPTIONAL = {
    _TABLE: ("dataset", "name", "test", "cost", "column", "missing", "schema"),
    _STORAGE: ("name", "metric", "studies"),
}


@dataclass(frozen=True)
class Change:
    """Results that were added or removed, or with `dry_run` would be, by dataset. `known` were not new."""

    results: int
    datasets: dict[str, int]
    known: int = 0
    notes: Sequence[str] = ()
    dry_run: bool = False

    @classmethod
    def from_counts(cls, counts: Mapping[str, int], datasets: Iterable[Dataset], dry_run: bool) -> Self:
        """From counts by fingerprint. Datasets that share a name are listed apart."""
        names = distinct_names(datasets)
        by_name = {names[fingerprint]: count for fingerprint, count in counts.items()}
        return cls(sum(counts.values()), by_name, dry_run=dry_run)


def read_batch(source: Any, knowledge: Knowledge, **options: Any) -> Batch:
    kind, given = _kind_of(source), {name: value for name, value in options.items() if value}
    if unfit := [name for name in given if name not in (*_NEEDED.get(kind, ()), *_OPTIONAL.get(kind, ()))]:
        raise InputError(f"--{unfit[0]} does not apply to {kind}. Leave it out.")
    if lacking := [name for name in _NEEDED.get(kind, ()) if name not in given]:
        raise InputError(f"Importing {kind} needs {', '.join(f'--{name}' for name in lacking)}.")
    if kind == _EXPORT:
        return _checked(read_export(Path(source)), source, knowledge)
    if kind == _NATS:
        from headstart.papers.nats.archive import read_native

        return read_native(Path(source), IMAGE_SPACE, knowledge)
    space = _space(given.pop("space"), checked=kind == _TABLE)
    if kind == _STORAGE:
        from headstart.knowledge.studies import read_studies

        return read_studies(source, options["studies"], space, options["name"], options["metric"], knowledge)
    if ("dataset" in given) == ("name" in given):
        raise InputError(
            "Importing a table needs either --dataset, a column, or the --name of its one dataset."
        )
    columns = [given["config"]] if isinstance(given["config"], str) else list(given["config"])
    named = replace(ResultColumns(**given), direction=_direction(given["direction"]), config=columns)
    return read_results(source, named, space, knowledge)


def one_result(
    knowledge: Knowledge, space: str, dataset: str, config: Config, metric: str, direction: str, score: float
) -> Batch:
    """As a table of this one row would be read, but with the config's values as they are."""
    known, chosen = knowledge.named(dataset, space), _space(space, checked=True)
    if not (config and dataset.strip() and is_number(score := float(score))):
        raise InputError("A result needs a dataset, a config and a finite score.")
    config = {str(name): plain(value) for name, value in config.items()}
    config = chosen.canonical(config) if chosen.parameters else config
    template, (number,) = (
        template_of(chosen, known, metric, _direction(direction)),
        identities([0], [key(config)], [score]),
    )
    return Batch([known], table_of([replace(template, config=config, validation=score, number=number)]))


def add_batch(knowledge: Knowledge, batch: Batch, dry_run: bool) -> Change:
    """Refuses to turn a run's direction round, and tells of a run's stored results that the batch lacks."""
    groups = batch.results.group_by(["space", "run", "direction"]).aggregate([([], "count_all")]).to_pylist()
    stored = {space: knowledge.runs(space) for space in {group["space"] for group in groups}}
    had = 0
    for group in groups:
        direction, count = stored[group["space"]].get(group["run"], (group["direction"], 0))
        if direction != group["direction"]:
            raise InputError(
                f"The store has {group['run']!r} with the direction {direction}. If that was wrong, "
                "first remove it with `headstart forget --run`, or all with `forget --space`."
            )
        had += count
    change = Change.from_counts(
        knowledge.add(batch.datasets, batch.results, keep=not dry_run), batch.datasets, dry_run
    )
    for space in stored if change.results >= FEWEST_RESULTS and not dry_run else ():
        knowledge.sources(BUILT_IN.get(space) or Space(space), {})  # The next question finds its snapshot.
    known, notes = len(batch.results) - change.results, list(batch.notes)
    if 0 < known < had:
        notes.append(
            f"The store keeps {counted(had - known, 'earlier result')} that this source lacks, and averages "
            "those of one config. If they were wrong, forget the dataset and import it again."
        )
    return replace(change, known=known, notes=tuple(notes))


def _space(name: str, *, checked: bool) -> Space:
    """Only results whose configs are `checked` may join a built-in space."""
    name = name.strip().casefold() if name.strip().casefold() in BUILT_IN else name.strip()
    if not name or name in TABLE_SPACES or (name in BUILT_IN and not checked):
        raise InputError(f"The space {name!r} cannot take these results. Give yours a name of its own.")
    return BUILT_IN.get(name) or Space(name)


def _kind_of(source: Any) -> str:
    if not isinstance(source, str | os.PathLike):
        return _STORAGE if type(source).__module__.startswith("optuna") else _TABLE
    if "://" in str(source):
        return _STORAGE
    path = Path(source)
    if path.is_dir() or path.suffix == ".pbz2":
        return _NATS
    if not path.exists() and ":" in path.name:  # A workbook's sheet.
        return _TABLE
    check_file(path)
    if is_export(path):
        return _EXPORT
    try:
        with path.open("rb") as file:
            start = file.read(16)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    return _STORAGE if start.startswith((b"SQLite format", b'{"op_code"')) else _TABLE


def _direction(text: str) -> Direction:
    for direction in Direction:
        if text.strip().casefold() in (direction[:3], direction.value, direction.replace("z", "s")):
            return direction
    raise InputError(f"--direction is {text!r}, and must be maximize or minimize.")


def _checked(batch: Batch, source: Any, knowledge: Knowledge) -> Batch:
    """A config of one of our spaces must be valid. What the user has said of a dataset stands."""
    distinct = batch.results.group_by(["space", "space_version", "config", "settings"]).aggregate([])
    for name, space in BUILT_IN.items():
        ours = (compute.field("space") == name) & (compute.field("space_version") == space.version)
        for row in distinct.filter(ours).to_pylist():
            config, settings = json.loads(row["config"]), json.loads(row["settings"])
            try:
                if name in GRAPH_SPACES:
                    CATALOGUE.design({"space": name, "config": config, "settings": settings})
                if key(space.canonical(config)) != row["config"]:
                    raise InputError("It is not in its canonical spelling.")
            except InputError as error:
                raise InputError(
                    f"{source} has {row['config'][:200]}, which is no config of {name}. {error}"
                ) from None
    own = {known.fingerprint: known for known in knowledge.own_datasets()}
    return replace(
        batch, datasets=[known.updated(own.get(known.fingerprint, known)) for known in batch.datasets]
    )
