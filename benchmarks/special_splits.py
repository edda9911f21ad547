"""How often ordinary graphs get a special split, or a warning that rests on one. Nothing is trained.

    python benchmarks/special_splits.py DATA/graphs --out benchmarks/results/special_splits.csv

Each graph is taken as it is, without its published split, and with 50%, 10% and 2% of its labels kept at
random. Wherever something fires, the evidence is printed, counted by other means than the product's.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from headstart import read_graph
from headstart.graphs.graph import in_id_order
from headstart.graphs.split import split_nodes


def variants(graph):
    if graph.split is not None:
        yield "published split", graph
    yield "all labels", replace(graph, split=None)
    for seed, share in enumerate((0.5, 0.1, 0.02)):
        kept = np.random.default_rng(seed).random(len(graph.ids)) < share
        yield f"{share:.0%} at random", replace(graph, split=None, labels=np.where(kept, graph.labels, -1))


def evidence(graph):
    labelled = graph.labels >= 0
    rows = sparse.csr_array(graph.features[labelled]).tolil()
    copies = pd.Series([str(row) for row in zip(rows.rows, rows.data, strict=True)]).duplicated(keep=False)
    component = csgraph.connected_components(graph.adjacency)[1][labelled]
    pure = pd.Series(graph.labels[labelled]).groupby(component).transform("nunique") == 1
    degree = np.diff(graph.adjacency.indptr)
    text = f"{copies.mean():.1%} have an equal row; {pure.mean():.0%} are in a component of one class"
    if labelled.all():
        return text
    return f"{text}; median degree {np.median(degree[labelled]):g} against {np.median(degree[~labelled]):g}"


def rows_of(file):
    for labels, graph in variants(in_id_order(read_graph(file))[0]):
        started = time.perf_counter()
        split = split_nodes(graph)
        seconds = time.perf_counter() - started
        fired = "; ".join(
            filter(None, [split.groups.reason, *(split.shift.differences if split.shift else ())])
        )
        yield {
            "graph": file.stem,
            "labels": labels,
            "seconds": round(seconds, 2),
            "fired": fired,
            "evidence": evidence(graph) if fired else "",
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    rows = pd.DataFrame([row for file in sorted(options.folder.glob("*.npz")) for row in rows_of(file)])
    rows.to_csv(options.out, index=False)
    print(rows[rows["fired"] != ""].to_string(index=False))
    print((rows["fired"] != "").groupby(rows["labels"]).agg(fired="sum", of="count"))


if __name__ == "__main__":
    main()
