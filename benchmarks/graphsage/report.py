"""The study's tables, its plot and the pack. From `benchmarks/`: `python -m graphsage.report DATA_FOLDER`."""

import csv
import sys
from pathlib import Path

import numpy as np
from graphsage.cases import METRIC, cases, lines
from graphsage.study import SEARCHES, STANDARD, TRANSFER
from matplotlib import pyplot
from scipy import stats

from headstart import profile, read_graph
from headstart.graphs.models.graphsage import SageSpace
from headstart.graphs.profile import structure_key
from headstart.knowledge.pack import FOLDER, Pack
from headstart.knowledge.records import Dataset, Result
from headstart.supervised.parts import Part

METHODS, SHOWN = (*STANDARD, *TRANSFER), 30
# The paper's Tables 2 and 3, in the order of `METHODS`.
PUBLISHED = {
    "cora": (85.60, 84.91, 87.47, 86.59, 83.51, 87.27),
    "citeseer": (71.46, 70.46, 71.72, 72.36, 70.89, 70.95),
    "squirrel": (36.59, 36.05, 35.44, 37.55, 35.49, 37.69),
    "pubmed": (85.15, 84.57, 88.25, 86.43, 85.96, 88.07),
    "dblp": (80.51, 79.96, 81.18, 80.85, 80.88, 81.23),
    "amazon_computers": (69.73, 59.99, 89.45, 80.47, 74.28, 90.23),
}
HARDWARE = {"cpu": "AMD EPYC", "gpu": None, "os": "Linux", "threads": 1}
CREDIT = "Measured by the headstart project. Each dataset's attributes credit its authors."


def outcomes(case, what):
    """(repeats, methods, trials + 1): the score of the choice after each trial, and last of the final one."""
    scores = np.array([100 * row[what] for row in case.trained.values()])
    found = {(s["repeat"], s["method"]): s["choices"] for s in lines(SEARCHES) if s["graph"] == case.name}
    whole = [r for r in range(case.repeats) if all((r, method) in found for method in METHODS)]
    steps = [*range(SHOWN), 10**6]
    return np.array(
        [[scores[np.take(found[r, method], steps, mode="clip")] for method in METHODS] for r in whole]
    )


def tables(everything):
    print(f"| Graph | Repeats | {' | '.join(METHODS)} |")
    for case in everything:
        final, paper = outcomes(case, "test")[..., -1], [*(f" ({x:.1f})" for x in PUBLISHED[case.name]), ""]
        spreads = (
            [f" ± {x:.1f}" for x in final.std(axis=0, ddof=1)] if len(final) > 1 else [""] * len(METHODS)
        )
        cells = (
            f"{mean:.1f}{spread}{theirs}"
            for mean, spread, theirs in zip(final.mean(axis=0), spreads, paper, strict=True)
        )
        print(f"| {case.name} | {len(final)} | {' | '.join(cells)} |")
    for what in "test", "validation":
        ranks = [stats.rankdata(-outcomes(case, what)[..., -1].mean(axis=0)) for case in everything]
        cells = (
            f"{mean:.2f} ± {error:.2f}"
            for mean, error in zip(np.mean(ranks, axis=0), stats.sem(ranks), strict=True)
        )
        print(f"| Mean rank, {what} | | {' | '.join(cells)} |")
    trials = ([len(s["trials"]) for s in lines(SEARCHES) if s["method"] == method] for method in METHODS)
    print(f"| Trials | | {' | '.join(f'{np.mean(each):.0f}' for each in trials)} |")
    hours = sum(row["cost"] for case in everything for row in case.trained.values()) / 3600
    print(f"{sum(len(case.trained) for case in everything):,} configs, {hours:.1f} hours")


def plot(everything):
    figure, axes = pyplot.subplots(1, 2, figsize=(9, 3.2), layout="constrained", sharey=True)
    for axis, what in zip(axes, ("validation", "test"), strict=True):
        ranks = [stats.rankdata(-outcomes(case, what), axis=1).mean(axis=0) for case in everything]
        for method, curve in zip(METHODS, np.mean(ranks, axis=0), strict=True):
            axis.plot(
                range(1, SHOWN + 1), curve[:-1], label=method, linewidth=2.5 if method in TRANSFER else 1
            )
        axis.set(xlabel="trials", title=f"mean rank by {what} macro-F1")
    axes[0].invert_yaxis()
    axes[1].legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    figure.savefig(Path(__file__).parents[2] / "docs/images/ranks.png", dpi=100)


def build_pack(everything, data):
    with (data / "graphs/INDEX.csv").open() as file:
        index = {row["name"]: row for row in csv.DictReader(file)}
    datasets, results = [], []
    for case in everything:
        about, name = index[case.name], f"graphsage/{case.name}"
        attributes = {"task": "node classification", "modality": "graph", "heterogeneity": "homogeneous"}
        datasets.append(
            Dataset(
                name=case.name,
                fingerprint=name,
                family=about["family"],
                invariants=structure_key(read_graph(data / f"graphs/{case.name}.npz").adjacency),
                description=about["domain"] + "; sampled down" * bool(case.most_nodes),
                attributes=attributes | {"domain": about["domain"], "credit": about["citation"]},
                profile=profile(case.graph),
            )
        )
        shared = {"dataset": name, "run": name, "space": SageSpace.name, "space_version": SageSpace.version}
        shared |= {"settings": case.settings, "metric": METRIC, "hardware": HARDWARE, "seed": 0}
        shared["label_budget"] = int((case.graph.split == Part.TRAIN).sum())
        for number, row in enumerate(case.trained.values()):
            results.append(Result(**shared, **row | {"config": case.config(row["config"])}, number=number))
    # The version is the number of results, which only grows.
    Pack(
        FOLDER / "graphsage.parquet", len(results), SageSpace.name, SageSpace.version, CREDIT, tuple(datasets)
    ).write(results)


if __name__ == "__main__":
    build_pack(graphs := cases(Path(sys.argv[1])), Path(sys.argv[1]))
    tables(graphs)
    plot(graphs)
