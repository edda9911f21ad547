"""Fitting the nodes of a graph: split it, hand the core a task, and make a model of what comes back."""

import time
from functools import partial
from pathlib import Path

import numpy as np

from headstart import machine
from headstart.errors import InputError, spelt
from headstart.graphs import summary
from headstart.graphs.catalogue import GNN, PRECOMPUTED
from headstart.graphs.dataset import dataset_of, may_leak
from headstart.graphs.earlier_features import as_begun
from headstart.graphs.examples import Examples
from headstart.graphs.footprint import Footprint
from headstart.graphs.graph import Graph, in_id_order
from headstart.graphs.importance import has_named_columns, importance
from headstart.graphs.leaks import find_leaks
from headstart.graphs.model import NodeModel, NodePredictions
from headstart.graphs.reading import without_columns
from headstart.graphs.reliability import widened_interval
from headstart.graphs.split import Split, split_nodes
from headstart.graphs.view import EdgeRule, View
from headstart.knowledge.graph import Knowledge
from headstart.report.summaries import FitSummary
from headstart.runs.folder import has_job, read_job
from headstart.search.jobs import Announce
from headstart.supervised.designs import Design
from headstart.supervised.family import Input
from headstart.supervised.fit import fit
from headstart.supervised.metrics import Metric
from headstart.supervised.parts import Part
from headstart.supervised.plan import Plan
from headstart.supervised.problem import Problem, choose_metric
from headstart.supervised.scoring import HeldOut
from headstart.supervised.task import Task


def fit_nodes(
    graph: Graph, plan: Plan, knowledge: Knowledge, *, out: Path | None, started: float, progress: Announce
) -> tuple[dict, NodeModel, FitSummary, NodePredictions]:
    """The job, the model, its summary, and predictions in input order of which none saw its own label."""
    graph = as_begun(graph, out)
    ordered, positions = in_id_order(graph)
    split = split_nodes(ordered)
    leaks = find_leaks(ordered, np.flatnonzero(split.used & (split.parts != Part.TEST)))
    if leaks.left_out:
        graph = without_columns(graph, leaks.left_out)
        ordered, positions = in_id_order(graph)
        split = split_nodes(ordered)
    problem = problem_of(ordered, split, plan.options.metric)
    footprint = Footprint.from_problem(problem)
    size = f"{graph.name}, with {len(graph.ids):,} nodes and {graph.target},"
    machine.check_memory(size, footprint.bytes_in_closed_form(0, 0), "Merge rare ones.")
    # A search that has begun in a space stays there, whatever its time or its machine is now.
    begun = read_job(out).get("space") if out and has_job(out) else None
    large = begun == PRECOMPUTED.name if begun else footprint.is_large(plan.seconds) and not graph.timing
    task = _task(ordered, split, problem, footprint, knowledge, large=large)
    outcome = fit(task, plan, knowledge, out=out, started=started, progress=progress)

    warnings = [*graph.reading.warnings, *leaks.warnings]
    share = footprint.peak_bytes / machine.memory()
    if share >= 1 and plan.searched(large=large).main is GNN and not plan.recipe:
        warnings.append(
            f"A plain GCN would need {share:.1f} times this machine's memory. Such designs were not tried."
        )
    warnings += [*summary.split_warnings(split, outcome.summary.test, problem.metric), *outcome.warnings]
    model = NodeModel.from_ensemble(outcome.ensemble, outcome.predictions.target, ordered, split, problem)
    problem.view.release()
    progress("weighing the columns", False)
    batched = large and plan.is_stacked and bool(outcome.summary.trials)
    report = FitSummary(
        dataset=summary.dataset(graph, outcome.dataset, batched=batched),
        search=outcome.summary,
        split=summary.split(ordered, split),
        importance=importance(model, ordered),
        warnings=list(map(spelt, warnings)),
        seconds=time.time() - started,
    )
    nodes = positions[graph.examples]
    predictions = outcome.predictions.take(Examples.from_graph(ordered).rows_of(nodes))
    parts = np.where(split.hidden, Part.TRAIN, split.parts)[nodes]
    return (
        outcome.job,
        model,
        report,
        NodePredictions(Examples.from_graph(graph).keys(graph), predictions, parts),
    )


def problem_of(graph: Graph, split: Split, metric: str | Metric | None) -> Problem[View]:
    """What a search may see of a graph under a split. One that is predicted by time is in order of that."""
    _check(graph, split)
    examples, visible = Examples.from_graph(graph), np.isin(split.parts, (Part.TRAIN, Part.VALIDATION))
    target = graph.target.learn(graph.labels[visible])
    labels = examples.readout(target.only(target.recode(graph.labels, graph.target), visible))
    folds = tuple((examples.rows_of(train), examples.rows_of(held_out)) for train, held_out in split.folds)
    validated = np.concatenate([labels[held_out] for _, held_out in folds])
    chosen = choose_metric(target, metric, labels[target.is_known(labels)], validated, strict=split.supplied)
    view = View.from_graph(split.graph, EdgeRule.from_graph(graph), target)
    count = len(view.examples)  # In a split by time, only the first.
    return Problem(view, target, labels[:count], folds, examples.readout(split.fold_of)[:count], chosen)


def _task(
    graph: Graph,
    split: Split,
    problem: Problem[View],
    footprint: Footprint,
    knowledge: Knowledge,
    *,
    large: bool,
) -> Task:
    target, examples, test = problem.target, Examples.from_graph(graph), split.nodes(Part.TEST)
    labels = target.recode(graph.labels, graph.target)
    allowed = examples.readout(target.only(labels, split.used & target.is_known(labels)))
    widen = partial(widened_interval, split, examples)
    whole_view = partial(View.from_graph, graph, EdgeRule.from_graph(graph), target)
    return Task(
        problem=problem,
        test=HeldOut(examples.rows_of(test), labels[test], split.groups.leaders[test], widen),
        all_labels=None if split.test_supplied else allowed,
        all_folds=None if split.matched else lambda: examples.readout(split.all_folds()),
        whole_view=None if split.graph is graph else whole_view,
        applied_again=split.graph is not graph or (has_named_columns(graph) and bool(graph.feature_names)),
        test_is_later=bool(graph.timing),
        wary=split.matched,
        large=large,
        workers=footprint.workers,
        simple=footprint.portable_designs if graph.timing else footprint.simple_designs,
        suits=_needs_no_graph if graph.timing else lambda design: True,
        dataset=partial(dataset_of, graph, split, knowledge),
        may_leak=may_leak,
    )


def _needs_no_graph(design: Design) -> bool:
    """Trees do without the edges that a view lacks. A network's layers would only waste time on them."""
    return design.portable and not (design.family.warm_start and Input.EDGES in design.inputs)


def _check(graph: Graph, split: Split) -> None:
    if not graph.labelled.any():
        candidates = graph.layout.get("label_candidates")
        remedy = f"Name their column with --label COL, one of: {', '.join(candidates)}." if candidates else ""
        raise InputError(
            f"{graph.name} has no labels. {remedy or 'Pass them with --labels FILE or --nodes FILE.'}"
        )
    if len(np.unique(graph.labels[split.nodes(Part.TRAIN)], axis=0)) < 2:
        raise InputError(
            f"The training nodes of {graph.name} need at least two different labels. Check --split."
        )
    if not split.folds or not len(split.nodes(Part.TEST)):
        raise InputError(
            f"{graph.name} has too few labels to train, choose and score a model. "
            "Label at least three nodes of each class, or a dozen in all."
        )
