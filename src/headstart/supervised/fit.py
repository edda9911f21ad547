"""The fit itself: recall what is known, search, score the chosen model once, and refit it."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from headstart import machine
from headstart.errors import InputError, WorkersError, spelt
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Dataset, Direction, Profile, Result
from headstart.knowledge.sources import Sources
from headstart.report.summaries import SearchSummary
from headstart.runs.folder import check_free, claim, occupied
from headstart.search.jobs import Announce
from headstart.search.journal import Journal
from headstart.search.memory import Memory
from headstart.supervised import summary
from headstart.supervised.confidence import corrected_calibration
from headstart.supervised.cross_fit import predict
from headstart.supervised.ensemble import Candidate, Ensemble
from headstart.supervised.plan import Plan, Searched
from headstart.supervised.predictions import Predictions
from headstart.supervised.scoring import comparison_warnings
from headstart.supervised.stages import WORKER_SECONDS, Stages
from headstart.supervised.target import Target
from headstart.supervised.task import Task
from headstart.transfer.strategy import Trial

_EVALUATOR = "headstart.supervised.evaluator:DesignEvaluator"
# How many trials are candidates for the ensemble. Each has a prediction for every example.
_KEPT, _KEPT_OF_LARGE = 10, 4
_SECONDS_TO_APPLY = 2.5


@dataclass(frozen=True, eq=False)
class Outcome:
    """What came of a fit. `job` says what its folder is for, and `predictions.target` decides for it."""

    job: dict[str, Any]
    dataset: Dataset
    ensemble: Ensemble
    predictions: Predictions
    summary: SearchSummary
    warnings: list[str]


def fit(
    task: Task, plan: Plan, knowledge: Knowledge, *, out: Path | None, started: float, progress: Announce
) -> Outcome:
    """Fit within `plan.seconds` of `started`, a `time.time()`. With `out`, the search is kept there."""
    problem, metric = task.problem, task.problem.metric
    goal = plan.options.stop_at
    if goal is not None and (metric.bounded(goal) != goal or (metric.sample_size and not goal)):
        raise InputError(f"--stop-at={goal:g} is no score to reach in {metric.name}.")
    if plan.cutoff and not problem.target.takes_cutoff:
        raise InputError(f"--cutoff is for two classes, and the label has {problem.target}. Leave it out.")
    deadline = started + plan.seconds - _seconds_to_deliver(task, plan)
    with _opened(task, plan, knowledge, out, deadline, progress) as search:
        stages = search.stages
        simple, ending, interruptions = _train(search)
        scored, baseline = stages.choose(simple), simple[0]
        stand_in = stages.stand_in(scored, simple)
        if task.test_is_later:
            stages, scored, baseline = stages.up_to_the_test(scored, baseline)
            task, problem = stages.task, stages.problem
        tuned = _deciding(task, plan, problem.tuned(scored.validation), scored.validation)
        test = task.test.score(metric, tuned, scored.predictions(problem.target))
        baselines = task.test.baselines(problem, baseline)
        # The score is final, so the labels that we held out ourselves may now improve the model.
        delivered = scored
        with suppress(KeyboardInterrupt, WorkersError):
            delivered = scored if task.all_labels is None else stages.refit(scored, task.all_labels)
    with suppress(KeyboardInterrupt):
        search.memory.flush(deadline - time.time())

    delivered = replace(delivered, calibration=corrected_calibration(task, scored, stand_in))
    predictions = _predictions(task, plan, scored, delivered, stand_in)
    recalled = search.recalled
    journal = stages.journal
    report = SearchSummary(
        metric=metric.name,
        direction=metric.direction,
        test=test,
        baselines=baselines,
        winner=summary.winner(problem, scored, delivered, predictions.target),
        cross_fitted=summary.cross_fitted(problem, scored, stand_in),
        simple=summary.simple(metric, simple),
        trials=summary.trials(metric, stages.searched, journal.trials),
        ending=ending and spelt(ending),
        knowledge=summary.knowledge(knowledge, search.dataset, stages, recalled.excluded),
        llm=summary.advice(plan.options.llm, journal.trials),
    )
    warnings = [
        *(f"--exclude={name} changed nothing: no known dataset has that name." for name in recalled.unknown),
        *comparison_warnings(metric, test, baselines),
        *test.details.warnings(scored=test.score is not None),
        *interruptions,
        *summary.trial_warnings(journal.trials, plan),
        *journal.warnings,
        *search.memory.warnings,
    ]
    return Outcome(search.job, search.dataset, delivered, predictions, report, warnings)


class _Recalled(NamedTuple):
    """The store's mark, the families that are excluded, the exclusions that are unknown, and the sources."""

    mark: int
    excluded: set[str]
    unknown: list[str]
    sources: dict[str, Sources]


@dataclass(frozen=True)
class _Search:
    """A search with its workers and its folder, and where its trials are remembered."""

    stages: Stages
    job: dict[str, Any]
    dataset: Dataset
    memory: Memory
    recalled: _Recalled

    def remember(self, findings: Profile, *trials: Trial) -> None:
        dataset = replace(self.dataset, profile={**self.dataset.profile, **findings})
        self.memory.record(dataset, [trial.result(self._template(trial)) for trial in trials])

    def _template(self, trial: Trial) -> Result:
        problem, space = self.stages.problem, self.stages.searched.space_of(trial.proposal.config)
        return Result(
            dataset=self.dataset.fingerprint,
            space=space.name,
            space_version=space.version,
            config={},
            metric=problem.metric.name,
            direction=Direction(problem.metric.direction),
            label_budget=len(problem.folds[0][0]),
            run=self.stages.journal.run,
            number=0,
        )


@contextmanager
def _opened(
    task: Task, plan: Plan, knowledge: Knowledge, out: Path | None, deadline: float, progress: Announce
) -> Iterator[_Search]:
    """Start the workers, profile the data, recall what is known, and claim the folder."""
    options, searched = plan.options, plan.searched(large=task.large)
    # Several workers finish in an order that follows the clock, so a run that is to repeat has one.
    local = task.workers if math.isfinite(plan.seconds) and not options.trials else 1
    with ExitStack() as stack:
        # With a core to spare, workers import torch while this process fits the simple models.
        ahead = machine.cores() > 1 and deadline - time.time() > WORKER_SECONDS
        data, modules = (task.problem, searched), ["torch"] if ahead else None
        executor = stack.enter_context(plan.placement.executor(_EVALUATOR, data, local, ahead=modules))
        dataset = replace(task.dataset(), description=options.description or "")
        job = {
            "task": dataset.attributes["task"],
            "data or split": dataset.fingerprint,
            "metric": task.problem.metric.name,
            **plan.identity(searched),
        }
        folder, memory = out or Path(stack.enter_context(TemporaryDirectory())), Memory(knowledge)
        mark, resumed = options.as_of, (folder / "search").exists()
        if resumed:
            check_free(folder, job)
            mark = Journal.history_of(folder / "search", mark)
        recalled = memory.recall(partial(_recall, task, plan, searched, dataset, mark), plan.seconds / 10)
        if options.llm and not resumed:
            options.llm.check(deadline - time.time())
        claim(folder, job)
        stack.enter_context(occupied(folder))
        stages = Stages(
            task=task,
            plan=plan,
            searched=searched,
            sources=recalled.sources,
            journal=Journal(folder / "search", recalled.mark, _KEPT_OF_LARGE if task.large else _KEPT),
            executor=executor,
            announce=progress,
            deadline=deadline,
            ready=time.time() + WORKER_SECONDS if ahead else None,
            workers=1 if options.ray else options.workers or local,
        )
        yield _Search(stages, job, dataset, memory, recalled)


def _recall(
    task: Task, plan: Plan, searched: Searched, dataset: Dataset, mark: int | None, knowledge: Knowledge
) -> _Recalled:
    mark, excluded = knowledge.latest() if mark is None else mark, knowledge.families(plan.exclude)
    sources = {}
    for space in searched.spaces:
        found = knowledge.sources(space, dataset.profile, exclude=excluded, as_of=mark)
        found = found.of_task(dataset.attributes["task"])
        sources[space.name] = found.where(lambda source: not task.may_leak(source, dataset))
    return _Recalled(mark, excluded, [name for name in plan.exclude if not knowledge.families(name)], sources)


def _train(search: _Search) -> tuple[list[Candidate], str | None, list[str]]:
    """The simple models, why the search ended if by itself, and a warning if it was interrupted."""
    stages = search.stages
    simple: list[Candidate] = []
    findings: Profile = {}
    ending, warnings = None, []
    try:
        simple.extend(stages.simple_models())
        findings = stages.appraiser(simple).findings(simple)
        if stages.task.large:
            stages.problem.view.release()
        ending = stages.search(simple, findings, partial(search.remember, findings))
    except (KeyboardInterrupt, WorkersError) as cause:  # The search ends, and the best so far is delivered.
        if not simple or (isinstance(cause, WorkersError) and not stages.journal.kept):
            raise
        warnings.append(f"The search ended early. {cause}".strip())
    # An earlier sitting may have been killed before the store had its last trial.
    search.remember(findings, *stages.journal.trials)
    return simple, ending, warnings


def _deciding(task: Task, plan: Plan, tuned: Target, predictions: np.ndarray) -> Target:
    """With the user's cut-off, if there is one, among examples with these predictions."""
    if not (plan.cutoff and len(predictions)):
        return tuned
    return tuned.cut_off(plan.cutoff, predictions, int(np.sum(~task.labelled)) or len(task.test.rows))


def _predictions(
    task: Task, plan: Plan, scored: Ensemble, delivered: Ensemble, stand_in: Candidate
) -> Predictions:
    """Unlabelled examples get the delivered model's, held-out ones the scored model's, and training ones
    theirs out of fold. Each of the three decides by its own cut-offs."""
    problem = task.problem
    before, after = (each.predictions(problem.target) for each in (scored, delivered))
    tuned = _deciding(task, plan, problem.tuned(scored.validation), scored.validation)
    before[problem.validation.rows] = scored.validation
    if task.whole_view:
        whole = replace(problem, view=task.whole_view())
        each = [
            predict(m.design.learner(), m.model.folds, whole.knowing(m.labels)) for m in delivered.members
        ]
        after = delivered.predictions(problem.target, each)
    labelled, final = task.labelled, tuned
    if task.all_labels is not None:  # The score is final, so the test examples may tune the decisions too.
        rows = np.concatenate([problem.validation.rows, task.test.rows])
        rows = rows[problem.target.is_known(task.all_labels[rows])]
        final = problem.target.tuned(problem.metric, task.all_labels[rows], before[rows])
        final = final.carried(before[~labelled], after[~labelled], wary=task.wary)
    final = _deciding(task, plan, final, after[~labelled] if not labelled.all() else scored.validation)
    predictions = Predictions.decided_by(final, after)
    predictions.overwrite(labelled, tuned, before[labelled])
    rows, model = problem.never_validated, stand_in.model
    standing_in = _deciding(task, plan, problem.tuned(model.validation), model.validation)
    predictions.overwrite(rows, standing_in, model.predictions[rows])
    return predictions


def _seconds_to_deliver(task: Task, plan: Plan) -> float:
    """A generous estimate for scoring and writing every prediction."""
    seconds = 0.3 + 2e-7 * len(task.problem.labels) * (task.problem.target.width + 15)
    if task.applied_again:  # For that this process may have to load torch.
        seconds += min(_SECONDS_TO_APPLY + seconds, plan.seconds / (3 if task.whole_view else 10))
    return seconds
