"""NetworkX graphs, and the file formats that NetworkX reads, mended where its readers would lose data."""

import copy
import io
import json
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree as ET
from xml.parsers import expat

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headstart.errors import InputError
from headstart.graphs.reading.keys import unique_ids
from headstart.graphs.reading.listing import Listing
from headstart.machine import check_memory
from headstart.tables.column import TEXT
from headstart.tables.content import to_utf8
from headstart.tables.schema import Role
from headstart.tables.table import Table, table_of

MOST_NESTING = 100
_BYTES_PER_BYTE = 30
# NetworkX's parsers let all of these out on a malformed file.
_MALFORMED = (nx.NetworkXException, expat.ExpatError, SyntaxError, RecursionError, StopIteration)
_GEXF_TYPES = dict.fromkeys(("byte", "short", "biginteger"), "long") | {"bigdecimal": "double"}
_OWN_LABEL = "label\0"
_PAJEK_PLACE = re.compile(r"[-+.\deE]+|ellipse|box|diamond|triangle|cross|empty|house|man|woman")
_PAJEK_DRAWING = re.compile(r"[ibl]c|[xy]_fact|s_size|l?phi|[rq]|bw|l[ar]|fos|font|sh|\[.*")


def from_network_file(data: bytes, path: Path, layout: str) -> Listing:
    check_memory(f"Parsing {path}", _BYTES_PER_BYTE * len(data), "Export it as tables of edges and nodes.")
    try:
        network = _READERS[layout](
            data if layout in ("GraphML", "GEXF") else to_utf8(data, str(path))[0].decode()
        )
    except (*_MALFORMED, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} cannot be read as {layout}: {error}. Export it again.") from error
    listing = from_networkx(network, str(path))
    if layout == "Pajek":
        return _named(listing, network.graph["names"])
    label = listing.nodes and listing.nodes.named("label")
    if not listing.nodes or not label or layout not in ("GML", "GEXF") or network.graph.get(_OWN_LABEL):
        return listing
    # There a label is for display. GML's ids must be integers, so writers put the user's own ids in it.
    names = layout == "GML" and len(set(label.text().to_pylist()) - {""}) == len(network)
    return replace(listing, nodes=listing.nodes.assigned(Role.ID if names else Role.IGNORED, label))


def from_networkx(network: nx.Graph, origin: str = "the NetworkX graph") -> Listing:
    default = network.graph.get("node_default") or {}
    nodes = _table(origin, [default | own for _, own in network.nodes(data=True)])
    keys = [str(node) if isinstance(node, tuple) else node for node in network]
    (key,) = table_of(origin, [("id", keys)], len(keys)).columns
    ids = unique_ids(key)
    position = {node: index for index, node in enumerate(network)}
    edges = list(network.edges(data=True))
    ends = np.array([(position[u], position[v]) for u, v, _ in edges], np.int64).reshape(-1, 2).T
    default = network.graph.get("edge_default")
    default = default if isinstance(default, dict) else {}
    if any("weight" in own for _, _, own in edges):
        default = {"weight": 1} | default
    columns = _table(origin, [default | own for _, _, own in edges])
    listing = Listing(origin, ids, ends, columns, undirected=not network.is_directed(), nodes=nodes)
    return replace(listing, sides=_sides(listing), text_ids=key.stored_as_text)


def _sides(listing: Listing) -> tuple[pa.Array, pa.Array] | None:
    """NetworkX's convention for two kinds of node: an attribute `bipartite` that differs along every edge."""
    column = listing.nodes and listing.nodes.named("bipartite")
    if not column or len(column.distinct()[0]) != 2:
        return None
    second = pc.equal(column.text(), pc.max(column.text())).to_numpy(zero_copy_only=False)
    crossing = (second[listing.ends[0]] != second[listing.ends[1]]).all()
    return (listing.ids.filter(~second), listing.ids.filter(second)) if crossing else None


def _named(listing: Listing, names: list[str]) -> Listing:
    """Pajek's vertices under their names. The two modes of a network may use the same ones."""
    encoded = pa.array(names, TEXT).dictionary_encode()
    ids, number = encoded.dictionary, encoded.indices.to_numpy()
    first = len(listing.sides[0]) if listing.sides else len(names)
    sides = ids.take(number[:first]), ids.take(number[first:])
    if any(len(side.unique()) < len(side) for side in sides):
        raise InputError(f"{listing.origin}: two vertices have the same name. Give each its own.")
    listing = replace(listing, ids=ids, sides=listing.sides and sides)
    if len(ids) == len(names):
        return listing
    return replace(listing, ends=number[np.sort(listing.ends, axis=0)], nodes=None)


def _table(origin: str, rows: list[Mapping[Any, Any]]) -> Table:
    """Attributes as columns. Nested ones say how to draw the graph, and are dropped."""
    nested = {name for row in rows for name, value in row.items() if isinstance(value, dict)}
    names = dict.fromkeys(name for row in rows for name in row if name not in nested)
    return table_of(origin, ((name, [_plain(row.get(name)) for row in rows]) for name in names), len(rows))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _read_gml(text: str) -> nx.Graph:
    """igraph writes `2e-05`, `Inf` and `NaN`. Many files repeat an edge without declaring a multigraph."""
    text = re.sub(r'"[^"]*"|(?<=\s)([-+]?\d+)(?=[eE][-+]?\d)', lambda m: f"{m[1]}.0" if m[1] else m[0], text)
    text = re.sub(
        r'"[^"]*"|(?<=\s)([-+]?(?:Inf|NaN|inf|nan))(?=\s*[\n\]])', lambda m: "NAN" if m[1] else m[0], text
    )
    text = re.sub(r"(?m)^\s*multigraph\s+\d", "", text, count=1)
    return nx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), label=None)


def _read_graphml(data: bytes) -> nx.Graph:
    root = _xml(data)
    top, *others = root.findall("{*}graph")
    if others:
        raise ValueError("it holds several graphs")
    parts = [*top.iterfind(".//{*}node"), *top.iterfind(".//{*}edge"), *top.iterfind(".//{*}hyperedge")]
    top[:] = parts
    for part in parts:
        part.attrib.pop("yfiles.foldertype", None)
        part[:] = part.findall("{*}data")
    for key in (key for key in root.findall("{*}key") if key.get("for", "all") == "all"):
        for domain in "node", "edge":
            root.insert(0, twin := copy.deepcopy(key))
            twin.attrib |= {"for": domain, "id": f"{key.get('id')} of {domain}"}
    return nx.read_graphml(io.BytesIO(ET.tostring(root)))


def _read_gexf(data: bytes) -> nx.Graph:
    root, own_label = _xml(data), False
    for element in root.iter():
        element.tag = re.sub(
            r"^(\{[^}]*gexf\.net/[\d.]+\w*|(?!\{))(/viz)?\}?",
            r"{http://www.gexf.net/1.2draft\2}",
            element.tag,
        )
    for attributes in root.iterfind(".//{*}attributes"):
        for attribute in attributes:
            kind = _GEXF_TYPES.get(attribute.attrib["type"], attribute.attrib["type"])
            attribute.set(
                "type", kind if kind in ("integer", "long", "float", "double", "boolean") else "string"
            )
            if attribute.get("title") == "label" and attributes.get("class") == "node":
                attribute.set("title", "own label")
                own_label = True
    network = nx.read_gexf(io.BytesIO(ET.tostring(root)))
    for _, own in network.nodes(data=True) if own_label else ():
        own["label"] = own.pop("own label", network.graph["node_default"].get("own label"))
    network.graph[_OWN_LABEL] = own_label
    return network


def _read_pajek(text: str) -> nx.Graph:
    """A vertex without a line goes by its number. Coordinates, shapes and colours are for drawing."""
    sections = re.findall(
        r"(?m)^\*(\w+)[ \t]*(.*)\n?((?:(?!\*).*\n?)*)", re.sub(r"(?m)^\s*(%.*)?\n|^[ \t]+", "", text)
    )
    kinds = {kind.lower() for kind, _, body in sections if body or kind.lower() == "vertices"}
    if unread := kinds - {"network", "vertices", "arcs", "edges"}:
        raise ValueError(f"its *{min(unread)} section is not read, only *Vertices, *Arcs and *Edges")
    ((size, listed),) = ((size, body) for kind, size, body in sections if kind.lower() == "vertices")
    check_memory("Its vertices", 1000 * (count := int(size.split()[0])), "Check their number")
    given = {int(words[0]): words[1:] for words in map(shlex.split, listed.splitlines()) if len(words) > 1}
    vertices = {node: given.get(node, [str(node)]) for node in range(1, count + 1)}
    network = nx.MultiDiGraph() if "arcs" in kinds else nx.MultiGraph()
    network.graph["names"] = [words[0] for words in vertices.values()]
    network.add_nodes_from((node, _vertex_attributes(words[1:])) for node, words in vertices.items())
    for first_mode in size.split()[1:2]:
        nx.set_node_attributes(network, {node: node > int(first_mode) for node in network}, "bipartite")
    for kind, _, body in sections:
        if kind.lower() in ("arcs", "edges"):
            links = nx.parse_pajek(["*vertices 0", f"*{kind}", *body.splitlines()])
            links = links.to_directed() if network.is_directed() else links
            network.add_edges_from((int(u), int(v), own) for u, v, own in links.edges(data=True))
    if len(network) != count:
        raise ValueError("an edge names a vertex that is not declared")
    return network


def _vertex_attributes(words: list[str]) -> dict[str, str]:
    """The pairs of a name and a value that follow a Pajek vertex's coordinates and shape."""
    rest = list(dropwhile(_PAJEK_PLACE.fullmatch, words))
    pairs = zip(rest[::2], rest[1::2], strict=False)
    return {name: value for name, value in pairs if not _PAJEK_DRAWING.fullmatch(name)}


def _read_node_link(text: str) -> nx.Graph:
    data = json.loads(text)
    if not isinstance(data, dict) or "nodes" not in data or not data.keys() & {"edges", "links"}:
        raise ValueError("it has no lists called 'nodes' and 'links' or 'edges', and no other JSON is read")
    network = nx.node_link_graph(data | {"multigraph": True}, edges="links" if "links" in data else "edges")
    if len(network) != len(data["nodes"]):
        raise ValueError("its links do not name nodes by their 'id', or two nodes have the same")
    return network


def _xml(data: bytes) -> ET.Element:
    """Entities can expand without bound or read other files, and no graph needs them, or deep nesting."""

    def refuse(name: str, *_: Any) -> None:
        raise ValueError(f"XML entities such as {name!r} are not read")

    parser = expat.ParserCreate()
    parser.EntityDeclHandler = refuse
    parser.Parse(data, True)
    if (root := ET.fromstring(data)).find("/".join("*" * MOST_NESTING)) is not None:
        raise ValueError(f"its elements nest over {MOST_NESTING} deep")
    return root


_READERS: dict[str, Callable[[Any], nx.Graph]] = {
    "GML": _read_gml,
    "GraphML": _read_graphml,
    "GEXF": _read_gexf,
    "Pajek": _read_pajek,
    "node-link JSON": _read_node_link,
}
