"""Cross-RF (Dedic and Belohlavek): a random forest from a dataset's descriptors and a config to a score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from headstart.knowledge.domains import Choice, is_number
from headstart.knowledge.records import Config, Profile, key
from headstart.knowledge.sources import Sources
from headstart.knowledge.space import Space
from headstart.transfer.strategy import Proposal, Trial, by_score, scores_of

_TREES, _FEATURE_SHARE = 100, 0.3
# The paper's spaces are small enough to list. So many draws all but list them, and stand for larger ones.
_DRAWS = 10_000
# A tree's bootstrap sample is no larger, so that a refit takes about a second however much is known.
_MOST_ROWS = 5000


@dataclass(frozen=True)
class CrossForest:
    """Proposes the untried config that the forest rates best, and refits it after each trial."""

    descriptors: tuple[str, ...]
    seed: int = 0

    def propose(
        self,
        space: Space,
        sources: Sources,
        trials: Sequence[Trial],
        pending: Sequence[Proposal],
        rng: np.random.Generator,
    ) -> Proposal | None:
        known = _known(space, sources, self.descriptors, self.seed)
        tried = [trial.proposal.config for trial in trials]
        taken = {key(config) for config in (*tried, *(proposal.config for proposal in pending))}
        free = np.flatnonzero([name not in taken for name in known.candidates])
        if not len(free):
            return None
        x = np.vstack([known.x, _rows(sources.profile, self.descriptors, _columns(space, tried))])
        y, candidates = np.concatenate([known.y, scores_of(trials)]), list(known.candidates.values())
        if not len(y):
            return Proposal(candidates[rng.choice(free)], reason="drawn at random")
        forest = RandomForestRegressor(
            _TREES,
            max_features=_FEATURE_SHARE,
            max_samples=min(len(y), _MOST_ROWS),
            random_state=int(rng.integers(2**31)),
        )
        # A descriptor that no dataset has would take the place of one that can split.
        used = ~np.isnan(x).all(axis=0)
        rated = forest.fit(x[:, used], y).predict(known.rows[free][:, used])
        return Proposal(candidates[free[rated.argmax()]], reason="is rated best by the forest")

    def choose(self, space: Space, sources: Sources, trials: Sequence[Trial]) -> list[Trial]:
        return by_score(trials)


class _Known:
    """The meta-dataset, `x` and `y`, and the `rows` of the `candidates` on the new dataset."""

    def __init__(self, space: Space, sources: Sources, descriptors: Sequence[str], seed: int) -> None:
        rng, configs = np.random.default_rng(seed), sources.configs()
        offered = (*(space.sample(rng) for _ in range(_DRAWS)), *map(space.adopt, configs[:_DRAWS]))
        self.candidates = {key(config): config for config in offered if config}
        self.rows = _rows(sources.profile, descriptors, _columns(space, list(self.candidates.values())))
        columns = _columns(space, configs)
        blocks = (_rows(source.dataset.profile, descriptors, columns[source.rows]) for source in sources)
        self.x = np.vstack([self.rows[:0], *blocks])
        self.y = np.concatenate([[], *(source.gains for source in sources)])


_known: Callable[..., _Known] = lru_cache(maxsize=1)(_Known)


def _columns(space: Space, configs: Sequence[Config]) -> np.ndarray:
    """(m, p) numbers as they are, and categories one-hot."""
    columns: list[list] = []
    for name, domain in space.domains().items():
        values = [config.get(name, np.nan) for config in configs]
        if isinstance(domain, Choice) and not domain.ordered:
            columns += [[value == choice for value in values] for choice in domain.values]
        else:
            columns.append([value if is_number(value) else np.nan for value in values])
    return np.array(columns, dtype=np.float32).T


def _rows(profile: Profile, descriptors: Sequence[str], columns: np.ndarray) -> np.ndarray:
    numbers = np.array([profile.get(name, np.nan) for name in descriptors], dtype=np.float32)
    return np.hstack([np.tile(numbers, (len(columns), 1)), columns])
