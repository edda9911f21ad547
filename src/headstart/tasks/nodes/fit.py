"""The main job: profile a graph, search, score the chosen model once, and deliver it."""

import math
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from headstart.files.run import claim, occupied
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Result
from headstart.search.journal import Journal
from headstart.search.memory import Memory
from headstart.tasks.nodes import summary
from headstart.tasks.nodes.dataset import dataset_of, may_leak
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
_STORE_SECONDS = 30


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
    options = options.suited_to(problem)
    space, deadline = options.searched, started + options.seconds - _seconds_to_deliver(problem)
    # Several workers finish in an order that follows the clock, so a run that is to repeat has one.
    local = worker_count(problem) if math.isfinite(options.seconds) and not options.trials else 1
    with ExitStack() as stack:
        # The workers import torch while this process profiles the graph and fits the simple models.
        executor = stack.enter_context(options.placement.executor(_EVALUATOR, (problem, space.name), local))
        dataset = replace(dataset_of(ordered, split, knowledge), description=options.description)
        job = job_of(dataset, problem.metric, options)
        folder = out or Path(stack.enter_context(TemporaryDirectory()))
        memory = Memory(knowledge)
        knowledge, history = memory.readable(min(options.seconds / 10, _STORE_SECONDS))
        excluded, keep = knowledge.families(options.exclude), _KEPT_OF_LARGE if options.large else _KEPT
        if options.llm and not (folder / "search").exists():
            options.llm.check(deadline - time.time())
        claim(folder, job)
        stack.enter_context(occupied(folder))
        journal = Journal(folder / "search", history if options.as_of is None else options.as_of, keep)
        sources = knowledge.sources(space, dataset.profile, exclude=excluded, as_of=journal.history)
        sources = sources.where(lambda source: not may_leak(source, dataset))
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

        warnings = list(summary.input_warnings(ordered, problem, options, knowledge))
        workers = 1 if options.placement.ray else options.placement.workers or local
        stages = Stages(problem, options, sources, journal, executor, progress, deadline, workers)
        simple = stages.simple_models()
        with suppress(KeyboardInterrupt):  # Ctrl-C ends the search, and the best so far is delivered.
            for trial in stages.search(simple, refit=not split.supplied):
                memory.record(dataset, [trial.result(template)])
        # An earlier sitting may have been killed before the store had its last trial.
        memory.record(dataset, [trial.result(template) for trial in journal.trials])
        scored = stages.choose(simple)
        threshold = problem.metric.threshold(problem.validation_labels, scored.validation)
        held_out = scored.probabilities
        scores = summary.scores(ordered, problem, split.nodes(Part.TEST), held_out, threshold, simple)

        # The score is final, so the labels that we held out ourselves may now improve the model.
        labels = np.where(ordered.labels == UNLABELLED, UNLABELLED, problem.translate(ordered.labels))
        delivered = scored
        with suppress(KeyboardInterrupt):
            delivered = scored if split.supplied else stages.refit(scored, labels)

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
        "knowledge": summary.knowledge(knowledge, dataset, sources, excluded, journal),
        "llm": summary.advice(options, journal.trials),
        "warnings": [
            *warnings,
            *summary.outcome_warnings(scores["test"], journal.trials, options),
            *journal.warnings,
            *memory.flush(min(deadline - time.time(), _STORE_SECONDS)),
        ],
        "seconds": time.time() - started,
    }
    return Run(job, model, report, graph.ids, delivered.probabilities[positions], parts, test_table)


def _seconds_to_deliver(problem: Problem) -> float:
    """A generous estimate for scoring and writing a probability for every node and class."""
    return 0.3 + 2e-7 * len(problem.labels) * (len(problem.classes) + 10)
