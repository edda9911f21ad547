"""How often the warnings about input fire on ordinary data: `python benchmarks/input_alarms.py DATA`.

Each table, and each graph's nodes, are parted at random into 70% that stand for training and 30% that are
compared with them. Each table also serves as nodes, of which 30% have a random label. No model is trained.
Every warning is printed, so that it can be judged.
"""

import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from headstart import InputError, read_graph
from headstart.clustering.columns import read_columns
from headstart.clustering.options import Options
from headstart.graphs.leaks import find_leaks
from headstart.graphs.reading import read_like
from headstart.options import ClusterOptions
from headstart.tables.drift import check_drift
from headstart.tables.formats import read_table

TASK_KINDS = "text", "fraud", "mixed"


def drift(faults):
    """The warnings, the share of rows that are marked, and whether prediction would be refused."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        marks = check_drift(faults, force=True)
    found = [("drift", str(each.message)) for each in caught]
    try:
        with warnings.catch_warnings(action="ignore"):
            check_drift(faults, force=False)
    except InputError as error:
        found.append(("refused", str(error)))
    return found, np.mean(marks["warning"] != "") if marks else 0.0


def of_table(file):
    frame = pd.read_parquet(file) if file.suffix == ".parquet" else pd.read_csv(file)
    frame = frame.drop(columns="label", errors="ignore")
    fitted = np.random.default_rng(0).random(len(frame)) < 0.7
    whole, part = (
        read_columns(read_table(rows.reset_index(drop=True)), Options.check(ClusterOptions()))
        for rows in (frame, frame[fitted])
    )
    found, share = drift(
        part.plan.read(read_table(frame[~fitted].reset_index(drop=True), part.plan.schema))[1]
    )
    return [*(("sentinel", warning) for warning in whole.warnings), *found, *as_nodes(frame)], share


def as_nodes(frame):
    rng, nodes = np.random.default_rng(0), frame.reset_index(drop=True).add_prefix("the ")
    labels = np.where(rng.random(len(nodes)) < 0.3, rng.integers(2, size=len(nodes)), -1)
    edges = pd.DataFrame({"source": "n" + nodes.index.astype(str), "target": "n0"})
    graph = read_graph(edges, nodes=nodes.assign(node=edges["source"]), labels=labels, id="node")
    return [("unlabelled", warning) for warning in find_leaks(graph, np.flatnonzero(labels >= 0)).warnings]


def of_graph(graph):
    found = [("reading", warning) for warning in graph.reading.warnings]
    found += [("leak", warning) for warning in find_leaks(graph, np.flatnonzero(graph.labels >= 0)).warnings]
    nodes, matrix = graph.raw.tables.get("nodes"), graph.raw.graph and graph.raw.graph.matrix
    if nodes is None and matrix is None:
        return found, 0.0
    rows = nodes.rows if nodes else matrix.shape[0]
    fitted = np.random.default_rng(0).random(rows) < 0.7
    frame = nodes and pd.DataFrame(
        {c.name: c.cells.to_pandas() for c in nodes.columns if c.name in graph.feature_names}
    )
    if frame is not None and frame.empty:
        return found, 0.0
    parts = [frame[mask].reset_index(drop=True) if nodes else matrix[mask] for mask in (fitted, ~fitted)]
    edges = pd.DataFrame({"source": [0], "target": [1]})
    new = read_like(read_graph(edges, nodes=parts[0]).layout, edges, nodes=parts[1])
    more, share = drift(new.reading.faults)
    return [*found, *more], share


def graphs(data):
    for file in sorted(data.glob("graphs/*.npz")):
        yield file.stem, read_graph(file)
    index = pd.read_csv(data / "tasks/INDEX.csv")
    for task in index[index["kind"].isin(TASK_KINDS)].itertuples():
        folder = data / "tasks" / task.kind / task.name
        yield (
            task.name,
            read_graph(folder / "edges.parquet", nodes=folder / "nodes.parquet", label=task.target),
        )


def main(data):
    tables = [*sorted(data.glob("tables/**/*.parquet")), *sorted(data.glob("segments/*.csv.gz"))]
    groups = {
        "tables": ((file.name, of_table(file)) for file in tables),
        "graphs": ((name, of_graph(graph)) for name, graph in graphs(data)),
    }
    for group, results in groups.items():
        counts, shares = Counter(), []
        for name, (found, share) in results:
            counts.update({kind for kind, _ in found})
            shares.append(share)
            for kind, warning in found:
                print(f"{name}: {kind}: {warning}")
        print(f"{len(shares)} {group}, with warnings of each kind: {dict(counts)}.")
        print(f"Rows marked: {np.mean(shares):.2%} on average, and at most {max(shares):.1%}.\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
