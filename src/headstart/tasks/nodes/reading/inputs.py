"""Whatever the user passed, loaded once and kept, so that it can be read under another layout."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from headstart.errors import InputError
from headstart.tables.content import suffix_of
from headstart.tasks.nodes.graph import Matrix
from headstart.tasks.nodes.reading import arrays
from headstart.tasks.nodes.reading.listing import Choices, Listing, Log
from headstart.tasks.nodes.reading.matrices import as_matrix

if TYPE_CHECKING:
    from headstart.tables.table import Table

_NETWORK_FORMATS = (".graphml", ".gml", ".gexf")
# Stems that say nothing about the dataset. Its folder names it better.
_PLAIN_STEMS = ("edges", "edge", "edgelist", "links", "graph", "data")


@dataclass(frozen=True, eq=False)
class Inputs:
    graph: Listing | Table
    nodes: Table | Matrix | None
    labels: Table | np.ndarray | None


def load_graph(graph: Any, choices: Choices, log: Log) -> Listing | Table:
    """A graph in one piece as a listing, or an edge table."""
    if isinstance(graph, str | os.PathLike):
        path = Path(graph)
        if path.suffix.lower() == ".npz":
            return arrays.from_npz(path)
        if suffix_of(path) in _NETWORK_FORMATS:
            from headstart.tasks.nodes.reading.networks import from_network_file

            return from_network_file(path, choices.id, choices.label, log)
    elif sparse.issparse(graph):
        return arrays.from_scipy(graph)
    elif _is_from("networkx", graph):
        from headstart.tasks.nodes.reading.networks import from_networkx

        return from_networkx(graph, choices.id, log)
    elif not _is_from("pandas", graph):
        if _is_from("torch_geometric", graph) or hasattr(graph, "edge_index"):
            return arrays.from_pyg(graph)
        raise InputError(
            f"Cannot read a graph from a {type(graph).__name__}. Pass a path, a pandas data frame of edges, "
            "a SciPy sparse matrix, PyG data or a NetworkX graph."
        )
    return load_table(graph, "the edge frame", choices, log)


def load_nodes(nodes: Any, choices: Choices, log: Log) -> Table | Matrix | None:
    if nodes is None:
        return None
    if isinstance(nodes, str | os.PathLike) or _is_from("pandas", nodes):
        return load_table(nodes, "the node frame", choices, log)
    return as_matrix(nodes, "nodes=")


def load_labels(labels: Any, choices: Choices, log: Log) -> Table | np.ndarray | None:
    if labels is None:
        return None
    if isinstance(labels, dict):
        from headstart.tables.formats import table_of

        return table_of("labels=", [("id", list(labels)), ("label", list(labels.values()))], len(labels))
    if isinstance(labels, str | os.PathLike) or _is_from("pandas", labels):
        table = load_table(labels, "the label frame", choices, log)
        # A series without an index of ids is an array.
        return table if len(table.columns) > 1 or table.origin.lines is not None else _texts(table)
    return np.asarray(labels)


def load_table(source: Any, name: str, choices: Choices, log: Log) -> Table:
    from headstart.tables.formats import read_table
    from headstart.tasks.nodes.reading.edge_table import EDGE_NAMES
    from headstart.tasks.nodes.reading.node_tables import ID_NAMES

    named = (choices.id, choices.label, choices.source, choices.target, choices.weight, *choices.ignore)
    expected = (
        *EDGE_NAMES,
        *ID_NAMES,
        "label",
        "class",
        "split",
        *(n for n in named if n and not n.isdecimal()),
    )
    table = read_table(source, expected=expected, name=name)
    if not table.columns:
        raise InputError(f"{table.origin.name} has no columns. Pass a table, or leave it out.")
    log.notes += table.notes
    return table


def name_of(graph: Any) -> str:
    if not isinstance(graph, str | os.PathLike):
        return (graph.name if _is_from("networkx", graph) else "") or "graph"
    path = Path(graph).resolve()
    stem = Path(path.name.removesuffix(".gz")).stem
    return (path.parent.name if stem.lower() in _PLAIN_STEMS else "") or stem


def _texts(table: Table) -> np.ndarray:
    return table.columns[0].text().to_numpy(zero_copy_only=False)


def _is_from(package: str, value: Any) -> bool:
    """Like `isinstance`, without importing the package."""
    return any(kind.__module__.partition(".")[0] == package for kind in type(value).__mro__)
