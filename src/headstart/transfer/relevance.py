"""How promising each known config is for a new dataset (KBG, equation 3)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from headstart.knowledge.records import Config, Direction
from headstart.knowledge.sources import HISTORY, Source, Sources
from headstart.transfer.measures import ranks, unmeasured
from headstart.transfer.similarity import similarity


@dataclass(frozen=True)
class Ranking:
    """The `relevance` (m,) of the sources' configs, and their rows, best first.

    The relevance is R over the total weight, so 1 means best on every source.
    """

    relevance: np.ndarray
    order: np.ndarray


@dataclass(frozen=True)
class Neighbour:
    """A known dataset. `origin` is its pack, or "history" for the user's own runs."""

    dataset: str
    origin: str
    similarity: float
    metric: str
    configs: int

    @classmethod
    def from_source(cls, source: Source, similarity: float) -> Neighbour:
        return cls(source.dataset.name, source.origin, similarity, source.metric, len(source.rows))


def neighbours(sources: Sources, statistics: Sequence[str]) -> tuple[Neighbour, ...]:
    """By the default measure, the most similar first."""
    alike = ranks(statistics, unmeasured(sources.profile), sources.items)
    return tuple(Neighbour.from_source(*pair) for pair in nearest(sources, alike))


@dataclass(frozen=True)
class Compared(Neighbour):
    """A known dataset, with the statistics by which it was compared."""

    statistics: dict[str, float | None]


def compared(sources: Sources, statistics: Sequence[str], top: int = 10) -> list[Compared]:
    """The nearest `neighbours`."""
    alike = ranks(statistics, unmeasured(sources.profile), sources.items)
    return [
        Compared(
            **vars(Neighbour.from_source(source, value)),
            statistics={name: source.dataset.profile.get(name) for name in statistics},
        )
        for source, value in nearest(sources, alike)[:top]
    ]


def similarities(sources: Sources, statistics: Sequence[str]) -> np.ndarray:
    """By the paper's measure."""
    return similarity(sources.profile, [source.dataset.profile for source in sources], statistics)


def nearest(sources: Sources, alike: np.ndarray) -> list[tuple[Source, float]]:
    """Each source with its similarity, the most similar first.

    A pack may have a dataset at several label budgets, and only the nearest of those is given.
    """
    found: dict[object, tuple[Source, float]] = {}
    for source, value in sorted(zip(sources, alike.tolist(), strict=True), key=lambda pair: -pair[1]):
        name = source if source.origin == HISTORY else (source.origin, source.dataset.name)
        found.setdefault(name, (source, value))
    return list(found.values())


def rank(sources: Sources, alike: np.ndarray) -> Ranking:
    """Rank every config that a source has measured, pooling all sources by their similarities."""
    weights = _cap_families(sources, alike.clip(1e-9))
    values = relevance(sources, weights / weights.sum())
    measured, support = np.flatnonzero(np.isfinite(values)), np.zeros(len(values))
    for source, weight in zip(sources, weights, strict=True):
        support[source.rows] += weight
    # Among equals, first comes the one that the more similar datasets have measured.
    return Ranking(values, measured[np.lexsort((-support[measured], -values[measured].round(12)))])


def shared_choices(config: Config, others: Sequence[Config]) -> np.ndarray:
    """(m,) W: the share of their parameters on which two configs agree (KBG, appendix A.8)."""
    return np.array(
        [len(config.items() & other.items()) / len(config.keys() | other.keys()) for other in others]
    )


def shared_performance(sources: Sources, row: int) -> np.ndarray:
    """(m,) 1 - the mean difference in M from the config in `row`, on the sources that have both, or NaN."""
    total, count = np.zeros((2, len(sources.keys)))
    for source in (source for source in sources if row in source.rows):
        scores = relative_scores(source)
        total[source.rows] += np.abs(scores - scores[source.rows == row])
        count[source.rows] += 1
    return 1 - np.divide(total, count, out=np.full_like(total, np.nan), where=count > 0)


def relevance(sources: Sources, weights: np.ndarray) -> np.ndarray:
    """(m,) R(F) = sum over sources of weight * M(F), where M is the score relative to the source's best.

    The paper's sources measure every config. One that measures few would lift those merely for being
    measured, so its M is first shifted to agree, on average, with the larger sources on the configs
    they share, and a config's R is scaled up from the sources that have it. It is NaN if none has.
    """
    total, weight = np.zeros((2, len(sources.keys)))
    largest = max((len(source.rows) for source in sources), default=0)
    for source, share in sorted(zip(sources, weights, strict=True), key=lambda pair: -len(pair[0].rows)):
        rows, scores = source.rows, relative_scores(source)
        if len(rows) < largest and (known := weight[rows] > 0).any():
            scores -= np.mean(scores[known] - total[rows[known]] / weight[rows[known]])
        total[rows] += share * scores
        weight[rows] += share
    return np.divide(total * weights.sum(), weight, out=np.full_like(total, np.nan), where=weight > 0)


def relative_scores(source: Source) -> np.ndarray:
    """M, from 0 to 1: score / best score, or for a loss best / loss, in a form that holds for any sign."""
    best, gains = source.gains.max(), source.gains
    if source.direction is Direction.MINIMIZE and best <= 0:
        return np.divide(best, gains, out=np.ones(len(gains)), where=gains < 0)
    return (1 - (best - gains) / (abs(best) or 1)).clip(0)


def _cap_families(sources: Sources, similarities: np.ndarray) -> np.ndarray:
    """Weights by which the user's runs on one family together count as the most similar of them."""
    families = defaultdict(list)
    for position, source in enumerate(sources):
        if source.origin == HISTORY:
            families[source.dataset.family].append(position)
    weights = similarities.copy()
    for members in families.values():
        weights[members] *= weights[members].max() / weights[members].sum()
    return weights
