"""Delimited text as a table. Every cell stays text, so nothing is lost to a guess at its type."""

import csv
import io
import re
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from headstart.errors import InputError
from headstart.tables.column import Column, Origin
from headstart.tables.dialect import sniff
from headstart.tables.header import COMMENT, Layout, find_layout
from headstart.tables.names import counted, distinct_names
from headstart.tables.numerals import decimal_mark
from headstart.tables.schema import TableSchema
from headstart.tables.table import Table
from headstart.tables.totals import without_totals

_SAMPLE_LINES, _FEWEST_SAMPLE_LINES, _SAMPLE_BYTES = 200, 16, 1 << 17
# Each block of each column is an array of its own, so wide tables need large blocks.
_BLOCK_BYTES = 1 << 24
_MOST_COLUMNS_FOR_PROOF = 200


def read_delimited(
    data: bytes, name: str, expected: Collection[str], given: TableSchema, separator: str | None = None
) -> Table:
    """The table in UTF-8 text with Unix line ends. `separator` is certain, and `given` ones are preferred."""
    head = _head(data)
    lines = [line.decode().rstrip("\n") for line in head]
    if declared := re.match(rb"sep=(.)\n", data):
        separator, lines[0] = declared[1].decode("latin-1"), ""
    content = [line for line in lines if line.strip() and not COMMENT.match(line)]
    separator, escaped = (separator, False) if separator or not content else sniff(content, given.separator)
    if separator and escaped:
        return read_delimited(_with_doubled_quotes(data, separator), name, expected, given, separator)
    if given.header is False and not given.of_earlier_file:
        expected = ()
    # The default refuses a cell that lists some thousands of numbers.
    csv.field_size_limit(2**31 - 1)
    if not separator or not (layout := find_layout(lines, separator, expected, given.header)):
        raise InputError(f"{name} is empty. Pass a file that holds a table.")

    named = range(layout.header.start, layout.header.stop) if layout.header else ()
    above = (line for number, line in enumerate(lines[: layout.start]) if number not in named)
    skipped = [text for line in above if (text := line.strip(separator + " "))]
    body = _tidied(data[sum(map(len, head[: layout.start])) :], separator, content, skipped)
    cells, numbers = _without_blank_rows(*_parse(body, name, separator, layout, skipped))
    header, cells = _without_trailing_separators(layout, cells, name)

    decimal = _decimal(cells, body, separator, given)
    origin = Origin(name, numbers, TableSchema(separator, decimal, header is not None), layout.guessed)
    names = distinct_names(header) if header else map(str, range(1, len(cells) + 1))
    columns = tuple(Column(*named, origin) for named in zip(names, cells, strict=True))
    marked = pc.match_substring_regex(cells[0], "^[#%] ").true_count if b"#" in body or b"%" in body else 0
    note = f"{name}: what begins with # or % has all the cells of a row, and is one, on {marked:,} lines."
    table = Table(origin, columns, len(numbers), header, tuple(skipped), (note,) if marked else ())
    return without_totals(table)


def _with_doubled_quotes(data: bytes, separator: str) -> bytes:
    """Quotes that a backslash escapes, as CSV writes them. A parser's own escaping drops every backslash."""
    quoted = rb'(?m)(?:^|(?<=%b))"(?:[^"\\]|\\.)*"' % re.escape(separator.encode())
    return re.sub(quoted, lambda cell: b'"%b"' % cell[0][1:-1].replace(b'\\"', b'""'), data)


def _decimal(cells: list[pa.Array], body: bytes, separator: str, given: TableSchema) -> str | None:
    """The decimal mark that is declared, else the one that the cells prove, else that of an earlier file."""
    if given.decimal and not given.of_earlier_file:
        return given.decimal
    earlier = given.decimal if given.separator in (None, separator) else None
    if separator == ";" or (b'"' if separator == "," else b",") in body:
        return decimal_mark(cells[:_MOST_COLUMNS_FOR_PROOF]) or earlier
    return earlier or "."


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


def _tidied(body: bytes, separator: str, sample: list[str], skipped: list[str]) -> bytes:
    """The text without alignment, line for line. Where blanks part the cells, a lone `#` is a comment."""
    if separator == " ":
        body = body.replace(b"\t", b" ")
        while b"  " in body:
            body = body.replace(b"  ", b" ")
        body = body.replace(b" \n", b"\n").replace(b"\n ", b"\n").strip(b" ")
        if b"#" in body or b"%" in body:
            skipped += [line.decode() for line in re.findall(rb"(?m)^[#%]+ .*", body)]
            body = re.sub(rb"(?m)^[#%]+ .*", b"", body)
    elif all(f"{separator} " in line for line in sample[len(sample) // 2 :]) and b' "' in body:
        # Cells are padded, and a padded quote would not open a quoted cell.
        mark = re.escape(separator.encode())
        body = re.sub(rb'(?m)(^|%b) *("(?:[^"]|"")*") *' % mark, rb"\1\2", body)
    return body


def _parse(
    body: bytes, name: str, separator: str, layout: Layout, skipped: list[str]
) -> tuple[list[pa.Array], Sequence[int] | np.ndarray]:
    """The columns, and the line of each row. A comment is added to `skipped`, unless it fits as a row."""
    if not body or body.isspace():
        return [pa.array([], pa.string())] * layout.width, range(0)
    first, quoted, names = layout.start + 1, b'"' in body, list(map(str, range(layout.width)))
    unfit: list[arrow_csv.InvalidRow] = []

    def on_unfit(row: arrow_csv.InvalidRow) -> str:
        unfit.append(row)
        text = row.text.strip(separator + " \t\x1a")
        skipped.extend(filter(COMMENT.match, [text]))
        return "skip" if not text or COMMENT.match(text) else "error"

    try:
        parsed = arrow_csv.read_csv(
            pa.BufferReader(body),
            # With threads, a ragged row does not know its line.
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=on_unfit,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        if not unfit:
            raise InputError(f"{name} cannot be read as a table: {error}. Check its quotes.") from error
        row = unfit[-1]
        raise InputError(
            f"{name}, line {first + row.number - 1}: {row.text[:60]!r} has "
            f"{counted(row.actual_columns, 'cell')} where other rows have {layout.width}. Give it "
            "the missing cells, quote a cell that holds the separator, or start the line with '# ' to "
            "skip it. Adjacency lists are not read: list one edge a line."
        ) from None

    lines: Sequence[int] | np.ndarray = range(first, first + parsed.num_rows + len(unfit))
    if quoted and (len(lines) < body.count(b"\n") + (not body.endswith(b"\n")) or body.count(b'"') % 2):
        lines = _lines_of_rows(body, name, first, separator)
    if unfit:
        lines = np.delete(lines, [row.number - 1 for row in unfit])
    # Joining each column as it is handed over frees its blocks, so the table is never held twice.
    chunked = parsed.columns[::-1]
    del parsed
    return [chunked.pop().combine_chunks() for _ in names], lines


def _lines_of_rows(body: bytes, name: str, first: int, separator: str) -> list[int]:
    """Where rows start when cells span lines. Refuses an open quote, which would swallow rows."""
    reader = csv.reader(io.StringIO(body.decode()), delimiter=separator, strict=True)
    lines = [first]
    try:
        for _ in reader:
            lines.append(first + reader.line_num)
    except csv.Error as error:
        raise InputError(
            f'{name}, line {lines[-1]}: a quote is not closed. Close it; inside a cell, write it as "".'
        ) from error
    return lines[:-1]


def _blank(cells: pa.Array) -> np.ndarray:
    """Some exports pad a semicolon file with commas."""
    return pc.equal(pc.ascii_trim(cells, " \t,"), "").to_numpy(zero_copy_only=False)


def _without_blank_rows(
    cells: list[pa.Array], lines: Sequence[int] | np.ndarray
) -> tuple[list[pa.Array], Sequence[int] | np.ndarray]:
    blank = np.flatnonzero(_blank(cells[0]))
    for column in cells[1:]:
        blank = blank[_blank(column.take(blank))] if blank.size else blank
    if not blank.size:
        return cells, lines
    kept = np.delete(np.arange(len(lines)), blank)
    return [column.take(kept) for column in cells], np.delete(lines, blank)


def _without_trailing_separators(
    layout: Layout, cells: list[pa.Array], name: str
) -> tuple[tuple[str, ...] | None, list[pa.Array]]:
    """The header and the columns, less the unnamed empty ones that trailing separators leave."""
    header = layout.header.cells if layout.header else []
    named = max((place for place, cell in enumerate(header, 1) if cell.strip(",")), default=0)
    while len(cells) > max(named, 1) and _blank(cells[-1]).all():
        cells = cells[:-1]
    if layout.header is None:
        return None, cells
    if not named <= len(cells) <= len(header):
        raise InputError(
            f"{name}, line {layout.header.stop}: the header has {named} names, but the rows have "
            f"{len(cells)} cells. Name every column, quote cells that hold the separator, or start a title "
            "with '# '."
        )
    return tuple(header[: len(cells)]), cells
