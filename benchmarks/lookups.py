"""Strategies on tables of results: `python benchmarks/lookups.py DATA_FOLDER [TABLE...]`.

Each dataset in turn is new, with its family left out of the sources. A search sees validation scores, and
is credited with the test score of the config that it chooses. The peers choose the best score that they saw.
Ours weighs no costs here, and lacks the simple models' scores that `fit` gives it to begin with. The fixed
portfolio is the greedy one over all other families. TPE's runs are slow, and are kept in `results/`.
"""

import argparse
import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from against_pyg.portfolio import portfolio
from scipy import stats

from headstart import profile, read_graph
from headstart.graphs.catalogue import CATALOGUE
from headstart.graphs.models.cells import OPERATIONS, TOPOLOGIES
from headstart.graphs.profile import KBG_STATISTICS
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Dataset, Direction, Status, key
from headstart.knowledge.sources import Source, Sources
from headstart.transfer.pooled import Pooled
from headstart.transfer.prior import Prior
from headstart.transfer.relevance import rank, similarities
from headstart.transfer.strategy import Trial

BUDGETS, LONG, FIRST_PICKS = (1, 10, 30), 100, 20
KEPT = Path(__file__).parent / "results/tpe_lookups.json"
MDESIGN_NAMES = {
    "AmazonComputers": "amazon_computers",
    "AmazonPhoto": "amazon_photo",
    "CoauthorCS": "coauthor_cs",
}


@dataclass(frozen=True, eq=False)
class Listed:
    """The configs of a table as a space."""

    configs: list
    encode: object

    def sample(self, rng):
        return self.configs[rng.integers(len(self.configs))]

    def canonical(self, config):
        return config

    adopt, parameters = canonical, ()


@dataclass(frozen=True)
class Table:
    """A search sees `seen`, and is credited from `test`. `choices` are TPE's, where the table is a grid."""

    space: object
    choices: dict | None
    seen: Sources
    test: list

    def targets(self):
        """Each dataset's name, its sources, and its seen and its test score for each config."""
        for target in self.test:
            own = next(source for source in self.seen if source.dataset == target.dataset)
            others = self.seen.where(lambda source, own=own: source.dataset.family != own.dataset.family)
            scores = [
                {self.seen.keys[r]: x for r, x in zip(s.rows, s.scores, strict=True)} for s in (own, target)
            ]
            yield target.dataset.name, replace(others, profile=target.dataset.profile), *scores


def one_hot(choices, configs):
    columns = [(name, value) for name, values in choices.items() for value in values]
    rows = [[config[name] == value for name, value in columns] for config in configs]
    return np.array(rows, dtype=float).reshape(len(configs), len(columns))


def mdesign(data):
    table = pd.read_parquet(data / "benchmarks/mdesign/node.parquet")
    families = pd.read_csv(data / "graphs/INDEX.csv", index_col="name")["family"]
    choices = {
        name: table[name].unique().tolist() for name in ("neigh", "norm", "agg", "comb", "l_mp", "stage")
    }
    rows, keys = pd.factorize(pd.Series(map(key, table[list(choices)].to_dict("records"))))
    validation, test = [], []
    for name, group in table.assign(row=rows).groupby("dataset"):
        name = MDESIGN_NAMES.get(name, name.lower())
        numbers = profile(read_graph(data / "graphs" / f"{name}.npz"))
        dataset = Dataset(name=name, fingerprint=name, family=families[name], profile=numbers)
        for items, column in (validation, "valid_acc"), (test, "test_acc"):
            arrays = (group[other].to_numpy() for other in ("row", column, "time_iter"))
            items.append(Source(dataset, "mdesign", "accuracy", Direction.MAXIMIZE, *arrays, {}))
    space = Listed(list(map(json.loads, keys)), partial(one_hot, choices))
    return Table(space, choices, Sources({}, list(keys), tuple(validation)), test)


def pack(name, sees="validation"):
    space = CATALOGUE.space_named(name)
    seen, test = (
        Knowledge("none").sources(space, {}, scores=kind).of_task("node classification")
        for kind in (sees, "test")
    )
    if name == "gnn":  # Only the shared configs have been measured, so they are all that can be proposed.
        return Table(Listed(list(map(json.loads, seen.keys)), space.encode), None, seen, list(test))
    choices = {"topology": TOPOLOGIES} | {f"op{node}": OPERATIONS for node in range(1, 5)}
    return Table(space, choices, seen, [source for source in test if source.metric == "accuracy"])


TABLES = {
    "gnn": lambda data: pack("gnn"),
    "mdesign": mdesign,
    "nas-bench-graph": lambda data: pack("nas-bench-graph"),
    "nas-bench-graph-test": lambda data: pack("nas-bench-graph", sees="test"),
}


def ours(space, sources, seen, seed):
    strategy, trials, chosen = Pooled(CATALOGUE.statistics, seed=seed), [], []
    for number in range(1, max(BUDGETS) + 1):
        proposal = strategy.propose(space, sources, trials, [], np.random.default_rng([seed, number]))
        score = seen.get(key(proposal.config))
        status = Status.FAILED if score is None else Status.COMPLETE
        trials.append(Trial(number=number, proposal=proposal, seed=0, status=status, score=score))
        if number in BUDGETS:
            chosen.append(key(strategy.choose(space, sources, trials)[0].proposal.config))
    return chosen


def tpe(table, seen, seed, budgets):
    sampler, tried = optuna.samplers.TPESampler(seed=seed, multivariate=True), []
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for _ in range(4 * max(budgets)):
        trial = study.ask()
        config = {name: trial.suggest_categorical(name, values) for name, values in table.choices.items()}
        # A point that it repeats, or that the table lacks, costs TPE no trial.
        empty = set(config.values()) - set(TOPOLOGIES) == {"skip"}
        name = None if empty else key(table.space.canonical(config))
        study.tell(trial, seen.get(name, 0.0))
        tried += [name] * (name in seen and name not in tried)
        if len(tried) == max(budgets):
            break
    return best_of(tried, seen, budgets)


def best_of(tried, seen, budgets=BUDGETS):
    return [max(tried[:budget], key=lambda name: seen.get(name, 0)) for budget in budgets]


def kept(name, measure):
    everything = json.loads(KEPT.read_text()) if KEPT.exists() else {}
    if name not in everything:
        everything[name] = measure()
        KEPT.parent.mkdir(exist_ok=True)
        KEPT.write_text("{\n" + ",\n".join(f'"{n}":{json.dumps(x)}' for n, x in everything.items()) + "\n}\n")
    return everything[name]


def compare(name, table, seeds):
    """For each method, test scores in per cent of shape (datasets, seeds, budgets)."""
    results, long = {}, (*BUDGETS, LONG) if name == "mdesign" else BUDGETS
    for dataset, sources, seen, test in table.targets():

        def scored(runs, test=test):
            return [[round(100 * test[config], 2) for config in run] for run in runs]

        shuffled = (
            np.random.default_rng(seed).permutation(list(seen))[: max(BUDGETS)].tolist()
            for seed in range(seeds)
        )
        runs = {
            "ours": scored(ours(table.space, sources, seen, seed) for seed in range(seeds)),
            "fixed portfolio": scored([best_of(portfolio(sources, max(BUDGETS)), seen)]),
            "random": scored(best_of(tried, seen) for tried in shuffled),
        }
        if table.choices:
            searches = (tpe(table, seen, seed, long) for seed in range(seeds))
            runs["TPE"] = kept(f"{name}/{dataset}/{seeds}", partial(scored, searches))
        for method, scores in runs.items():
            results.setdefault(method, []).append(scores)
    return {method: np.array(scores) for method, scores in results.items()}


def first_picks(table):
    """The mean test score of the configs that are ranked first, before any trial."""
    means = []
    for _, sources, _, test in table.targets():
        prior = Prior(table.space, sources, CATALOGUE.statistics, 0)
        pooled = np.array(list(prior.candidates))[np.argsort(-prior.expected.scores @ prior.weights)]
        kbg = [
            sources.keys[row]
            for row in rank(sources, similarities(sources, KBG_STATISTICS)).order[:FIRST_PICKS]
        ]
        means.append([100 * np.mean([test[name] for name in names[:FIRST_PICKS]]) for names in (pooled, kbg)])
    return np.mean(means, axis=0)


def lead(mine, theirs):
    """The mean difference, with its standard error over datasets."""
    gaps = mine.mean(axis=1) - theirs.mean(axis=1)
    return f"{gaps.mean():+.2f} ± {stats.sem(gaps):.2f} ({(gaps < 0).sum()})"


def main(data, names, seeds):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for name in names:
        table = TABLES[name](data)
        results = compare(name, table, seeds)
        print(f"{name}, {len(table.test)} datasets. The top {FIRST_PICKS} first picks average", end=" ")
        print("{:.2f} by pooled and {:.2f} by kbg.\n".format(*first_picks(table)))
        print("| Method | 1 trial | 10 | 30 | 100 | Our lead at 10 | at 30 | of our 10 over its 30 |")
        print("|---|--:|--:|--:|--:|---|---|---|")
        for method, scores in results.items():
            cells = [f"{mean:.2f}" for mean in scores.mean(axis=(0, 1))] + [""] * (4 - scores.shape[2])
            pairs = [(results["ours"][..., i], scores[..., j]) for i, j in ((1, 1), (2, 2), (1, 2))]
            cells += ["" if method == "ours" else lead(*pair) for pair in pairs]
            print(f"| {method} | {' | '.join(cells)} |")
        print(flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    main(arguments.data, arguments.tables, arguments.seeds)
