"""The stages of a fit that share its deadline: simple models, the search, the choice and the refit."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from headstart.errors import InputError
from headstart.graphs.footprint import memory_share
from headstart.graphs.spaces.gnn import GnnSpace
from headstart.knowledge.records import Status
from headstart.knowledge.sources import Sources
from headstart.search.jobs import GRACE_SECONDS, Arrays, Executor, Outcome, shares
from headstart.search.journal import Journal
from headstart.search.loop import Budget, Running, search
from headstart.supervised.cross_fit import FOLDS, OutOfFold, cross_fit
from headstart.supervised.designs import FEATURES_ONLY, SIMPLE, Design
from headstart.supervised.ensemble import Candidate, Ensemble
from headstart.supervised.learner import Applied, TrainBudget
from headstart.supervised.options import Options
from headstart.supervised.problem import Problem, Refit
from headstart.tables.names import counted
from headstart.transfer.limits import ResourceLimits
from headstart.transfer.strategy import Proposal, Trial

Announce = Callable[[str, bool], None]
"""Called with a line of text, and whether it reports something finished or something under way."""

# The most that each may take, as shares of the whole time.
_SIMPLE_SHARE = 0.2
_CROSS_FIT_SHARE = 0.1
_TRIAL_SHARE = 0.4
_REFIT_SHARE = 0.15
_FINISH_SHARE = 0.03
# However short the whole time is, these are allowed. A first trial also waits for torch to load.
_SIMPLE_SECONDS = 1
_CROSS_FIT_SECONDS = 0.5
_TRIAL_SECONDS = 5
_FEWEST_STEPS = 60
# What label propagation takes on a large graph, for each edge end and class.
_SECONDS_PER_MESSAGE = 5e-8


@dataclass(frozen=True)
class Stages:
    problem: Problem
    options: Options
    sources: Sources
    journal: Journal
    executor: Executor
    announce: Announce
    deadline: float
    workers: int = 1

    def simple_models(self) -> Iterator[Candidate]:
        problem = self.problem
        seconds = max(_SIMPLE_SHARE * self.options.seconds, _SIMPLE_SECONDS)
        for design, deadline in shares(self._affordable(seconds), time.time() + seconds):
            self.announce(design.description, False)
            learner, started = design.learner(), time.time()
            trained = learner.train(problem, TrainBudget(deadline))
            probabilities = learner.predict(trained.weights, problem.view)
            model = Applied(trained.weights, probabilities, trained.validation)
            score = problem.validate(trained.validation)
            yield Candidate(design, model, score, trained.effort.best_step, cost=time.time() - started)
            self.announce(f"{'simple':9} {score:.4f}  {design.description}", True)

    def cross_fit(self, simple: Sequence[Candidate], leaders: np.ndarray) -> OutOfFold:
        """Predictions for the training nodes, from the best blend of simple models that time allows."""
        self.announce("predicting the training nodes out of fold", False)
        seconds = max(_CROSS_FIT_SHARE * self.options.seconds, _CROSS_FIT_SECONDS)
        wanted = self.options.config.designs if self.options.config else ()
        ranked = sorted([c for c in simple if c.design in wanted] or simple, key=lambda c: -c.score)
        affordable: list[Candidate] = []
        for candidate in ranked:
            if FOLDS * sum(each.cost for each in (*affordable, candidate)) <= seconds:
                affordable.append(candidate)
        ensemble = Ensemble.select(self.problem, affordable or simple[:1])
        return cross_fit(self.problem, ensemble, leaders, time.time() + seconds)

    def search(self, simple: Sequence[Candidate], *, refit: bool) -> Iterator[Trial]:
        """Each trial, once it is in the journal. With `refit`, time is left for that."""
        options, space = self.options, self.options.searched
        share = _REFIT_SHARE if refit else _FINISH_SHARE
        reserve = share * options.seconds if math.isfinite(options.seconds) else 0
        longest = max(_TRIAL_SHARE * options.seconds, _TRIAL_SECONDS)
        # One fold's score says too little of all four. A cell's settings may keep it at chance for long.
        prune = len(self.problem.folds) == 1 and space.name == GnnSpace.name
        budget = Budget(deadline=self.deadline - reserve, slack=reserve, retry=bool(options.config))
        if not options.config:
            limits = {"trials": options.trials, "patience": options.patience, "goal": options.stop_at}
            given_limits: dict[str, Any] = {name: limit for name, limit in limits.items() if limit}
            budget = replace(budget, seconds_per_trial=longest, prune=prune, **given_limits)
        given, strategy = (
            list(self._as_trials(simple)),
            options.proposer(self.problem.metric.name, self._limits(budget)),
        )
        for news in search(
            space, self.sources, strategy, self.executor, self.journal, budget, options.seed, given
        ):
            self.announce(_line(news, space.describe(news.proposal.config)), isinstance(news, Trial))
            if isinstance(news, Trial):
                yield news

    def choose(self, simple: Sequence[Candidate], *, wary: bool) -> Ensemble:
        """The recipe that the user gave, or else the ensemble that validation supports."""
        options, journal, space = self.options, self.journal, self.options.searched
        found = {
            candidate.design.identity: candidate
            for candidate in (*simple, *map(self._candidate, journal.kept))
        }
        if options.config:
            if any(design.identity not in found for design in options.config.designs):
                errors = [trial.error for trial in journal.trials if trial.error]
                cause = errors[-1] if errors else "the time ran out; allow more --time"
                raise InputError(f"The design of --config was not trained: {cause}.")
            members = tuple(found[design.identity] for design in options.config.designs)
            return Ensemble(members, options.config.shares).with_spare(simple)

        order = options.proposer(self.problem.metric.name).choose(
            space, self.sources, [*self._as_trials(simple), *journal.trials]
        )
        candidates = [found[t.proposal.identity] for t in order if t.proposal.identity in found]
        # Simple models outside the space compete too, unless the user asked for that space.
        if not (options.space and candidates):
            for other in (candidate for candidate in simple if candidate not in candidates):
                leads = not candidates or other.score > candidates[0].score
                candidates.insert(0 if leads else len(candidates), other)
        return Ensemble.select(self.problem, candidates, wary=wary).with_spare(found.values())

    def refit(self, ensemble: Ensemble, labels: np.ndarray, *, longer: bool) -> Ensemble:
        """Each member trained on all these labels, unless there is no time, or it then fits them worse.

        Trials that were validated far from their labels stop very early, and need to go on for `longer`.
        """
        self.announce("training on all labels", False)
        problem, members = replace(self.problem, labels=labels), []

        def merit(model: Applied) -> float:
            return problem.metric.validate(labels[problem.labelled], model.probabilities[problem.labelled])

        for member, deadline in shares(ensemble.members, self.deadline):
            fewest = _FEWEST_STEPS if longer and member.trial is not None and not self.options.large else 0
            model = self._refit(replace(member, best_step=max(member.best_step, fewest)), problem, deadline)
            better = model is not None and merit(model) >= merit(member.model)
            members.append(replace(member, model=model, refitted=True) if model and better else member)
        return replace(ensemble, members=tuple(members))

    def _affordable(self, seconds: float) -> Sequence[Design]:
        """The simple models that fit in so many seconds. On a large graph, trials propagate faster."""
        if self.options.config:
            needed = (FEATURES_ONLY, *self.options.config.designs)
            return [design for design in SIMPLE if design in needed or not self.options.large]
        spreading = _SECONDS_PER_MESSAGE * self.problem.view.adjacency.nnz * len(self.problem.classes)
        if spreading > min(seconds, max(self.deadline - time.time(), _SIMPLE_SECONDS)):
            return [FEATURES_ONLY]
        return SIMPLE[:2] if self.options.large else SIMPLE

    def _as_trials(self, simple: Sequence[Candidate]) -> Iterator[Trial]:
        """The simple models that are in the searched space, which tell the strategy much for nothing."""
        for candidate in simple:
            if candidate.design.space == self.options.searched.name:
                proposal, score, cost = Proposal(candidate.design.config), candidate.score, candidate.cost
                yield Trial(
                    number=0, proposal=proposal, seed=0, status=Status.COMPLETE, score=score, cost=cost
                )

    def _limits(self, budget: Budget) -> ResourceLimits:
        timed, estimated = math.isfinite(self.options.seconds), self.options.searched.name == GnnSpace.name
        return ResourceLimits(
            thrifty=True,
            seconds=budget.seconds_now if timed and (self.options.llm or not self.options.trials) else None,
            memory=partial(memory_share, self.problem, workers=self.workers) if estimated else None,
        )

    def _candidate(self, trial: Trial) -> Candidate:
        design = Design(self.options.searched.name, trial.proposal.config, trial.proposal.settings)
        model = Applied.of(self.journal.arrays(trial))
        return Candidate(design, model, trial.score or 0, trial.best_step or 1, trial.number)

    def _refit(self, member: Candidate, problem: Problem, deadline: float) -> Applied | None:
        if member.trial is None:
            learner = member.design.learner()
            weights = learner.retrain(problem, member.model.weights, member.best_step, TrainBudget(deadline))
            return Applied(weights, learner.predict(weights, problem.view), np.empty(0))
        # It is kept, so that a later sitting with less time delivers no worse a model.
        arrays = self.journal.derived(
            member.trial, lambda: self._refit_in_worker(member, problem.labels, deadline)
        )
        return Applied.of(arrays) if arrays else None

    def _refit_in_worker(self, member: Candidate, labels: np.ndarray, deadline: float) -> tuple[Arrays, bool]:
        """Its arrays, if any, and whether it ran to its end."""
        if time.time() > deadline or not self.executor.idle:
            return {}, False
        job = Refit(
            config=member.design.config,
            settings=member.design.settings,
            seed=self.options.seed,
            deadline=deadline,
            grace=GRACE_SECONDS + (self.deadline - deadline if deadline < math.inf else 0),
            weights=member.model.weights,
            labels=labels,
            steps=member.best_step,
        )
        self.executor.submit(0, job)
        ticket, outcome = self.executor.wait()
        while ticket or not isinstance(outcome, Outcome):
            ticket, outcome = self.executor.wait()
        return outcome.arrays, bool(outcome.arrays) and time.time() < deadline


def _line(news: Running | Trial, design: str) -> str:
    if isinstance(news, Running):
        state = f"step {news.progress.step}, best {news.progress.score:.4f}" if news.progress else "starting"
        return f"trial {news.number}: {design}; {news.proposal.reason}; {state}"
    score = "  -   " if news.score is None else f"{news.score:.4f}"
    status = "" if news.status is Status.COMPLETE else f", {news.status}"
    ending = news.error or f"{counted(news.steps or 0, 'step')}{status}"
    advised = news.proposal.fallback or news.proposal.reason.startswith("the model says")
    settings = f"; {news.proposal.reason}" if news.proposal.settings or advised else ""
    return f"trial {news.number:<3} {score}  {design}  ({news.cost:.1f} s, {ending}{settings})"
