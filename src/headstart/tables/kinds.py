"""The one column typer: what a column holds, judged from its name and from its values in any order."""

import shlex
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headstart.errors import InputError
from headstart.tables.column import Column
from headstart.tables.names import UNSPACED, listed, names_an_id, words_of
from headstart.tables.schema import Kind

MOST_POSITIONS = 5_000_000
TIME_WORDS = {"time", "timestamp", "ts", "date", "datetime", "epoch", "year", "created", "updated"}

_FEW = 20
_SERIAL_WORDS = {"no", "nr", "num", "number", "code", "key", "serial", "phone", "zip", "postcode", "plz"}
_PERSONS = {"respondent", "participant", "subject", "patient", "customer", "user"}
_PERSONAL_WORDS = {
    *("name", "firstname", "lastname", "surname", "fullname", "username", "author", "authors", "owner"),
    *("holder", "contact", "address", "street", "email"),
}
_TEXT_WORDS = {
    *("text", "title", "description", "note", "notes", "comment", "comments", "memo", "subject", "message"),
    *("summary", "review", "abstract", "body", "query", "reason", "product", "item", "bio", "headline"),
}
CODE_WORDS = {"type", "kind", "category", "relation", "code", "zip", "zipcode", "postcode", "plz"}
# As yyyymmdd. Seconds since 1970 are greater.
_FIRST_DATE = 19_000_101
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?:\d\d"
    rf"|\d\d?\.?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH}\.? \d\d?,? \d{{4}})(\b|T)"
)
_WITH_UNIT = r"^[-+$€£]?[\d.,]*\d(?P<gap> ?)(?P<unit>[\pL°*][\pL°/²³*]{0,11}\.?)$"


def typed(column: Column) -> Column:
    """The column with its kind. A declared kind stands. Numbers come parsed, so that is done once."""
    kind, stored = column.schema.kind, column.cells.type
    if kind is None and pa.types.is_temporal(stored) and not pa.types.is_duration(stored):
        kind = Kind.DATE
    elif kind is None and pa.types.is_dictionary(stored):
        kind = _kind_of_text(column)
    if kind not in (None, Kind.NUMBER):
        return column.declared(kind=kind)

    values, stray = column.parsed()
    if stray.any() and (units := _units(column, stray, values)):
        column = column.declared(units=units)
        values, stray = column.parsed()
    if stray.any():
        if kind is None and (lists := _kind_of_lists(column)):
            return column.declared(kind=lists)
        if kind is None and not _is_quantity(column, values, stray):
            return column.declared(kind=_kind_of_text(column), units=())
        column.numbers()
    kind = kind or _kind_of_numbers(column, values[np.isfinite(values)])
    if kind is not Kind.NUMBER:
        return column.declared(kind=kind)
    if not column.schema.units and (currencies := column.currencies()):
        if len(currencies) > 1 and not column.schema.kind:
            _refuse_units(column, 0, currencies)
        column = column.declared(units=tuple(currencies))
    return replace(column, cells=pa.array(values)).declared(kind=kind)


def counts_rows(values: np.ndarray) -> bool:
    """Whether the values are 0, 1, 2, ... or 1, 2, 3, ... in some order, and too many for chance."""
    count = len(values)
    if count <= _FEW or values.max() - (least := values.min()) != count - 1 or least not in (0, 1):
        return False
    return np.array_equal(np.sort(values), least + np.arange(count))


def _units(column: Column, stray: np.ndarray, values: np.ndarray) -> tuple[str, ...]:
    """The letters behind the numbers: one unit behind all, or any if the column is declared to be numbers."""
    texts = pc.unique(column.text().filter(stray))
    if (
        column.schema.units
        or names_an_id(column.name)
        or not pc.match_substring_regex(texts[:1], _WITH_UNIT)[0]
    ):
        return ()
    parts = pc.extract_regex(texts, _WITH_UNIT)
    if parts.null_count:
        return ()
    units, bare = sorted(pc.unique(pc.utf8_lower(parts.field("unit"))).to_pylist()), np.isfinite(values).sum()
    if column.schema.kind or (len(units) == 1 and not bare):
        return tuple(units)
    # Unlike `9.2k` and `12 kg`, the seat `12A` is no quantity.
    measured = pc.all(pc.equal(parts.field("gap"), " ")).as_py() or pc.match_substring(texts, ".").true_count
    if measured and len(units) <= _FEW / 2 and len(column.distinct()[0]) > _FEW:
        _refuse_units(column, int(stray.argmax()), units)
    return ()


def _refuse_units(column: Column, row: int, units: list[str]) -> None:
    raise InputError(
        f"{column.place(row)} holds numbers with different units or letters: {listed(units)}. "
        f"If they are flags, or all one unit, --column {shlex.quote(column.name)}=number drops them. "
        "Otherwise convert the numbers to one unit, or --ignore the column."
    )


def _is_quantity(column: Column, values: np.ndarray, stray: np.ndarray) -> bool:
    """Many different numbers and a few words, unlike the categories `1`, `2` and `3+`."""
    numbers = values[np.isfinite(values)]
    distinct = len(np.unique(numbers))
    if names_an_id(column.name) or distinct <= min(_FEW, len(numbers) / 2):
        return False
    words = len(pc.unique(column.text().filter(stray)))
    return len(numbers) >= 4 * stray.sum() or (distinct > _FEW and words <= 2)


def _kind_of_numbers(column: Column, values: np.ndarray) -> Kind:
    """A name alone never makes a measurement something else: its values must fit too."""
    if not len(values) or (values[:100] % 1).any() or (values % 1).any():
        return Kind.NUMBER
    words = words_of(column.name)
    if TIME_WORDS.intersection(words[-1:]) or words[-1:] == ["at"]:
        return Kind.DATE if values.min() >= _FIRST_DATE else Kind.NUMBER
    if names_an_id(column.name):
        return _kind_of_text(column)
    distinct, last = np.unique(values), words[-1] if 0 < len(words) <= 2 else ""
    if len(distinct) < 0.85 * len(values):
        return Kind.CATEGORY if last in CODE_WORDS and 2 < len(distinct) <= len(values) / 2 else Kind.NUMBER
    if last in _SERIAL_WORDS or " ".join(words) in _PERSONS or counts_rows(values):
        return Kind.ID
    if len(distinct) <= _FEW or distinct[-1] <= 200:
        return Kind.NUMBER
    # Measurements that lay so close together would repeat far more often. A file's first column is suspect.
    repeats_by_chance = len(values) ** 2 / 2 / (np.ptp(distinct) / np.diff(distinct).min())
    too_distinct = repeats_by_chance > 15 + 5 * (len(values) - len(distinct))
    return Kind.ID if too_distinct or (column.name == "1" and distinct[0] >= 10_000) else Kind.NUMBER


def _kind_of_lists(column: Column) -> Kind | None:
    """Lists of one length are vectors. Others list the positions of the ones in a vector of zeros."""
    if not column.lists_numbers():
        return Kind.TAGS if pa.types.is_list(column.cells.type) else None
    lists = column.lists()
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    if lengths.max() < 2:
        return Kind.VECTOR if pa.types.is_nested(column.cells.type) else None
    if len(np.unique(lengths[lengths > 0])) == 1:
        return Kind.VECTOR
    values = lists.flatten().cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    positions = ((values % 1 == 0) & (values >= 0) & (values < MOST_POSITIONS)).all()
    # Vectors with a row cut short also differ in length, but they are full of repeats.
    different = len(np.unique(np.repeat(np.arange(len(lengths)), lengths) * MOST_POSITIONS + values))
    return Kind.TAGS if positions and 2 * different > len(values) else Kind.VECTOR


def holds_dates(column: Column) -> bool:
    return _are_dates(column, column.distinct()[0])


def _are_dates(column: Column, texts: pa.Array) -> bool:
    texts = texts.filter(~column.is_missing(texts))
    return len(texts) > 0 and pc.mean(pc.match_substring_regex(texts, _DATE)).as_py() >= 0.9


def _kind_of_text(column: Column) -> Kind:
    texts, rows = column.distinct()
    filled = ~column.is_missing(texts)
    cells, texts = int(filled[rows].sum()), texts.filter(filled)
    if _are_dates(column, texts):
        return Kind.DATE
    seldom_repeated = len(texts) == cells > 3 or len(texts) > max(_FEW, cells / 2)
    if (seldom_repeated or len(texts) > max(_FEW, cells / 10)) and _is_prose(column.name, texts):
        return Kind.TEXT
    return Kind.ID if seldom_repeated else Kind.CATEGORY


def _is_prose(name: str, texts: pa.Array) -> bool:
    """Unlike ids, and the names and addresses of persons, which have a few words that each begin large."""
    words = set(words_of(name))
    if names_an_id(name) or (words & _PERSONAL_WORDS and not words & _TEXT_WORDS):
        return False
    spaces = pc.mean(pc.count_substring(texts, " ")).as_py()
    if (
        spaces >= 4
        or pc.match_substring_regex(texts, f"[{UNSPACED}].*[{UNSPACED}]{{4}}").true_count > len(texts) / 2
    ):
        return True
    in_lower_case = pc.match_substring_regex(texts, r" \p{Ll}{3}").true_count > len(texts) / 2
    return spaces >= 0.5 and (bool(words & _TEXT_WORDS) or in_lower_case)
