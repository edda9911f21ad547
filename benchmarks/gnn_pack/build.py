"""Build the `gnn` pack from the complete tasks: `python benchmarks/gnn_pack/build.py DATA_FOLDER`."""

import sys
from pathlib import Path

from collect import HERE, lines
from graphs import tasks

from headstart.graphs.catalogue import GNN
from headstart.graphs.dataset import profile_of, task_of
from headstart.graphs.profile import structure_key
from headstart.knowledge.pack import FOLDER, Pack
from headstart.knowledge.records import Dataset, Result, Status, key
from headstart.supervised.parts import Part

HARDWARE = {"cpu": "AMD EPYC", "gpu": None, "os": "Linux", "threads": 1}
CREDIT = "Measured by the headstart project. Each dataset's attributes credit its authors."
DOMAINS = {
    "blogcatalog": "social",
    "dblp": "coauthor",
    "ppi_biogrid": "biology",
    "protein_location": "biology",
    "roads": "transport",
    "twitch": "social",
    "us_counties": "geography",
    "wikipedia_animals": "wikipedia",
}


def dataset(task, graph, data, everything):
    whole = task.whole(data)
    sampled = len(graph.ids) < len(whole.ids)
    changes = [f"{task.budget} labels", *["features removed"] * task.stripped, *["sampled down"] * sampled]
    domain = task.about.get("domain") or DOMAINS[task.about["family"]]
    return Dataset(
        name=task.graph + "_featureless" * task.stripped,
        fingerprint=f"gnn/{task.name}",
        family=task.about["family"],
        invariants=structure_key(whole.adjacency),
        description=f"{domain}; {', '.join(changes)}",
        attributes={
            "task": task_of(graph),
            "modality": "graph",
            "heterogeneity": "homogeneous",
            "domain": domain,
            "credit": task.about.get("citation") or task.about["credit"],
            # Naming any graph of a family excludes it, also one that is not measured.
            "aliases": sorted({t.graph for t in everything if t.about["family"] == task.about["family"]}),
        },
        profile=profile_of(graph),
    )


def results(task, graph, rows):
    for number, row in enumerate(rows):
        measures = {name: row.get(name) for name in ("validation", "test", "cost")}
        counts = {name: round(row.get(name, 0)) or None for name in ("steps", "parameters")}
        yield Result(
            dataset=f"gnn/{task.name}",
            space=GNN.name,
            space_version=GNN.version,
            config=row["config"],
            metric=task.metric,
            status=Status.FAILED if row.get("diverged") else Status.COMPLETE,
            label_budget=int((graph.split == Part.TRAIN).sum()),
            hardware=HARDWARE,
            run=f"gnn/{task.name}",
            number=number,
            **measures,
            **counts,
        )


def main(data):
    shared, everything, datasets, facts = set(map(key, lines(HERE / "configs.jsonl"))), tasks(data), [], []
    for task in everything:
        rows = lines(HERE / "results" / f"{task.name}.jsonl")
        if shared <= {key(row["config"]) for row in rows}:
            graph = next(task.splits(task.read(data)))
            datasets.append(dataset(task, graph, data, everything))
            facts += results(task, graph, rows)
    # The version is the number of results, which only grows.
    pack = Pack(FOLDER / "gnn.parquet", len(facts), GNN.name, GNN.version, CREDIT, tuple(datasets))
    pack.write(facts)
    print(f"{len(facts):,} results on {len(datasets)} of {len(everything)} tasks")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
