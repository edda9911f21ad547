"""Optuna's samplers as strategies. They start from nothing, and are what transfer has to beat."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState, create_trial

from headstart.errors import InputError
from headstart.knowledge.distributions import distribution_of
from headstart.knowledge.domains import Choice, Range, Value
from headstart.knowledge.records import Config, key
from headstart.knowledge.sources import Sources
from headstart.knowledge.space import Parameter, Space
from headstart.transfer.strategy import Proposal, Trial, by_score, scores_of

# How often a sampler may repeat itself before a config is drawn at random, and how often that may.
_REPEATS, _DRAWS = 10, 10_000
_GRID_POINTS = 5


@dataclass(frozen=True)
class Standard:
    """One of grid, random, gp, sobol and tpe, with Optuna's defaults but for scrambling and multivariate TPE.

    Samplers see the order of numeric choices. A config that they repeat costs no trial, and one that failed
    counts as the worst so far. `seed` fixes the Sobol sequence.
    """

    name: str
    seed: int = 0

    def propose(
        self,
        space: Space,
        sources: Sources,
        trials: Sequence[Trial],
        pending: Sequence[Proposal],
        rng: np.random.Generator,
    ) -> Proposal | None:
        taken = {key(proposal.config) for proposal in (*pending, *(trial.proposal for trial in trials))}
        with quiet_optuna():
            study = optuna.create_study(direction="maximize", sampler=self._sampler(rng))
            if self.name == "sobol":
                # The sequence starts again, with a coordinate for each parameter of its first trial.
                study.add_trial(self._past(space, None, 0.0))
            else:
                for trial, score in zip(trials, scores_of(trials), strict=True):
                    study.add_trial(self._past(space, trial.proposal.config, score))
                study.add_trials(self._past(space, proposal.config, None) for proposal in pending)
            for _ in range(_REPEATS + len(taken) * (self.name == "sobol")):
                with suppress(InputError):
                    if key(config := self._ask(space, study.ask())) not in taken:
                        return Proposal(config, reason=f"chosen by {self.name}")
        draws = (space.sample(rng) for _ in range(_DRAWS))
        return next((Proposal(new, reason="drawn at random") for new in draws if key(new) not in taken), None)

    def choose(self, space: Space, sources: Sources, trials: Sequence[Trial]) -> list[Trial]:
        return by_score(trials)

    def _sampler(self, rng: np.random.Generator) -> optuna.samplers.BaseSampler:
        samplers, seed = optuna.samplers, int(rng.integers(2**31))
        match self.name:
            case "grid":  # Unlike `GridSampler`, this one knows that parameters can be conditional.
                return samplers.BruteForceSampler(seed=seed)
            case "gp":
                return samplers.GPSampler(seed=seed)
            case "sobol":
                return samplers.QMCSampler(seed=self.seed, scramble=True)
            case "tpe":
                return samplers.TPESampler(seed=seed, multivariate=True, group=True)
        return samplers.RandomSampler(seed=seed)

    def _ask(self, space: Space, trial: optuna.Trial) -> Config:
        def suggest(parameter: Parameter) -> Value:
            label, distribution, values = self._axis(parameter)
            chosen = trial._suggest(label, distribution)
            return values[chosen] if values else chosen

        return space.canonical(space.assemble(suggest))

    def _past(self, space: Space, config: Config | None, score: float | None) -> FrozenTrial:
        """A config as Optuna's trial, which is running if it has no score. None has every parameter."""
        params, distributions = {}, {}

        def note(parameter: Parameter) -> Value:
            label, distribution, values = self._axis(parameter)
            value = (config or {}).get(parameter.name, parameter.domain.default)
            params[label] = values.index(Choice(values).nearest(value)) if values else value
            distributions[label] = distribution
            return value

        if config is None:
            for parameter in space.parameters:
                note(parameter)
        else:
            space.assemble(note)
        state = TrialState.RUNNING if score is None else TrialState.COMPLETE
        return create_trial(state=state, value=score, params=params, distributions=distributions)

    def _axis(self, parameter: Parameter) -> tuple[str, BaseDistribution, tuple[Any, ...]]:
        """Optuna's name and distribution for a parameter, and the values that its positions stand for."""
        domain, label = parameter.domain, f"{parameter.name}: {parameter.domain}"
        if isinstance(domain, Range):
            if self.name != "grid":
                return label, distribution_of(domain), ()
            domain = Choice(tuple({domain.at(point) for point in np.linspace(0, 1, _GRID_POINTS)}))
        if domain.ordered:
            return label, IntDistribution(0, len(domain.values) - 1), tuple(sorted(domain.values))
        return label, CategoricalDistribution(range(len(domain.values))), domain.values


@contextmanager
def quiet_optuna() -> Iterator[None]:
    """Our own studies log nothing, and the user's go on logging as before."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)
