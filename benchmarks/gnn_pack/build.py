"""Build the `gnn` pack: `python benchmarks/gnn_pack/build.py DATA_FOLDER`.

It takes the tasks that are complete in the cache. Others that the pack has stay as they are.
"""

import json
import sys
from pathlib import Path

from cache import CONFIGS, Cache
from graphs import tasks
from stacking import Stacking

from headstart.graphs.catalogue import GNN
from headstart.graphs.dataset import profile_of, task_of
from headstart.graphs.profile import structure_key
from headstart.knowledge.pack import FOLDER, Pack
from headstart.knowledge.records import Dataset, Result, Status

CREDIT = "Measured by the headstart project. Each dataset's attributes credit its authors."
DOMAINS = {
    "blogcatalog": "social",
    "dblp": "coauthor",
    "german_credit": "finance",
    "reddit_jodie": "social",
    "ppi_biogrid": "biology",
    "protein_location": "biology",
    "roads": "transport",
    "twitch": "social",
    "us_counties": "geography",
    "wikipedia_animals": "wikipedia",
}


def dataset(cache, findings, everything):
    task, graph = cache.task, cache.graph
    whole = task.whole()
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
        profile=profile_of(graph) | findings,
    )


def results(cache, stacking):
    """A training that was cut off after its minute counts as complete."""
    task, problem = cache.task, cache.problem
    for place, (config, measures) in enumerate(zip(CONFIGS, stacking.measures, strict=True)):
        scores = {}
        if place in stacking.tested:
            scores["validation"] = problem.validation.gain(stacking.validation[place])
            scores["test"] = cache.test.gain(stacking.tested[place])
            scores["contribution"] = stacking.alone(place)
        yield Result(
            dataset=f"gnn/{task.name}",
            space=GNN.name,
            space_version=GNN.version,
            config=config,
            metric=task.metric,
            status=Status.COMPLETE if scores else Status.FAILED,
            label_budget=len(problem.folds[0][0]),
            cost=round(measures["cost"], 3),
            steps=measures.get("steps"),
            parameters=measures.get("parameters"),
            hardware={"cpu": measures.get("cpu"), "gpu": None, "os": "Linux", "threads": 1},
            run=f"gnn/{task.name}",
            number=place,
            **{name: round(score, 4) for name, score in scores.items()},
        )


def result_of(row):
    return Result(**row | {name: json.loads(row[name]) for name in ("config", "settings", "hardware")})


def main(data):
    everything, datasets, facts = tasks(data), [], []
    for cache in map(Cache, everything):
        if cache.is_complete:
            stacking = Stacking.from_cache(cache)
            datasets.append(dataset(cache, stacking.findings, everything))
            facts += results(cache, stacking)
    measured, earlier = len(datasets), Pack.open(FOLDER / "gnn.parquet")
    staying = {each.fingerprint for each in earlier.datasets} - {each.fingerprint for each in datasets}
    datasets += [each for each in earlier.datasets if each.fingerprint in staying]
    facts += [result_of(row) for row in earlier.table().to_pylist() if row["dataset"] in staying]
    datasets.sort(key=lambda each: each.name)  # A graph is recognised as the first with its structure.
    # The version is the number of results, which only grows.
    pack = Pack(FOLDER / "gnn.parquet", len(facts), GNN.name, GNN.version, CREDIT, tuple(datasets))
    pack.write(facts)
    print(f"{len(facts):,} results. The cache has {measured} of {len(everything)} tasks.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
