"""What a column holds, judged from its name and from its values in any order."""

from enum import Enum

import numpy as np
import pyarrow.compute as pc

from headstart.tables.column import Column
from headstart.tables.names import names_an_id

_FEW = 20
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?:\d\d"
    rf"|\d\d?\.?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH}\.? \d\d?,? \d{{4}})(\b|T)"
)


class Kind(Enum):
    """The values are phrases for the user."""

    NUMBER = "numbers"
    LIST = "lists of numbers"
    CATEGORY = "categories"
    ID = "ids or names"
    TEXT = "free text"
    DATE = "dates or times"
    CONSTANT = "one value only"
    EMPTY = "no values"


def kind_of(column: Column) -> tuple[Kind, np.ndarray]:
    """The kind, and the cells as numbers, since finding the first takes parsing the second.

    A column of many different numbers and a few other cells is refused: those are typing errors.
    """
    values, stray = column.parsed()
    numeric = ~np.isnan(values)
    if not stray.any():
        if not numeric.any():
            return Kind.EMPTY, values
        if not names_an_id(column.name):
            return Kind.ID if counts_rows(values) else Kind.NUMBER, values
    elif (lists := column.lists()) and lists[1].max() > 1:
        return Kind.LIST, values
    elif not names_an_id(column.name) and _is_quantity(values[numeric], strays=stray.sum()):
        raise column.not_a_number(int(stray.argmax()))
    return _kind_of_text(column), values


def _is_quantity(numbers: np.ndarray, strays: int) -> bool:
    """Unlike the categories `1`, `2` and `3+`."""
    return len(numbers) >= 4 * strays and len(np.unique(numbers)) > min(_FEW, len(numbers) / 2)


def counts_rows(values: np.ndarray) -> bool:
    """Whether the values are 0, 1, 2, ... or 1, 2, 3, ... in some order, and too many for chance."""
    count = len(values)
    if count <= _FEW or values.max() - (least := values.min()) != count - 1 or least not in (0, 1):
        return False
    return np.array_equal(np.sort(values), least + np.arange(count))


def _kind_of_text(column: Column) -> Kind:
    texts, rows = column.distinct()
    filled = pc.not_equal(texts, "").to_numpy(zero_copy_only=False)
    cells, texts = int(filled[rows].sum()), texts.filter(filled)
    if len(texts) == 1 and cells == len(rows):
        return Kind.CONSTANT
    if pc.mean(pc.match_substring_regex(texts, _DATE)).as_py() >= 0.9:
        return Kind.DATE
    wordy = pc.mean(pc.count_substring(texts, " ")).as_py() >= 4
    seldom_repeated = len(texts) == cells > 3 or len(texts) > max(_FEW, cells / 2)
    if wordy and (seldom_repeated or len(texts) > max(_FEW, cells / 10)):
        return Kind.TEXT
    return Kind.ID if seldom_repeated else Kind.CATEGORY
