"""Clustering algorithms for a table, ranked from what is known. Nothing is clustered."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from headstart.clustering import space as ours
from headstart.clustering.columns import EncodedTable
from headstart.clustering.dataset import SAMPLE, check_rows, dataset_of, sample_rows
from headstart.clustering.portfolio_order import best_scores
from headstart.clustering.profile import STATISTICS
from headstart.errors import InputError
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.sources import Sources
from headstart.knowledge.space import Space
from headstart.papers.dataset2graph import space as papers
from headstart.transfer.relevance import Neighbour, neighbours
from headstart.transfer.similarity import source_weights

SPACES: dict[str, tuple[Space, list[str]]] = {
    ours.ClusterSpace.name: (ours.ClusterSpace(), list(ours.ALGORITHMS)),
    papers.GridSpace.name: (papers.GridSpace(), list(papers.ALGORITHMS)),
}
STRATEGIES = "pooled", "dataset2graph"


@dataclass(frozen=True)
class Ranked:
    """An algorithm. Its evidence is means over the known tables, weighted by their similarity.

    Attributes:
        score: The adjusted Rand index of its best settings, which only true labels can pick.
        wins: The share of the tables on which it did best. A tie goes to the simpler algorithm.
        probability: That it is the best one, by Dataset2Graph's meta-model, under that strategy.
        evidence: Its best index on each of the similar tables.
    """

    algorithm: str
    score: float
    wins: float
    probability: float | None
    evidence: tuple[float, ...]


@dataclass(frozen=True)
class Advice:
    algorithms: tuple[Ranked, ...]
    similar: tuple[Neighbour, ...]


def profile(name: str, reading: EncodedTable) -> dict[str, float]:
    rows = sample_rows(reading.cells, SAMPLE, 0)
    check_rows(name, len(rows))
    return dict(dataset_of(name, reading, reading.cells[rows]).profile)


def recommend(
    name: str,
    reading: EncodedTable | None,
    *,
    space: str | None,
    strategy: str | None,
    top: int,
    exclude: str | Iterable[str],
    store: str | os.PathLike[str] | None,
) -> Advice:
    by_paper = strategy == "dataset2graph"
    if (strategy or "pooled") not in STRATEGIES:
        raise InputError(f"--strategy={strategy} is not one for tables. Choose {' or '.join(STRATEGIES)}.")
    if by_paper and (reading is None or space == ours.ClusterSpace.name):
        raise InputError(
            f"--strategy=dataset2graph needs a table, and ranks the space {papers.GridSpace.name}."
        )
    chosen, algorithms = SPACES[space or (papers.GridSpace.name if by_paper else ours.ClusterSpace.name)]
    sources = Knowledge(store).sources(chosen, profile(name, reading) if reading else {}, exclude=exclude)
    probabilities = None
    if by_paper and reading:
        from headstart.papers.dataset2graph.selection import best_algorithm_odds

        probabilities = best_algorithm_odds(reading)
    similar = neighbours(sources, STATISTICS)[:10] if reading else ()
    return Advice(rank_algorithms(sources, algorithms, similar, probabilities)[:top], similar)


def rank_algorithms(
    sources: Sources, algorithms: list[str], similar: tuple[Neighbour, ...] = (), probabilities: Any = None
) -> tuple[Ranked, ...]:
    best, weights = (
        best_scores(sources, algorithms, lambda c: str(c["algorithm"])),
        source_weights(sources, STATISTICS),
    )
    scores, wins = weights @ best, np.bincount(best.argmax(axis=1), weights, len(algorithms))
    rows = [[source.dataset.name for source in sources].index(neighbour.dataset) for neighbour in similar]
    return tuple(
        Ranked(
            algorithms[i],
            float(scores[i]),
            float(wins[i]),
            None if probabilities is None else float(probabilities[i]),
            tuple(best[rows, i].tolist()),
        )
        for i in np.argsort(-(wins if probabilities is None else probabilities), kind="stable")
    )
