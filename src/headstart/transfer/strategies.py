"""The strategy of the Knowledge Benchmark Graph, and strategies that wrap others."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from headstart.knowledge.records import Config, Status, key
from headstart.knowledge.sources import Source, Sources
from headstart.knowledge.space import Space
from headstart.transfer.relevance import nearest, rank, similarities
from headstart.transfer.strategy import Proposal, Strategy, Trial, by_score

_RANDOM_DRAWS = 200


@dataclass(frozen=True)
class ByRelevance(Strategy):
    """The paper's method: configs in order of relevance, with the most similar dataset's settings.

    It passes over configs that are one choice away from a failed trial, and draws at random when the
    knowledge runs out.
    """

    statistics: Sequence[str]

    def propose(
        self,
        space: Space,
        sources: Sources,
        trials: Sequence[Trial],
        pending: Sequence[Proposal],
        rng: np.random.Generator,
    ) -> Proposal | None:
        taken = {key(proposal.config) for proposal in (*pending, *(trial.proposal for trial in trials))}
        failed = [trial.proposal.config for trial in trials if trial.status is Status.FAILED]
        for proposal in self._candidates(space, sources, rng):
            config = proposal.config
            if key(config) not in taken and all(len(config.items() - other.items()) > 1 for other in failed):
                return proposal
        return None

    def _candidates(self, space: Space, sources: Sources, rng: np.random.Generator) -> Iterator[Proposal]:
        alike = similarities(sources, self.statistics)
        settings = nearest(sources, alike)[0][0].settings if sources else {}
        for place, row in enumerate(rank(sources, alike).order, 1):
            yield Proposal(sources.config(row), settings, f"ranks {place} by relevance")
        for _ in range(_RANDOM_DRAWS):
            yield Proposal(space.sample(rng), settings, "drawn at random")


@dataclass(frozen=True)
class SettingsFirst:
    """Train another strategy's first config under several datasets' settings, and go on with the best.

    Settings that suit one graph can fail outright on a similar one, which no architecture makes up
    for. The first are those of the most similar dataset; each next differs most from those before.
    """

    inner: Strategy
    statistics: Sequence[str]
    attempts: int = 3

    def propose(
        self,
        space: Space,
        sources: Sources,
        trials: Sequence[Trial],
        pending: Sequence[Proposal],
        rng: np.random.Generator,
    ) -> Proposal | None:
        failed = [trial for trial in trials if trial.status is Status.FAILED]
        tried = [proposal.settings for proposal in (*pending, *(trial.proposal for trial in trials))]
        if len(tried) - len(failed) < self.attempts and (source := self._next_source(sources, tried)):
            proposal = self.inner.propose(space, sources, failed, [], rng)
            settings, origin = source.settings, f"the settings of {source.dataset.name}"
        else:
            settings, origin = _leading_settings(trials) or next(iter(tried), {}), "the best settings so far"
            # Scores under other settings say nothing of a config, but are not to be repeated either.
            others = [trial.proposal for trial in trials if trial.proposal.settings != settings]
            proposal = self.inner.propose(space, sources, _under(trials, settings), [*pending, *others], rng)
        return proposal and replace(proposal, settings=settings, reason=f"{proposal.reason}, with {origin}")

    def choose(self, space: Space, sources: Sources, trials: Sequence[Trial]) -> list[Trial]:
        leading = self.inner.choose(space, sources, _under(trials, _leading_settings(trials)))
        return leading + [trial for trial in by_score(trials) if trial not in leading]

    def _next_source(self, sources: Sources, tried: Sequence[Config]) -> Source | None:
        def novelty(source: Source) -> int:
            return min((len(source.settings.items() - other.items()) for other in tried), default=1)

        nearest_first = (source for source, _ in nearest(sources, similarities(sources, self.statistics)))
        return max(filter(novelty, nearest_first), key=novelty, default=None)


def _leading_settings(trials: Sequence[Trial]) -> Config:
    return next((trial.proposal.settings for trial in by_score(trials)), {})


def _under(trials: Sequence[Trial], settings: Config) -> list[Trial]:
    return [trial for trial in trials if trial.proposal.settings == settings]


@dataclass(frozen=True)
class Fixed:
    """Given proposals, and `then` another strategy's or none."""

    proposals: Sequence[Proposal]
    then: Strategy | None = None

    def propose(
        self,
        space: Space,
        sources: Sources,
        trials: Sequence[Trial],
        pending: Sequence[Proposal],
        rng: np.random.Generator,
    ) -> Proposal | None:
        taken = {proposal.identity for proposal in (*pending, *(trial.proposal for trial in trials))}
        given = next((proposal for proposal in self.proposals if proposal.identity not in taken), None)
        return given or (self.then.propose(space, sources, trials, pending, rng) if self.then else None)

    def choose(self, space: Space, sources: Sources, trials: Sequence[Trial]) -> list[Trial]:
        return self.then.choose(space, sources, trials) if self.then else by_score(trials)


@dataclass(frozen=True)
class Turn:
    space: Space
    sources: Sources
    strategy: Strategy


@dataclass(frozen=True)
class TakingTurns(Strategy):
    """Searches several spaces. The one with the fewest trials is next, until it has nothing to offer."""

    turns: Sequence[Turn]
    space_of: Callable[[Config], Space]

    def propose(
        self,
        space: Space,
        sources: Sources,
        trials: Sequence[Trial],
        pending: Sequence[Proposal],
        rng: np.random.Generator,
    ) -> Proposal | None:
        searches = []
        for turn in reversed(self.turns):
            done = [trial for trial in trials if self.space_of(trial.proposal.config) is turn.space]
            waiting = [each for each in pending if self.space_of(each.config) is turn.space]
            searches.append((len(done) + len(waiting), turn, done, waiting))
        for _, turn, done, waiting in sorted(searches, key=lambda search: search[0]):
            if proposal := turn.strategy.propose(turn.space, turn.sources, done, waiting, rng):
                return proposal
        return None

    def choose(self, space: Space, sources: Sources, trials: Sequence[Trial]) -> list[Trial]:
        """Each strategy's own order, merged by score."""
        orders = []
        for turn in self.turns:
            own = [trial for trial in trials if self.space_of(trial.proposal.config) is turn.space]
            orders.append(turn.strategy.choose(turn.space, turn.sources, own))
        return list(heapq.merge(*orders, key=lambda trial: -(trial.score or 0)))
