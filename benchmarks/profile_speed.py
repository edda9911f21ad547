"""Times the graph profile, and its global statistics against NetworkX.

python benchmarks/profile_speed.py DATA_FOLDER
"""

import argparse
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median

import networkx as nx

from headstart.graphs.graph import Graph
from headstart.graphs.profile import describe
from headstart.graphs.profile.topology import global_statistics
from headstart.graphs.reading import read_graph

COMPARED = "amazon_computers"
PROFILED = ("cora", "amazon_computers", "ogbn_arxiv")
FLOOR = 10
REPEATS = 3

Numbers = dict[str, float]


def networkx_statistics(graph: nx.Graph) -> Numbers:
    return {
        "node_count": len(graph),
        "edge_count": graph.number_of_edges(),
        "density": nx.density(graph),
        "connected_components": nx.number_connected_components(graph),
        "average_degree": fmean(degree for _, degree in graph.degree),
        "average_degree_centrality": fmean(nx.degree_centrality(graph).values()),
        "average_clustering_coefficient": nx.average_clustering(graph),
        "average_eigenvector_centrality": fmean(nx.eigenvector_centrality(graph).values()),
        "degree_assortativity": nx.degree_assortativity_coefficient(graph),
    }


def timed(compute: Callable[..., Numbers], *arguments: object) -> tuple[float, Numbers]:
    """The median seconds of `REPEATS` calls, and the result."""
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        numbers = compute(*arguments)
        seconds.append(time.perf_counter() - start)
    return median(seconds), numbers


def compare(graph: Graph) -> tuple[float, float]:
    """Our seconds and NetworkX's for the same values, each from its own graph type, built beforehand."""
    network = nx.empty_graph(len(graph.ids))
    network.add_edges_from(zip(*(ends.tolist() for ends in graph.adjacency.nonzero()), strict=True))
    our_seconds, ours = timed(global_statistics, graph.adjacency)
    their_seconds, theirs = timed(networkx_statistics, network)
    for name, value in ours.items():
        if not math.isclose(value, theirs[name], rel_tol=1e-9):
            sys.exit(f"{name} is {value}, but NetworkX gives {theirs[name]}")
    return our_seconds, their_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path, help="the folder of .npz graphs")
    folder = parser.parse_args().data_folder
    graphs = {name: read_graph(folder / f"{name}.npz") for name in PROFILED}

    ours, theirs = compare(graphs[COMPARED])
    print("| Graph | Work | headstart (s) | NetworkX (s) | Speed-up |")
    print("|---|---|---|---|---|")
    print(f"| {COMPARED} | Global statistics | {ours:.3f} | {theirs:.2f} | {theirs / ours:.0f}x |")
    for name, graph in graphs.items():
        seconds, _ = timed(describe, graph.adjacency, graph.features, graph.labels)
        print(f"| {name} | Full profile | {seconds:.3f} | | |")
    if theirs < FLOOR * ours:
        sys.exit(f"The speed-up is below the floor of {FLOOR}x")


if __name__ == "__main__":
    main()
