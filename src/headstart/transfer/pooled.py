"""The default strategy: a portfolio from all sources, then a surrogate that adapts to the trials."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import cycle, islice, product

import numpy as np

from headstart.knowledge.domains import Range, Value, is_number
from headstart.knowledge.records import Config, key
from headstart.knowledge.sources import Sources
from headstart.knowledge.space import Parameter, Space
from headstart.transfer.limits import ResourceLimits
from headstart.transfer.prior import Expected, Prior
from headstart.transfer.strategy import Proposal, Trial, by_score, scores_of
from headstart.transfer.surrogate import adapt

_OPENING, _MOST_TRIALS = 5, 120
_NEARBY, _LEADERS, _STRIDES = 150, 3, (0.03, 0.1, 0.25)

# A search asks about the same sources again and again.
_prior: Callable[..., Prior] = lru_cache(maxsize=1)(Prior)


@dataclass(frozen=True)
class Pooled:
    """Proposes the config with the greatest expected gain for what it takes of `limits`.

    `seed` draws the configs that are candidates beside the known ones.
    """

    statistics: tuple[str, ...]
    seed: int = 0
    limits: ResourceLimits = field(default_factory=ResourceLimits)

    def propose(
        self,
        space: Space,
        sources: Sources,
        trials: Sequence[Trial],
        pending: Sequence[Proposal],
        rng: np.random.Generator,
    ) -> Proposal | None:
        prior = _prior(space, sources, self.statistics, self.seed)
        taken = [proposal.config for proposal in (*pending, *(trial.proposal for trial in trials))]
        names = {key(config) for config in taken}
        trials = _telling(trials)
        scores = scores_of(trials)
        adapting = len(set(scores)) > 1 and len(scores) >= _OPENING
        nearby = _nearby(space, trials, rng) if adapting else []
        candidates = [*prior.candidates.values(), *nearby]
        worth = np.concatenate([self.limits.worth(prior, trials), np.ones(len(nearby))])
        free = (worth > 0) & [name not in names for name in (*prior.candidates, *map(key, nearby))]
        if not free.any():
            return None

        if adapting:
            tried = prior.expect([trial.proposal.config for trial in trials])
            past, future = adapt(prior, tried, scores, tried, prior.expected + prior.expect(nearby))
            gains, reason = future.improvement(past.mean.max(axis=1)), "promises most after the trials so far"
        elif sources and len(scores) < _OPENING:
            gains = _complement(prior, prior.expect(taken))
            reason = "is best where the designs so far are weak" if taken else "is best on similar datasets"
        else:  # There are no sources, or all that they led to failed alike.
            gains, reason = rng.random(len(free)), "drawn at random"
        choice = np.where(free, gains * worth, -np.inf).argmax()
        return Proposal(candidates[choice], reason=reason)

    def choose(self, space: Space, sources: Sources, trials: Sequence[Trial]) -> list[Trial]:
        """The highest score is partly luck, so trials are ordered by their posterior mean."""
        telling = {id(trial) for trial in _telling(trials)}
        others, trials = [trial for trial in trials if id(trial) not in telling], _telling(trials)
        merit = scores = scores_of(trials)
        if len(set(scores)) > 1 and len(scores) >= _OPENING:
            prior = _prior(space, sources, self.statistics, self.seed)
            tried = prior.expect([trial.proposal.config for trial in trials])
            (posterior,) = adapt(prior, tried, scores, tried)
            merit = posterior.odds @ posterior.mean
        return [
            trials[i] for i in np.argsort(-merit, kind="stable") if trials[i].score is not None
        ] + by_score(others)


def _telling(trials: Sequence[Trial]) -> Sequence[Trial]:
    """The best trials and an even spread of the rest, so that a long search's proposals stay quick."""
    if len(trials) <= _MOST_TRIALS:
        return trials
    order, half = np.argsort(-scores_of(trials), kind="stable"), _MOST_TRIALS // 2
    rest = order[np.linspace(half, len(order) - 1, half).astype(int)]
    return [trials[position] for position in np.sort([*order[:half], *rest])]


def _nearby(space: Space, trials: Sequence[Trial], rng: np.random.Generator) -> list[Config]:
    """Configs near the best trials, if the space has ranges, which no fixed set of candidates covers."""
    if not any(isinstance(parameter.domain, Range) for parameter in space.parameters):
        return []

    def varied(config: Config, stride: float, parameter: Parameter) -> Value:
        domain, value = parameter.domain, config.get(parameter.name)
        if isinstance(domain, Range) and is_number(value):
            return domain.at(float(domain.positions([value])[0]) + stride * rng.normal())
        return value if parameter.name in config and rng.random() > stride else domain.draw(rng)

    starts = cycle(product((trial.proposal.config for trial in by_score(trials)[:_LEADERS]), _STRIDES))
    drawn = (space.assemble(partial(varied, *start)) for start in islice(starts, _NEARBY))
    return list(filter(None, map(space.adopt, drawn)))


def _complement(prior: Prior, taken: Expected) -> np.ndarray:
    """How much each candidate would raise the best score so far, averaged over the sources."""
    scores = prior.expected.scores
    best = taken.scores.max(axis=0) if len(taken.scores) else scores.min()
    # When no source has more to gain, a good candidate that is unlike those taken is next.
    novelty = 1 - prior.closeness(prior.expected.encodings, taken.encodings).max(axis=1, initial=0)
    return np.maximum(scores - best, 0) @ prior.weights + 1e-3 * novelty * np.exp(scores @ prior.weights)
