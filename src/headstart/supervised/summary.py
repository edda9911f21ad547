"""The sections of `summary.json`. `scores` is the only place where a test label meets a prediction."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from headstart.graphs.drawing import drawing
from headstart.graphs.footprint import memory_share
from headstart.graphs.graph import UNLABELLED, Graph, Part
from headstart.graphs.model import Model
from headstart.graphs.reliability import Tested, reliability
from headstart.graphs.spaces.gnn import GnnSpace
from headstart.graphs.split import Split
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Dataset, Status
from headstart.knowledge.sources import Sources
from headstart.knowledge.space import Space
from headstart.search.journal import Journal
from headstart.supervised.cross_fit import OutOfFold
from headstart.supervised.designs import FEATURES_ONLY, STATISTICS, Design
from headstart.supervised.ensemble import Candidate, Ensemble
from headstart.supervised.options import Options
from headstart.supervised.problem import Problem
from headstart.tables.names import counted, listed
from headstart.transfer.relevance import compared
from headstart.transfer.strategy import Trial, by_score

_LARGE = "The graph is too large to train on whole here, so models learnt in batches, on propagated features."
_MOST_CONFUSED = 50
_MUCH_UNMATCHED = 0.15
_MUCH_WIDENING = 0.12


def scores(
    graph: Graph,
    problem: Problem,
    split: Split,
    chosen: np.ndarray,
    threshold: float | None,
    simple: Sequence[Candidate],
) -> dict[str, Any]:
    """The test score of the `chosen` probabilities, with its interval and by class, and the baselines'."""
    test = split.nodes(Part.TEST)
    metric = problem.metric
    labels = problem.translate(graph.labels[test])

    def measure(probabilities: np.ndarray, threshold: float | None) -> dict[str, Any]:
        tested = Tested(metric, labels, probabilities, threshold)
        if math.isnan(tested.score):
            return {"score": None, "interval": None}
        return {"score": tested.score, "interval": list(tested.interval(split.groups.leaders[test]))}

    probabilities = chosen[test]
    measured = measure(probabilities, threshold)
    if measured["score"] is not None:
        tested = Tested(metric, labels, probabilities, threshold)
        found = reliability(tested, split, chosen)
        measured |= {
            "interval": list(found.interval),
            "sampling_interval": measured["interval"],
            "unmatched": found.unmatched,
            "by_chance": tested.by_chance(),
        }
    truth, predicted = graph.labels[test], problem.classes[metric.decide(probabilities, threshold)]
    counts = [
        np.bincount(x, minlength=len(graph.classes)).tolist()
        for x in (truth, predicted, truth[truth == predicted])
    ]
    classes = {
        name: {
            "nodes": nodes,
            "recall": hits / nodes if nodes else None,
            "precision": hits / calls if calls else None,
        }
        for name, nodes, calls, hits in zip(graph.classes, *counts, strict=True)
    }
    frequencies = np.bincount(problem.labels[problem.labelled])
    baseline = next(candidate.model for candidate in simple if candidate.design == FEATURES_ONLY)
    return {
        "test": {
            **measured,
            "nodes": len(test),
            "classes": classes,
            "confusion": _confusion(graph.classes, truth, predicted),
        },
        "baselines": {
            "majority": measure(np.broadcast_to(frequencies, (len(test), len(frequencies))), None),
            "features_only": measure(
                baseline.probabilities[test], metric.threshold(problem.validation_labels, baseline.validation)
            ),
        },
    }


def _confusion(names: Sequence[str], truth: np.ndarray, predicted: np.ndarray) -> list[list[int]] | None:
    """A row for each true class, and a column for each predicted one."""
    if (count := len(names)) > _MOST_CONFUSED:
        return None
    return np.bincount(truth * count + predicted, minlength=count**2).reshape(count, count).tolist()


def dataset(graph: Graph, record: Dataset, options: Options) -> dict[str, Any]:
    return {
        "name": graph.name,
        "family": record.family,
        "nodes": len(graph.ids),
        "edges": graph.adjacency.nnz // 2,
        "features": graph.features.shape[1],
        "classes": len(graph.classes),
        "labelled": int(np.count_nonzero(graph.labels != UNLABELLED)),
        "counts": dict(graph.reading.counts),
        "notes": [
            *graph.reading.notes,
            *[_LARGE] * (options.large and not (options.space or options.config)),
        ],
        "profile": dict(record.profile),
    }


def winner(ensemble: Ensemble, model: Model, validation: float) -> dict[str, Any]:
    members = [
        {
            "share": share,
            "trial": m.trial,
            "validation": m.score,
            "refitted": m.refitted,
            **m.design.summary(),
            "drawing": drawing(m.design),
        }
        for m, share in zip(ensemble.members, ensemble.shares, strict=True)
    ]
    positive = None if model.metric.name == "accuracy" else model.metric.positive
    return {
        "description": members[0]["description"] if len(members) == 1 else f"ensemble of {len(members)}",
        "validation": validation,
        "members": members,
        "positive_class": None if positive is None else model.classes[positive],
        "threshold": model.threshold,
        "refitted_on_all_labels": any(member.refitted for member in ensemble.members),
    }


def split(graph: Graph, parts: Split, out_of_fold: OutOfFold) -> dict[str, Any]:
    sizes = {part.name.lower(): len(parts.nodes(part)) for part in Part if part is not Part.NONE}
    return {
        "supplied": parts.supplied,
        **sizes,
        "folds": len(parts.folds),
        "hidden": int(parts.hidden.sum()),
        "grouped": parts.groups.usable,
        "matched": parts.matched,
        "notes": list(_split_notes(graph, parts)),
        "cross_fitted": {
            "nodes": len(out_of_fold.nodes),
            "models": list(out_of_fold.models),
            "validation": out_of_fold.validation_score,
        },
    }


def _split_notes(graph: Graph, parts: Split) -> Iterator[str]:
    if parts.groups.usable:
        held_out = "Validation nodes" if parts.test_supplied else "Nodes"
        yield f"{held_out} were held out in whole groups, because {parts.groups.reason}."
    if parts.shift and parts.matched:
        hidden = {
            "label": int(parts.hidden.sum()),
            "edge": (graph.adjacency.nnz - parts.graph.adjacency.nnz) // 2,
        }
        around = " and ".join(counted(count, noun) for noun, count in hidden.items() if count)
        held_out = "test" if len(parts.folds) > 1 else "validation and test"
        ending = f", with {around} around them hidden until the model was scored" if around else ""
        yield (
            f"The unlabelled nodes {parts.shift.in_words} than the labelled ones, so "
            f"{held_out} nodes were chosen to resemble them{ending}."
        )


def trial(space: Space, done: Trial) -> dict[str, Any]:
    measures = {name: value for name, value in asdict(done).items() if name not in ("proposal", "score")}
    design = Design(space.name, done.proposal.config, done.proposal.settings)
    return {**measures, "validation": done.score, **design.summary(), "reason": done.proposal.reason}


def knowledge(
    known: Knowledge, record: Dataset, sources: Sources, excluded: Iterable[str], journal: Journal
) -> dict[str, Any]:
    match = known.recognise(record.invariants)
    return {
        "packs": {pack.name: pack.version for pack in known.packs},
        "history": journal.history,
        "run": journal.run,
        "known_as": match and match.name,
        "excluded": sorted(excluded),
        "similar": compared(sources, STATISTICS),
    }


def advice(options: Options, trials: Sequence[Trial]) -> dict[str, Any] | None:
    """How the language model did, if there was one."""
    if not options.llm:
        return None
    proposals = [done.proposal for done in trials]
    return {
        "model": options.llm.model,
        "designs": len(proposals),
        "fallbacks": sum(proposal.fallback for proposal in proposals),
        "faults": dict(Counter(fault for proposal in proposals for fault in proposal.faults)),
    }


def option_warnings(problem: Problem, options: Options, unknown_exclusions: Iterable[str]) -> Iterator[str]:
    if (
        (share := memory_share(problem)) >= 1
        and options.searched.name == GnnSpace.name
        and not options.config
    ):
        yield f"A plain GCN would need {share:.1f} times this machine's memory. Such designs were not tried."
    for name in unknown_exclusions:
        yield f"--exclude {name} changed nothing: no known dataset has that name."


def score_warnings(scores: Mapping[str, Any], split: Split) -> Iterator[str]:
    """Where the model is no better than a baseline, and where its score may not hold."""
    test = scores["test"]
    if test["score"] is None:
        return
    low, high = test["sampling_interval"]
    majority = scores["baselines"]["majority"]["score"]
    features_only = scores["baselines"]["features_only"]["score"]
    if low <= max(majority, test["by_chance"]):
        baseline = "always predicting the majority class" if low <= majority else "guessing"
        level = majority if low <= majority else test["by_chance"]
        caveat = "" if test["score"] <= level else ", for all that the test nodes can show"
        yield f"The model is no better than {baseline}{caveat}: {test['score']:.3f} against {level:.3f}."
    elif features_only > high:
        yield (
            f"The model is worse than logistic regression on the features alone: it scores "
            f"{test['score']:.3f} against {features_only:.3f}."
        )
    if split.groups.reason and not (split.groups.usable or split.test_supplied):
        yield (
            f"The score may not hold for new groups of nodes: {split.groups.reason}, and there are too few "
            "such groups to hold some out."
        )
    if not split.shift:
        return
    differences = split.shift.in_words
    widening = max(low - test["interval"][0], test["interval"][1] - high)
    if split.test_supplied:
        yield f"The score may not hold for the unlabelled nodes, which {differences} than your test nodes."
    elif not split.matched:
        yield (
            f"The score may not hold for the unlabelled nodes: they {differences} than the labelled ones, "
            "and the test nodes could not be chosen to resemble them."
        )
    elif test["unmatched"] >= _MUCH_UNMATCHED or widening >= _MUCH_WIDENING:
        yield (
            f"The score may not hold for the unlabelled nodes: they {differences} than the labelled ones, "
            "by more than the choice of test nodes could mimic, so the interval was widened. "
            "Label a random sample of them for a firm score."
        )


def outcome_warnings(test: Mapping[str, Any], trials: Sequence[Trial], options: Options) -> Iterator[str]:
    if untested := [name for name, row in test["classes"].items() if not row["nodes"]]:
        effect = "there is no score" if test["score"] is None else "the score says nothing of it"
        yield f"No test node has the class {listed(untested, 5)}, so {effect}. Label more of it."
    failed = [done for done in trials if done.status is Status.FAILED]
    if failed:
        yield f"{len(failed)} of {len(trials)} trials failed; the last with: {failed[-1].error}."
    if not (by_score(trials) or options.config):
        remedy = "" if failed else " Allow more --time."
        yield f"No trial gave a model, so only simple models were used.{remedy}"
