"""The main job: profile a graph, search, score the chosen model once, and deliver it."""

import math
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from headstart.errors import WorkersError
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Dataset, Result
from headstart.knowledge.sources import Sources
from headstart.runs.folder import check_free, claim, has_job, occupied, read_job
from headstart.search.journal import Journal
from headstart.search.memory import Memory
from headstart.tasks.nodes import summary
from headstart.tasks.nodes.dataset import dataset_of, may_leak
from headstart.tasks.nodes.ensemble import Candidate
from headstart.tasks.nodes.footprint import worker_count
from headstart.tasks.nodes.graph import UNLABELLED, Graph, Part
from headstart.tasks.nodes.model import Model
from headstart.tasks.nodes.options import Options
from headstart.tasks.nodes.problem import Problem, in_id_order
from headstart.tasks.nodes.run import Run, job_of
from headstart.tasks.nodes.split import split_nodes
from headstart.tasks.nodes.stages import Announce, Stages

_EVALUATOR = "headstart.tasks.nodes.evaluator:NodeEvaluator"
# How many trials are candidates for the ensemble. Each has a probability for every node and class.
_KEPT, _KEPT_OF_LARGE = 10, 4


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
    problem = Problem.of(ordered, split, options.metric)
    options = options.suited_to(problem, read_job(out).get("space") if out and has_job(out) else None)
    space, deadline = options.searched, started + options.seconds - _seconds_to_deliver(problem)
    # Several workers finish in an order that follows the clock, so a run that is to repeat has one.
    local = worker_count(problem) if math.isfinite(options.seconds) and not options.trials else 1
    with ExitStack() as stack:
        # The workers import torch while this process profiles the graph and fits the simple models.
        executor = stack.enter_context(options.placement.executor(_EVALUATOR, (problem, space.name), local))
        dataset = replace(dataset_of(ordered, split, knowledge), description=options.description)
        job = job_of(dataset, problem.metric, options)
        folder = out or Path(stack.enter_context(TemporaryDirectory()))
        memory, mark = Memory(knowledge), options.as_of
        if resumed := (folder / "search").exists():
            check_free(folder, job)
            mark = Journal.history_of(folder / "search", mark)
        recalled = memory.recall(partial(_recall, dataset, options, mark), options.seconds / 10)
        if options.llm and not resumed:
            options.llm.check(deadline - time.time())
        claim(folder, job)
        stack.enter_context(occupied(folder))
        journal = Journal(folder / "search", recalled.mark, _KEPT_OF_LARGE if options.large else _KEPT)
        template = Result(
            dataset=dataset.fingerprint,
            space=space.name,
            space_version=space.version,
            config={},
            metric=problem.metric.name,
            label_budget=len(problem.folds[0][0]),
            run=journal.run,
            number=0,
        )

        warnings = list(summary.input_warnings(ordered, problem, options, recalled.knowledge))
        workers = 1 if options.placement.ray else options.placement.workers or local
        stages = Stages(problem, options, recalled.sources, journal, executor, progress, deadline, workers)
        simple: list[Candidate] = []
        try:
            simple.extend(stages.simple_models())
            for trial in stages.search(simple, refit=not split.supplied):
                memory.record(dataset, [trial.result(template)])
        except (
            KeyboardInterrupt,
            WorkersError,
        ) as cause:  # The search ends, and the best so far is delivered.
            if not simple or (isinstance(cause, WorkersError) and not journal.kept):
                raise
            warnings.append(f"The search ended early. {cause}".strip())
        # An earlier sitting may have been killed before the store had its last trial.
        memory.record(dataset, [trial.result(template) for trial in journal.trials])
        scored = stages.choose(simple)
        threshold = problem.metric.threshold(problem.validation_labels, scored.validation)
        held_out = scored.probabilities
        scores = summary.scores(ordered, problem, split.nodes(Part.TEST), held_out, threshold, simple)

        # The score is final, so the labels that we held out ourselves may now improve the model.
        labels = np.where(ordered.labels == UNLABELLED, UNLABELLED, problem.translate(ordered.labels))
        delivered = scored
        with suppress(KeyboardInterrupt, WorkersError):
            delivered = scored if split.supplied else stages.refit(scored, labels)
    with suppress(KeyboardInterrupt):
        memory.flush(deadline - time.time())

    model, parts = Model.of(delivered, ordered, problem, threshold), split.parts[positions]
    tested = parts == Part.TEST
    test_table = model.table(graph.ids[tested], held_out[positions[tested]], parts[tested])
    blank = ordered.labels == UNLABELLED
    if delivered is not scored:
        carried = problem.metric.carry(threshold, held_out[blank], delivered.probabilities[blank])
        model = replace(model, threshold=carried)
    report = {
        "dataset": summary.dataset(graph, dataset, options),
        "metric": problem.metric.name,
        **scores,
        "winner": summary.winner(delivered, model, problem.validate(scored.validation)),
        "split": summary.split(split),
        "simple": [other.design.summary() | {"validation": other.score} for other in simple],
        "trials": [summary.trial(space, trial) for trial in journal.trials],
        "knowledge": summary.knowledge(knowledge, dataset, recalled.sources, recalled.excluded, journal),
        "llm": summary.advice(options, journal.trials),
        "warnings": [
            *warnings,
            *summary.outcome_warnings(scores["test"], journal.trials, options),
            *journal.warnings,
            *memory.warnings,
        ],
        "seconds": time.time() - started,
    }
    return Run(job, model, report, graph.ids, delivered.probabilities[positions], parts, test_table)


class _Recalled(NamedTuple):
    knowledge: Knowledge
    mark: int
    excluded: set[str]
    sources: Sources


def _recall(dataset: Dataset, options: Options, mark: int | None, knowledge: Knowledge) -> _Recalled:
    mark, excluded = knowledge.latest() if mark is None else mark, knowledge.families(options.exclude)
    sources = knowledge.sources(options.searched, dataset.profile, exclude=excluded, as_of=mark)
    return _Recalled(knowledge, mark, excluded, sources.where(lambda source: not may_leak(source, dataset)))


def _seconds_to_deliver(problem: Problem) -> float:
    """A generous estimate for scoring and writing a probability for every node and class."""
    return 0.3 + 2e-7 * len(problem.labels) * (len(problem.classes) + 10)
