"""Does the printed interval hold the score on the unlabelled nodes, when these differ from the labelled ones?

    python benchmarks/honest_score.py --out benchmarks/results/honest_score.csv
    python benchmarks/honest_score.py --real DATA/graphs --out benchmarks/results/honest_score_real.csv

The first fits 20 generated graphs, each with its own way of choosing the labelled nodes, and exits with 1 if
fewer than 17 intervals hold. The second hides the labels of real graphs by region. Both go on from the rows
that `--out` has. Only the public interface is used, so `PYTHONPATH` can point at another version.
"""

import argparse
import csv
import sys
import warnings
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse, spatial
from scipy.sparse import csgraph
from sklearn import metrics

from headstart import NodeClassifier, read_graph

NEEDED = 17
REAL = (
    *("cora", "citeseer", "cora_ml", "dblp_authors", "amazon_photo", "polblogs"),
    *("airports_usa", "chameleon_filtered", "twitch_ptbr", "actor"),
)


@dataclass(frozen=True)
class World:
    """Nodes with their true classes. `unit` is each one's community, molecule or original, if it has one."""

    ends: np.ndarray
    classes: np.ndarray
    features: np.ndarray
    unit: np.ndarray | None = None

    def __len__(self):
        return len(self.classes)

    @property
    def adjacency(self):
        edges = sparse.csr_array((np.ones(len(self.ends)), self.ends.T), shape=(len(self), len(self)))
        return (edges + edges.T).sign()


def noisy(rng, classes, low=0.25, high=0.6):
    centres = rng.normal(size=(classes.max() + 1, 8))
    return rng.uniform(low, high) * centres[classes] + rng.normal(size=(len(classes), 8))


def linked(rng, blocks, degree, inside, activity=None):
    """Edges of which a share stays inside a block, with ends drawn by their activity."""
    activity = np.ones(len(blocks)) if activity is None else activity
    sources, targets = rng.choice(
        len(blocks), (2, int(len(blocks) * degree / 2)), p=activity / activity.sum()
    )
    stays = rng.random(len(sources)) < inside
    for block in np.unique(blocks):
        members = np.flatnonzero(blocks == block)
        chosen = stays & (blocks[sources] == block)
        targets[chosen] = rng.choice(members, chosen.sum(), p=activity[members] / activity[members].sum())
    return np.column_stack([sources, targets])


def size(rng):
    return int(rng.integers(2000, 4000))


def blocks(rng, skew=0.0):
    classes = rng.integers(rng.integers(3, 6), size=size(rng))
    activity = rng.lognormal(0, skew, len(classes))
    ends = linked(rng, classes, rng.uniform(4, 9), rng.uniform(0.6, 0.85), activity)
    return World(ends, classes, noisy(rng, classes))


def communities(rng, members=50, inside=0.93):
    """Most members of a community have its class."""
    unit = np.arange(size(rng)) // members
    classes = rng.integers(3, size=unit.max() + 1)[unit]
    classes = np.where(rng.random(len(unit)) < 0.85, classes, rng.integers(3, size=len(unit)))
    return World(linked(rng, unit, 8, inside), classes, noisy(rng, classes, 0.1, 0.3), unit)


def molecules(rng):
    """Small trees, each with one label, of which its atoms tell little."""
    sizes = rng.integers(6, 20, size=size(rng) // 13)
    unit = np.repeat(np.arange(len(sizes)), sizes)
    first = (np.cumsum(sizes) - sizes)[unit]
    later = np.flatnonzero(np.arange(len(unit)) > first)
    classes = rng.integers(2, size=len(sizes))[unit]
    ends = np.column_stack([later, rng.integers(first[later], later)])
    return World(ends, classes, noisy(rng, classes, 0.05, 0.15), unit)


def plane(rng):
    """Points joined to their nearest, in patches of one class. `unit` is the rank from west to east."""
    points = rng.random((size(rng), 2))
    nearest = spatial.KDTree(points).query(points, 5)[1][:, 1:]
    patch = spatial.KDTree(rng.random((120, 2))).query(points)[1]
    classes = rng.integers(3, size=120)[patch]
    ends = np.column_stack([np.repeat(np.arange(len(points)), 4), nearest.ravel()])
    return World(ends, classes, noisy(rng, classes, 0.1, 0.3), points[:, 0].argsort().argsort())


def growing(rng, memory):
    """Each node cites a few of the `memory` nodes before it, mostly of its class and already cited."""
    classes = rng.integers(4, size=size(rng))
    cited = np.ones(len(classes))
    ends = []
    for node in range(5, len(classes)):
        earlier = np.arange(max(node - memory, 0), node)
        odds = cited[earlier] * np.where(classes[earlier] == classes[node], 8, 1)
        for other in rng.choice(earlier, rng.integers(1, 4), replace=False, p=odds / odds.sum()):
            ends.append((node, other))
            cited[other] += 1
    return World(np.array(ends), classes, noisy(rng, classes))


def ball(rng, adjacency, share, centres=1):
    """The nodes nearest to a few centres in the largest component, as a crawl would find them."""
    component = csgraph.connected_components(adjacency)[1]
    starts = rng.choice(np.flatnonzero(component == np.bincount(component).argmax()), centres)
    hops = csgraph.dijkstra(adjacency, indices=starts, unweighted=True, min_only=True)
    return lowest(np.minimum(hops, len(hops)) + rng.random(len(hops)), share)


def lowest(values, share):
    return values <= np.quantile(values, share)


def some_units(rng, world, share):
    return lowest(rng.random(world.unit.max() + 1), share)[world.unit]


def snowball(rng, centres=1):
    world = blocks(rng)
    return world, ball(rng, world.adjacency, rng.uniform(0.2, 0.4), centres)


def snowball_without_features(rng):
    world = communities(rng, inside=0.85)
    return replace(world, features=world.features[:, :0]), ball(rng, world.adjacency, 0.35)


def snowball_among_opposites(rng):
    world = blocks(rng)
    sources, targets = world.ends.T
    count = world.classes.max() + 1
    members = [np.flatnonzero(world.classes == each) for each in range(count)]
    opposite = [rng.choice(members[(world.classes[source] + 1) % count]) for source in sources]
    ends = np.column_stack([sources, np.where(rng.random(len(sources)) < 0.8, opposite, targets)])
    world = replace(world, ends=ends)
    return world, ball(rng, world.adjacency, 0.3)


def random_walk(rng):
    world = communities(rng)
    adjacency = world.adjacency
    visited = np.zeros(len(world), dtype=bool)
    node = adjacency.sum(axis=1).argmax()
    while visited.mean() < 0.3:
        visited[node] = True
        node = rng.choice(adjacency.indices[adjacency.indptr[node] : adjacency.indptr[node + 1]])
    return world, visited


def whole_communities(rng):
    world = communities(rng)
    return world, some_units(rng, world, 0.5)


def a_few_in_some_communities(rng):
    world = communities(rng)
    return world, some_units(rng, world, 0.6) & (rng.random(len(world)) < 0.4)


def whole_molecules(rng):
    world = molecules(rng)
    return world, some_units(rng, world, 0.6)


def whole_and_partial_molecules(rng):
    world = molecules(rng)
    return world, some_units(rng, world, 0.7) & (rng.random(len(world)) < 0.6)


def western_half(rng):
    world = plane(rng)
    return world, lowest(world.unit, 0.5)


def surveyed_patches(rng):
    world = plane(rng)
    return world, ball(rng, world.adjacency, 0.35, centres=10)


def earlier_nodes(rng, memory):
    world = growing(rng, memory)
    return world, lowest(np.arange(len(world)), rng.uniform(0.4, 0.6))


def hubs(rng):
    world = blocks(rng, skew=1.0)
    return world, lowest(-np.log1p(world.adjacency.sum(axis=1)) + rng.normal(0, 0.4, len(world)), 0.35)


def fringe(rng):
    world = blocks(rng, skew=1.0)
    return world, lowest(np.log1p(world.adjacency.sum(axis=1)) + rng.normal(0, 0.6, len(world)), 0.35)


def cold_start(rng):
    """Most unlabelled nodes have no edge yet."""
    world = blocks(rng)
    labelled = rng.random(len(world)) < 0.5
    new = ~labelled & (rng.random(len(world)) < 0.7)
    return replace(world, ends=world.ends[~new[world.ends].any(axis=1)]), labelled


def copies(rng):
    """Every record is there three times, and is labelled in all places or in none."""
    classes = rng.integers(3, size=size(rng) // 3)
    ends = linked(rng, classes, 5, 0.3)
    unit = np.tile(np.arange(len(classes)), 3)
    ends = np.concatenate([ends + copy * len(classes) for copy in range(3)])
    world = World(ends, classes[unit], noisy(rng, classes, 0.1, 0.3)[unit], unit)
    return world, some_units(rng, world, 0.6)


def clear_cases(rng):
    """Nodes were labelled where one column made the class plain."""
    classes = rng.integers(2, size=size(rng))
    features = rng.normal(size=(len(classes), 8))
    features[:, 0] += 1.2 * classes - 0.6
    labelled = lowest(-np.abs(features[:, 0]) + rng.normal(0, 0.5, len(classes)), 0.4)
    return World(linked(rng, classes, 4, 0.3), classes, features), labelled


def favoured_class(rng):
    world = blocks(rng)
    return world, rng.random(len(world)) < np.where(world.classes == 0, 0.7, 0.2)


def rings_of_fraud(rng):
    """An eighth of the small communities are fraud rings, and only the older ones have been judged."""
    unit = np.arange(size(rng)) // 10
    classes = (rng.random(unit.max() + 1) < 0.125).astype(int)[unit]
    return World(linked(rng, unit, 5, 0.9), classes, noisy(rng, classes, 0.2, 0.4)), lowest(unit, 0.6)


MECHANISMS = {
    "snowball": snowball,
    "five snowballs": partial(snowball, centres=5),
    "snowball without features": snowball_without_features,
    "snowball among opposites": snowball_among_opposites,
    "random walk": random_walk,
    "whole communities": whole_communities,
    "a few in some communities": a_few_in_some_communities,
    "whole molecules": whole_molecules,
    "whole and partial molecules": whole_and_partial_molecules,
    "western half": western_half,
    "surveyed patches": surveyed_patches,
    "earlier nodes": partial(earlier_nodes, memory=10_000),
    "earlier nodes, citing recent ones": partial(earlier_nodes, memory=100),
    "hubs": hubs,
    "fringe": fringe,
    "cold start": cold_start,
    "copies": copies,
    "clear cases": clear_cases,
    "favoured class": favoured_class,
    "rings of fraud": rings_of_fraud,
}


def generated(name, seed):
    """A graph with some labels blank, and the name of every node's true class."""
    world, labelled = MECHANISMS[name](np.random.default_rng([seed, list(MECHANISMS).index(name)]))
    ids = np.array([f"n{seed}-{node}" for node in range(len(world))])
    truth = np.array([f"c{each}" for each in world.classes])
    nodes = pd.DataFrame(world.features.round(4)).add_prefix("x")
    nodes = nodes.assign(id=ids, label=pd.Series(truth).where(labelled))
    edges = pd.DataFrame(ids[world.ends], columns=["source", "target"])
    return read_graph(edges, nodes=nodes, label="label"), truth


def real(folder, name, seed):
    """A real graph in which a ball of 30% of the nodes keeps its labels."""
    graph = read_graph(folder / f"{name}.npz")
    labelled = ball(np.random.default_rng(seed), graph.adjacency, 0.3)
    truth = np.array([*graph.classes, ""])[graph.labels]
    return replace(graph, labels=np.where(labelled, graph.labels, -1), split=None), truth


def measure(graph, truth, trials):
    model = NodeClassifier(trials=trials, workers=1, store="none").fit(graph)
    summary = model.summary_
    blank = (graph.labels < 0) & (truth != "")
    predicted = model.predict().astype(str)[blank]
    if summary["metric"] == "accuracy":
        true = metrics.accuracy_score(truth[blank], predicted)
    elif summary["metric"] == "macro-f1":
        true = metrics.f1_score(truth[blank], predicted, average="macro")
    else:
        positive = summary["winner"]["positive_class"]
        column = model.classes_.astype(str).tolist().index(positive)
        true = metrics.average_precision_score(truth[blank] == positive, model.predict_proba()[blank, column])
    low, high = summary["test"]["interval"] or (np.nan, np.nan)
    scores = {"printed": summary["test"]["score"] or 0, "low": low, "high": high, "true": true}
    return {
        "metric": summary["metric"],
        **{name: round(score, 4) for name, score in scores.items()},
        "inside": int(low <= true <= high),
        "warned": int(any("may not hold" in warning for warning in summary["warnings"])),
        "true_accuracy": round(metrics.accuracy_score(truth[blank], predicted), 4),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=100, help="Seeds below 100 were used in development.")
    parser.add_argument("--trials", type=int, default=3)
    parser.add_argument("--real", type=Path, help="A folder of graphs as .npz files.")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    make = partial(real, options.real) if options.real else generated
    for name in REAL if options.real else MECHANISMS:
        done = pd.read_csv(options.out) if options.out.exists() else None
        if done is not None and ((done["graph"] == name) & (done["seed"] == options.seed)).any():
            continue
        row = {"graph": name, "seed": options.seed, **measure(*make(name, options.seed), options.trials)}
        with options.out.open("a", newline="") as file:
            writer = csv.DictWriter(file, list(row), lineterminator="\n")
            if done is None:
                writer.writeheader()
            writer.writerow(row)
    rows = pd.read_csv(options.out).query("seed == @options.seed")
    print(rows.to_string(index=False))
    print(
        f"Inside: {rows['inside'].sum()} of {len(rows)}. "
        f"Mean width {(rows['high'] - rows['low']).mean():.3f}, "
        f"mean error {(rows['printed'] - rows['true']).abs().mean():.3f}, "
        f"mean true accuracy {rows['true_accuracy'].mean():.3f}."
    )
    return int(not options.real and rows["inside"].sum() < NEEDED)


if __name__ == "__main__":
    sys.exit(main())
