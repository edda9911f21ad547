"""Whatever the user passed, loaded once and kept, so that it can be read under another schema."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from headstart.errors import InputError
from headstart.graphs.graph import Graph, Matrix
from headstart.graphs.reading import arrays
from headstart.graphs.reading.edge_table import EDGE_NAMES, as_adjacency
from headstart.graphs.reading.keys import ID_NAMES
from headstart.graphs.reading.labels import label_column
from headstart.graphs.reading.listing import Listing, Log
from headstart.graphs.reading.matrices import as_matrix
from headstart.graphs.reading.matrix_files import from_matlab, from_matrix_market
from headstart.tables.column import Column
from headstart.tables.content import dataset_name, read_bytes, suffix_of
from headstart.tables.formats import is_table, read_table
from headstart.tables.schema import Kind, Role, Schema, TableSchema
from headstart.tables.table import Table, table_of

PARTS = "nodes", "labels", "edges"
_LAYOUTS = {
    ".npz": "NumPy",
    ".mat": "MATLAB",
    ".graphml": "GraphML",
    ".gml": "GML",
    ".gexf": "GEXF",
    ".json": "node-link JSON",
}
_BANNERS = {
    "Matrix Market": rb"\W*MatrixMarket",
    "Pajek": rb"(?i)(\xef\xbb\xbf)?(\s*(%|\*network).*\n)*\s*\*vertices\s",
}


@dataclass(frozen=True, eq=False)
class Inputs:
    """What the user passed, with what they said of it.

    Attributes:
        tables: Those about the `PARTS` that there are.
        graph: One that came in a piece, and not as a table of edges.
        own_nodes: The table of nodes holds that graph's own attributes.
        matrix, labels: Arrays with a row for each node.
        notes: What loading skipped or guessed.
    """

    tables: Mapping[str, Table]
    schema: Schema
    graph: Listing | None = None
    own_nodes: bool = False
    matrix: Matrix | None = None
    labels: Column | None = None
    split: Table | Path | None = None
    split_index: int | None = None
    unlabelled_as: str | None = None
    label_kind: Kind | None = None
    delay: float | None = None
    notes: tuple[str, ...] = ()

    @property
    def array_rows(self) -> int | None:
        if self.matrix is not None:
            return int(self.matrix.shape[0])
        return len(self.labels.cells) if self.labels else None


def layout_of(path: Path) -> str | None:
    """The format of a file that holds a graph in one piece, by its name or by how it begins."""
    if suffix_of(path) in _LAYOUTS or not path.is_file():
        return _LAYOUTS.get(suffix_of(path))
    start = read_bytes(path, 10_000)
    return next((layout for layout, banner in _BANNERS.items() if re.match(banner, start)), None)


def load_graph(graph: Any, schema: Schema, names: Iterable[str], log: Log, *, matrix: bool = True) -> Inputs:
    """`names` are columns that the user spoke of. With `matrix`, a table may be an adjacency matrix."""
    found = _load_graph(graph, schema["edges"], names, log)
    if (
        isinstance(found, Table)
        and matrix
        and not found.first(Role.SOURCE)
        and (square := as_adjacency(found))
    ):
        log.notes.append(f"{found.origin.name} was read as an adjacency matrix.")
        found = square
    if isinstance(found, Table):
        return Inputs({"edges": found}, schema)
    own = {"nodes": found.nodes} if found.nodes else {}
    return Inputs({**own, "edges": found.edges}, schema, found, own_nodes=bool(own))


def with_node_inputs(inputs: Inputs, nodes: Any, labels: Any, names: Iterable[str], log: Log) -> Inputs:
    """Nodes take the place of a graph's own attributes."""
    tables = dict(inputs.tables)
    if nodes is not None:
        tables.pop("nodes", None)
        inputs = replace(
            inputs, own_nodes=False, matrix=None if is_table(nodes) else as_matrix(nodes, "nodes=")
        )
    if is_table(nodes):
        tables["nodes"] = _load_table(nodes, "the node frame", inputs.schema["nodes"], names, log)
    found = None if labels is None else _load_labels(labels, inputs.schema["labels"], names, log)
    if isinstance(found, Table):
        tables["labels"] = found
    ordered = {part: tables[part] for part in PARTS if part in tables}
    return replace(
        inputs,
        tables=ordered,
        labels=found if isinstance(found, Column) else None if found else inputs.labels,
    )


def _load_graph(graph: Any, schema: TableSchema, names: Iterable[str], log: Log) -> Listing | Table:
    if isinstance(graph, str | os.PathLike) and (layout := layout_of(path := Path(graph))):
        if layout == "NumPy":
            return arrays.from_npz(path)
        if layout == "MATLAB":
            return from_matlab(read_bytes(path), path, log)
        if layout == "Matrix Market":
            return from_matrix_market(read_bytes(path), path, log)
        from headstart.graphs.reading.networks import from_network_file

        return from_network_file(read_bytes(path), path, layout)
    if is_table(graph):
        return _load_table(graph, "the edge frame", schema, names, log)
    if sparse.issparse(graph):
        return arrays.from_adjacency("the adjacency matrix", graph)
    if _is_from("networkx", graph):
        from headstart.graphs.reading.networks import from_networkx

        return from_networkx(graph)
    if _is_from("torch_geometric", graph) or hasattr(graph, "edge_index"):
        return arrays.from_pyg(graph)
    raise InputError(
        f"Cannot read a graph from a {type(graph).__name__}. Pass a path, a data frame of edges, "
        "a SciPy sparse matrix, PyG data or a NetworkX graph."
    )


def _load_labels(labels: Any, schema: TableSchema, names: Iterable[str], log: Log) -> Table | Column:
    if isinstance(labels, Mapping):
        return table_of("labels=", [("id", list(labels)), ("label", list(labels.values()))], len(labels))
    if _is_from("pandas", labels) and not is_table(labels):
        import pandas as pd

        labels = pd.Series(labels)
    if not is_table(labels):
        return label_column(labels, "The labels")
    return _load_table(labels, "the label frame", schema, names, log)


def load_split(split: Any, log: Log) -> Table | Path:
    """A file, a table of ids and parts, or a dict: from ids to parts, or from parts to ids."""
    if isinstance(split, Mapping):
        ids, parts = list(split), list(split.values())
        if all(np.ndim(members) == 1 for members in parts):
            members = [each.nonzero()[0] if each.dtype == bool else each for each in map(np.asarray, parts)]
            parts = np.repeat([name.removesuffix("_mask") for name in ids], list(map(len, members))).tolist()
            ids = [node for each in members for node in each.tolist()]
        return table_of("split=", [("id", ids), ("split", parts)], len(ids))
    if not is_table(split):
        return table_of("split=", [("split", np.asarray(split))], len(split))
    if isinstance(split, str) and not Path(split).exists():
        raise InputError(
            f"--split={split} names neither a file nor a column of the node table or the labels. "
            "Pass COL, FILE, FILE:INDEX or :INDEX."
        )
    if isinstance(split, str) and split.lower().endswith(".npz"):
        return Path(split)
    return _load_table(split, "split=", TableSchema(), (), log)


def _load_table(source: Any, name: str, schema: TableSchema, names: Iterable[str], log: Log) -> Table:
    table = read_table(
        source, schema, expected=(*EDGE_NAMES, *ID_NAMES, "label", "class", "split", *names), name=name
    )
    if not table.columns:
        raise InputError(f"{table.origin.name} has no columns. Pass a table, or leave it out.")
    log.notes += table.notes
    return table


def name_of(graph: Any) -> str:
    if isinstance(graph, Graph):
        return graph.name
    if isinstance(graph, str | os.PathLike):
        return dataset_name(Path(graph))
    return (graph.name if _is_from("networkx", graph) else "") or "graph"


def _is_from(package: str, value: Any) -> bool:
    """Like `isinstance`, without importing the package."""
    return any(kind.__module__.partition(".")[0] == package for kind in type(value).__mro__)
