"""Build the `gnn` pack from the complete tasks: `python benchmarks/gnn_pack/build.py DATA_FOLDER`."""

import sys
from pathlib import Path

from collect import HERE, lines, metric_of
from graphs import tasks

from headstart import read_graph
from headstart.graphs.dataset import profile_of
from headstart.supervised.predictions import Part
from headstart.graphs.profile import structure_key
from headstart.graphs.models.gnn import GnnSpace
from headstart.knowledge.pack import FOLDER, Pack
from headstart.knowledge.records import Dataset, Result, Status, key

HARDWARE = {"cpu": "AMD EPYC", "gpu": None, "os": "Linux", "threads": 1}
CREDIT = "Measured by the headstart project. Each dataset's attributes credit its authors."


def dataset(task, graph, data, everything):
    whole = read_graph(data / "graphs" / f"{task.graph}.npz")
    sampled = len(graph.ids) < len(whole.ids)
    changes = [f"{task.budget} labels", *["features removed"] * task.stripped, *["sampled down"] * sampled]
    return Dataset(
        name=task.graph + "_featureless" * task.stripped,
        fingerprint=f"gnn/{task.name}",
        family=task.about["family"],
        invariants=structure_key(whole.adjacency),
        description=f"{task.about['domain']}; {', '.join(changes)}",
        attributes={
            "task": "node classification",
            "modality": "graph",
            "heterogeneity": "homogeneous",
            "domain": task.about["domain"],
            "credit": task.about["citation"],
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
            space=GnnSpace.name,
            space_version=GnnSpace.version,
            config=row["config"],
            metric=metric_of(task),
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
    pack = Pack(FOLDER / "gnn.parquet", len(facts), GnnSpace.name, GnnSpace.version, CREDIT, tuple(datasets))
    pack.write(facts)
    print(f"{len(facts):,} results on {len(datasets)} of {len(everything)} tasks")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
