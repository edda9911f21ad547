"""The stages of a fit that share its deadline: simple models, the search, the choice and the refit."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from headstart import machine
from headstart.errors import InputError
from headstart.knowledge.records import Config, Profile, Status, key
from headstart.knowledge.sources import Sources
from headstart.search.jobs import GRACE_SECONDS, Announce, Arrays, Executor, Job, Outcome, shares
from headstart.search.journal import Journal
from headstart.search.loop import Budget, Running, search
from headstart.supervised.contribution import Appraiser
from headstart.supervised.cross_fit import Trained, cross_fit, predict, refit
from headstart.supervised.ensemble import Candidate, Ensemble
from headstart.supervised.learner import TrainBudget, Weights
from headstart.supervised.plan import DEFAULT_SECONDS, Plan, Searched
from headstart.supervised.problem import Problem
from headstart.supervised.task import Task
from headstart.tables.names import counted, score_text
from headstart.transfer.contributions import WORTHWHILE, Evidence
from headstart.transfer.limits import ResourceLimits
from headstart.transfer.strategy import Trial

# The most that each may take, as shares of the whole time.
_SIMPLE_SHARE = 0.2
_TRIAL_SHARE = 0.4
_REFIT_SHARE = 0.15
_FINISH_SHARE = 0.03
# However short the whole time is, these are allowed. A first trial also waits for torch to load.
_SIMPLE_SECONDS = 1
_TRIAL_SECONDS = 5
_FEWEST_STEPS = 60
_FEW_LABELS = 3000
WORKER_SECONDS = 2.5
"""About what a worker takes to start."""


@dataclass(frozen=True, kw_only=True)
class Refit(Job):
    """Train a scored model, which was best after `steps`, on all of `labels`.

    It brings its `problem` if that is not the one that the worker has.
    """

    problem: Problem | None
    folds: Sequence[Weights]
    labels: np.ndarray
    steps: int


@dataclass(frozen=True, kw_only=True)
class Stages:
    """`sources` are by the name of their space. Workers that have started are `ready` at that time.

    If the task's test examples come later than its problem's, the last stages are `continued` with them.
    """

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
    continued: bool = False

    @property
    def problem(self) -> Problem:
        return self.task.problem

    def simple_models(self) -> Iterator[Candidate]:
        """The models that need no worker: those that time allows, and the recipe's."""
        problem, recipe = self.problem, self.plan.recipe
        # They may also have the time that would go on starting a worker.
        whole = self.plan.seconds if math.isfinite(self.plan.seconds) else DEFAULT_SECONDS
        allowed = max(_SIMPLE_SHARE * whole, WORKER_SECONDS)
        seconds = max(min(allowed, self.deadline - time.time()), _SIMPLE_SECONDS)
        seconds = self.journal.most_seconds(seconds)  # A run that goes on in a hurry gets no worse a model.
        wanted = [
            each for each in self.task.simple(seconds) if self.plan.is_stacked or each.family.closed_form
        ]
        wanted += recipe.designs if recipe else ()
        designs = [design for design in self.plan.catalogue.simple if design in wanted]
        for design in designs:
            self.announce(design.description, False)
            started = time.time()
            try:
                model, measures = cross_fit(design, problem, TrainBudget(deadline=started + seconds))
            except InputError as error:  # The trees' library may not load, and the fit can do without them.
                if recipe or design.family.closed_form:
                    raise
                self.announce(f"{'simple':9} {self._shown(None)}  {design.description}  ({error})", True)
                continue
            gain, cost = measures.score or 0, time.time() - started
            yield Candidate(
                design, model, problem.labels_for(design.family), gain, measures.best_step or 1, cost=cost
            )
            self.announce(f"{'simple':9} {self._shown(gain)}  {design.description}", True)

    def appraiser(self, simple: Sequence[Candidate]) -> Appraiser:
        return Appraiser(self.problem, self._contenders(simple)[0].model.validation, not self.task.wary)

    def search(
        self, simple: Sequence[Candidate], findings: Profile, remember: Callable[[Trial], None]
    ) -> str | None:
        """Run the trials. If the search ends by itself, and not by the user's budget, it says why."""
        plan, space, budget = self.plan, self.searched.main, self._budget(simple)
        if plan.is_stacked and self._contenders(simple)[0].gain >= budget.goal:
            return "The models in closed form reached --stop-at."
        if (
            not (plan.recipe or plan.options.trials)
            and (self.ready or time.time() + WORKER_SECONDS) > budget.deadline
        ):
            return "There was no time left for a search. For one, allow more --time."

        appraiser = self.appraiser(simple)
        sources = {
            name: replace(each, profile={**each.profile, **findings}) for name, each in self.sources.items()
        }
        evidence = Evidence(
            appraiser.noise,
            {
                key(each.design.config): appraiser.contribution(each.model.validation)
                for each in simple
                if each.design.space is space
            },
        )
        strategy = plan.strategy(self.searched, sources, self.problem.metric, self._limits(budget), evidence)
        appraise = (lambda arrays: appraiser.contribution(arrays["validation"])) if plan.is_stacked else None
        for news in search(
            space, sources[space.name], strategy, self.executor, self.journal, budget, plan.seed, appraise
        ):
            self.announce(self._line(news), isinstance(news, Trial))
            if isinstance(news, Trial):
                remember(news)
        failing = any(trial.status is Status.FAILED for trial in self.journal.trials[-1:])
        if plan.stops_by_itself and budget.allows(self.journal.trials, 0) and not failing:
            return "The search stopped, as no other design was expected to add much. With --time it goes on."
        return None

    def choose(self, simple: Sequence[Candidate]) -> Ensemble:
        """The recipe that the user gave, or else the ensemble that validation supports."""
        journal, space, wary = self.journal, self.searched.main, self.task.wary
        found = {candidate.design: candidate for candidate in (*simple, *map(self._candidate, journal.kept))}
        if recipe := self.plan.recipe:
            if any(design not in found for design in recipe.designs):
                errors = [trial.error for trial in journal.trials if trial.error]
                cause = errors[-1] if errors else "the time ran out; allow more --time"
                raise InputError(f"The design of --config was not trained: {cause}.")
            members = [found[design] for design in recipe.designs]
            return Ensemble.of_recipe(self.problem, members, recipe.shares, wary=wary).with_spares(simple)

        strategy = self.plan.strategy(self.searched, self.sources, self.problem.metric, ResourceLimits())
        order = strategy.choose(space, self.sources[space.name], journal.trials)
        designs = (self.searched.design(trial.proposal.config, trial.proposal.settings) for trial in order)
        candidates = [found[design] for design in designs if design in found]
        if not (candidates and self.plan.options.space):  # Then the user has asked for that space alone.
            others = [each for each in simple if not each.design.family.closed_form]
            candidates = self._contenders(simple) + others + candidates
        return Ensemble.select(self.problem, candidates, wary=wary).with_spares(found.values())

    def stand_in(self, scored: Ensemble, simple: Sequence[Candidate]) -> Candidate:
        """The model in closed form whose out-of-fold predictions the training examples get."""
        closed = [member for member in scored.members if member.design.family.closed_form]
        return closed[0] if closed else self._contenders(simple)[0]

    def _contenders(self, simple: Sequence[Candidate]) -> list[Candidate]:
        """The last model in closed form has a stack over all that the others see. They compete only if the
        validation examples are unlike those that it has learnt from."""
        closed = [each for each in simple if each.design.family.closed_form]
        return sorted(closed, key=lambda each: -each.gain) if self.task.wary else closed[-1:]

    def refit(self, ensemble: Ensemble, labels: np.ndarray) -> Ensemble:
        """Each member trained on all these labels, unless there is no time, or it then fits them worse."""
        self.announce("training on all labels", False)
        own = self.problem.validating(np.flatnonzero(self.problem.target.is_known(labels)), labels)

        def gain(model: Trained) -> float:
            return own.gain(model.predictions[own.rows])

        refitted = {}
        # The model in closed form gains most for its time, so it goes first.
        in_order = sorted(ensemble.members, key=lambda member: not member.design.family.closed_form)
        for member, deadline in shares(in_order, self.deadline):
            model = self._refit(member, labels, deadline)
            if model and (member.design.family.closed_form or gain(model) >= gain(member.model)):
                refitted[member] = replace(member, model=model, labels=labels, refitted=True)
        return replace(ensemble, members=tuple(refitted.get(each, each) for each in ensemble.members))

    def up_to_the_test(self, chosen: Ensemble, baseline: Candidate) -> tuple[Self, Ensemble, Candidate]:
        """Where the test examples come later: the stages that have them, and the models that predict them.

        Those learn from the validation labels too, as a model in use has learnt from the latest.
        """
        assert self.task.whole_view
        labels, early = self.problem.labels, replace(self, deadline=(time.time() + self.deadline) / 2)
        problem = self.problem.continued(self.task.whole_view())

        def continued(before: Candidate, after: Candidate) -> Candidate:
            known = np.concatenate([after.labels, problem.labels[len(labels) :]])
            predictions = predict(after.design.learner(), after.model.folds, problem.knowing(known))
            return replace(
                before, model=Trained(after.model.folds, predictions, before.model.validation), labels=known
            )

        members = tuple(map(continued, chosen.members, early.refit(chosen, labels).members, strict=True))
        refitted = self._refit_here(baseline, labels) or baseline.model
        baseline = continued(baseline, replace(baseline, model=refitted))
        problem.view.release()  # What it has kept suits these models, and not their refits.
        task = replace(self.task, problem=problem, whole_view=None)
        return replace(self, task=task, continued=True), replace(chosen, members=members), baseline

    def _budget(self, simple: Sequence[Candidate]) -> Budget:
        options, seconds, reserve = self.plan.options, self.plan.seconds, self._reserve(simple)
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

    def _reserve(self, simple: Sequence[Candidate]) -> float:
        """The seconds that the search leaves for the choice, and for the refit if there is to be one."""
        seconds = self.plan.seconds
        if math.isinf(seconds):
            return 0
        refits = (self.task.all_labels is not None) + self.task.test_is_later
        return refits * max(_REFIT_SHARE * seconds, *map(_refit_seconds, simple)) or _FINISH_SHARE * seconds

    def _limits(self, budget: Budget) -> ResourceLimits:
        problem, options = self.problem, self.plan.options

        def memory(config: Config) -> float:
            family = self.searched.space_of(config).family_of(config)
            if not self.task.suits(self.searched.design(config, {})):
                return math.inf
            peak = family.peak_bytes(config, problem.view, problem.target.width, len(problem.folds))
            return self.workers * peak / machine.memory()

        timed = math.isfinite(self.plan.seconds) and (options.llm or not options.trials)
        return ResourceLimits(thrifty=True, seconds=budget.seconds_now if timed else None, memory=memory)

    def _candidate(self, trial: Trial) -> Candidate:
        design = self.searched.design(trial.proposal.config, trial.proposal.settings)
        model, labels = (
            Trained.from_arrays(self.journal.arrays(trial)),
            self.problem.labels_for(design.family),
        )
        gain, step = trial.score or 0, trial.best_step or 1
        return Candidate(design, model, labels, gain, step, trial.number, cost=trial.cost)

    def _refit(self, member: Candidate, labels: np.ndarray, deadline: float) -> Trained | None:
        if member.trial is None:
            return self._refit_here(member, labels)
        # It is kept, so that a later sitting with less time delivers no worse a model.
        arrays = self.journal.derived(
            member.trial,
            partial(self._refit_in_worker, member, labels, deadline),
            "continued" if self.continued else "derived",
        )
        return Trained.from_arrays(arrays) if arrays else None

    def _refit_here(self, member: Candidate, labels: np.ndarray) -> Trained | None:
        deadline = max(self.deadline, time.time()) + _SIMPLE_SECONDS
        if time.time() + _refit_seconds(member) > deadline:
            return None
        closed_form, known = member.design.family.closed_form, self.problem.target.is_known(labels)
        budget = TrainBudget(deadline=deadline, steps=member.best_step)
        # With few labels the stack gains from the new ones too, which takes as long as the first fit.
        is_quick = known.sum() <= _FEW_LABELS and time.time() + 2 * member.cost <= deadline
        if closed_form and is_quick and self.task.all_folds:
            budget = replace(budget, folds=self.task.all_folds()[known])
        model = refit(member.design, self.problem, labels, member.model.folds, budget)
        return model if closed_form or time.time() < deadline else None

    def _refit_in_worker(self, member: Candidate, labels: np.ndarray, deadline: float) -> tuple[Arrays, bool]:
        """Its arrays, if any, and whether it ran to its end."""
        anew = not member.design.family.warm_start
        if anew:  # Half of a new training is worse than the model that it would replace.
            deadline = self.deadline
        if time.time() + (_refit_seconds(member) if anew else 0) > deadline or not self.executor.idle:
            return {}, False
        # Trials that were validated far from their labels stop very early, and need to go on for longer.
        fewest = _FEWEST_STEPS if self.task.wary and not self.task.large else 0
        job = Refit(
            config=member.design.config,
            settings=member.design.settings,
            seed=self.plan.seed,
            deadline=deadline,
            grace=GRACE_SECONDS + (self.deadline - deadline if deadline < math.inf else 0),
            problem=self.problem if self.continued else None,
            folds=member.model.folds,
            labels=labels,
            steps=max(member.best_step, fewest),
        )
        self.executor.submit(0, job)
        ticket, outcome = self.executor.wait()
        while ticket or not isinstance(outcome, Outcome):
            ticket, outcome = self.executor.wait()
        whole = bool(outcome.arrays) and time.time() < deadline
        return outcome.arrays if whole or not anew else {}, whole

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
        ending += f", adds {news.contribution:.1%}" if (news.contribution or 0) >= WORTHWHILE else ""
        return f"trial {news.number:<3} {score}  {design}  ({news.cost:.1f} s, {ending}{reason})"


def _refit_seconds(member: Candidate) -> float:
    """A fit in closed form passes over the data for each of four folds, and then to predict."""
    return member.cost / (4 if member.design.family.closed_form else len(member.model.folds))
