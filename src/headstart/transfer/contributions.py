"""The default strategy where models are stacked: try what is expected to add most to the stack, for its time.

Each source says what each design added to the models in closed form there. The new dataset is taken to be
like one of the sources, with its contributions perhaps larger or smaller. What the models in closed form
found says which sources are likely, and every trial says more.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from scipy import special

from headstart.knowledge.records import Profile, Status, key
from headstart.knowledge.sources import HISTORY, Sources
from headstart.knowledge.space import Space
from headstart.transfer.limits import ResourceLimits
from headstart.transfer.strategy import Proposal, Strategy, Trial

FINDINGS = "explained_by_features", "explained_by_smoothing", "explained_by_kernels", "explained_by_all"
"""The numbers that the models in closed form add to a profile."""

_SIZES = "node_count", "edge_count", "node_feature", "num_classes", "labelled_nodes"
# A source's contributions may be so many times as large here.
_SCALES = {1.0: 0.5, 0.3: 0.3, 3.0: 0.2}
_BANDWIDTH, _EVEN_SHARE = 1.0, 0.1
# The root of a contribution differs from the source's by about this much, and by this share.
_MISMATCH, _RELATIVE_MISMATCH = 0.03, 0.4
# Trials err together, so each counts as this share of an independent one.
_INDEPENDENCE = 0.7
# A design that adds no more than one in the stack still adds a share of its own, less with each trial.
_COMPLEMENT = 0.1
_THRIFT, _NEGLIGIBLE_SECONDS = 0.7, 0.5
WORTHWHILE = 0.001
_WORTHWHILE_SECONDS = 5
_FRUITLESS = 4


@dataclass(frozen=True)
class Evidence:
    """What is known of contributions here before the first trial.

    Attributes:
        noise: The standard error of the square root of one.
        measured: By the key of its config, that of each model that was trained before the search.
    """

    noise: float = 0
    measured: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class ByContribution(Strategy):
    """When the known designs promise nothing worthwhile it `stops`, or else `then` explores."""

    then: Strategy
    evidence: Evidence
    stops: bool = False
    limits: ResourceLimits = field(default_factory=ResourceLimits)

    def propose(
        self,
        space: Space,
        sources: Sources,
        trials: Sequence[Trial],
        pending: Sequence[Proposal],
        rng: np.random.Generator,
    ) -> Proposal | None:
        table = _table(space, sources)
        if table is None:
            best = [0.0, *np.maximum.accumulate([trial.contribution or 0 for trial in trials])]
            spent = len(trials) >= _FRUITLESS and best[-1] - best[-1 - _FRUITLESS] < WORTHWHILE
            return None if self.stops and spent else self.then.propose(space, sources, trials, pending, rng)

        gains = table.gains(trials, pending, self.evidence)
        seconds = table.seconds(trials if self.limits.seconds else [])
        gains *= self.limits.feasibility(table.configs, seconds)
        if self.stops:
            gains *= gains > WORTHWHILE * np.maximum(seconds / _WORTHWHILE_SECONDS, 1)
        elif gains.max() < WORTHWHILE / 3:
            return self.then.propose(space, sources, trials, pending, rng)
        if not gains.any():
            return None
        choice = int(np.argmax(gains * (seconds + _NEGLIGIBLE_SECONDS) ** -_THRIFT))
        reason = f"is expected to add {gains[choice]:.1%} in {seconds[choice]:.1g} s"
        return Proposal(table.configs[choice], reason=reason)


class _Table:
    """What c configs added on s sources, and what they cost."""

    def __init__(self, space: Space, sources: Sources) -> None:
        added, costs = np.full((2, len(sources), len(sources.keys)), np.nan)
        for position, source in enumerate(sources):
            added[position, source.rows], costs[position, source.rows] = source.contributions, source.costs
        adopted = [space.adopt(config) for config in sources.configs()]
        known = np.isfinite(added).any(axis=0) & np.array([config is not None for config in adopted])
        self.configs = [
            config for config, is_known in zip(adopted, known, strict=True) if config and is_known
        ]
        self._places = {key(config): place for place, config in enumerate(self.configs)}
        added, costs = added[:, known].clip(0), costs[:, known]
        self._costs = _costs_here(sources, costs)
        weights = _source_weights(sources)
        added = _completed(added, weights)
        unexplained = max(1 - sources.profile.get(FINDINGS[-1], 0), 0)
        self._added = np.concatenate([(scale * added).clip(max=unexplained) for scale in _SCALES])
        self._prior = np.concatenate([belief * weights for belief in _SCALES.values()])

    def gains(self, trials: Sequence[Trial], pending: Sequence[Proposal], evidence: Evidence) -> np.ndarray:
        """(c,) how much each config is expected to add to a stack that has those so far. 0 if it is taken."""
        measured = dict(evidence.measured)
        for trial in trials:
            if trial.status is Status.COMPLETE and trial.contribution is not None:
                measured[key(trial.proposal.config)] = trial.contribution
        seen = {self._places[name]: added for name, added in measured.items() if name in self._places}
        odds = _odds(self._prior, self._added[:, list(seen)], np.array(list(seen.values())), evidence.noise)
        places = map(self._place, (*pending, *(trial.proposal for trial in trials)))
        taken = list({*seen, *(place for place in places if place is not None)})
        best = self._added[:, taken].max(axis=1, initial=0)[:, None]
        gains = odds @ ((self._added - best).clip(0) + _COMPLEMENT / (1 + len(taken)) ** 2 * self._added)
        gains[taken] = 0
        return gains

    def seconds(self, trials: Sequence[Trial]) -> np.ndarray:
        """(c,) A trial that was dearer than expected raises the cost of all configs."""
        places = ((self._place(trial.proposal), trial) for trial in trials if trial.status is Status.COMPLETE)
        surprises = [
            math.log(t.cost / self._costs[place]) for place, t in places if place is not None and t.cost
        ]
        return self._costs * math.exp(sum(surprises) / (len(surprises) + 1))

    def _place(self, proposal: Proposal) -> int | None:
        return self._places.get(key(proposal.config))


@lru_cache(maxsize=1)
def _table(space: Space, sources: Sources) -> _Table | None:
    telling = sources.where(lambda source: source.contributions is not None)
    return _Table(space, telling) if any(source.origin != HISTORY for source in telling) else None


def _odds(prior: np.ndarray, expected: np.ndarray, found: np.ndarray, noise: float) -> np.ndarray:
    """(s,) given t contributions, of which the sources expected (s, t). Student's t allows for surprises."""
    roots = np.sqrt(expected)
    variance = noise**2 + (_MISMATCH + _RELATIVE_MISMATCH * roots) ** 2
    misfit = 2.5 * np.log1p((np.sqrt(found) - roots) ** 2 / variance / 4) + np.log(variance) / 2
    return special.softmax(np.log(prior) - _INDEPENDENCE * misfit.sum(axis=1))


def _completed(added: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What a source has not measured is taken from the sources that agree with it."""
    measured, complete = np.isfinite(added), np.nan_to_num(added)
    for position in np.flatnonzero(~measured.all(axis=1)):
        own = measured[position]
        others = weights * (measured[:, own].all(axis=1) + 1e-9)
        odds = _odds(others, complete[:, own], added[position, own], _MISMATCH)
        complete[position, ~own] = odds @ np.nan_to_num(added[:, ~own]) / (odds @ measured[:, ~own] + 1e-12)
    return complete


def _traits(profile: Profile) -> list[float]:
    """What says most about the models that will add to those in closed form."""
    features, smoothing, kernels, everything = (profile.get(name, math.nan) for name in FINDINGS)
    return [
        math.log(profile.get("labelled_nodes", math.nan) + 1),
        math.log(profile.get("node_feature", math.nan) + 1),
        everything,
        smoothing - features,
        kernels - smoothing,
        everything - kernels,
    ]


def _source_weights(sources: Sources) -> np.ndarray:
    """(s,) summing to 1, by the distance in `_traits`. A family shares one source's weight."""
    traits = np.array([_traits(source.dataset.profile) for source in sources])
    differences = (traits - _traits(sources.profile)) / (np.nan_to_num(traits).std(axis=0) + 1e-9)
    distances = np.nan_to_num(differences**2, nan=1).mean(axis=1)
    families = Counter((source.origin, source.dataset.family) for source in sources)
    even = np.array([1 / families[source.origin, source.dataset.family] for source in sources])
    near = even * special.softmax(-distances / (0.5 * _BANDWIDTH**2))
    return _EVEN_SHARE * even / even.sum() + (1 - _EVEN_SHARE) * near / near.sum()


def _costs_here(sources: Sources, costs: np.ndarray) -> np.ndarray:
    """(c,) seconds, by a regression of each config's log cost on the log sizes of the sources."""
    profiles = [sources.profile, *(source.dataset.profile for source in sources)]
    sizes = np.log1p([[profile.get(name, 0) for name in _SIZES] for profile in profiles])
    logs = np.log(np.where(costs > 0, costs, np.nan))
    means = np.nan_to_num(np.nanmean(np.vstack([logs, np.zeros(logs.shape[1])]), axis=0))
    here, there = np.split(sizes - sizes[1:].mean(axis=0), [1])
    slopes = np.linalg.solve(there.T @ there + np.eye(len(_SIZES)), there.T @ np.nan_to_num(logs - means))
    return np.exp(means + here[0] @ slopes)
