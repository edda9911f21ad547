"""NetworkX graphs, and the file formats that NetworkX reads."""

import io
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from xml.parsers import expat

import networkx as nx
import numpy as np

from headstart.errors import InputError
from headstart.machine import check_memory
from headstart.tables.content import read_bytes, suffix_of, to_utf8
from headstart.tables.formats import table_of
from headstart.tables.table import Table
from headstart.tasks.nodes.reading.listing import Listing, Log
from headstart.tasks.nodes.reading.node_tables import unique_ids

_BYTES_PER_BYTE = 30
MOST_NESTING = 100
# NetworkX's parsers let all of these out on a malformed file.
_MALFORMED = (
    *(nx.NetworkXException, expat.ExpatError, SyntaxError, RecursionError),
    *(AttributeError, LookupError, TypeError, ValueError),
)


def from_network_file(path: Path, id: str | None, label: str | None, log: Log) -> Listing:
    data, suffix = read_bytes(path), suffix_of(path)
    check_memory(f"Parsing {path}", _BYTES_PER_BYTE * len(data), "Export it as tables of edges and nodes.")
    try:
        if suffix == ".gml":
            network = _parse_gml(to_utf8(data, str(path))[0].decode())
        else:
            _check_xml(data, path)
            network = (nx.read_gexf if suffix == ".gexf" else nx.read_graphml)(io.BytesIO(data))
    except InputError:
        raise
    except _MALFORMED as error:
        raise InputError(f"{path} is not valid {suffix[1:].upper()}: {error}. Export it again.") from error

    names = [attributes.get("label") for _, attributes in network.nodes(data=True)]
    # GML ids must be integers, so writers put the user's own ids in `label`.
    unique = None not in names and len(set(map(str, names))) == len(names)
    if suffix == ".gml" and unique and id is None and label != "label":
        log.notes.append(f"{path}: nodes go by their 'label'; --id id uses their numbers instead.")
        id = "label"
    hidden = () if suffix == ".graphml" or "label" in (id, label) else ("label",)
    return from_networkx(network, id, log, str(path), hidden)


def from_networkx(
    network: nx.Graph,
    id: str | None,
    log: Log,
    origin: str = "the NetworkX graph",
    hidden: Iterable[str] = (),
) -> Listing:
    """`id` may name an attribute to use as ids. `hidden` attributes are for display only."""
    default = network.graph.get("node_default") or {}
    nodes = _table(origin, [default | own for _, own in network.nodes(data=True)])
    key = nodes.named(id) if id else None
    if key:
        log.columns["id"] = key.name
    keys = [str(node) if isinstance(node, tuple) else node for node in network]
    ids = unique_ids(key or table_of(origin, [("id", keys)], len(keys)).columns[0])

    position = {node: index for index, node in enumerate(network)}
    edges = list(network.edges(data=True))
    ends = np.array([(position[u], position[v]) for u, v, _ in edges], np.int64).reshape(-1, 2).T
    default = network.graph.get("edge_default")
    default = default if isinstance(default, dict) else {}
    if any("weight" in own for _, _, own in edges):
        default = {"weight": 1} | default
    return Listing(
        origin,
        ids,
        ends,
        undirected=not network.is_directed(),
        edge_table=_table(origin, [default | own for _, _, own in edges]),
        attributes=nodes.without([nodes.named(name) for name in hidden]),
    )


def _table(origin: str, rows: list[Mapping[Any, Any]]) -> Table:
    """Attributes as columns. Nested ones say how to draw the graph, and are dropped."""
    nested = {name for row in rows for name, value in row.items() if isinstance(value, dict)}
    names = dict.fromkeys(name for row in rows for name in row if name not in nested)
    return table_of(origin, ((name, [_plain(row.get(name)) for row in rows]) for name in names), len(rows))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _parse_gml(text: str) -> nx.Graph:
    # Many files repeat an edge without declaring a multigraph, which NetworkX would refuse.
    text = re.sub(r"^\s*multigraph\s+\d", "", text, count=1, flags=re.MULTILINE)
    return nx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), label=None)


def _check_xml(data: bytes, path: Path) -> None:
    """Entities can expand without bound or read other files, and no graph needs them, or deep nesting."""
    depth = 0

    def nest(step: int, *_: Any) -> None:
        nonlocal depth
        if (depth := depth + step) > MOST_NESTING:
            raise InputError(
                f"{path}, line {parser.CurrentLineNumber}: elements nest over {MOST_NESTING} deep."
            )

    def refuse(name: str, *_: Any) -> None:
        raise InputError(
            f"{path}, line {parser.CurrentLineNumber}: XML entities such as {name!r} are not read. "
            "Remove the DOCTYPE and write the values out."
        )

    parser = expat.ParserCreate()
    parser.EntityDeclHandler = refuse
    parser.StartElementHandler, parser.EndElementHandler = partial(nest, 1), partial(nest, -1)
    parser.Parse(data, True)
