"""Weka's ARFF, rewritten line for line as comma-separated text, so that messages keep their line numbers."""

import re
from dataclasses import replace

from headstart.errors import InputError
from headstart.tables.delimited import read_delimited
from headstart.tables.names import distinct_names
from headstart.tables.schema import TableSchema
from headstart.tables.table import Table

_QUOTED = r"""'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*\""""
_ATTRIBUTE = re.compile(rf"(?im)^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S)")
_DATA = re.compile(r"(?im)^[ \t]*@data[ \t]*(%.*)?$")


def read_arff(text: str, name: str) -> Table:
    start = _DATA.search(text)
    attributes = _ATTRIBUTE.findall(text[: start.start()]) if start else []
    if not start or not attributes:
        raise InputError(f"{name} has no @attribute lines followed by @data, as an ARFF file must.")
    body = text[start.end() :]
    if "%" in body:
        body = re.sub(rf"({_QUOTED})|[ \t]*%.*", lambda found: found[1] or "", body)
    if re.search(r"(?m)^[ \t]*\{", body):
        raise InputError(f"{name} is sparse ARFF, which is not read. Use Weka's SparseToNonSparse filter.")
    if "\t" in body:
        body = re.sub(rf"({_QUOTED})|(?<=[^\s,]) *\t\s*?(?=[^\s,])", lambda found: found[1] or ",", body)
    body = re.sub(rf"(?m)(^|,)[ \t]*({_QUOTED})[ \t]*", lambda cell: cell[1] + _cell(_bare(cell[2])), body)
    # Stand-ins are sure to be taken for a header, which names such as `1` are not.
    header = [f"attribute{position}" for position in range(len(attributes))]
    lines = "\n" * text.count("\n", 0, start.end()) + ",".join(header) + body
    table = read_delimited(lines.encode(), name, header, TableSchema(), separator=",")
    if table.names != header:
        raise InputError(f"{name}: each row must have {len(header)} cells, and no weight.")
    names = distinct_names(_bare(label) for label, _ in attributes)
    columns = tuple(
        replace(column, name=label, cells=column.cells.dictionary_encode() if kind == "{" else column.cells)
        for column, label, (_, kind) in zip(table.columns, names, attributes, strict=True)
    )
    return replace(table, columns=columns, header=())


def _bare(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if token[0] in "'\"" else token


def _cell(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
