"""Telling our earlier outputs, which may be replaced, from the user's own files."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from headstart.errors import InputError
from headstart.runs.writing import check_writable, is_stream, writing_to

_START_BYTES = 100_000
# Column names are joined by NUL, which none of them holds.
_HEADERS = (
    re.compile(r"id\0prediction\0confidence\0split(\0p_[^\0]*)*(\0warning)?"),
    re.compile(r"row(\0[^\0]*)?\0cluster(\0runner_up_\d+)*(\0warning)?"),
)


def check_replaceable(path: Path, is_earlier: Callable[[Path], bool], what: str) -> None:
    """Refuse to write over anything but an empty file or an earlier output, which the error calls `what`."""
    with writing_to(path):
        if is_stream(path):
            return
        check_writable(path)
        if path.exists() and not (path.is_file() and (path.stat().st_size == 0 or is_earlier(path))):
            raise InputError(
                f"{path} is not {what}, and would be overwritten. Choose another --out, or delete it first."
            )


def is_predictions(path: Path) -> bool:
    """Whether a CSV or Parquet file has the columns that `predict` writes, for a graph or a table."""
    names = "\0".join(_column_names(path))
    return any(header.fullmatch(names) for header in _HEADERS)


def is_page(path: Path, title: str = "") -> bool:
    """Whether it is a page of ours whose title ends so."""
    return f"{title} · headstart</title>".encode() in start_of(path)


def start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_START_BYTES)


def _column_names(path: Path) -> list[str]:
    start = start_of(path)
    try:
        if start.startswith(b"PAR1"):
            with path.open("rb") as file:
                return parquet.read_schema(file).names
        return next(csv.reader(io.StringIO(start.decode("utf-8-sig", "replace"), newline="")), [])
    except pa.ArrowException, OSError, csv.Error:
        return []
