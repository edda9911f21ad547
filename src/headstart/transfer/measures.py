"""Measures of how alike datasets are (KBG, sections 5 and 7.4, and appendix A.7)."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from headstart.errors import InputError
from headstart.knowledge.records import Dataset, Direction, Profile
from headstart.knowledge.sources import Source
from headstart.transfer.similarity import closeness, scaled, similarity

Measure = Callable[[Source, Sequence[Source]], np.ndarray]
"""From a target and k known sources to k similarities, larger being more alike.

A new dataset is a target with no `rows`. Only supervised measures look at the target's scores.
"""

DEFAULT = "ranks"
SUPERVISED = "kendall", "overlap"
_DAMPING = 0.9
_TOP_SHARE = 0.05


def measures(statistics: Sequence[str], focused: Sequence[str] = ()) -> dict[str, Measure]:
    """The measures by name, on these numbers of the profile. `ranks` takes the `focused` ones, if any."""
    return {
        "ranks": partial(ranks, focused or statistics),
        "kbg": partial(kbg, statistics),
        "l1": partial(minkowski, statistics, 1),
        "l2": partial(minkowski, statistics, 2),
        "pagerank": partial(pagerank, statistics),
        "kendall": kendall,
        "overlap": overlap,
        "description": description,
    }


def unmeasured(profile: Profile, description: str = "") -> Source:
    """A dataset that has no results yet, as a target."""
    none, dataset = (
        np.empty(0),
        Dataset(name="", fingerprint="", family="", description=description, profile=profile),
    )
    return Source(dataset, "", "", Direction.MAXIMIZE, none.astype(int), none, none, {})


def measured(measure: Measure, target: Source, others: Sequence[Source]) -> np.ndarray:
    """A measure's values, checked, since it may be the user's."""
    values = np.asarray(measure(target, others), dtype=float)
    if values.shape != (len(others),) or not np.isfinite(values).all():
        raise InputError(
            f"A similarity measure must return {len(others)} finite numbers, one for each source."
        )
    return values


def kbg(statistics: Sequence[str], target: Source, others: Sequence[Source]) -> np.ndarray:
    return similarity(target.dataset.profile, [other.dataset.profile for other in others], statistics)


def minkowski(statistics: Sequence[str], power: int, target: Source, others: Sequence[Source]) -> np.ndarray:
    """1 - the power mean of the differences of the scaled statistics that both have; 0 if there are none."""
    values = scaled([source.dataset.profile for source in (target, *others)], statistics)
    return by_distance(values[1:] - values[0], power)


def ranks(statistics: Sequence[str], target: Source, others: Sequence[Source]) -> np.ndarray:
    """`minkowski` of power 1 on each statistic's ranks, so that one huge dataset does not crowd the rest."""
    values = rank_scaled([source.dataset.profile for source in (target, *others)], statistics)
    return by_distance(values[1:] - values[0], 1)


def rank_scaled(profiles: Sequence[Profile], statistics: Sequence[str]) -> np.ndarray:
    """(k, d) the share of the profiles that have less of each statistic, with ties counting half."""
    values = scaled(profiles, statistics)
    for column in values.T:
        known = np.sort(column[present := np.isfinite(column)])
        below, up_to = known.searchsorted(column[present]), known.searchsorted(column[present], "right")
        column[present] = (below + up_to) / 2 / max(len(known), 1)
    return values


def by_distance(differences: np.ndarray, power: int) -> np.ndarray:
    terms = np.abs(differences) ** power
    shared = np.isfinite(terms).sum(axis=1)
    return np.where(shared > 0, 1 - (np.nansum(terms, axis=1) / shared.clip(1)) ** (1 / power), 0)


def pagerank(statistics: Sequence[str], target: Source, others: Sequence[Source]) -> np.ndarray:
    """Personalised PageRank, restarting at the target, on the graph weighted by `kbg`. The largest is 1."""
    profiles = scaled([source.dataset.profile for source in (target, *others)], statistics)
    weights = np.array([closeness(np.abs(profiles - profile)) for profile in profiles])
    np.fill_diagonal(weights, 0)
    steps, start = weights / weights.sum(axis=0), np.eye(len(profiles))[0]
    ranks = np.linalg.solve(np.eye(len(profiles)) - _DAMPING * steps, start)[1:]
    return ranks / ranks.max()


def kendall(target: Source, others: Sequence[Source]) -> np.ndarray:
    """Kendall's tau between the scores of the configs that both have measured (You et al. 2020), or 0."""
    from scipy import stats

    pairs = (common_gains(target, other) for other in others)
    return np.nan_to_num([stats.kendalltau(*pair).statistic if len(pair[0]) > 1 else 0 for pair in pairs])


def overlap(target: Source, others: Sequence[Source]) -> np.ndarray:
    """The share of the best 5% of their common configs that two datasets agree on (Wang et al. 2024)."""

    def agreement(own: np.ndarray, other: np.ndarray) -> float:
        count = max(round(_TOP_SHARE * len(own)), 1)
        here, there = (set(_best(gains, count).tolist()) for gains in (own, other))
        return len(here & there) / count

    return np.array([agreement(*common_gains(target, other)) for other in others])


def _best(gains: np.ndarray, count: int) -> np.ndarray:
    """The positions of the largest, and the earlier among equals."""
    leading = np.flatnonzero(gains >= np.partition(gains, -count)[-count]) if len(gains) else np.arange(0)
    return leading[np.argsort(-gains[leading], kind="stable")[:count]]


def description(target: Source, others: Sequence[Source]) -> np.ndarray:
    """The cosine of the descriptions' TF-IDF vectors of character n-grams, which match other word forms."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    if not target.dataset.description.strip():
        raise InputError("The measure description needs a --description of the dataset.")
    texts = [source.dataset.description for source in (target, *others)]
    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True).fit_transform(texts)
    return (vectors[1:] @ vectors[0].T).toarray().ravel()


def common_gains(target: Source, other: Source) -> tuple[np.ndarray, np.ndarray]:
    if not len(target.rows):
        raise InputError(
            f"The measures {' and '.join(SUPERVISED)} compare scores, and need a dataset that has results."
        )
    here, there = target.common(other)
    return target.gains[here], other.gains[there]
