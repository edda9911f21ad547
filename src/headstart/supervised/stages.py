"""The stages of a fit that share its deadline: simple models, the search, the choice and the refit."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from headstart import machine
from headstart.errors import InputError
from headstart.knowledge.records import Config, Status
from headstart.knowledge.sources import Sources
from headstart.search.jobs import GRACE_SECONDS, Announce, Arrays, Executor, Job, Outcome, shares
from headstart.search.journal import Journal
from headstart.search.loop import Budget, Running, search
from headstart.supervised.cross_fit import Trained, cross_fit, refit
from headstart.supervised.ensemble import Candidate, Ensemble
from headstart.supervised.learner import TrainBudget, Weights
from headstart.supervised.plan import Plan, Searched
from headstart.supervised.problem import Problem
from headstart.supervised.task import Task
from headstart.tables.names import counted, score_text
from headstart.transfer.limits import ResourceLimits
from headstart.transfer.strategy import Proposal, Trial

# The most that each may take, as shares of the whole time.
_SIMPLE_SHARE = 0.2
_TRIAL_SHARE = 0.4
_REFIT_SHARE = 0.15
_FINISH_SHARE = 0.03
# However short the whole time is, these are allowed. A first trial also waits for torch to load.
_SIMPLE_SECONDS = 1
_TRIAL_SECONDS = 5
_FEWEST_STEPS = 60
WORKER_SECONDS = 2.5
"""About what a worker takes to start."""


@dataclass(frozen=True, kw_only=True)
class Refit(Job):
    """Train a scored model, which was best after `steps`, on all of `labels`."""

    folds: Sequence[Weights]
    labels: np.ndarray
    steps: int


@dataclass(frozen=True, kw_only=True)
class Stages:
    """`sources` are by the name of their space. Workers that have started are `ready` at that time."""

    task: Task
    plan: Plan
    searched: Searched
    sources: Mapping[str, Sources]
    journal: Journal
    executor: Executor
    announce: Announce
    deadline: float
    ready: float | None
    workers: int

    @property
    def problem(self) -> Problem:
        return self.task.problem

    def simple_models(self) -> Iterator[Candidate]:
        """The models in closed form that time allows, and the recipe's that need no worker."""
        problem, recipe = self.problem, self.plan.recipe
        # They may also have the time that would go on starting a worker.
        allowed = max(_SIMPLE_SHARE * self.plan.seconds, WORKER_SECONDS)
        seconds = max(min(allowed, self.deadline - time.time()), _SIMPLE_SECONDS)
        wanted = (*self.task.simple(seconds), *(recipe.designs if recipe else ()))
        designs = [design for design in self.plan.catalogue.simple if design in wanted]
        for design, deadline in shares(designs, time.time() + seconds):
            self.announce(design.description, False)
            started = time.time()
            model, measures = cross_fit(design, problem, TrainBudget(deadline=deadline))
            gain, step, cost = measures.score or 0, measures.best_step or 1, time.time() - started
            labels = problem.folded_labels if design.family.closed_form else problem.training_labels
            yield Candidate(design, model, labels, gain, step, cost=cost)
            self.announce(f"{'simple':9} {self._shown(gain)}  {design.description}", True)

    def search(self, simple: Sequence[Candidate]) -> Iterator[Trial]:
        """Each trial, once it is in the journal."""
        space, budget = self.searched.main, self._budget(simple)
        asked = self.plan.recipe or self.plan.options.trials
        if not asked and (self.ready or time.time() + WORKER_SECONDS) > budget.deadline:
            return
        strategy = self.plan.strategy(self.searched, self.sources, self.problem.metric, self._limits(budget))
        sources, given = self.sources[space.name], list(self._as_trials(simple))
        for news in search(
            space, sources, strategy, self.executor, self.journal, budget, self.plan.seed, given
        ):
            self.announce(self._line(news), isinstance(news, Trial))
            if isinstance(news, Trial):
                yield news

    def choose(self, simple: Sequence[Candidate]) -> Ensemble:
        """The recipe that the user gave, or else the ensemble that validation supports."""
        journal, space = self.journal, self.searched.main
        found = {candidate.design: candidate for candidate in (*simple, *map(self._candidate, journal.kept))}
        if recipe := self.plan.recipe:
            if any(design not in found for design in recipe.designs):
                errors = [trial.error for trial in journal.trials if trial.error]
                cause = errors[-1] if errors else "the time ran out; allow more --time"
                raise InputError(f"The design of --config was not trained: {cause}.")
            return Ensemble(tuple(found[design] for design in recipe.designs), recipe.shares).with_spare(
                simple
            )

        strategy = self.plan.strategy(self.searched, self.sources, self.problem.metric, ResourceLimits())
        order = strategy.choose(space, self.sources[space.name], [*self._as_trials(simple), *journal.trials])
        designs = (self.searched.design(trial.proposal.config, trial.proposal.settings) for trial in order)
        candidates = [found[design] for design in designs if design in found]
        # Simple models outside the space compete too, unless the user asked for that space.
        for other in [] if candidates and self.plan.options.space else self._contenders(simple):
            leads = not candidates or other.gain > candidates[0].gain
            candidates.insert(0 if leads else len(candidates), other)
        return Ensemble.select(self.problem, candidates, wary=self.task.wary).with_spare(found.values())

    def stand_in(self, scored: Ensemble, simple: Sequence[Candidate]) -> Candidate:
        """The model in closed form whose out-of-fold predictions the training examples get."""
        closed = [member for member in scored.members if member.design.family.closed_form]
        return closed[0] if closed else max(self._contenders(simple), key=lambda each: each.gain)

    def _contenders(self, simple: Sequence[Candidate]) -> list[Candidate]:
        """The last model in closed form has a stack over all that the others see. They compete only if the
        validation examples are unlike those that it has learnt from."""
        closed = [each for each in simple if each.design.family.closed_form]
        return closed if self.task.wary else closed[-1:]

    def refit(self, ensemble: Ensemble, labels: np.ndarray) -> Ensemble:
        """Each member trained on all these labels, unless there is no time, or it then fits them worse."""
        self.announce("training on all labels", False)
        own = self.problem.validating(np.flatnonzero(self.problem.target.is_known(labels)), labels)

        def gain(model: Trained) -> float:
            return own.gain(model.predictions[own.rows])

        members = []
        for member, deadline in shares(ensemble.members, self.deadline):
            model = self._refit(member, labels, deadline)
            if model and (member.design.family.closed_form or gain(model) >= gain(member.model)):
                member = replace(member, model=model, labels=labels, refitted=True)
            members.append(member)
        return replace(ensemble, members=tuple(members))

    def _budget(self, simple: Sequence[Candidate]) -> Budget:
        """Time is left for the refit, if there is to be one."""
        options, seconds = self.plan.options, self.plan.seconds
        share = _FINISH_SHARE if self.task.all_labels is None else _REFIT_SHARE
        reserve = share * seconds if math.isfinite(seconds) else 0
        if reserve and self.task.all_labels is not None:
            reserve = max(reserve, *(each.cost / len(each.model.folds) for each in simple))
        budget = Budget(deadline=self.deadline - reserve, slack=reserve, retry=bool(self.plan.recipe))
        if self.plan.recipe:
            return budget
        goal = None if options.stop_at is None else self.problem.metric.sign * options.stop_at
        limits: dict[str, Any] = {"trials": options.trials, "patience": options.patience, "goal": goal}
        return replace(
            budget,
            seconds_per_trial=max(_TRIAL_SHARE * seconds, _TRIAL_SECONDS),
            prune=self.searched.main.prunes and len(self.problem.folds) == 1,  # One fold says little of four.
            **{name: limit for name, limit in limits.items() if limit is not None},
        )

    def _limits(self, budget: Budget) -> ResourceLimits:
        problem, options = self.problem, self.plan.options

        def memory(config: Config) -> float:
            family = self.searched.space_of(config).family_of(config)
            peak = family.peak_bytes(config, problem.view, problem.target.width, len(problem.folds))
            return self.workers * peak / machine.memory()

        timed = math.isfinite(self.plan.seconds) and (options.llm or not options.trials)
        return ResourceLimits(thrifty=True, seconds=budget.seconds_now if timed else None, memory=memory)

    def _as_trials(self, simple: Sequence[Candidate]) -> Iterator[Trial]:
        """The simple models that are in the searched space, which tell the strategy much for nothing."""
        for each in simple:
            if each.design.space.name == self.searched.main.name:
                proposal = Proposal(each.design.config)
                yield Trial(
                    number=0,
                    proposal=proposal,
                    seed=0,
                    status=Status.COMPLETE,
                    score=each.gain,
                    cost=each.cost,
                )

    def _candidate(self, trial: Trial) -> Candidate:
        design = self.searched.design(trial.proposal.config, trial.proposal.settings)
        model, labels = Trained.from_arrays(self.journal.arrays(trial)), self.problem.training_labels
        return Candidate(design, model, labels, trial.score or 0, trial.best_step or 1, trial.number)

    def _refit(self, member: Candidate, labels: np.ndarray, deadline: float) -> Trained | None:
        if member.trial is None:
            if member.cost / len(member.model.folds) > max(self.deadline - time.time(), 0) + _SIMPLE_SECONDS:
                return None
            budget = TrainBudget(deadline=deadline, steps=member.best_step)
            return refit(member.design, self.problem, labels, member.model.folds, budget)
        # It is kept, so that a later sitting with less time delivers no worse a model.
        arrays = self.journal.derived(member.trial, lambda: self._refit_in_worker(member, labels, deadline))
        return Trained.from_arrays(arrays) if arrays else None

    def _refit_in_worker(self, member: Candidate, labels: np.ndarray, deadline: float) -> tuple[Arrays, bool]:
        """Its arrays, if any, and whether it ran to its end."""
        if time.time() > deadline or not self.executor.idle:
            return {}, False
        # Trials that were validated far from their labels stop very early, and need to go on for longer.
        fewest = _FEWEST_STEPS if self.task.wary and not self.task.large else 0
        job = Refit(
            config=member.design.config,
            settings=member.design.settings,
            seed=self.plan.seed,
            deadline=deadline,
            grace=GRACE_SECONDS + (self.deadline - deadline if deadline < math.inf else 0),
            folds=member.model.folds,
            labels=labels,
            steps=max(member.best_step, fewest),
        )
        self.executor.submit(0, job)
        ticket, outcome = self.executor.wait()
        while ticket or not isinstance(outcome, Outcome):
            ticket, outcome = self.executor.wait()
        return outcome.arrays, bool(outcome.arrays) and time.time() < deadline

    def _shown(self, gain: float | None) -> str:
        return "  -   " if gain is None else score_text(self.problem.metric.sign * gain, 4)

    def _line(self, news: Running | Trial) -> str:
        proposal = news.proposal
        design = self.searched.design(proposal.config, proposal.settings).description
        if isinstance(news, Running):
            step = news.progress
            state = f"step {step.step}, best {self._shown(step.score)}" if step else "starting"
            return f"trial {news.number}: {design}; {proposal.reason}; {state}"
        status = "" if news.status is Status.COMPLETE else f", {news.status}"
        ending = news.error or f"{counted(news.steps or 0, 'step')}{status}"
        advised = proposal.fallback or proposal.reason.startswith("the model says")
        reason = f"; {proposal.reason}" if proposal.settings or advised else ""
        score = self._shown(news.score)
        return f"trial {news.number:<3} {score}  {design}  ({news.cost:.1f} s, {ending}{reason})"
