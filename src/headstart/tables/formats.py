"""The one table reader: files of any supported format, and data frames."""

import io
import os
import re
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from headstart.errors import InputError
from headstart.tables.arff import read_arff
from headstart.tables.content import check_unpacked_size, read_bytes, suffix_of, to_utf8
from headstart.tables.delimited import read_delimited
from headstart.tables.names import counted, listed, name_key
from headstart.tables.schema import TableSchema
from headstart.tables.table import Table, table_of

# Known layouts that are no tables: their suffixes, and how such a file begins.
_OTHER_LAYOUTS = {
    "JSON": ("json jsonl cyjs cx", rb'\s*(\[\s*)?\{\s*"'),
    "a NumPy, MATLAB or HDF5 file": ("npy npz mat h5 hdf5 h5ad", rb"\x93NUMPY|MATLAB \d|\x89HDF"),
    "a pickle": ("pkl pickle gpickle pt pth", rb"\x80[\x02-\x05]"),
    "a file of R, SPSS, Stata or SAS": ("rds rda rdata sav dta sas7bdat", rb"\$FL2"),
    "a SQLite database": ("sqlite", rb"SQLite format"),
    "an archive": ("tar tgz bz2 xz zst 7z rar", rb"BZh\d1AY|\xfd7zXZ"),
    "Graphviz DOT": ("dot gv", rb"\s*(strict )?(di)?graph\b[^,;\t\n]*\s*\{"),
    "DIMACS": ("dimacs", rb"(c\b.*\n)*p \w+ \d+ \d+"),
    "METIS": ("graph metis", None),
    "graph6 or sparse6": ("g6 s6", rb">>(graph|sparse)6"),
    "an adjacency list": ("adjlist lgl", None),
    "a network of LEDA, Tulip, GDF, TGF or VNA": (
        "gw tlp gdf tgf vna",
        rb"LEDA\.GRAPH|nodedef>|\*[Nn]ode data",
    ),
    "UCINET DL": ("dl", rb"(?i)dl\b[\s,]*n[rm]?\s*="),
    "RDF": ("nt nq ttl rdf owl", rb"@prefix "),
    "XML or HTML": ("xml xgmml html", rb"\s*<(\?xml|!DOCTYPE|html)"),
}


def is_table(source: Any) -> bool:
    """Whether it is a path, a pandas frame or series, or a table of Arrow, Polars or the like."""
    framed = hasattr(source, "__arrow_c_stream__") and hasattr(source, "columns")
    return isinstance(source, str | os.PathLike) or hasattr(source, "reset_index") or framed


def read_table(
    source: Any,
    schema: TableSchema | None = None,
    *,
    expected: Iterable[str] = (),
    name: str = "the data frame",
) -> Table:
    """Read delimited text, ARFF, Parquet or a workbook, gzipped or not, or take a data frame.

    Args:
        source: A path or a data frame. `book.xlsx:Sheet` names a sheet.
        schema: What is known of it. Its columns come with their part of that.
        expected: Further names that prove a row to be the header, where the cells alone may not.
        name: What messages call a data frame.
    """
    schema = schema or TableSchema()
    if not is_table(source):
        raise InputError(f"A {type(source).__name__} is not a table. Pass a path or a data frame.")
    if not isinstance(source, str | os.PathLike):
        return _with_decimal(_from_frame(source, name), schema).declared(schema.columns.items())
    names = [name for name in expected if not name.isdecimal()]
    names += [] if schema.header is False else schema.columns
    table = _from_file(Path(source), schema, set(map(name_key, names)))
    notes = list(table.notes)
    if table.skipped:
        notes.append(f"{source}: skipped {counted(len(table.skipped), 'line')}: {listed(table.skipped, 3)}.")
    if table.origin.conventions.decimal == "," != schema.decimal:
        notes.append(f"{source}: numbers were read with decimal commas.")
    return replace(table, notes=tuple(notes)).declared(schema.columns.items())


def _from_file(path: Path, schema: TableSchema, expected: set[str]) -> Table:
    sheet = schema.sheet
    if not path.exists() and (match := re.fullmatch(r"(.+\.(?:xls.?|ods)):(.+)", str(path), re.IGNORECASE)):
        path, sheet = Path(match[1]), match[2]
    data, suffix = read_bytes(path), suffix_of(path)
    if is_workbook(path) and data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from headstart.tables.workbook import read_sheet

        text, sheet, sheets = read_sheet(data, path, sheet)
        table = read_delimited(text, str(path), expected, schema, separator=",")
        note = f"{path}: read sheet {sheet!r} of {listed(sheets)}; {path.name}:SHEET names another."
        return _written(
            table, note if len(sheets) > 1 else None, sheet=sheet if len(sheets) > 1 else schema.sheet
        )
    if suffix == ".parquet" or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
        return _with_decimal(_from_parquet(data, path), schema)
    _refuse_other_layouts(data, path)
    text, encoding = to_utf8(data, str(path), schema.encoding)
    name = str(path)
    table = (
        read_arff(text.decode(), name) if suffix == ".arff" else read_delimited(text, name, expected, schema)
    )
    guessed = encoding and encoding != schema.encoding and not encoding.startswith("utf")
    return _written(
        table, f"{path} is not UTF-8 and was read as {encoding}." if guessed else None, encoding=encoding
    )


def is_workbook(path: Path) -> bool:
    return suffix_of(path) in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def _written(table: Table, note: str | None, **conventions: Any) -> Table:
    origin = replace(table.origin, conventions=replace(table.origin.conventions, **conventions))
    return replace(table, origin=origin, notes=(note, *table.notes) if note else table.notes)


def _with_decimal(table: Table, schema: TableSchema) -> Table:
    """Stored numbers have no decimal mark, but a frame may hold numbers as text."""
    table = _written(table, None, decimal=schema.decimal)
    return table.updated(replace(column, origin=table.origin) for column in table.columns)


def _refuse_other_layouts(data: bytes, path: Path) -> None:
    for layout, (suffixes, start) in _OTHER_LAYOUTS.items():
        if suffix_of(path)[1:] in suffixes.split() or (start and re.match(start, data[:100_000])):
            raise InputError(
                f"{path} is {layout}, which is not read as a table. Save it as .csv or .parquet."
            )
    if data.startswith(b"PK\x03\x04") and zipfile.is_zipfile(io.BytesIO(data)):
        held = listed([name for name in zipfile.ZipFile(io.BytesIO(data)).namelist() if name[-1] != "/"])
        raise InputError(f"{path} is a zip archive, holding {held}. Unpack it and pass the files themselves.")


def _from_frame(frame: Any, name: str) -> Table:
    if not hasattr(frame, "reset_index"):
        return _from_arrow(pa.table(frame), name)
    import pandas as pd

    def plain(cells: Any) -> Any:
        if isinstance(getattr(cells.dtype, "categories", cells).dtype, pd.IntervalDtype):
            return cells.astype("category").cat.rename_categories(str)
        return cells.to_numpy() if isinstance(cells.dtype, pd.SparseDtype) else cells

    frame, index = pd.DataFrame(frame), frame.index
    columns = [(label, plain(cells)) for label, cells in frame.items()]
    if index.names != [None] or not index.equals(pd.RangeIndex(len(index))):
        levels = [(label or "index", index.get_level_values(i)) for i, label in enumerate(index.names)]
        columns = [level for level in levels if level[0] not in frame.columns] + columns
    return table_of(name, columns, len(frame))


def _from_arrow(table: pa.Table, name: str) -> Table:
    """The index that pandas saved comes first. One that counts evenly is only in the metadata."""
    columns = dict(zip(table.column_names, table.columns, strict=True))
    levels = []
    for index in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, str) and index in columns:
            levels.append(("index" if index == "__index_level_0__" else index, columns.pop(index)))
        elif isinstance(index, dict) and index["name"] not in columns:
            values = range(index["start"], index["stop"], index["step"])
            if len(values) == table.num_rows and (index["name"] or values != range(len(values))):
                levels.append((index["name"] or "index", values))
    return table_of(name, [*levels, *columns.items()], table.num_rows)


def _from_parquet(data: bytes, path: Path) -> Table:
    from pyarrow import parquet

    try:
        return _from_arrow(read_parquet(parquet.ParquetFile(pa.BufferReader(data)), data, path), str(path))
    except (pa.ArrowException, OSError, LookupError, TypeError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}. Save it again.") from error


def read_parquet(file: Any, data: bytes, path: Path) -> pa.Table:
    """Text is first read as dictionaries, because one long value in every row takes no room in the file."""
    check_unpacked_size(path, parquet_size(file))
    flat = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
    coded = type(file)(pa.BufferReader(data), read_dictionary=flat).read()
    chunks = (
        chunk for column in coded.columns for chunk in column.chunks if pa.types.is_dictionary(chunk.type)
    )
    lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in chunks)
    check_unpacked_size(path, sum(pc.sum(each, min_count=0).as_py() for each in lengths))
    return coded.cast(file.schema_arrow)


def parquet_size(file: Any) -> int:
    """Bytes in memory, roughly. A run of one value takes next to none in the file, so cells count too."""
    groups = [file.metadata.row_group(number) for number in range(file.metadata.num_row_groups)]
    cells = sum(group.column(number).num_values for group in groups for number in range(group.num_columns))
    return max(sum(group.total_byte_size for group in groups), 4 * cells)
