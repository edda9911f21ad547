"""Writes samples of the formats of whichever headstart is imported: `python samples.py FOLDER [NAME]...`.

A sample is a folder with `run/`, new input, and `calls.json`. That lists arguments for `predictions`, each
with the file of what the writing version answered. All data is invented. The name `store` writes a store.
"""

import json
import shutil
import sqlite3
import sys
import warnings
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from test_formats import predictions

from headstart import AutoClusterer, KnowledgeGraph, NodeClassifier, read_graph

LINEAR = {"model": "linear", "hops": 1}
NETWORK = {"model": "network", "propagation": "directed", "depth": 1, "width": 32, "structure": True}
BOOSTED = {"model": "boosted", "hops": 1, "leaves": 4, "labels": True}
SPREADING = {"model": "label-propagation"}
FITTED_ON = "table.csv", "edges.csv", "nodes.csv", "nodes.arff", "graph.npz"


def fit(graph, *configs):
    members = [{"space": "gnn", "config": c, "settings": {}, "share": 1 / len(configs)} for c in configs]
    NodeClassifier(config={"members": members}, store="none").fit(graph, out="run")


def leaning(rng, groups, words):
    """For each row one of its group's words, or one time in five any group's."""
    chosen = np.where(rng.random(len(groups)) < 0.2, rng.integers(len(words), size=len(groups)), groups)
    return [rng.choice(words[group]) for group in chosen]


def with_gaps(rng, values, gaps, share=0.08):
    return [rng.choice(gaps) if rng.random() < share else str(value) for value in values]


def customers(rng, rows, first_id):
    groups = np.arange(rows) % 3
    return pd.DataFrame(
        {
            "customer_id": [f"C{first_id + row}" for row in range(rows)],
            "age": with_gaps(rng, rng.normal(30 + 9 * groups, 6).round(1), [""]),
            "spend": with_gaps(rng, rng.normal(200 + 60 * groups, 45).round(2), ["-999"]),
            "visits": rng.poisson(3 + 3 * groups),
            "region": leaning(rng, groups, [["North", "north", "NORTH"], ["NA", "South"], ["?", "None", ""]]),
            "plan": leaning(rng, groups, [["basic", "Basic"], ["plus", "unknown"], ["pro", "n/a"]]),
            "member": leaning(rng, groups, [["yes"], ["no"], ["no", "Yes"]]),
        }
    )


def mixed_table(rng):
    customers(rng, 120, 100).to_csv("table.csv", index=False)
    customers(rng, 150, 500).to_csv("new.csv", index=False)
    AutoClusterer().fit("table.csv", out="run")
    return [{"data": "new.csv"}]


def missing_word(rng):
    for name, rows, first_id in ("table.csv", 120, 100), ("new.csv", 150, 500):
        table = customers(rng, rows, first_id)
        table["visits"] = with_gaps(rng, table["visits"], ["unknown"])
        table.to_csv(name, index=False)
    AutoClusterer(missing=["unknown", -999], id="customer_id").fit("table.csv", out="run")
    return [{"data": "new.csv"}]


def array(rng):
    points = rng.normal(size=(200, 3)) * [1, 10, 0.1] + np.outer(np.arange(200) % 3, [3, 25, 0.2])
    points[rng.random(points.shape) < 0.03] = np.nan
    np.save("new.npy", points[100:])
    pd.DataFrame(points[100:]).round(3).to_csv("new.csv", index=False, header=False)
    AutoClusterer().fit(points[:100], out="run")
    return [{"data": "new.npy"}, {"data": "new.csv"}]


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


def decimal_commas(rng):
    for name, rows in ("table.csv", 90), ("new.csv", 100):
        groups = np.arange(rows) % 3
        table = {
            "Umsatz": map(german, rng.normal(900 + 500 * groups, 200)),
            "Quote": map(german, rng.normal(1 + groups, 0.4)),
            "Ort": leaning(rng, groups, [["Köln"], ["Gießen"], ["München"]]),
        }
        pd.DataFrame(table).to_csv(name, sep=";", index=False)
    AutoClusterer().fit("table.csv", out="run")
    return [{"data": "new.csv"}]


def links(rng, size):
    """(m, 2) positions. Most edges join nodes whose positions are both even or both odd."""
    sources = np.repeat(np.arange(size), 3)
    steps = 2 * rng.integers(1, size // 2, len(sources)) + (rng.random(len(sources)) < 0.2)
    return np.column_stack([sources, (sources + steps) % size])


def people(rng, ids):
    """A node table, and an edge table among its ids."""
    groups = np.arange(len(ids)) % 2
    nodes = pd.DataFrame({"id": ids, "size": rng.normal(groups, 1).round(2)})
    nodes["label"] = with_gaps(rng, np.array(["even", "odd"])[groups], [""], share=0.2)
    return nodes, pd.DataFrame(np.array(ids)[links(rng, len(ids))], columns=["source", "target"])


def write_graph(nodes, edges, known=50, **options):
    """The first nodes are the graph to fit, and all of them are the new one."""
    among = edges.iloc[:, :2].isin(nodes["id"][:known].tolist()).all(axis=1)
    nodes[:known].to_csv("nodes.csv", index=False, **options)
    edges[among].to_csv("edges.csv", index=False, **options)
    nodes.drop(columns="label").to_csv("new_nodes.csv", index=False, **options)
    edges.to_csv("new_edges.csv", index=False, **options)
    return {"data": "new_edges.csv", "nodes": "new_nodes.csv"}


NAMES = [f"n{position}" for position in range(60)]


def node_columns(rng):
    nodes, edges = people(rng, range(1, 61))
    groups = np.arange(60) % 2
    nodes["age"] = with_gaps(rng, rng.normal(40 + 8 * groups, 9).round(1), ["", "NA", "?"], share=0.15)
    nodes["income"] = np.exp(rng.normal(8 + groups, 2)).round(2)
    nodes["member"] = with_gaps(rng, leaning(rng, groups, [["yes", "Yes"], ["no"]]), [""])
    nodes["region"] = leaning(rng, groups, [["North", "north", "NORTH", "?"], ["South", "NA", "None", ""]])
    nodes["genotype"] = leaning(rng, groups, [["AA", "Aa", "BB"], ["aa", "Bb"]])
    nodes["vector"] = [str(row.round(2).tolist()) for row in rng.normal(groups[:, None], 1, (60, 3))]
    nodes["words"] = [
        str(sorted({*rng.integers(4 * g, 8 + 4 * g, rng.integers(1, 5)).tolist()})) for g in groups
    ]
    nodes["ward"] = leaning(rng, groups, [[1, 5], [2, 9]])
    nodes["country_id"] = leaning(rng, groups, [[10, 30], [20, 40]])
    edges.columns = ["user_id", "product_id"]
    edges["weight"] = rng.integers(1, 6, len(edges))
    edges["amount"] = rng.gamma(2, 20, len(edges)).round(2)
    edges["relation"] = rng.integers(1, 5, len(edges))
    call = write_graph(nodes, edges)
    frame = pd.read_csv("nodes.csv", keep_default_na=False, na_values=[""]).astype({"ward": "category"})
    fit(read_graph("edges.csv", nodes=frame, source="user_id", target="product_id"), LINEAR)
    return [call, call | {"categorical": ["ward"]}]


def arff(rng):
    nodes, edges = people(rng, NAMES)
    nodes["ward"] = with_gaps(rng, leaning(rng, np.arange(60) % 2, [[1, 5], [2, 9]]), ["?"])
    nodes["label"] = nodes["label"].replace("", "?")
    write_graph(nodes, edges)
    kinds = {"id": "string", "size": "numeric", "label": "{even,odd}", "ward": "{1,2,5,9}"}
    head = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    for name, rows in ("nodes.arff", 50), ("new_nodes.arff", 60):
        cells = nodes[:rows].to_csv(index=False, header=False)
        Path(name).write_text(f"@relation people\n{head}@data\n{cells}")
    Path("new_nodes.csv").unlink()
    fit(read_graph("edges.csv", nodes="nodes.arff"), LINEAR)
    return [{"data": "new_edges.csv", "nodes": "new_nodes.arff"}]


def graph_decimal_commas(rng):
    nodes, edges = people(rng, NAMES)
    nodes["Umsatz"] = [german(number) for number in rng.normal(900 + 400 * (np.arange(60) % 2), 300)]
    edges["weight"] = rng.uniform(0.5, 3, len(edges)).round(2)
    call = write_graph(nodes, edges, sep=";", decimal=",")
    fit(read_graph("edges.csv", nodes="nodes.csv"), LINEAR)
    return [call]


def ensemble(rng):
    nodes, edges = people(rng, NAMES)
    nodes["split"] = np.where(nodes["label"] == "", "", rng.choice(["train", "train", "val", "test"], 60))
    call = write_graph(nodes, edges)
    Path("new_labels.csv").write_text("id,label\nn52,even\nn55,odd\nn57,odd\n")
    network = NETWORK | {"adjacency": True, "labels": True}
    fit(read_graph("edges.csv", nodes="nodes.csv"), network, BOOSTED, SPREADING)
    return [call, call | {"labels": "new_labels.csv"}]


def featureless(rng):
    nodes, edges = people(rng, NAMES)
    write_graph(nodes[["id", "label"]], edges)
    Path("new_nodes.csv").unlink()
    fit(read_graph("edges.csv", labels="nodes.csv"), LINEAR)
    return [{"data": "new_edges.csv"}]


def npz(rng):
    for name, size in ("graph.npz", 50), ("new.npz", 60):
        groups = np.arange(size) % 2
        x = np.column_stack([rng.normal(groups, 1), rng.normal(100, 30, size), rng.random(size) < 0.3])
        np.savez_compressed(name, edge_index=links(rng, size).T, x=x.astype(np.float32), y=groups)
    fit(read_graph("graph.npz"), LINEAR)
    return [{"data": "new.npz"}]


def write_run(make, sample):
    sample.mkdir(parents=True)
    with chdir(sample):
        calls = make(np.random.default_rng(0))
        shutil.rmtree("run/search", ignore_errors=True)
        for unneeded in "run/report.html", *Path("run").glob("*.lock"), *FITTED_ON:
            Path(unneeded).unlink(missing_ok=True)
    write_calls(sample, calls)


def write_calls(sample, calls):
    calls = [call | {"expected": f"expected_{number}.csv"} for number, call in enumerate(calls, 1)]
    for call in calls:
        predictions(sample, call).to_csv(sample / call["expected"], index=False, float_format="%.6f")
    (sample / "calls.json").write_text(json.dumps(calls, indent=1) + "\n")


def write_store(dump):
    """A fit, a clustering and three results of the user's own space."""
    rng = np.random.default_rng(0)
    with TemporaryDirectory() as folder, chdir(folder):
        write_graph(*people(rng, NAMES))
        graph = read_graph(Path("edges.csv").rename("people.csv"), nodes="nodes.csv")
        NodeClassifier(config={"space": "gnn", "config": NETWORK}, store="store").fit(graph)
        customers(rng, 60, 100).to_csv("customers.csv", index=False)
        AutoClusterer(store="store").fit("customers.csv")
        for depth, error in (2, 0.3), (4, 0.1), (8, 0.2):
            result = {"config": {"depth": depth}, "metric": "error", "direction": "min", "score": error}
            KnowledgeGraph("store").add_result(space="xgb", dataset="heart", **result)
        with closing(sqlite3.connect("store")) as connection:
            dump.write_text("\n".join(connection.iterdump()) + "\n")


TABLES = mixed_table, missing_word, array, decimal_commas
GRAPHS = node_columns, arff, graph_decimal_commas, ensemble, featureless, npz

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    root = Path(sys.argv[1]).resolve()
    for maker in *TABLES, *GRAPHS:
        if maker.__name__ in sys.argv[2:] or not sys.argv[2:]:
            write_run(maker, root / maker.__name__)
    if "store" in sys.argv[2:]:
        write_store(root / "store.sql")
