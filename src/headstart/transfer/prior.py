"""What the sources, taken together, expect of any config on a new dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice

import numpy as np
from scipy import linalg, special

from headstart.knowledge.records import Config, key
from headstart.knowledge.sources import HISTORY, Source, Sources
from headstart.knowledge.space import Space
from headstart.transfer.similarity import source_weights

_KNOWN_CANDIDATES = 1500
_SAMPLED_CANDIDATES = 500
_LANDMARKS = 250
_MOST_CONFIGS = 60_000
_PENALTIES = (1.0, 0.1, 0.01)
# The detail that more results than this would reveal is a dataset's own, and does not transfer.
_MOST_EVIDENCE = 1000
# A source with fewer results, or a user's own beside a pack, only corrects the others.
_LARGE = 50
# Its scores are taken to spread by at least this many standard deviations.
_LEAST_SPREAD = 0.5
_WIDEST_TAIL = 3


@dataclass(frozen=True)
class Expected:
    """For m configs and s sources: `encodings` (m, p), normal `scores` (m, s) and relative `costs` (m,)."""

    encodings: np.ndarray
    scores: np.ndarray
    costs: np.ndarray

    def __add__(self, other: Expected) -> Expected:
        return Expected(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


class Prior:
    """Each source's scores on one scale, extended to every config by kernel ridge regression.

    The regression removes noise, and lets sources speak of configs that they never measured. Building it
    takes O(r f^2) for r results and f features.

    Attributes:
        weights: (s,) of the sources.
        candidates: The known configs that are best on any source, and some random ones.
    """

    def __init__(self, space: Space, sources: Sources, statistics: Sequence[str], seed: int) -> None:
        rng = np.random.default_rng(seed)
        sampled = [space.sample(rng) for _ in range(_SAMPLED_CANDIDATES)]
        spread = space.encode(sampled)
        self._space, self._centre = space, spread.mean(axis=0)
        self._length = float(2 * spread.var(axis=0).sum()) or 1.0
        self._landmarks = spread[:_LANDMARKS]
        values, vectors = np.linalg.eigh(self.closeness(self._landmarks, self._landmarks))
        self._whiten = vectors[:, values > 1e-4] / np.sqrt(values[values > 1e-4])
        self.weights = source_weights(sources, statistics)

        sources = _thinned(sources, rng)
        known = sources.configs()
        features = self._features(space.encode(known))
        self._slopes = np.zeros((features.shape[1], 2, len(sources)))
        packed = any(source.origin != HISTORY for source in sources)
        large = np.array(
            [len(s.rows) >= _LARGE and not (packed and s.origin == HISTORY) for s in sources], bool
        )
        for position in np.argsort(~large, kind="stable"):
            source = sources.items[position]
            x, y = features[source.rows], np.stack([_normalised(source.gains), _log_costs(source)], axis=1)
            if large.any() and not large[position]:
                self._slopes[..., position] = self._slopes @ (
                    self.weights * large / self.weights[large].sum()
                )
                y = _departures(y, x @ self._slopes[..., position])
            self._slopes[..., position] += _ridge(x, y)

        measured = np.unique(np.concatenate([[], *(source.rows for source in sources)])).astype(int)
        scores = (features @ self._slopes[:, 0])[measured]
        promise = scores @ self.weights + scores.max(axis=1, initial=-np.inf)
        adopted = (space.adopt(known[row]) for row in measured[np.argsort(-promise, kind="stable")])
        best = islice(filter(None, adopted), _KNOWN_CANDIDATES)
        self.candidates = {key(config): config for config in (*best, *sampled)}
        self.expected = self.expect(list(self.candidates.values()))

    def expect(self, configs: Sequence[Config]) -> Expected:
        encodings = self._space.encode(configs)
        values = np.tensordot(self._features(encodings), self._slopes, 1)
        return Expected(encodings, values[:, 0], np.exp(values[:, 1] @ self.weights))

    def closeness(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """(m, n) a Gaussian kernel on encodings, which is 1 / e at their mean squared distance."""
        return np.exp((2 * a @ b.T - (a**2).sum(axis=1)[:, None] - (b**2).sum(axis=1)) / self._length)

    def _features(self, encodings: np.ndarray) -> np.ndarray:
        """A linear part, and the Nystroem features of `closeness`. Each has about unit length."""
        curved = self.closeness(encodings, self._landmarks) @ self._whiten
        return np.hstack([(encodings - self._centre) * np.sqrt(2 / self._length), curved])


def _thinned(sources: Sources, rng: np.random.Generator) -> Sources:
    """The sources with few enough configs in all for their features to fit in memory. Each keeps its best."""
    if (share := _MOST_CONFIGS / max(len(sources.keys), 1)) >= 1:
        return sources
    kept = rng.random(len(sources.keys)) < share
    kept[[source.rows[source.gains.argmax()] for source in sources]] = True
    places = np.cumsum(kept) - 1
    thinned = (source.only(kept[source.rows]) for source in sources)
    items = (replace(source, rows=places[source.rows]) for source in thinned)
    return replace(sources, keys=list(compress(sources.keys, kept)), items=tuple(items))


def _ridge(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(f, 2) slopes, with the penalty under which the scores, the first column of `y`, are likeliest."""
    share = min(_MOST_EVIDENCE / len(x), 1)
    gram, moments, fits = share * (x.T @ x), share * (x.T @ y), []
    # Few results cannot tell noise from detail.
    for penalty in _PENALTIES if len(x) >= _LARGE / 2 else _PENALTIES[:1]:
        factor = linalg.cho_factor(gram / penalty + np.eye(len(gram)), check_finite=False)
        slopes = linalg.cho_solve(factor, moments / penalty, check_finite=False)
        misfit = max(share * y[:, 0] @ y[:, 0] - moments[:, 0] @ slopes[:, 0], 1e-9)
        fits.append((share * len(x) * np.log(misfit) / 2 + np.log(factor[0].diagonal()).sum(), slopes))
    return min(fits, key=lambda fit: fit[0])[1]


def _departures(found: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """How a small source's scores and costs, (r, 2), depart from what the large ones expect.

    A run tries only promising configs, so its worst is no bad one, and it knows nothing of the rest.
    """
    spread = np.array([max(expected[:, 0].std(), _LEAST_SPREAD), 1])
    return expected.mean(axis=0) + spread * (found - found.mean(axis=0)) - expected


def bounded(gains: np.ndarray) -> np.ndarray:
    """A loss that diverged counts as merely very bad. Scores between 0 and 1 are never changed."""
    median = np.median(gains)
    reach = max(abs(median), _WIDEST_TAIL * (gains.max() - median))
    return gains.clip(median - reach) if reach else gains


def _normalised(values: np.ndarray) -> np.ndarray:
    """The mean of the ranks' normal quantiles and of the standard scores. Ties share their mean rank.

    Ranks keep apart the good scores, which a few bad ones would crowd together. Standard scores remember
    that a config which collapses loses more than its rank says.
    """
    _, positions, counts = np.unique(values, return_inverse=True, return_counts=True)
    quantiles = special.ndtri((np.cumsum(counts) - counts / 2) / len(values))[positions]
    values = bounded(values)
    return (quantiles + (values - values.mean()) / (values.std() or 1)) / 2


def _log_costs(source: Source) -> np.ndarray:
    """Relative to the source's median, and 0 where unknown."""
    known = source.costs > 0
    if not known.any():
        return np.zeros(len(known))
    return np.log(np.where(known, source.costs / np.median(source.costs[known]), 1))
