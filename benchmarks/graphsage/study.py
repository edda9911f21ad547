"""The study of the Cross-RF paper, on one core: `python -m graphsage.study DATA_FOLDER [--methods ...]`.

Run it from `benchmarks/`. It resumes, and appends each search to `results/searches.jsonl`. The transfer
methods know the trials of the five standard methods' first repeat on the other graphs.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from graphsage.cases import METRIC, RESULTS, append, cases, lines
from replay import replay

from headstart import profile
from headstart.graphs.catalogue import CATALOGUE
from headstart.graphs.profile import CROSS_RF_DESCRIPTORS
from headstart.knowledge.records import Dataset, Direction, key
from headstart.knowledge.sources import Source, Sources
from headstart.transfer.forest import CrossForest
from headstart.transfer.pooled import Pooled
from headstart.transfer.standard import Standard

STANDARD, TRANSFER = ("random", "grid", "gp", "tpe", "sobol"), ("cross-rf", "pooled")
SEARCHES = RESULTS / "searches.jsonl"


def strategy(method, seed):
    if method in STANDARD:
        return Standard(method, seed)
    return (
        CrossForest(CROSS_RF_DESCRIPTORS, seed)
        if method == "cross-rf"
        else Pooled(CATALOGUE.statistics, seed)
    )


def history(target, everything):
    positions, items = {}, []
    for case in (case for case in everything if case is not target):
        first = [s for s in lines(SEARCHES) if (s["graph"], s["repeat"]) == (case.name, 0)]
        tried = [search["trials"] for search in first if search["method"] in STANDARD]
        assert len(tried) == len(STANDARD), "The standard methods come first."
        names = [list(case.trained)[line] for line in sorted(set(np.concatenate(tried)))]
        rows = np.array([positions.setdefault(name, len(positions)) for name in names])
        measures = (np.array([case.trained[name][what] for name in names]) for what in ("validation", "cost"))
        dataset = Dataset(
            name=case.name, fingerprint=case.name, family=case.name, profile=profile(case.graph)
        )
        items.append(Source(dataset, "study", METRIC, Direction.MAXIMIZE, rows, *measures, {}))
    return Sources(profile(target.graph), list(positions), tuple(items))


def run(case, method, repeat, sources):
    """The trials, and the choice after each, as lines of the graph's file of results."""
    # The methods of one repeat must not share their random draws.
    seed = 100 * repeat + (*STANDARD, *TRANSFER).index(method)
    chosen = strategy(method, seed)
    trials = replay(case.space, sources, chosen, case.measure, seed, **case.stopping)
    best = [chosen.choose(case.space, sources, trials[: count + 1])[0] for count in range(len(trials))]
    line = {name: number for number, name in enumerate(case.trained)}
    tried, choices = ([line[key(trial.proposal.config)] for trial in each] for each in (trials, best))
    return {"graph": case.name, "method": method, "repeat": repeat, "trials": tried, "choices": choices}


def main(data, methods, graphs):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    everything, histories = cases(data), {}
    for group in STANDARD, TRANSFER:
        for repeat in range(max(case.repeats for case in everything)):
            for case in (
                case for case in everything if repeat < case.repeats and case.name in (graphs or [case.name])
            ):
                done = {
                    s["method"] for s in lines(SEARCHES) if (s["graph"], s["repeat"]) == (case.name, repeat)
                }
                for method in (m for m in group if m in methods and m not in done):
                    if group is TRANSFER and case.name not in histories:
                        histories[case.name] = history(case, everything)
                    append(SEARCHES, run(case, method, repeat, histories.get(case.name)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--methods", nargs="+", default=[*STANDARD, *TRANSFER])
    parser.add_argument("--graphs", nargs="+", help="Processes that run at once must take different graphs.")
    main(**vars(parser.parse_args()))
