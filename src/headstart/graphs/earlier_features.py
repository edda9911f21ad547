"""Going on with a search that began in run folder format 2, whose trials knew fewer features."""

from dataclasses import replace
from pathlib import Path

from headstart.graphs.dataset import fingerprint_of
from headstart.graphs.graph import Graph, in_id_order
from headstart.graphs.reading import read_like
from headstart.graphs.split import split_nodes
from headstart.runs.folder import has_job, read_job

_OF_FORMAT_2 = "scaling", "edge_scaling", "nodes", "edges", "weight", "references", "edges_per_node"


def as_begun(graph: Graph, out: Path | None) -> Graph:
    """The graph without text, dates and activity, if that is what the folder's search has trained on."""
    encoding = graph.layout.get("encoding", {})
    has_more = any(encoding.get(part) for part in ("derived", "bags"))
    if not (out and has_job(out) and graph.raw and has_more):
        return graph
    layout = {**graph.layout, "encoding": {part: encoding[part] for part in _OF_FORMAT_2 if part in encoding}}
    plain = read_like(layout, graph)
    plain = replace(plain, name=graph.name, labels=graph.labels, split=graph.split, reading=graph.reading)
    ordered = in_id_order(plain)[0]
    return (
        plain
        if fingerprint_of(ordered, split_nodes(ordered)) == read_job(out).get("data or split")
        else graph
    )
