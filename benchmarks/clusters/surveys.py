"""Every candidate on each table: `python benchmarks/clusters/surveys.py DATA_FOLDER`."""

import sys
from pathlib import Path

import numpy as np
from practice import practice
from tables import tables

from headstart.clustering.dataset import SAMPLE, dataset_of, sample_rows
from headstart.clustering.evidence import gather
from headstart.clustering.portfolio_run import Sample
from headstart.clustering.space import METHODS


def survey(table):
    """What `cluster` computes before it ranks, and each candidate's score on the sample."""
    return table.kept("surveys", _run_portfolio)


def _run_portfolio(table):
    features, cells = table.reading.plan.features, table.reading.cells
    rows = sample_rows(cells, SAMPLE, 0)
    sample = Sample(features, cells[rows])
    profile = dataset_of(table.name, table.reading, sample.cells).profile
    candidates = [candidate for method in METHODS for candidate in sample.run(method)]
    return {
        "rows": rows,
        "profile": profile,
        "candidates": candidates,
        "evidence": gather(sample, candidates, profile),
        "scores": np.array([rand_index(table.labels[rows], c.partition.labels) for c in candidates]),
    }


def rand_index(truth, found):
    """As `Labelled.score`, without the checks that take scikit-learn's most of its time."""
    truth, found = truth[truth >= 0], found[truth >= 0] + 1
    both, first, second = (
        float(counts @ (counts - 1))
        for counts in map(np.bincount, (truth * (found.max() + 1) + found, truth, found))
    )
    chance = first * second / (len(truth) * (len(truth) - 1))
    return (both - chance) / ((first + second) / 2 - chance)


if __name__ == "__main__":
    everything = tables(Path(sys.argv[1]))
    for each in (*everything, *practice(everything)):
        print(each.name, f"{survey(each)['scores'].max():.3f}", flush=True)
