"""The row of totals that reports and spreadsheets put under a table."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headstart.tables.numerals import parse_numbers
from headstart.tables.table import Table

_WORD = re.compile(r"(?i)(grand )?(tota+l[es]?|s[ou]m+[ae]?|gesamt\w*)( g\w+)?:?")
_COLUMNS_TRIED = 30
# In a shorter table, a sum may be chance.
_FEWEST_ROWS = 10


def without_totals(table: Table) -> Table:
    """The table less a last row that holds the sum of a column, and shows in one more way that it is no data.

    That is a word such as `Total`, a blank cell, or a second sum.
    """
    last, columns = table.rows - 1, table.columns[:_COLUMNS_TRIED]
    if last < 2:
        return table
    cells = [column.cells[last].as_py().strip() for column in columns]
    named = any(map(_WORD.fullmatch, cells))
    if not named and last < _FEWEST_ROWS:
        return table
    sums = sum(_ends_in_sum(column.cells, table.origin.conventions.decimal or ".") for column in columns)
    if sums < (1 if named or "" in cells else 2):
        return table
    kept = tuple(replace(column, cells=column.cells[:last]) for column in table.columns)
    return replace(table, columns=kept, rows=last, skipped=(*table.skipped, " ".join(filter(None, cells))))


def _ends_in_sum(cells: pa.Array, decimal: str) -> bool:
    """A sum also exceeds its parts, which the last few rows disprove quickly for most columns."""
    for part in cells[-100:], cells:
        values = parse_numbers(pc.utf8_trim_whitespace(part), decimal)
        if not abs(values[-1]) > np.nansum(np.fmax.reduce(np.abs(values[:-1]))):
            return False
        if (values[:-1] >= 0).all() and values[:-1].sum() > 1.001 * values[-1]:
            return False
    return bool(np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3))
