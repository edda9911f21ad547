"""Tables, JSON, text and arrays as files."""

import json
import re
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv, parquet
from safetensors import numpy as safetensors

from headstart.errors import InputError
from headstart.runs.earlier import check_replaceable, is_predictions
from headstart.runs.writing import replacing, writing_to

JOB = "job.json"
TABLES = "predictions.csv", "predictions.parquet", "test_predictions.csv", "clusters.csv", "clusters.parquet"
"""Those that a run folder may hold."""

_FORMULA = r"^[=+\-@\t\r]"
_NUMBER = r"^[+-]?\d*\.?\d+([eE][+-]?\d+)?$"


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """With their checksum, by which `read_arrays` notices damage."""
    # safetensors writes an array's memory as it lies, whatever its strides.
    ordered = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with replacing(path) as file:
        file.write(safetensors.save(ordered, metadata={"crc32": crc32(ordered)}))


def crc32(arrays: Mapping[str, np.ndarray]) -> str:
    value = 0
    for name in sorted(arrays):
        value = zlib.crc32(name.encode(), value)
        value = zlib.crc32(arrays[name].ravel().data, value)
    return f"{value:08x}"


def check_table_path(path: Path, keep: Iterable[Path | None]) -> None:
    """Refuse a name that promises another format, a file to `keep`, and any file but earlier predictions."""
    if path.suffix.casefold() not in ("", ".csv", ".txt", ".parquet"):
        raise InputError(f"{path}: tables are written as .csv or .parquet. Choose another --out.")
    with writing_to(path):
        if path.is_file():
            target = path.resolve()
            if target.name in TABLES and target.with_name(JOB).exists():
                raise InputError(f"{path} belongs to a run, and would be overwritten. Choose another --out.")
            if any(other and other.exists() and path.samefile(other) for other in keep):
                raise InputError(
                    f"{path} is one of the inputs, and would be overwritten. Choose another --out."
                )
    check_replaceable(path, is_predictions, "an earlier table of predictions")


def write_table(path: Path, columns: Mapping[str, np.ndarray]) -> int:
    """Write Parquet if the name says so, else CSV. Returns how many cells were changed to keep them text.

    In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    table = pa.table({name: _as_arrow(values) for name, values in columns.items()})
    if path.suffix.casefold() == ".parquet":
        with replacing(path) as file:
            parquet.write_table(table, file)
        return 0
    table, changed = _for_spreadsheets(table)
    texts = [column for column in table.columns if pa.types.is_string(column.type)]
    # Arrow quotes all text or none, and a file without quotes is easier to read and to cut.
    needs_quotes = any(
        compute.any(compute.match_substring_regex(text, r'[",\r\n]')).as_py()
        for text in (*texts, pa.array(table.column_names))
    )
    quoting = "needed" if needs_quotes else "none"
    with replacing(path) as file:
        csv.write_csv(table, file, csv.WriteOptions(quoting_style=quoting, quoting_header=quoting))
    return changed


def _as_arrow(values: np.ndarray | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """None and NaN become blanks. Values that share no type, such as 7 and "a", become text."""
    if isinstance(values, pa.ChunkedArray):
        return values
    if values.dtype.kind in "TU":
        values = values.astype(object)
    try:
        column = pa.array(values, from_pandas=True)
    except pa.ArrowException, OverflowError, TypeError, UnicodeEncodeError:
        return pa.array([_as_text(value) for value in values], pa.string())
    return column.cast(pa.string()) if pa.types.is_null(column.type) else column


def _as_text(value: object) -> str | None:
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return None
    return str(value).encode(errors="replace").decode()


def _for_spreadsheets(table: pa.Table) -> tuple[pa.Table, int]:
    """The table with its formulas escaped, and how many cells those were. Booleans are spelt as in Python."""
    columns = []
    changed = 0
    for column in table.columns:
        if pa.types.is_boolean(column.type):
            column = compute.if_else(column, "True", "False")
        elif pa.types.is_string(column.type):
            matches = (compute.match_substring_regex(column, pattern) for pattern in (_FORMULA, _NUMBER))
            risky = compute.and_not(*matches)
            column = compute.if_else(risky, compute.binary_join_element_wise("'", column, ""), column)
            changed += compute.sum(risky, min_count=0).as_py()
        columns.append(column)
    names = [f"'{name}" if re.match(_FORMULA, name) else name for name in table.column_names]
    return pa.table(columns, names=names), changed
