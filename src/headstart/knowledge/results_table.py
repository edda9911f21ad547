"""Anyone's table of results, as facts."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute

from headstart.errors import InputError
from headstart.files.column import Column
from headstart.files.formats import read_table
from headstart.files.names import listed
from headstart.files.table import Table
from headstart.knowledge.domains import Value
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.pack import SCHEMA, Batch
from headstart.knowledge.records import Dataset, Direction, Result, Status, key
from headstart.knowledge.space import Space

MOST_PARAMETERS = 1000
_ABSENT = "", "na", "n/a", "nan", "<na>", "#n/a"


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Which columns hold what. See `KnowledgeGraph.import_results`."""

    dataset: str
    metric: str
    direction: Direction
    config: Sequence[str]
    test: str | None = None
    cost: str | None = None


def read_results(source: Any, layout: Layout, space: Space, knowledge: Knowledge) -> Batch:
    """A row without a score is a failed trial. A space that has parameters checks every config.

    A result is identified by its values, so the same rows add nothing again, however they are saved or sorted.
    """
    table = read_table(source, expected=[layout.dataset, layout.metric])
    if not table.rows:
        raise InputError(f"{table.origin.name} has no rows. Check the file.")
    metric = table.pick(layout.metric, "--metric")
    datasets, owners = _datasets(table.pick(layout.dataset, "--dataset"), space.name, knowledge)
    optional = {"test": layout.test, "cost": layout.cost}
    measures = {name: _numbers(table.pick(given, f"--{name}")) for name, given in optional.items() if given}
    scores, configs = _numbers(metric), _configs(table, layout.config, metric, space)
    if np.isnan(scores).all():
        raise InputError(f"{table.origin.name} has no score in column {metric.name!r}. Check --metric.")

    fingerprints = pa.array([dataset.fingerprint for dataset in datasets]).take(owners)
    runs = pa.array([f"{space.name}/{d.name.casefold()}/{metric.name.casefold()}" for d in datasets]).take(
        owners
    )
    shared = Result(
        dataset="",
        space=space.name,
        space_version=space.version,
        config={},
        metric=metric.name.casefold(),
        direction=layout.direction,
        run="",
        number=0,
    ).row()
    columns = {
        name: pa.repeat(pa.scalar(value, SCHEMA.field(name).type), table.rows)
        for name, value in shared.items()
    }
    columns |= {name: pa.array(x, from_pandas=True) for name, x in {"validation": scores, **measures}.items()}
    status = compute.if_else(np.isnan(scores), Status.FAILED.value, Status.COMPLETE.value)
    numbers = np.fromiter(_identities(owners, configs, scores), np.int64, table.rows)
    columns |= {"dataset": fingerprints, "config": configs, "status": status, "run": runs, "number": numbers}
    return Batch(datasets, pa.table(columns, SCHEMA), table.notes)


def with_profiles(batch: Batch, source: Any, dataset: str | None) -> Batch:
    """The datasets with the numbers, `description` and `family` of a table that has a row for each."""
    table = read_table(source, expected=[dataset or "dataset", "description", "family"], name="the profiles")
    names = table.named(dataset or "dataset") or table.named("dataset") or table.columns[0]
    texts = {
        part: found.text().to_pylist() for part in ("description", "family") if (found := table.named(part))
    }
    parsed = {
        column.name: column.parsed() for column in table.without([names]).columns if column.name not in texts
    }
    numbers = {
        name: values
        for name, (values, stray) in parsed.items()
        if 2 * stray.sum() < np.isfinite(values).sum()
    }
    for name in numbers:
        _numbers(table.pick(name, ""))
    rows: dict[str, int] = {}
    for row, name in enumerate(names.text().to_pylist()):
        if rows.setdefault(name.casefold(), row) != row:
            raise InputError(f"{names.place(row)}: {name!r} has a second row. Keep one for each dataset.")
    lacking = [known.name for known in batch.datasets if known.name.casefold() not in rows]
    if len(lacking) == len(batch.datasets):
        raise InputError(f"Column {names.name!r} of {table.origin.name} names none of {listed(lacking)}.")
    notes = [f"{table.origin.name} has no profile of {listed(lacking)}."] if lacking else []

    def described(known: Dataset) -> Dataset:
        if (row := rows.get(known.name.casefold())) is None:
            return known
        profile = {name: float(values[row]) for name, values in numbers.items() if math.isfinite(values[row])}
        given: dict[str, Any] = {part: cells[row] for part, cells in texts.items() if cells[row]}
        return replace(known, profile=profile or known.profile, **given)

    return Batch(list(map(described, batch.datasets)), batch.results, (*batch.notes, *table.notes, *notes))


def _datasets(column: Column, space: str, knowledge: Knowledge) -> tuple[list[Dataset], np.ndarray]:
    """The datasets, and each row's position among them. Letter case does not tell two apart."""
    texts, rows = column.distinct()
    if "" in (names := texts.to_pylist()):
        place = column.place(int((rows == names.index("")).argmax()))
        raise InputError(f"{place} is blank. Name the dataset of every row.")
    spellings = {name.casefold(): name for name in reversed(names)}
    positions = {folded: position for position, folded in enumerate(sorted(spellings))}
    datasets = [knowledge.named(spellings[folded], space) for folded in positions]
    return datasets, np.array([positions[name.casefold()] for name in names])[rows]


def _numbers(column: Column) -> np.ndarray:
    values, stray = column.parsed()
    if stray.any():
        row = int(stray.argmax())
        raise InputError(
            f"{column.place(row)}: {column.text()[row].as_py()[:60]!r} is not a number. "
            "Correct the cell or leave it blank. Nothing was imported."
        )
    return np.where(np.isfinite(values), values, np.nan)


def _configs(table: Table, names: Sequence[str], metric: Column, space: Space) -> pa.Array:
    """Each row's config as its key, put together from the few distinct cells of each column."""
    apart = (part for name in names for part in ([name] if table.find(name) else name.split(",")))
    # A parameter is called what the user calls it, however a file spells its column.
    picked = ((name.strip(), table.pick(name.strip(), "--config")) for name in apart)
    chosen = {name if table.named(name) else column.name: column for name, column in picked}
    if metric in chosen.values() or len(chosen) > MOST_PARAMETERS:
        raise InputError(f"--config takes up to {MOST_PARAMETERS:,} columns, and not the metric's.")
    members = []
    for name, column in sorted(chosen.items()):
        texts, rows = column.distinct()
        cells = _values(
            replace(column, cells=texts, origin=replace(column.origin, lines=_lines(column, rows)))
        )
        pairs = [f"{json.dumps(name)}:{json.dumps(cell[0])}" if cell else None for cell in cells]
        members.append(pa.array(pairs, pa.string()).take(rows))
    # The leading member makes sure that each row has one.
    joined = compute.binary_join_element_wise("{", *members, ",", null_handling="skip")
    if (row := compute.index(joined, "{").as_py()) >= 0:
        raise InputError(
            f"{table.origin.place(row)} has no value in any --config column. Fill it or remove it."
        )
    keys = compute.binary_join_element_wise(compute.utf8_replace_slice(joined, 1, 2, ""), "}", "")
    if not space.parameters:
        return keys
    encoded, checked = keys.dictionary_encode(), []
    for code, text in enumerate(encoded.dictionary.to_pylist()):
        try:
            checked.append(key(space.canonical(json.loads(text))))
        except InputError as error:
            place = table.origin.place(compute.index(encoded.indices, code).as_py())
            raise InputError(f"{place} is not a config of the space {space.name}: {error}") from None
    return pa.array(checked).take(encoded.indices)


def _lines(column: Column, rows: np.ndarray) -> np.ndarray | None:
    """The line on which each distinct cell first stands."""
    lines = column.origin.lines
    return None if lines is None else np.asarray(lines)[np.unique(rows, return_index=True)[1]]


def _values(column: Column) -> Iterator[tuple[Value, ...]]:
    """Each cell as no value or one. Codes with leading zeros stay text, and a whole number is an int."""
    texts, (numbers, stray) = column.cells.to_pylist(), column.parsed()
    codes = any(len(text) > 1 and text[0] == "0" and text.isdecimal() for text in texts)
    quantities = not stray.any() and not np.isnan(numbers).all()
    for text, number in zip(texts, numbers.tolist(), strict=True):
        if (folded := text.casefold()) in _ABSENT:
            yield ()
        elif folded in ("true", "false"):
            yield (folded == "true",)
        elif text == "None" or (quantities and folded in ("none", "null")):
            yield (None,)
        elif codes or folded in ("yes", "no") or not math.isfinite(number):
            yield (text,)
        else:
            yield (int(number) if number.is_integer() and abs(number) < 2**53 else number,)


def _identities(owners: np.ndarray, configs: pa.Array, scores: np.ndarray) -> Iterator[int]:
    """A hash of each row's config and score, and of how many such rows came before."""
    seen: Counter[int] = Counter()
    for owner, config, score in zip(owners.tolist(), configs.to_pylist(), scores.tolist(), strict=True):
        digest = int.from_bytes(blake2b(f"{config}{score:.12g}".encode(), digest_size=8).digest()) >> 2
        seen[digest + owner] += 1
        yield digest + seen[digest + owner]
