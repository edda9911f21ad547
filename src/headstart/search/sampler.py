"""Transfer for anyone's objective, as an Optuna sampler."""

import math
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import BaseSampler, TPESampler
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from headstart.errors import InputError, warn
from headstart.knowledge.distributions import domain_of
from headstart.knowledge.domains import Choice, Domain, Range, is_number, plain
from headstart.knowledge.graph import HasStore, Knowledge
from headstart.knowledge.inference import ENOUGH_CONFIGS, infer_space
from headstart.knowledge.records import Config, Profile, Status
from headstart.knowledge.sources import Sources
from headstart.knowledge.space import Space
from headstart.knowledge.studies import result_of, run_name, template_of, whole
from headstart.search.memory import Memory
from headstart.transfer.pooled import Pooled
from headstart.transfer.similarity import statistics_of
from headstart.transfer.strategy import Proposal, Strategy, Trial

_MARK = "headstart:history"
# From the first of these trials on, every other one is TPE's, and from the second all are. By then the study
# knows more than its sources, and TPE's cost grows only linearly.
_SHARED_FROM, _HANDED_OVER = 20, 100
_TPE_STARTUP = 10
_ENDED = TrialState.COMPLETE, TrialState.PRUNED
_STORE_SECONDS = 2
_LOCK = threading.RLock()


@dataclass
class _Seen:
    """What is worked out once for a study, or again when it shows more of its space."""

    run: str
    sources: Sources
    strategy: Strategy
    space: Space | None = None
    evidence: object = None
    plans: dict[int, Config | None] = field(default_factory=dict)


class TransferSampler(BaseSampler):
    """Starts from what worked in earlier studies of the same `space`, and remembers this one for the next.

    With no such study it is Optuna's `TPESampler`.

    Args:
        knowledge: A `KnowledgeGraph`, or its store. By default the user's own.
        space: A name shared by the studies that tune the same model. Its parameters may change over time.
        dataset: What this study tunes on. Earlier studies of the same dataset count most.
        metric: What the objective measures. Its direction is the study's.
        profile: Numbers that describe the dataset, by which similar ones count more.
        exclude: Datasets whose families are left out of the knowledge.
        strategy: pooled or cross-rf.
    """

    def __init__(
        self,
        knowledge: HasStore | str | os.PathLike[str] | None = None,
        *,
        space: str,
        dataset: str | int,
        metric: str | None = None,
        profile: Profile | None = None,
        exclude: str | Iterable[str] = (),
        strategy: str = "pooled",
        seed: int | None = None,
    ) -> None:
        knowledge = Knowledge(knowledge)
        self._space, dataset = Space(space.strip()), str(dataset)
        if strategy not in ("pooled", "cross-rf"):
            raise InputError(f"The strategy {strategy!r} is not known. Choose pooled or cross-rf.")
        if not (self._space.name and dataset.strip()):
            raise InputError("The space and the dataset each need a name.")
        if self._space.name in (pack.space for pack in knowledge.packs):
            raise InputError(f"The space {space} is headstart's own. Give yours another name.")
        known = knowledge.named(dataset, self._space.name)
        self._dataset = replace(known, profile=_checked(profile or {}))
        self._exclude = {
            str(name).casefold() for name in ([exclude] if isinstance(exclude, str) else exclude)
        }
        self._metric, self._strategy, self._seed = metric, strategy, seed
        self._tpe, self._rng = TPESampler(seed=seed), np.random.default_rng(seed)
        self._studies: dict[tuple[str, datetime | None], _Seen] = {}
        self._memory = Memory(knowledge)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_studies": {}}

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        self._raise_error_if_multi_objective(study)
        with _LOCK:
            self._seen(whole(study))
        if len(study.get_trials(deepcopy=False, states=_ENDED)) < _TPE_STARTUP:
            return {}
        return self._tpe.infer_relative_search_space(study, trial)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        planned = self._plan(study, trial) is not None
        joint = {} if planned else self._tpe.sample_relative(study, trial, search_space)
        return joint or {
            name: self.sample_independent(study, trial, name, of) for name, of in search_space.items()
        }

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        """The planned value, or the nearest that the distribution allows. Without one, TPE's."""
        domain, plan = domain_of(param_distribution), self._plan(study, trial) or {}
        try:
            value = domain.nearest(plan[param_name])
        except KeyError, ValueError:
            return self._tpe.sample_independent(study, trial, param_name, param_distribution)
        if isinstance(param_distribution, CategoricalDistribution) and isinstance(domain, Choice):
            return param_distribution.choices[domain.values.index(value)]
        return value

    def reseed_rng(self) -> None:
        self._tpe.reseed_rng()

    def before_trial(self, study: Study, trial: FrozenTrial) -> None:
        self._tpe.before_trial(study, trial)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        self._tpe.after_trial(study, trial, state, values)
        if trial.params and len(study.directions) == 1:
            with _LOCK:
                # Seen before it is recorded, a study is not its own source, even if its trials were enqueued.
                seen = self._seen(whole(study))
                template = template_of(study, self._space, self._dataset, self._metric, seen.run)
                began = trial.datetime_start
                cost = (datetime.now(began.tzinfo) - began).total_seconds() if began else None
                result = replace(result_of(trial, state, values[0] if values else None, template), cost=cost)
                self._memory.record(self._dataset, [result], _STORE_SECONDS)
                for warning in self._memory.warnings:
                    warn(warning)

    def _plan(self, study: Study, trial: FrozenTrial) -> Config | None:
        """A whole config for this trial, or None if it is TPE's."""
        self._raise_error_if_multi_objective(study)
        with _LOCK:
            seen = self._seen(study := whole(study))
            if trial.number not in seen.plans:
                seen.plans[trial.number] = self._propose(study, trial.number, seen)
            return seen.plans[trial.number]

    def _propose(self, study: Study, number: int, seen: _Seen) -> Config | None:
        shared = number >= _HANDED_OVER or (number >= _SHARED_FROM and number % 2)
        if not seen.sources or (shared and self._strategy == "pooled"):
            return None
        others = [other for other in study.get_trials(deepcopy=False) if other.number != number]
        space = _space_of(self._space.name, seen, others)
        sign = 1 if study.direction is StudyDirection.MAXIMIZE else -1
        trials, pending = [], [Proposal(plan) for plan in seen.plans.values() if plan]
        for other in (other for other in others if other.params):
            proposal = Proposal(space.adopt(_config(other)) or {})
            if other.state.is_finished():
                # A pruned trial's value is not comparable, and it was pruned for being behind.
                scored = other.state is TrialState.COMPLETE and is_number(other.value)
                status, score = (
                    (Status.COMPLETE, sign * (other.value or 0)) if scored else (Status.FAILED, None)
                )
                trials.append(
                    Trial(number=other.number, proposal=proposal, seed=0, status=status, score=score)
                )
            else:
                pending.append(proposal)
        found = seen.strategy.propose(space, seen.sources, trials, pending, self._rng)
        return found.config if found else None

    def _seen(self, study: Study) -> _Seen:
        """The knowledge as it was when the study began, also after it is resumed."""
        trials = study.get_trials(deepcopy=False)
        identity = study.study_name, trials[0].datetime_start if trials else None
        if identity not in self._studies:
            if self._seed is not None and len(trials) > 1:
                # With the same seed, a resumed study would draw its first trials again.
                self._rng = np.random.default_rng([self._seed, len(trials)])
                self._tpe = TPESampler(seed=int(self._rng.integers(2**31)))
            run, sources = self._memory.recall(partial(self._recall, study), _STORE_SECONDS)
            self._studies[identity] = _Seen(run, sources, self._strategy_for(sources))
        return self._studies[identity]

    def _recall(self, study: Study, knowledge: Knowledge) -> tuple[str, Sources]:
        run = run_name(study, self._space, knowledge.runs(self._space.name))
        return run, self._sources(study, knowledge)

    def _sources(self, study: Study, knowledge: Knowledge) -> Sources:
        if (mark := study._storage.get_study_system_attrs(study._study_id).get(_MARK)) is None:
            study._storage.set_study_system_attr(study._study_id, _MARK, mark := knowledge.latest())
        own = knowledge.own_datasets()
        known = next(
            (d.updated(self._dataset) for d in own if d.fingerprint == self._dataset.fingerprint),
            self._dataset,
        )
        excluded = {d.family for d in own if d.names & self._exclude}
        sources = knowledge.sources(self._space, known.profile, as_of=mark)
        return replace(sources.where(lambda s: s.dataset.family not in excluded), family=known.family)

    def _strategy_for(self, sources: Sources) -> Strategy:
        statistics, seed = statistics_of(sources), int(self._rng.integers(2**31))
        if self._strategy == "pooled":
            return Pooled(statistics, seed)
        from headstart.transfer.forest import CrossForest

        return CrossForest(statistics, seed)


def _space_of(name: str, seen: _Seen, trials: Sequence[FrozenTrial]) -> Space:
    """The parameters that the study has asked for. Before it has, those of the sources."""
    # A trial that failed or still runs may not have asked for all of its parameters.
    ended = [trial for trial in trials if trial.state in _ENDED]
    declared: dict[str, Domain] = {}
    for parameter, distribution in dict.fromkeys(
        item for trial in trials for item in trial.distributions.items()
    ):
        domain, earlier = domain_of(distribution), declared.get(parameter)
        if isinstance(domain, Range) and isinstance(earlier, Range):
            domain = replace(domain, low=min(domain.low, earlier.low), high=max(domain.high, earlier.high))
        declared[parameter] = domain
    evidence = declared, {frozenset(trial.params) for trial in ended}
    if seen.space is None or evidence != seen.evidence:
        configs = [*seen.sources.configs(ENOUGH_CONFIGS), *map(_config, ended)]
        seen.space, seen.evidence = infer_space(name, configs, declared, complete=bool(ended)), evidence
    return seen.space


def _config(trial: FrozenTrial) -> Config:
    return {name: plain(value) for name, value in trial.params.items()}


def _checked(profile: Mapping[str, Any]) -> Profile:
    try:
        numbers = {str(name): float(value) for name, value in dict(profile).items() if value is not None}
    except (TypeError, ValueError) as error:
        raise InputError(f"A profile maps names to numbers: {error}.") from None
    return {name: value for name, value in numbers.items() if math.isfinite(value)}
