"""Which columns of a table describe its rows, and their cells as numbers."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headstart.errors import InputError
from headstart.tables.column import Column
from headstart.tables.kinds import Kind, kind_of
from headstart.tables.names import listed, names_an_id, words_of
from headstart.tables.numerals import MISSING, parse_numbers
from headstart.tables.table import Table
from headstart.tasks.clusters.options import Options
from headstart.tasks.clusters.sentinels import sentinels

MOST_CATEGORIES = 30
MOST_COLUMNS = 100_000
_MOST_BLANK = 0.6
_LARGEST = 1e100
_SERIAL_WORDS = {"no", "nr", "num", "number", "code", "key", "serial", "account", "phone", "zip", "postcode"}
_DATE_WORDS = {"date", "timestamp", "datetime"}
# As yyyymmdd. Seconds since 1970 are greater.
_FIRST_DATE = 19_000_101
_FEW = 20


@dataclass(frozen=True)
class Feature:
    """A column that is clustered on: numbers, or else the `categories` that are told apart.

    `blanks` are its sentinels. It is `kept` if the user asked for it.
    """

    name: str
    categories: Sequence[str] | None = None
    blanks: Sequence[float] = ()
    kept: bool = False

    def blanked(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isin(values, self.blanks), np.nan, values) if self.blanks else values


@dataclass(frozen=True)
class Plan:
    """How to read a table again. `missing` are the user's signs for a blank.

    Unless `named`, the columns are those of an array, and are matched by position.
    """

    features: Sequence[Feature]
    missing: Sequence[str] = ()
    id: str | None = None
    named: bool = True
    sheet: str | None = None

    def read(self, table: Table) -> np.ndarray:
        """(n, d) numbers, and positions among the categories. NaN is a blank or an unseen category."""
        if absent := [feature.name for feature in self.features if table.named(feature.name) is None]:
            raise InputError(
                f"{table.origin.name} lacks columns that were clustered on: {listed(absent)}. Add them; "
                "cells may be blank."
            )
        cells = np.empty((table.rows, len(self.features)), order="F")
        for position, feature in enumerate(self.features):
            column = _plain(table.pick(feature.name, ""), self.missing)
            categories = feature.categories
            cells[:, position] = (
                feature.blanked(_numbers(column.numbers(), self.missing))
                if categories is None
                else _codes(column, categories)
            )
        return cells


@dataclass(frozen=True)
class Reading:
    """A table's plan and cells, with the reason for each column that was left out."""

    plan: Plan
    cells: np.ndarray
    left_out: dict[str, str] = field(default_factory=dict)
    warnings: Sequence[str] = ()


def read_columns(table: Table, options: Options) -> Reading:
    """Keep numbers and categories. Unless `missing` is given, a plain sentinel such as -999 is a blank."""
    if len(table.columns) > MOST_COLUMNS:
        raise InputError(f"{table.origin.name} has over {MOST_COLUMNS:,} columns, the limit. Pass fewer.")
    named = None if options.id is None else table.pick(options.id, "--id").name
    left_out = {table.pick(name, "--ignore").name: "--ignore" for name in options.ignore}
    left_out |= {named: "--id"} if named else {}
    kept = {table.pick(name, "--keep").name for name in options.keep}
    missing = tuple(sign for sign in options.missing if sign.casefold() != "none")
    found: dict[Feature, np.ndarray] = {}
    for column in table.columns:
        if column.name not in left_out:
            kind, values = _kind(column := _plain(column, missing), table, kept=column.name in kept)
            if kind is Kind.NUMBER:
                found[Feature(column.name, kept=column.name in kept)] = _numbers(values, missing)
            elif kind is Kind.CATEGORY:
                categories = _commonest(column)
                found[Feature(column.name, categories, kept=column.name in kept)] = _codes(column, categories)
            else:
                left_out[column.name] = kind.value

    codes = (
        {} if options.missing else sentinels({f.name: x for f, x in found.items() if f.categories is None})
    )
    for feature in list(found):
        values, feature = found.pop(feature), replace(feature, blanks=codes.get(feature.name, ()))
        if reason := _useless(feature, values := feature.blanked(values)):
            left_out[feature.name] = reason
        else:
            found[feature] = values
    if not found:
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in list(left_out.items())[:8])
        raise InputError(
            f"{table.origin.name} has no column of numbers or categories to cluster on ({reasons})."
        )

    named = named or next((name for name, reason in left_out.items() if reason == Kind.ID.value), None)
    features, cells = tuple(found), np.empty((table.rows, len(found)), order="F")
    for position, feature in enumerate(features):
        cells[:, position] = found.pop(feature)
    in_order = {name: left_out[name] for name in table.names if name in left_out}
    return Reading(
        Plan(features, missing, named, sheet=options.sheet), cells, in_order, list(_sentinel_warnings(codes))
    )


def read_array(cells: np.ndarray, missing: Sequence[str] = ()) -> Reading:
    """Every column of an array is a feature, whatever it looks like."""
    features = tuple(Feature(f"x{position}") for position in range(cells.shape[1]))
    return Reading(Plan(features, missing, named=False), _numbers(cells, missing))


def _sentinel_warnings(codes: Mapping[str, Sequence[float]]) -> Iterator[str]:
    for code in sorted({code for each in codes.values() for code in each}):
        names = listed([name for name, each in codes.items() if code in each], 4)
        yield (
            f"{code:.15g} stands far from the other values of {names}, and was taken as missing there; "
            f"--missing {code:.15g} does so everywhere. If it is real, pass --missing none."
        )


def _kind(column: Column, table: Table, *, kept: bool) -> tuple[Kind, np.ndarray]:
    """A name alone never makes a measurement an id or a date: its values must fit too."""
    if pa.types.is_temporal(column.cells.type):
        return Kind.DATE, np.empty(0)
    if column.nominal and len(column.distinct()[0]) <= max(MOST_CATEGORIES, table.rows / 2):
        return Kind.CATEGORY, np.empty(0)
    values, stray = column.parsed()
    if stray.any():
        _refuse_words_among_numbers(column, values, stray)
        return Kind.CATEGORY if kept else kind_of(column)[0], values
    known = values[np.isfinite(values)]
    if kept or not len(known) or (known[:100] % 1).any() or (known % 1).any():
        return Kind.NUMBER, values
    words = words_of(column.name)
    if words and words[-1] in _DATE_WORDS and known.min() >= _FIRST_DATE:
        return Kind.DATE, values
    leads = table.header is None and column.name == table.names[0]
    if names_an_id(column.name):  # A few ids that recur, as of shops, are categories.
        return kind_of(column)
    return Kind.ID if _is_serial(words, known, leads) else Kind.NUMBER, values


def _refuse_words_among_numbers(column: Column, values: np.ndarray, stray: np.ndarray) -> None:
    if not names_an_id(column.name) and len(np.unique(values[np.isfinite(values)])) > _FEW:
        words = pc.unique(column.text().filter(stray))
        if len(words) <= 2:
            place, word = column.place(int(stray.argmax())), words[0].as_py()[:60]
            raise InputError(
                f"{place}: {word!r} is not a number. If it means a blank, pass --missing "
                f"{shlex.quote(word)}. Otherwise correct it."
            )


def _is_serial(words: Sequence[str], values: np.ndarray, leads: bool) -> bool:
    """Whole numbers that seldom repeat, and are named so, leave even gaps, or lead the file and rise."""
    distinct = np.unique(values)
    if len(distinct) < 0.85 * len(values):
        return False
    if len(words) <= 2 and _SERIAL_WORDS & set(words[-1:]):
        return True
    counts = len(distinct) > _FEW and np.ptp(distinct) < 1.2 * len(distinct) * np.diff(distinct).min()
    return bool(counts or (len(values) > _FEW and leads and np.mean(np.diff(values) >= 0) > 0.75))


def _plain(column: Column, missing: Sequence[str]) -> Column:
    """With durations in seconds, and the user's words for a blank emptied."""
    cells = column.cells
    if pa.types.is_duration(cells.type):
        return replace(column, cells=pc.divide(cells, pa.scalar(1, pa.duration("s")).cast(cells.type)))
    if not missing or not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        return column
    text = column.text()
    signs = pa.array([sign.strip().lower() for sign in missing], text.type)
    return replace(column, cells=pc.if_else(pc.is_in(pc.utf8_lower(text), signs), "", text))


def _numbers(values: np.ndarray, missing: Sequence[str]) -> np.ndarray:
    signs = parse_numbers(pa.array(missing, pa.string()), ".")[0]
    return np.where(np.isin(values, signs) | ~(np.abs(values) < _LARGEST), np.nan, values)


def _spellings(column: Column) -> tuple[list[str], np.ndarray]:
    texts, rows = column.distinct()
    # "None" may well be a category.
    return [
        "" if text.lower() in MISSING and text.lower() != "none" else text for text in texts.to_pylist()
    ], rows


def _commonest(column: Column) -> tuple[str, ...]:
    """Each in its commonest spelling. A blank is a category too."""
    texts, rows = _spellings(column)
    totals: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for text, count in zip(texts, np.bincount(rows).tolist(), strict=True):
        totals[text.casefold()].append((-count, text))
    ranked = sorted(totals, key=lambda name: (sum(count for count, _ in totals[name]), name))
    return tuple(min(totals[name])[1] for name in sorted(ranked[:MOST_CATEGORIES]))


def _codes(column: Column, categories: Sequence[str]) -> np.ndarray:
    texts, rows = _spellings(column)
    positions = {name.casefold(): position for position, name in enumerate(categories)}
    return np.array([positions.get(text.casefold(), np.nan) for text in texts], dtype=float)[rows]


def _useless(feature: Feature, values: np.ndarray) -> str | None:
    blank = np.isnan(values).mean()
    if blank == 1:
        return Kind.EMPTY.value
    if np.nanmin(values) == np.nanmax(values):
        return Kind.CONSTANT.value
    return (
        f"{blank:.0%} missing" if blank > _MOST_BLANK and not (feature.categories or feature.kept) else None
    )
