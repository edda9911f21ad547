"""What the knowledge graph says of a table: the known ones like it, and the methods that did well on them."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from headstart.clustering.profile import STATISTICS
from headstart.clustering.space import METHODS, Method
from headstart.knowledge.records import Config
from headstart.knowledge.sources import Sources
from headstart.transfer.similarity import source_weights


def best_scores[T: Hashable](
    sources: Sources, groups: Sequence[T], group_of: Callable[[Config], T]
) -> np.ndarray:
    """(s, g) the best score of each group of configs on each source, and 0 where it has none."""
    positions = np.array([groups.index(group_of(sources.config(row))) for row in range(len(sources.keys))])
    best = np.zeros((len(sources), len(groups)))
    for row, source in zip(best, sources, strict=True):
        np.maximum.at(row, positions[source.rows], source.scores)
    return best


def portfolio(sources: Sources) -> list[Method]:
    """Every method, each in turn the one that adds most, on tables like this one, to those before it."""
    scores, weights = best_scores(sources, METHODS, Method.from_config), source_weights(sources, STATISTICS)
    order, best = list[int](), np.zeros((len(sources), 1))
    for _ in METHODS:
        gains = weights @ np.maximum(scores - best, 0)
        gains[order] = -1
        order.append(int(gains.argmax()))
        best = np.maximum(best, scores[:, order[-1:]])
    return [METHODS[position] for position in order]
