"""The property graph as files for other programs: Neo4j's bulk CSV, and RDF."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
from pyarrow import compute

from headstart.errors import InputError
from headstart.knowledge.schema import Part
from headstart.runs.earlier import start_of
from headstart.runs.output import write_table, write_text
from headstart.runs.writing import replacing, writing_to

_ARGUMENTS = "import.args"
_NEO4J_TYPES = {pa.int64(): ":long", pa.float64(): ":double", pa.string(): ""}
_ENDS = {"id": "id:ID", "start": ":START_ID", "end": ":END_ID"}

_PREFIXES = (
    b"@prefix : <urn:headstart:> .\n@prefix e: <urn:headstart:entity:> .\n"
    b"@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .\n"
)
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}
_ROWS_AT_ONCE = 50_000


def write_neo4j(parts: Iterable[Part], folder: Path) -> tuple[Counter[str], int]:
    """CSV files, and the arguments of `neo4j-admin database import full`, which are written last.

    Returns the counts of entities and facts, and how many cells were changed to stay text in a spreadsheet.
    """
    with writing_to(folder):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} exists, and is not an empty folder. Choose another --out.")
    counts, changed, arguments = Counter[str](), 0, ["--id-type=integer", "--multiline-fields=true"]
    for number, part in enumerate(parts):
        name, table = f"{number:04d}_{part.kind}.csv", part.table
        ends = {own: header for own, header in _ENDS.items() if (own == "id") != bool(part.ends)}
        headers = [ends.get(field.name) or field.name + _NEO4J_TYPES[field.type] for field in table.schema]
        changed += write_table(folder / name, dict(zip(headers, table.columns, strict=True)))
        arguments.append(f"--{'relationships' if part.ends else 'nodes'}={part.kind}={name}")
        counts["facts" if part.ends else "entities"] += len(table)
    write_text(folder / _ARGUMENTS, "".join(f"{argument}\n" for argument in arguments))
    return counts, changed


def write_turtle(parts: Iterable[Part], path: Path) -> Counter[str]:
    """A fact is a triple. Any role-value pairs are on a node of their own that names both ends."""
    counts = Counter[str]()
    with replacing(path) as file:
        file.write(_PREFIXES)
        for part in parts:
            for batch in part.table.to_batches(_ROWS_AT_ONCE):
                _write_statements(file, part, batch)
            counts["facts" if part.ends else "entities"] += len(part.table)
    return counts


def is_turtle(path: Path) -> bool:
    """Whether `write_turtle` wrote it."""
    return start_of(path).startswith(_PREFIXES)


def _write_statements(file: BinaryIO, part: Part, batch: pa.RecordBatch) -> None:
    own = ("start", "end") if part.ends else ("id",)
    first, *second = (_joined("e:", batch[name].cast(pa.string())) for name in own)
    values = [
        _joined(f"; :{name} ", _literal(batch[name])).fill_null("") for name in batch.column_names[len(own) :]
    ]
    if not part.ends:
        lines = _joined(first, f" a :{part.kind} ", *values, ".\n")
    else:
        fact = ["[] :relation :", part.kind, " ; :from ", first, " ; :to ", *second, " ", *values, ".\n"]
        lines = _joined(first, f" :{part.kind} ", *second, " .\n", *(fact if values else ()))
    file.write("".join(lines.to_pylist()).encode())


def _literal(values: pa.Array) -> pa.Array:
    text = values.cast(pa.string())
    if pa.types.is_integer(values.type):
        return _joined(text, " ")
    for character, escape in _ESCAPES.items():
        text = compute.replace_substring(text, character, escape)
    return _joined('"', text, '"^^xsd:double ' if pa.types.is_floating(values.type) else '" ')


def _joined(*pieces: pa.Array | str) -> pa.Array:
    """Null where any piece is."""
    return compute.binary_join_element_wise(*pieces, "")
