"""The totals, averages and footnotes that reports and spreadsheets put around a table's rows."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headstart.tables.numerals import parse_numbers
from headstart.tables.table import Table

_TOTAL = r"(?i)(^|\s)(sub-?|zwischen)?(tota+l[es]?|s[ou]m+[ae]?|gesamt\w*)( g\w+)?:?\s*$"
_STATISTIC = r"(?i)^(average|avg|mean|median|count|min|max|minimum|maximum|mittelwert|moyenne):?$"
_PROSE = re.compile(r": |:\n|\S+ \S+ \S+ ")
_COLUMNS_TRIED, _ROWS_TRIED, _LONGEST_FOOTER = 30, 200, 10
# In a shorter table, a sum may be chance.
_FEWEST_ROWS = 10


def without_totals(table: Table) -> Table:
    """The table less its footer, a row of totals at either end, and the subtotals that lead to it."""
    fewest = max(table.rows - _LONGEST_FOOTER, 2)
    while table.rows > fewest and _ends_in_footer(table):
        table = _without(table, [table.rows - 1])
    if table.rows < 3:
        return table
    for row in table.rows - 1, 0:
        cells = _cells(table, row)
        named = any(re.search(_TOTAL, cell) for cell in cells)
        if not named and (row == 0 or table.rows <= _FEWEST_ROWS):
            continue
        subtotals = _subtotals(table, row) if named else []
        parts = np.delete(np.arange(table.rows), [row, *subtotals])
        decimal = table.origin.conventions.decimal or "."
        sums = sum(_is_sum(column.cells, row, parts, decimal) for column in table.columns[:_COLUMNS_TRIED])
        # A sum alone proves too little. It takes a word such as `Total`, a blank cell, or a second sum.
        if sums >= (1 if named or "" in cells else 2):
            return _without(table, [*subtotals, row])
    return table


def _ends_in_footer(table: Table) -> bool:
    """In a row of averages or the like, or in a lone sentence under cells that hold none."""
    first, *rest = _cells(table, table.rows - 1)
    above = table.columns[0].cells[: min(_ROWS_TRIED, table.rows - 1)].to_pylist()
    if re.search(_STATISTIC, first):
        earlier = _cells(table, table.rows - 2)[0]
        summarised = re.search(_TOTAL, earlier) or re.search(_STATISTIC, earlier)
        return first not in above and bool(summarised or _has_new_blank(table, [first, *rest]))
    is_sentence = len(rest) > 1 and not any(rest) and _PROSE.search(first)
    return bool(is_sentence) and sum(bool(_PROSE.search(cell)) for cell in above) <= len(above) / 10


def _has_new_blank(table: Table, cells: list[str]) -> bool:
    """Whether it has a blank in a column whose first rows have none."""
    count = min(_ROWS_TRIED, table.rows - 1)
    pairs = zip(cells, table.columns, strict=False)
    return any(not cell and "" not in column.cells[:count].to_pylist() for cell, column in pairs)


def _subtotals(table: Table, total: int) -> list[int]:
    """The other rows that are called totals, in the column where this one is."""
    place = next(place for place, cell in enumerate(_cells(table, total)) if re.search(_TOTAL, cell))
    named = pc.match_substring_regex(table.columns[place].cells, _TOTAL)
    rows = [row for row in pc.indices_nonzero(named).to_pylist() if row != total]
    return rows if 1 < len(rows) < table.rows / 2 else []


def _is_sum(cells: pa.Array, row: int, parts: np.ndarray, decimal: str) -> bool:
    """A sum also exceeds its parts, which a few rows disprove quickly for most columns."""
    for some in parts[-100:], parts:
        values = parse_numbers(pc.utf8_trim_whitespace(cells.take(np.append(row, some))), decimal)
        total, sizes = values[0], abs(values[1:])
        largest = np.fmax.reduce(sizes)
        if not abs(total) > np.nansum(largest):
            return False
        if (values[1:] >= 0).all() and values[1:].sum() > 1.001 * total:
            return False
    return bool(np.isclose(np.nansum(values[1:]), total, rtol=1e-3))


def _cells(table: Table, row: int) -> list[str]:
    return [column.cells[row].as_py().strip() for column in table.columns[:_COLUMNS_TRIED]]


def _without(table: Table, rows: list[int]) -> Table:
    kept = np.delete(np.arange(table.rows), rows)
    origin = replace(table.origin, lines=np.asarray(table.origin.lines)[kept])
    columns = tuple(replace(column, cells=column.cells.take(kept), origin=origin) for column in table.columns)
    skipped = (" ".join(filter(None, _cells(table, row))) for row in rows)
    return replace(table, origin=origin, columns=columns, rows=len(kept), skipped=(*table.skipped, *skipped))
