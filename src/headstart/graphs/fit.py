"""The main job: profile a graph, search, score the chosen model once, and deliver it."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from headstart.errors import WorkersError
from headstart.graphs.dataset import dataset_of, may_leak
from headstart.graphs.delivery import deliver
from headstart.graphs.footprint import worker_count
from headstart.graphs.graph import UNLABELLED, Graph, Part
from headstart.graphs.leaks import find_leaks
from headstart.graphs.reading import without_columns
from headstart.graphs.run import Run, job_of
from headstart.graphs.split import Split, split_nodes
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Dataset, Result
from headstart.knowledge.sources import Sources
from headstart.runs.folder import check_free, claim, has_job, occupied, read_job
from headstart.search.journal import Journal
from headstart.search.memory import Memory
from headstart.supervised import summary
from headstart.supervised.cross_fit import OutOfFold
from headstart.supervised.ensemble import Candidate, Ensemble
from headstart.supervised.options import Options
from headstart.supervised.problem import Problem, in_id_order
from headstart.supervised.stages import Announce, Stages
from headstart.transfer.strategy import Trial

_EVALUATOR = "headstart.supervised.evaluator:NodeEvaluator"
# How many trials are candidates for the ensemble. Each has a probability for every node and class.
_KEPT, _KEPT_OF_LARGE = 10, 4
_SECONDS_TO_APPLY = 2.5


def fit(
    graph: Graph,
    options: Options,
    knowledge: Knowledge,
    *,
    out: Path | None,
    started: float,
    progress: Announce,
) -> Run:
    """Fit within `options.seconds` of `started`, a `time.time()`. With `out`, the search is kept there."""
    ordered, positions = in_id_order(graph)
    split = split_nodes(ordered)
    leaks = find_leaks(ordered, np.flatnonzero(split.used & (split.parts != Part.TEST)))
    if leaks.left_out:
        graph = without_columns(graph, leaks.left_out)
        ordered, positions = in_id_order(graph)
        split = split_nodes(ordered)
    problem = Problem.of(ordered, split, options.metric)
    options = options.suited_to(problem, read_job(out).get("space") if out and has_job(out) else None)
    deadline = started + options.seconds - _seconds_to_deliver(ordered, problem, split, options)
    with _opened(ordered, split, problem, options, knowledge, out, deadline, progress) as search:
        warnings = list(summary.option_warnings(problem, options, search.recalled.unknown_exclusions))
        simple, out_of_fold, interruptions = _train(search, split)
        scored = search.stages.choose(simple, wary=split.matched)
        threshold = problem.metric.threshold(problem.validation_labels, scored.validation)
        scores = summary.scores(ordered, problem, split, scored.probabilities, threshold, simple)
        # The score is final, so the labels that we held out ourselves may now improve the model.
        delivered = _refit(search.stages, ordered, split, scored)
    with suppress(KeyboardInterrupt):
        search.memory.flush(deadline - time.time())

    model, predictions = deliver(ordered, problem, split, scored, delivered, out_of_fold)
    journal = search.stages.journal
    recalled = search.recalled
    report = {
        "dataset": summary.dataset(graph, search.dataset, options),
        "metric": problem.metric.name,
        **scores,
        "winner": summary.winner(delivered, model, problem.validate(scored.validation)),
        "split": summary.split(ordered, split, out_of_fold),
        "simple": [other.design.summary() | {"validation": other.score} for other in simple],
        "trials": [summary.trial(options.searched, trial) for trial in journal.trials],
        "knowledge": summary.knowledge(
            knowledge, search.dataset, recalled.sources, recalled.excluded, journal
        ),
        "llm": summary.advice(options, journal.trials),
        "warnings": [
            *graph.reading.warnings,
            *leaks.warnings,
            *warnings,
            *summary.score_warnings(scores, split),
            *interruptions,
            *summary.outcome_warnings(scores["test"], journal.trials, options),
            *journal.warnings,
            *search.memory.warnings,
        ],
        "seconds": time.time() - started,
    }
    return Run(search.job, model, report, predictions.rows(positions[graph.examples]).typed_like(graph))


class _Recalled(NamedTuple):
    mark: int
    excluded: set[str]
    unknown_exclusions: list[str]
    sources: Sources


@dataclass(frozen=True)
class _Search:
    """A search with its workers and its folder, and where its trials are remembered."""

    stages: Stages
    job: Mapping[str, Any]
    dataset: Dataset
    memory: Memory
    recalled: _Recalled

    def remember(self, trials: Iterable[Trial]) -> None:
        problem = self.stages.problem
        space = self.stages.options.searched
        template = Result(
            dataset=self.dataset.fingerprint,
            space=space.name,
            space_version=space.version,
            config={},
            metric=problem.metric.name,
            label_budget=len(problem.folds[0][0]),
            run=self.stages.journal.run,
            number=0,
        )
        self.memory.record(self.dataset, [trial.result(template) for trial in trials])


@contextmanager
def _opened(
    graph: Graph,
    split: Split,
    problem: Problem,
    options: Options,
    knowledge: Knowledge,
    out: Path | None,
    deadline: float,
    progress: Announce,
) -> Iterator[_Search]:
    """Start the workers, profile the graph, recall what is known, and claim the folder."""
    # Several workers finish in an order that follows the clock, so a run that is to repeat has one.
    local = worker_count(problem) if math.isfinite(options.seconds) and not options.trials else 1
    with ExitStack() as stack:
        # The workers import torch while this process profiles the graph and fits the simple models.
        task = problem, options.searched.name
        executor = stack.enter_context(options.placement.executor(_EVALUATOR, task, local))
        dataset = replace(dataset_of(graph, split, knowledge), description=options.description)
        job = job_of(dataset, problem.metric, options)
        folder = out or Path(stack.enter_context(TemporaryDirectory()))
        memory = Memory(knowledge)
        mark = options.as_of
        resumed = (folder / "search").exists()
        if resumed:
            check_free(folder, job)
            mark = Journal.history_of(folder / "search", mark)
        recalled = memory.recall(partial(_recall, dataset, options, mark), options.seconds / 10)
        if options.llm and not resumed:
            options.llm.check(deadline - time.time())
        claim(folder, job)
        stack.enter_context(occupied(folder))
        journal = Journal(folder / "search", recalled.mark, _KEPT_OF_LARGE if options.large else _KEPT)
        workers = 1 if options.placement.ray else options.placement.workers or local
        stages = Stages(problem, options, recalled.sources, journal, executor, progress, deadline, workers)
        yield _Search(stages, job, dataset, memory, recalled)


def _train(search: _Search, split: Split) -> tuple[list[Candidate], OutOfFold, list[str]]:
    """The simple models, their predictions for the training nodes, and why the search ended, if early."""
    stages = search.stages
    simple: list[Candidate] = []
    out_of_fold = None
    warnings = []
    try:
        simple.extend(stages.simple_models())
        out_of_fold = stages.cross_fit(simple, split.groups.leaders)
        stages.problem.view.release()
        for trial in stages.search(simple, refit=not split.test_supplied):
            search.remember([trial])
    except (KeyboardInterrupt, WorkersError) as cause:  # The search ends, and the best so far is delivered.
        if not simple or (isinstance(cause, WorkersError) and not stages.journal.kept):
            raise
        warnings.append(f"The search ended early. {cause}".strip())
    # An earlier sitting may have been killed before the store had its last trial.
    search.remember(stages.journal.trials)
    return simple, out_of_fold or stages.cross_fit(simple[:1], split.groups.leaders), warnings


def _refit(stages: Stages, graph: Graph, split: Split, scored: Ensemble) -> Ensemble:
    """The model trained on all labels that the split allows. The user's own test nodes stay unseen."""
    if split.test_supplied:
        return scored
    labels = stages.problem.translate(graph.labels)
    allowed = split.used & (labels < len(stages.problem.classes))
    try:
        return stages.refit(scored, np.where(allowed, labels, UNLABELLED), longer=split.matched)
    except KeyboardInterrupt, WorkersError:
        return scored


def _recall(dataset: Dataset, options: Options, mark: int | None, knowledge: Knowledge) -> _Recalled:
    mark, excluded = knowledge.latest() if mark is None else mark, knowledge.families(options.exclude)
    sources = knowledge.sources(options.searched, dataset.profile, exclude=excluded, as_of=mark)
    unknown = [name for name in options.exclude if not knowledge.families(name)]
    return _Recalled(mark, excluded, unknown, sources.where(lambda source: not may_leak(source, dataset)))


def _seconds_to_deliver(graph: Graph, problem: Problem, split: Split, options: Options) -> float:
    """A generous estimate for scoring and writing a probability for every node and class."""
    seconds = 0.3 + 2e-7 * len(problem.labels) * (len(problem.classes) + 15)
    if split.graph is not graph:  # The model is applied to all edges in this process, which must load torch.
        seconds += min(_SECONDS_TO_APPLY + seconds, options.seconds / 3)
    return seconds
