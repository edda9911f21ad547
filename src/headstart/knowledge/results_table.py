"""Anyone's table of results, as facts."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute

from headstart.errors import InputError
from headstart.knowledge.domains import Value
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.pack import SCHEMA, Batch
from headstart.knowledge.records import Dataset, Direction, Result, Status, key
from headstart.knowledge.space import Space
from headstart.tables.column import Column
from headstart.tables.formats import read_table
from headstart.tables.kinds import typed
from headstart.tables.numerals import MISSING_NUMBER
from headstart.tables.options import declare
from headstart.tables.schema import Kind, Schema, declared_kinds, texts_of
from headstart.tables.table import Table

MOST_PARAMETERS = 1000
_WORDS = {"true": True, "false": False}
_NUMERAL = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.ASCII)
_STATES = {"complete": Status.COMPLETE, "pruned": Status.PRUNED, "timed out": Status.TIMED_OUT}
_STATES |= dict.fromkeys(("fail", "failed", "running", "waiting"), Status.FAILED)


@dataclass(frozen=True, kw_only=True)
class ResultColumns:
    """Which columns hold what. See `KnowledgeGraph.import_results`."""

    metric: str
    direction: Direction
    config: Sequence[str]
    dataset: str | None = None
    name: str | None = None
    test: str | None = None
    cost: str | None = None
    column: Any = ()
    missing: Any = ()
    schema: Any = None


def read_results(source: Any, named: ResultColumns, space: Space, knowledge: Knowledge) -> Batch:
    """A row without a score is a failed trial. A space that has parameters checks every config.

    A result is identified by its values, so the same rows add nothing, however they are saved or sorted.
    """
    schema, kinds = Schema.read(named.schema, ["results"]), declared_kinds(named.column)
    table = read_table(source, schema["results"], expected=[named.dataset or named.metric, named.metric])
    table = declare({"results": table}, schema, kinds, missing=texts_of(named.missing))["results"]
    if not table.rows:
        raise InputError(f"{table.origin.name} has no rows. Check the file.")
    metric = table.pick(named.metric, "--metric")
    datasets, owners = _datasets(table, named, space.name, knowledge)
    measures = {"validation": (scores := numbers_of(metric))}
    measures |= {"test": numbers_of(table.pick(named.test, "--test"))} if named.test else {}
    measures |= {"cost": _seconds(table.pick(named.cost, "--cost"))} if named.cost else {}
    if np.isnan(scores).all():
        raise InputError(f"{table.origin.name} has no score in column {metric.name!r}. Check --metric.")
    configs = _configs(table, named.config, metric, space)

    templates = [template_of(space, dataset, metric.name, named.direction).row() for dataset in datasets]
    columns = {
        field.name: pa.array([row[field.name] for row in templates], field.type).take(owners)
        for field in SCHEMA
    }
    columns |= {name: pa.array(values, from_pandas=True) for name, values in measures.items()}
    numbers = np.fromiter(
        identities(owners.tolist(), configs.to_pylist(), scores.tolist()), np.int64, table.rows
    )
    status = compute.if_else(np.isnan(scores), Status.FAILED.value, _statuses(table))
    return Batch(
        datasets,
        pa.table(columns | {"config": configs, "status": status, "number": numbers}, SCHEMA),
        table.notes,
    )


def template_of(space: Space, dataset: Dataset, metric: str, direction: Direction) -> Result:
    """What the imported results of one dataset and metric share. Together they are a run."""
    return Result(
        dataset=dataset.fingerprint,
        space=space.name,
        space_version=space.version,
        config={},
        metric=metric.casefold(),
        direction=direction,
        run=f"{space.name}/{dataset.name.casefold()}/{metric.casefold()}",
        number=0,
    )


def identities(owners: Sequence[int], configs: Sequence[str], scores: Sequence[float]) -> Iterator[int]:
    """A hash of each row's config and score, and of how many such rows of its dataset came before."""
    seen: Counter[int] = Counter()
    for owner, config, score in zip(owners, configs, scores, strict=True):
        digest = int.from_bytes(blake2b(f"{config}{score:.12g}".encode(), digest_size=8).digest()) >> 2
        seen[digest + owner] += 1
        yield digest + seen[digest + owner]


def numbers_of(column: Column) -> np.ndarray:
    values = column.numbers("Correct the cell or leave it blank. Nothing was imported.")
    return np.where(np.isfinite(values), values, np.nan)


def _datasets(
    table: Table, named: ResultColumns, space: str, knowledge: Knowledge
) -> tuple[list[Dataset], np.ndarray]:
    """The datasets, and each row's position among them. Letter case does not tell two apart."""
    if named.name:
        return [knowledge.named(named.name, space)], np.zeros(table.rows, int)
    try:
        column = table.pick(named.dataset or "", "--dataset")
    except InputError as error:
        raise InputError(f"{error} If all rows are of one dataset, give its --name instead.") from None
    texts, rows = column.distinct()
    if "" in (names := texts.to_pylist()):
        place = column.place(int((rows == names.index("")).argmax()))
        raise InputError(f"{place} is blank. Name the dataset of every row.")
    spellings = {name.casefold(): name for name in reversed(names)}
    positions = {folded: position for position, folded in enumerate(sorted(spellings))}
    datasets = [knowledge.named(spellings[folded], space) for folded in positions]
    return datasets, np.array([positions[name.casefold()] for name in names])[rows]


def _seconds(column: Column) -> np.ndarray:
    """Numbers, or durations as pandas holds and writes them."""
    if " days " not in column.text()[0].as_py():
        return numbers_of(column)
    import pandas as pd

    return pd.to_timedelta(column.cells.to_pandas(), errors="coerce").dt.total_seconds().to_numpy()


def _statuses(table: Table) -> Any:
    """From a column such as Optuna's `state`, if there is one, so that a pruned trial is not pooled."""
    for column in filter(None, map(table.named, ("state", "status"))):
        texts, rows = column.distinct()
        states = [text.casefold().removeprefix("trialstate.") for text in texts.to_pylist()]
        if _STATES.keys() & states:
            return pa.array([_STATES.get(state, Status.COMPLETE).value for state in states]).take(rows)
    return Status.COMPLETE.value


def _configs(table: Table, names: Sequence[str], metric: Column, space: Space) -> pa.Array:
    """Each row's config as its key, put together from the distinct cells of each column."""
    apart = (part.strip() for name in names for part in ([name] if table.find(name) else name.split(",")))
    # A parameter is called what the user calls it, however a file spells its column.
    picked = ((name, table.pick(name, "--config")) for name in apart)
    chosen = {name if table.named(name) else column.name: column for name, column in picked}
    if metric in chosen.values() or len(chosen) > MOST_PARAMETERS:
        raise InputError(f"--config takes up to {MOST_PARAMETERS:,} columns, and not the metric's.")
    # Only where the scores have decimal commas is `64,32` a number, and not two of them.
    commas = (
        compute.match_substring(metric.text(), ",").true_count or table.origin.conventions.separator == ";"
    )
    members = []
    for name, column in sorted(chosen.items()):
        is_number = column.schema.kind is Kind.NUMBER
        (texts, rows), label = (typed(column) if is_number else column).distinct(), json.dumps(name)
        words = compute.if_else(column.is_missing(texts, ()), "", texts).to_pylist()
        is_word = column.schema.kind and not is_number
        cells = [(word,) if word else () for word in words] if is_word else _values(words, bool(commas))
        pairs = [f"{label}:{json.dumps(cell[0])}" if cell else None for cell in cells]
        members.append(pa.array(pairs, pa.string()).take(rows))
    # The leading member makes sure that each row has one.
    joined = compute.binary_join_element_wise("{", *members, ",", null_handling="skip")
    if (row := compute.index(joined, "{").as_py()) >= 0:
        raise InputError(
            f"{table.origin.place(row)} has no value in any --config column. Fill it or remove it."
        )
    keys = compute.binary_join_element_wise(compute.utf8_replace_slice(joined, 1, 2, ""), "}", "")
    return _canonical(keys, space, table) if space.parameters else keys


def _canonical(keys: pa.Array, space: Space, table: Table) -> pa.Array:
    encoded, checked = keys.dictionary_encode(), []
    for code, text in enumerate(encoded.dictionary.to_pylist()):
        try:
            checked.append(key(space.canonical(json.loads(text))))
        except InputError as error:
            place = table.origin.place(compute.index(encoded.indices, code).as_py())
            raise InputError(f"{place} is not a config of the space {space.name}: {error}") from None
    return pa.array(checked).take(encoded.indices)


def _values(texts: Sequence[str], commas: bool) -> Iterator[tuple[Value, ...]]:
    """Each cell as no value or one. A code with leading zeros stays text.

    A whole number is an int, unless the column has it both ways, as scikit-learn's `1` and `1.0` differ.
    """
    written = set(texts)
    for text in texts:
        folded = text.casefold()
        numeral = folded.replace(",", ".") if commas else folded
        if _NUMERAL.fullmatch(numeral) and math.isfinite(number := float(numeral)):
            whole = number.is_integer() and (text == str(int(number)) or str(int(number)) not in written)
            yield (int(number) if whole and abs(number) < 2**53 else number,)
        elif text in ("None", "null"):
            yield (None,)
        elif folded in MISSING_NUMBER and folded != "none":
            yield ()
        else:
            yield (_WORDS.get(folded, text),)
