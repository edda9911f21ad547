"""Writing files so that none is ever seen half written."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv, parquet
from safetensors import numpy as safetensors

from headstart.errors import InputError

_FORMULA = r"^[=+\-@\t\r]"
_NUMBER = r"^[+-]?\d*\.?\d+([eE][+-]?\d+)?$"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror or error}. Choose another --out."
        ) from error


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with replacing(path) as file:
        # safetensors writes an array's memory as it lies, whatever its strides.
        file.write(safetensors.save({name: np.asarray(array, order="C") for name, array in arrays.items()}))


def check_table_path(path: Path, keep: Iterable[Path | None]) -> None:
    """Refuse a name that promises another format, or that would replace a file to `keep`."""
    if path.suffix.casefold() not in ("", ".csv", ".txt", ".parquet"):
        raise InputError(f"{path}: tables are written as .csv or .parquet. Choose another --out.")
    if path.exists() and any(other and other.exists() and path.samefile(other) for other in keep):
        raise InputError(f"{path} is one of the inputs, and would be overwritten. Choose another --out.")


def write_table(path: Path, columns: Mapping[str, np.ndarray]) -> int:
    """Write Parquet if the name says so, else CSV. Returns how many cells were changed to keep them text.

    In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    table, changed = pa.table(dict(columns)), 0
    with replacing(path) as file:
        if path.suffix.casefold() == ".parquet":
            parquet.write_table(table, file)
            return changed
        for position, name in enumerate(table.column_names):
            if pa.types.is_string((column := table[name]).type):
                matches = (compute.match_substring_regex(column, pattern) for pattern in (_FORMULA, _NUMBER))
                risky = compute.and_not(*matches)
                escaped = compute.binary_join_element_wise("'", column, "")
                table = table.set_column(position, name, compute.if_else(risky, escaped, column))
                changed += compute.sum(risky, min_count=0).as_py()
        table = table.rename_columns(
            [f"'{name}" if re.match(_FORMULA, name) else name for name in table.column_names]
        )
        texts = [column for column in table.columns if pa.types.is_string(column.type)]
        # Arrow quotes all text or none, and a file without quotes is easier to read and to cut.
        plain = not any(
            compute.any(compute.match_substring_regex(text, r'[",\r\n]')).as_py()
            for text in (*texts, pa.array(table.column_names))
        )
        quoting = "none" if plain else "needed"
        csv.write_csv(table, file, csv.WriteOptions(quoting_style=quoting, quoting_header=quoting))
    return changed
