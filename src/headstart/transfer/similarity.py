"""How alike two datasets are, by their profiles (KBG, section 5)."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from headstart.knowledge.records import Profile
from headstart.knowledge.sources import Sources

_POWER, _CAP = 1 / 3, 0.8
# A source that is this much less similar than another weighs e times less.
_TEMPERATURE = 0.05
# This share of the weight ignores similarity, so that no source, however alike, outvotes the rest.
_EVEN_SHARE = 0.2


def similarity(
    target: Profile,
    others: Sequence[Profile],
    statistics: Sequence[str],
    *,
    power: float = _POWER,
    cap: float = _CAP,
) -> np.ndarray:
    """(k,) S = 1 - mean(min(|difference| ** power, cap)) between the target and k other profiles.

    Each statistic is first scaled to [0, 1] over all k + 1 profiles. One that either profile lacks is
    left out of their mean; with none in common, S is the least that it can be, 1 - cap.
    """
    values = scaled([target, *others], statistics)
    return closeness(np.abs(values[1:] - values[0]), power, cap)


def closeness(differences: np.ndarray, power: float = _POWER, cap: float = _CAP) -> np.ndarray:
    """(k,) S from the (k, d) differences of scaled statistics."""
    shared = np.isfinite(differences).sum(axis=1)
    total = np.nansum(np.minimum(differences**power, cap), axis=1)
    return 1 - np.where(shared > 0, total / np.maximum(shared, 1), cap)


def scaled(profiles: Sequence[Profile], statistics: Sequence[str]) -> np.ndarray:
    """(k, d) each statistic scaled to [0, 1] over the profiles, and NaN where one lacks it."""
    values = np.array(
        [[profile.get(name, np.nan) for name in statistics] for profile in profiles], dtype=float
    )
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return (values - low) / np.where(high > low, high - low, 1)


def statistics_of(sources: Sources) -> tuple[str, ...]:
    """Every name in the sources' profiles, for a space that does not say which ones matter."""
    return tuple(dict.fromkeys(name for source in sources for name in source.dataset.profile))


def source_weights(sources: Sources, statistics: Sequence[str]) -> np.ndarray:
    """(s,) summing to 1. They follow similarity softly, and a family shares one source's weight."""
    alike = similarity(sources.profile, [source.dataset.profile for source in sources], statistics)
    alike[[source.dataset.family == sources.family for source in sources]] = 1
    families = Counter((source.origin, source.dataset.family) for source in sources)
    even = np.array([1 / families[source.origin, source.dataset.family] for source in sources])
    near = even * np.exp(alike / _TEMPERATURE)
    return _EVEN_SHARE * even / even.sum() + (1 - _EVEN_SHARE) * near / near.sum()
