"""The one table reader: files of any supported format, and data frames."""

import csv
import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from headstart.errors import InputError
from headstart.machine import check_memory
from headstart.tables.arff import read_arff
from headstart.tables.column import Column, Origin
from headstart.tables.content import check_unpacked_size, read_bytes, suffix_of, to_utf8
from headstart.tables.delimited import read_delimited
from headstart.tables.names import distinct_names, listed, name_key
from headstart.tables.table import Table

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_NOT_TABLES = (".json", ".jsonl", ".npy", ".npz", ".pkl", ".pickle", ".pt", ".mat", ".tar", ".bz2", ".xz")


def read_table(
    source: Any, *, expected: Iterable[str] = (), name: str = "the data frame", sheet: str | None = None
) -> Table:
    """Read delimited text, ARFF, Parquet or a workbook, gzipped or not, or take a pandas data frame.

    Args:
        source: A path or a data frame. `book.xlsx:Sheet` names a sheet.
        expected: Names that prove a row to be the header, where the cells alone may not.
        name: What messages call a data frame.
        sheet: Of a workbook. The default is the first with cells.
    """
    if not isinstance(source, str | os.PathLike):
        return _from_frame(source, name)
    path = Path(source)
    if not path.exists() and (match := re.fullmatch(r"(.+\.(?:xls.?|ods)):(.+)", str(path), re.IGNORECASE)):
        path, sheet = Path(match[1]), match[2]
    data, keys = read_bytes(path), set(map(name_key, expected))

    if is_workbook(path) and data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _from_workbook(data, path, sheet, keys)
    if sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}. Name no sheet.")
    if suffix_of(path) == ".parquet" or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
        return _from_parquet(data, path)
    if suffix_of(path) in _NOT_TABLES:
        raise InputError(f"{path} is not a table that can be read. Save it as CSV, Parquet or xlsx.")
    if data.startswith(b"PK\x03\x04"):
        held = listed([member.filename for member in _members(data, path) if not member.is_dir()])
        raise InputError(f"{path} is a zip archive, holding {held}. Unpack it and pass the files themselves.")
    text, notes = to_utf8(data, str(path))
    is_arff = suffix_of(path) == ".arff"
    table = read_arff(text.decode(), str(path)) if is_arff else read_delimited(text, str(path), keys)
    return replace(table, notes=(*notes, *table.notes))


def is_workbook(path: Path) -> bool:
    return suffix_of(path) in _WORKBOOKS


def table_of(name: str, columns: Iterable[tuple[Any, Any]], rows: int) -> Table:
    """A table from pairs of a name and an Arrow array or a sequence of Python values."""
    origin, pairs = Origin(name), list(columns)
    names = distinct_names(str(label) for label, _ in pairs)
    cells = (_to_arrow(values) for _, values in pairs)
    return Table(origin, tuple(_column(*named, origin) for named in zip(names, cells, strict=True)), rows)


def _column(name: str, cells: pa.Array, origin: Origin) -> Column:
    nominal = pa.types.is_dictionary(cells.type)
    return Column(name, cells.dictionary_decode() if nominal else cells, origin, nominal)


def _to_arrow(values: Any) -> pa.Array:
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        try:
            values = pa.array(values, from_pandas=True)
        except (pa.ArrowException, TypeError, OverflowError):
            values = pa.array([_cell_text(value) for value in values], pa.string())
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def _cell_text(value: Any) -> str:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, float) and (value != value or value.is_integer()):
        return "" if value != value else str(int(value))
    return str(value)


def _from_frame(frame: Any, name: str) -> Table:
    import pandas as pd

    if isinstance(frame, pd.Series | pd.Categorical):
        frame = pd.Series(frame).to_frame()
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"A {type(frame).__name__} is not a table. Pass a path or a pandas data frame.")

    def plain(cells: Any) -> Any:
        if isinstance(getattr(cells.dtype, "categories", cells).dtype, pd.IntervalDtype):
            return cells.astype("category").cat.rename_categories(str)
        return cells.to_numpy() if isinstance(cells.dtype, pd.SparseDtype) else cells

    columns = [(label, plain(cells)) for label, cells in frame.items()]
    index = frame.index
    if index.names != [None] or not index.equals(pd.RangeIndex(len(index))):
        levels = [(label or "index", index.get_level_values(i)) for i, label in enumerate(index.names)]
        columns = [level for level in levels if level[0] not in frame.columns] + columns
    return table_of(name, columns, len(frame))


def _from_parquet(data: bytes, path: Path) -> Table:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        check_unpacked_size(path, parquet_size(file))
        stored = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}. Save it again.") from error
    names = ["index" if name == "__index_level_0__" else name for name in stored.column_names]
    return table_of(str(path), zip(names, stored.columns, strict=True), stored.num_rows)


def parquet_size(file: Any) -> int:
    """Bytes in memory, roughly. A run of one value takes next to none in the file, so cells count too."""
    groups = [file.metadata.row_group(number) for number in range(file.metadata.num_row_groups)]
    cells = sum(group.column(number).num_values for group in groups for number in range(group.num_columns))
    return max(sum(group.total_byte_size for group in groups), 4 * cells)


def _members(data: bytes, path: Path) -> list[zipfile.ZipInfo]:
    try:
        return zipfile.ZipFile(io.BytesIO(data)).infolist()
    except zipfile.BadZipFile as error:
        raise InputError(f"{path} is damaged: {error}. Save it again.") from error


def _check_extent(data: bytes, path: Path) -> None:
    """A sheet is read as a full rectangle, so one stray cell in its far corner would take all the memory."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    for name in (name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)):
        try:
            sheet = archive.read(name)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError) as error:
            raise InputError(f"{path} is damaged: {error}. Save it again.") from error
        # Only cells that have content count. Columns up to Z never add up to much.
        far = re.findall(rb'c r="([A-Z]{2,3})\d+"[^>/]*>', sheet)
        last = max(set(far), key=lambda letters: (len(letters), letters), default=b"Z")
        columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last)))
        rows = max(map(int, re.findall(rb'row r="(\d{1,10})"', sheet)), default=0)
        remedy = "Delete any stray cells far from the table, or save it as CSV."
        check_memory(f"{path}, with cells up to {last.decode()}{rows},", 60 * rows * columns, remedy)


def _from_workbook(data: bytes, path: Path, sheet: str | None, expected: set[str]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    if data.startswith(b"PK"):
        check_unpacked_size(path, sum(member.file_size for member in _members(data, path)))
        _check_extent(data, path)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [name for name in book.sheet_names if sheet is None or name_key(name) == name_key(sheet)]
        if not names:
            raise InputError(f"{path} has no sheet {sheet!r}. Name one of {listed(book.sheet_names)}.")
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        chosen = next((found for found in sheets if found.height), None)
        if chosen is None:
            raise InputError(f"{path} is empty. Pass a file that holds a table.")
        rows = chosen.to_python()
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}. Save it again.") from error

    # As text, a sheet goes through the same search for titles and a header as any other file.
    text = io.StringIO()
    text.write("\n" * (chosen.start or (0, 0))[0])
    csv.writer(text, lineterminator="\n").writerows(map(_cell_text, row) for row in rows)
    table = read_delimited(text.getvalue().encode(), str(path), expected, separator=",")
    if len(names) == 1:
        return table
    note = f"{path}: read sheet {chosen.name!r} of {listed(names)}; {path.name}:SHEET names another."
    return replace(table, notes=(note, *table.notes))
