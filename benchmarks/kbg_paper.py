"""The KBG paper's tables and figures: `python benchmarks/kbg_paper.py DATA_FOLDER`.

It prints the tables of `docs/kbg-paper.md`, and draws its figures in `docs/images`. Then it scores each
similarity measure on our own packs.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from kbg_data import NAMES, print_table, published, unseen
from matplotlib import pyplot
from scipy import stats

from headstart import KnowledgeGraph, profile, recommend
from headstart.api.catalogue import subject
from headstart.graphs.models.cells import CellSpace
from headstart.graphs.profile import KBG_STATISTICS
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import key
from headstart.transfer import evaluation
from headstart.transfer.measures import measures
from headstart.transfer.relevance import relevance
from headstart.transfer.similarity import similarity

IMAGES = Path(__file__).parents[1] / "docs/images"
MEASURES, SEEDS, TAUS = measures(KBG_STATISTICS), 100, (0.95, 0.97, 0.98, 0.99)
TABLE_2 = {
    "KBG": (82.53, 69.20, 76.53, 89.32, 90.34, 90.37, 76.61, 71.68),
    "Kendall": (67.73, 69.20, 71.80, 88.56, 91.56, 88.90, 76.85, 71.49),
    "Overlap": (79.36, 67.30, 71.80, 88.56, 89.95, 90.37, 76.85, 71.68),
    "Random": (77.87, 66.64, 74.16, 81.78, 90.59, 89.04, 76.61, 68.93),
    "Evolution": (78.23, 66.40, 72.88, 87.03, 88.07, 87.30, 77.56, 68.28),
    "GCN": (80.97, 69.90, 77.46, 88.65, 90.85, 89.44, 83.16, 71.08),
    "GAT": (80.83, 70.70, 75.93, 88.72, 89.47, 89.93, 81.35, 71.24),
    "SAGE": (79.47, 66.13, 75.50, 87.81, 91.43, 88.29, 81.46, 70.78),
    "GIN": (79.77, 63.30, 76.74, 81.08, 86.67, 87.37, 73.95, 61.33),
    "ChebNet": (79.40, 67.03, 75.13, 89.50, 89.75, 86.65, 79.10, 70.87),
    "ARMA": (78.33, 66.20, 75.00, 89.87, 88.88, 86.55, 78.47, 70.87),
    "k-GNN": (78.06, 30.97, 75.38, 83.81, 88.98, 86.45, 76.31, 63.18),
    "RL": (73.44, 65.35, 75.44, 86.17, 88.15, 89.48, 77.70, 68.00),
    "GNAS": (78.55, 63.25, 73.04, 86.04, 89.54, 87.27, 70.96, 69.94),
    "Auto-GNN": (78.58, 65.60, 76.07, 89.06, 89.26, 89.34, 77.49, 70.62),
    "GPT4GNAS": (78.50, 67.46, 73.89, 89.26, 89.44, 89.12, 77.21, 68.98),
    "GHGNAS": (79.13, 67.35, 74.90, 89.15, 88.94, 89.42, 77.04, 69.66),
    "DesiGNN-init": (80.31, 69.20, 76.60, 89.64, 92.10, 91.19, 82.20, 71.50),
}
TABLE_4 = {
    1: TABLE_2["KBG"],
    2: (79.16, 68.40, 75.63, 89.57, 92.05, 91.19, 83.39, 70.33),
    3: (79.63, 68.73, 76.46, 89.45, 92.11, 91.48, 81.02, 71.09),
}
TABLE_10 = {
    "l1": (0.452, 0.126, 0.003, 0.020, 0.013, 0.310, 0.025, 0.014),
    "l2": (0.498, 0.064, 0.012, 0.007, 0.040, 0.328, 0.036, 0.012),
    "kbg": (0.435, 0.340, 0.004, 0.025, 0.002, 0.252, 0.043, 0.027),
    "pagerank": (0.853, 0.768, 0.278, 0.340, 0.344, 0.316, 0.485, 0.493),
}
TABLE_11 = {"computers": 0.735902, "photo": 0.724709, "citeseer": 0.69855, "pubmed": 0.698388, "cs": 0.688489}
TABLE_11 |= {"physics": 0.665778, "arxiv": 0.647834}
SAMPLES = {"ImageNet16-120": "imagenet16_120", "cifar10": "cifar10", "cifar100": "cifar100"}
TABLE_12 = (1, 0.177, 0.312), (0.177, 1, 0.511), (0.312, 0.511, 1)


def alike(sources, name, measure="kbg"):
    """The paper scales the statistics over all nine graphs, and only then leaves Proteins out."""
    target, others = unseen(sources, name)
    (proteins,) = sources.where(lambda source: source.dataset.name == "proteins")
    return target, others, MEASURES[measure](target, [*others, proteins])[:-1]


def retrieved(sources, name, measure="kbg", count=1):
    target, others, values = alike(sources, name, measure)
    nearest = np.argsort(-values, kind="stable")[:count]
    ranked = relevance(replace(others, items=tuple(others.items[i] for i in nearest)), values[nearest])
    return 100 * target.scores[target.rows == np.nanargmax(ranked)].item()


def searched(sources, name):
    """Mean best scores of random search and regularised evolution (Real et al. 2019), at 1 and 30 trials."""
    target, space, rng = unseen(sources, name)[0], CellSpace(), np.random.default_rng(0)
    scores = {sources.keys[row]: 100 * score for row, score in zip(target.rows, target.scores, strict=True)}

    def evolve(population=10, tournament=3):
        history = [sources.config(row) for row in rng.choice(target.rows, population)]
        while len(history) < 30:
            parent = max(
                rng.choice(history[-population:], tournament), key=lambda config: scores[key(config)]
            )
            parameter = space.parameters[rng.integers(len(space.parameters))]
            child = {**parent, parameter.name: parameter.domain.draw(rng)}
            if len(set(child.values()) - {"skip"}) > 1 and (child := space.canonical(child)) != parent:
                history.append(child)
        return [scores[key(config)] for config in history]

    runs = 100 * rng.choice(target.scores, (SEEDS, 30)), [evolve() for _ in range(SEEDS)]
    return np.maximum.accumulate(runs, axis=2).mean(axis=1)[:, [0, -1]].ravel()


def graph_tables(sources):
    labels = (
        f"{method}, {trials}" for method in ("Random", "Evolution") for trials in ("1 trial", "30 trials")
    )
    rows = {
        label: [retrieved(sources, n, label.lower()) for n in NAMES]
        for label in ("KBG", "Kendall", "Overlap")
    }
    rows |= zip(labels, np.transpose([searched(sources, name) for name in NAMES]), strict=True)
    print_table("Table 2", rows | {f"{label}, published": values for label, values in TABLE_2.items()})
    rows = {}
    for measure in *TABLE_10, "ranks":
        pairs = [alike(sources, name, measure) for name in NAMES]
        truths = [
            np.array([evaluation.transferability(other, target) for other in others])
            for target, others, _ in pairs
        ]
        rows[measure] = [
            evaluation.rls(values, truth) for (*_, values), truth in zip(pairs, truths, strict=True)
        ]
        rows |= {f"{measure}, published": TABLE_10[measure]} if measure in TABLE_10 else {}
        rows[f"{measure}, rank correlation"] = [
            stats.spearmanr(p[2], t).statistic for p, t in zip(pairs, truths, strict=True)
        ]
    print_table("Tables 3 and 10", rows)
    rows = {}
    for count, values in TABLE_4.items():
        rows |= {
            f"{count} sources": [retrieved(sources, n, count=count) for n in NAMES],
            f"{count}, published": values,
        }
    print_table("Table 4", rows)
    profiles = {source.dataset.name: source.dataset.profile for source in sources}
    others = [profiles[name] for name in (*TABLE_11, "proteins")]
    rows = {
        f"p = {p:.2g}": similarity(profiles["cora"], others, KBG_STATISTICS, power=p)[:-1] for p in (1 / 3, 1)
    }
    print_table("Table 11", rows | {"published": list(TABLE_11.values())}, list(TABLE_11), 4)


def image_tables(data):
    with tempfile.TemporaryDirectory() as folder:
        knowledge = KnowledgeGraph(store := Path(folder, "store"))
        layout = {"dataset": "dataset", "metric": "test_acc_12", "direction": "maximize", "config": "arch"}
        knowledge.import_results(data / "benchmarks/nats_tss/results.parquet", space="nats-tss", **layout)
        known, rows, scores = subject(Knowledge(store), "nats-tss"), {}, {"kbg": [], "ranks": []}
        by_name = {source.dataset.name: source for source in known.sources}
        for (name, file), theirs in zip(SAMPLES.items(), TABLE_12, strict=True):
            numbers, target = profile(data / f"benchmarks/image_samples/{file}.npz"), by_name[name]
            others = [by_name[other].dataset.profile for other in SAMPLES]
            rows |= {name: similarity(numbers, others, known.statistics), f"{name}, published": theirs}
            for measure, found in scores.items():
                best = recommend(
                    numbers, space="nats-tss", measure=measure, sources=1, exclude=name, store=store
                )
                found.append(
                    target.scores[
                        target.rows == known.sources.keys.index(key(best.designs[0].design.config))
                    ].item()
                )
    print_table("Table 12", rows, list(SAMPLES), 3)
    scores |= {
        "published": (38.27, 88.96, 60.44),
        "best possible": [by_name[n].scores.max() for n in SAMPLES],
    }
    print_table("Table 13", scores, list(SAMPLES))


def figures(sources):
    def panels(name, rows, columns, height):
        figure, axes = pyplot.subplots(
            rows, columns, figsize=(3.2 * columns + 1, height), layout="constrained", squeeze=False
        )
        yield axes
        figure.savefig(IMAGES / f"kbg-{name}.png", dpi=80)

    epsilons, cases = evaluation.EPSILONS, {name: alike(sources, name) for name in NAMES}
    nearest = {name: others.items[values.argmax()] for name, (_, others, values) in cases.items()}
    for ((axis,),) in panels("3", 1, 1, 3.2):
        for name in NAMES:
            axis.plot(epsilons, evaluation.epsilon_delta(nearest[name], cases[name][0], 0.99), label=name)
        axis.set(xlabel="epsilon", ylabel="Delta", title="Figure 3: tau = 0.99")
        axis.legend(fontsize=7, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    three = "cora", "physics", "arxiv"
    for axes in panels("4-9-10", 2, 3, 5.5):
        for name, (upper, lower) in zip(three, axes.T, strict=True):
            for tau in TAUS:
                before, after = evaluation.transferred(nearest[name], cases[name][0], tau)
                upper.plot(
                    epsilons,
                    evaluation.epsilon_delta(nearest[name], cases[name][0], tau),
                    label=f"tau = {tau}",
                )
                kept = before - after <= epsilons[:, None]
                lower.plot(
                    epsilons,
                    np.ma.masked_invalid(
                        (kept @ after) / np.where(kept.any(axis=1), kept.sum(axis=1), np.nan)
                    ),
                )
            upper.set(title=f"{name}, from {nearest[name].dataset.name}", ylabel="Delta")
            lower.set(xlabel="epsilon", ylabel="mean M of those within epsilon")
        axes[0, 0].legend(fontsize=8, frameon=False)
    for axes in panels("5-6", 2, 3, 5.5):
        for name, (upper, lower) in zip(three, axes.T, strict=True):
            target, others, values = cases[name]
            areas = np.array([evaluation.transferability(other, target) for other in others])
            for place in np.argsort(-values):
                label = f"{others.items[place].dataset.name} {values[place]:.2f}"
                upper.plot(epsilons, evaluation.epsilon_delta(others.items[place], target), label=label)
                lower.plot(values[place], areas[place], "o")
            lower.plot(
                ends := np.sort(values)[[0, -1]], np.polyval(np.polyfit(values, areas, 1), ends), color="grey"
            )
            upper.set(title=name, xlabel="epsilon", ylabel="Delta")
            upper.legend(fontsize=7, frameon=False)
            lower.set(
                title=f"RLS {evaluation.rls(values, areas):.2f}",
                xlabel="similarity",
                ylabel="transferability",
            )


def own_packs():
    print("\n| Pack | Measure | RLS | Rank correlation | Retrieved |")
    for space, scores, every in ("gnn", "test", 1), ("clusters", "validation", 3):
        known = subject(Knowledge("none"), space, scores=scores)
        for measure in MEASURES:
            verdicts = evaluation.score_measure(known.measure(measure), known.sources.items[::every])
            rls, ranks, kept = np.array([(v.rls, v.rank_correlation, v.retrieved) for v in verdicts]).T
            print(
                f"| {space}, {len(rls)} | {measure} | {rls.mean():.2f} |",
                f"{ranks.mean():.2f} ± {stats.sem(ranks):.2f} | {kept.mean():.3f} |",
            )


if __name__ == "__main__":
    graph_tables(published())
    image_tables(Path(sys.argv[1]))
    figures(published())
    own_packs()
