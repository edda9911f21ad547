"""Delimited text as a table. Every cell stays text, so nothing is lost to a guess at its type."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from headstart.errors import InputError
from headstart.tables.column import Column, Origin
from headstart.tables.dialect import COMMENT, Dialect, sniff
from headstart.tables.names import counted, distinct_names, listed
from headstart.tables.numerals import decimal_mark
from headstart.tables.table import Table

_SAMPLE_LINES = 200
_SAMPLE_BYTES = 1 << 17
_FEWEST_SAMPLE_LINES = 16
# Each block of each column is an array of its own, so wide tables need large blocks.
_BLOCK_BYTES = 1 << 24
_TOTAL = re.compile(r"\s*(grand )?(totals?|sum):?\s*", re.IGNORECASE)


def read_delimited(data: bytes, name: str, expected: Collection[str], separator: str | None = None) -> Table:
    """The table in UTF-8 text with Unix line ends."""
    head = _head(data)
    # The default refuses a cell that lists some thousands of numbers.
    csv.field_size_limit(2**31 - 1)
    dialect = sniff([line.decode().rstrip("\n") for line in head], expected, separator)
    if dialect is None:
        raise InputError(f"{name} is empty. Pass a file that holds a table.")
    body = _tidied(data[sum(map(len, head[: dialect.start])) :], dialect.separator)
    cells, lines = _without_blank_rows(*_parse(body, name, dialect))
    header, cells = _without_trailing_separators(dialect, cells, name)

    decimal = decimal_mark(zip_longest(*dialect.sample, fillvalue=""))
    origin = Origin(name, lines, decimal, semicolons=dialect.separator == ";")
    names = distinct_names(header) if header else map(str, range(1, len(cells) + 1))
    columns = tuple(Column(*named, origin) for named in zip(names, cells, strict=True))
    notes = [f"{name}: skipped {listed(dialect.titles, 3)} above the table."] if dialect.titles else []
    if decimal == ",":
        notes.append(f"{name}: numbers were read with decimal commas.")
    return _without_totals(Table(origin, columns, len(lines), header, tuple(notes)))


def _head(data: bytes) -> list[bytes]:
    """The lines up to a good sample of rows, however long the comments before them."""
    lines, rows, size = [], 0, 0
    for line in io.BytesIO(data):
        lines.append(line)
        if line.strip() and not COMMENT.match(line[:2].decode("latin-1")):
            rows, size = rows + 1, size + len(line)
        if rows >= (_SAMPLE_LINES if size < _SAMPLE_BYTES else _FEWEST_SAMPLE_LINES):
            break
    return lines


def _tidied(body: bytes, separator: str) -> bytes:
    """The text without comments and alignment, line for line."""
    if b'"' not in body:
        if b"#" in body or b"%" in body:
            body = re.sub(rb"\n[#%][ \t][^\n]*", b"\n", body)
    elif separator != " " and 2 * body.count(f"{separator} ".encode()) > body.count(separator.encode()):
        # Cells are padded, and a padded quote would not open a quoted cell.
        body = body.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
    if separator == " ":
        body = body.replace(b"\t", b" ")
        while b"  " in body:
            body = body.replace(b"  ", b" ")
        body = body.replace(b" \n", b"\n").replace(b"\n ", b"\n").strip(b" ")
    return body


def _parse(body: bytes, name: str, dialect: Dialect) -> tuple[list[pa.Array], Sequence[int] | np.ndarray]:
    """The columns, and the line of each row."""
    first, quoted = dialect.start + 1, b'"' in body
    if not body or body.isspace():
        return [pa.array([], pa.string())] * dialect.width, range(0)
    skipped: list[int] = []
    ragged: list[arrow_csv.InvalidRow] = []

    def on_ragged(row: arrow_csv.InvalidRow) -> str:
        if row.text.strip(dialect.separator + " \t\x1a") and not COMMENT.match(row.text):
            ragged.append(row)
            return "error"
        skipped.append(row.number - 1)
        return "skip"

    names = list(map(str, range(dialect.width)))
    try:
        parsed = arrow_csv.read_csv(
            pa.BufferReader(body),
            # With threads, a ragged row does not know its line.
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
            arrow_csv.ParseOptions(
                delimiter=dialect.separator,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError(f"{name} cannot be read as a table: {error}. Check its quotes.") from error
        row = ragged[0]
        raise InputError(
            f"{name}, line {first + row.number - 1}: {row.text[:60]!r} has "
            f"{counted(row.actual_columns, 'cell')} where other rows have {dialect.width}. Give it the "
            "missing cells, quote a cell that holds the separator, or start the line with '# ' to skip it."
        ) from None

    count = parsed.num_rows + len(skipped)
    lines: Sequence[int] | np.ndarray = range(first, first + count)
    if quoted and count < body.count(b"\n") + (not body.endswith(b"\n")):
        lines = _lines_of_rows(body, name, dialect)
    if skipped:
        lines = np.delete(lines, skipped)
    # Joining each column as it is handed over frees its blocks, so the table is never held twice.
    chunked = parsed.columns[::-1]
    del parsed
    return [chunked.pop().combine_chunks() for _ in names], lines


def _lines_of_rows(body: bytes, name: str, dialect: Dialect) -> list[int]:
    """Where rows start when cells span lines. Refuses an open quote, which would swallow rows."""
    reader = csv.reader(io.StringIO(body.decode()), delimiter=dialect.separator, strict=True)
    lines = [dialect.start + 1]
    try:
        for _ in reader:
            lines.append(dialect.start + 1 + reader.line_num)
    except csv.Error as error:
        raise InputError(
            f'{name}, line {lines[-1]}: a quote is not closed. Close it; inside a cell, write it as "".'
        ) from error
    return lines[:-1]


def _blank(cells: pa.Array, padding: str = " \t") -> np.ndarray:
    return pc.equal(pc.utf8_trim(cells, padding), "").to_numpy(zero_copy_only=False)


def _without_blank_rows(
    cells: list[pa.Array], lines: Sequence[int] | np.ndarray
) -> tuple[list[pa.Array], Sequence[int] | np.ndarray]:
    blank = np.flatnonzero(_blank(cells[0]))
    for column in islice(cells, 1, None):
        if not blank.size:
            break
        # Some exports pad a semicolon file with commas.
        blank = blank[_blank(column.take(blank), " \t,")]
    if not blank.size:
        return cells, lines
    count = len(lines) - len(blank)
    if blank[0] == count:
        return [column[:count] for column in cells], lines[:count]
    kept = np.delete(np.arange(len(lines)), blank)
    return [column.take(kept) for column in cells], np.delete(lines, blank)


def _without_totals(table: Table) -> Table:
    """The table less a last row that is called a total and does hold the sum of a column."""
    last = table.rows - 1
    if last < 2 or not _TOTAL.fullmatch(table.columns[0].cells[last].as_py()):
        return table
    numbers = (column.parsed()[0] for column in table.columns[1:])
    if not any(np.isclose(np.nansum(values[:last]), values[last], rtol=1e-3) for values in numbers):
        return table
    return replace(
        table,
        columns=tuple(replace(column, cells=column.cells[:last]) for column in table.columns),
        rows=last,
        notes=(*table.notes, f"{table.origin.place(last)}: skipped the row of totals."),
    )


def _without_trailing_separators(
    dialect: Dialect, cells: list[pa.Array], name: str
) -> tuple[tuple[str, ...] | None, list[pa.Array]]:
    """The header and the columns, less the unnamed empty ones that trailing separators leave."""
    header = list(dialect.header or ())
    while header and not header[-1].strip(","):
        header.pop()
    while len(cells) > max(len(header), 1) and _blank(cells[-1], " \t,").all():
        cells = cells[:-1]
    if dialect.header is None:
        return None, cells
    if not len(header) <= len(cells) <= len(dialect.header):
        raise InputError(
            f"{name}, line {dialect.start}: the header has {len(header)} names, but the rows have "
            f"{len(cells)} cells. Name every column, quote cells that hold the separator, or start a "
            "title with '# '."
        )
    return tuple(dialect.header[: len(cells)]), cells
