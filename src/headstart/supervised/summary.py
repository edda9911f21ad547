"""What a summary says of the search and of the chosen model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from headstart.errors import spelt
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Dataset, Status
from headstart.report import summaries
from headstart.supervised.ensemble import Candidate, Ensemble
from headstart.supervised.metrics import Metric
from headstart.supervised.plan import Plan, Searched
from headstart.supervised.problem import Problem
from headstart.supervised.stages import Stages
from headstart.supervised.target import Target
from headstart.transfer.relevance import compared
from headstart.transfer.strategy import Trial, by_score


def winner(problem: Problem, scored: Ensemble, delivered: Ensemble, target: Target) -> summaries.Winner:
    sign, (decision, note) = problem.metric.sign, target.decision(problem.metric)
    members = [
        summaries.Member(share, m.trial, sign * m.gain, m.refitted, m.design.summary(), m.design.drawing())
        for m, share in zip(delivered.members, delivered.shares, strict=True)
    ]
    return summaries.Winner(
        description=members[0].design.description if len(members) == 1 else f"ensemble of {len(members)}",
        validation=sign * problem.validation.gain(scored.validation),
        members=members,
        decision=decision,
        decision_note=note and spelt(note),
        refitted_on_all_labels=delivered.refitted,
    )


def cross_fitted(problem: Problem, scored: Ensemble, stand_in: Candidate) -> summaries.CrossFitted:
    count = len(problem.never_validated)
    models = [stand_in.design.description] if count and scored.members != (stand_in,) else []
    return summaries.CrossFitted(count, models, problem.metric.sign * stand_in.gain)


def simple(metric: Metric, candidates: Iterable[Candidate]) -> list[summaries.SimpleModel]:
    return [summaries.SimpleModel(metric.sign * each.gain, each.design.summary()) for each in candidates]


def trials(metric: Metric, searched: Searched, done: Iterable[Trial]) -> list[summaries.TrialSummary]:
    return [
        summaries.TrialSummary(
            **{name: value for name, value in vars(trial).items() if name not in ("proposal", "score")},
            validation=None if trial.score is None else metric.sign * trial.score,
            design=searched.design(trial.proposal.config, trial.proposal.settings).summary(),
            reason=trial.proposal.reason,
        )
        for trial in done
    ]


def knowledge(
    known: Knowledge, dataset: Dataset, stages: Stages, excluded: Iterable[str]
) -> summaries.KnowledgeUsed:
    match = known.recognise(dataset.invariants)
    return summaries.KnowledgeUsed(
        packs={pack.name: pack.version for pack in known.packs},
        run=stages.journal.run,
        similar=compared(stages.sources[stages.searched.main.name], stages.plan.catalogue.statistics),
        history=stages.journal.history,
        known_as=match.name if match else None,
        excluded=sorted(excluded),
    )


def advice(llm: Any, done: Sequence[Trial]) -> summaries.Advice | None:
    """How the language model did, if there was one."""
    proposals = [trial.proposal for trial in done]
    faults = Counter(fault for proposal in proposals for fault in proposal.faults)
    fallbacks = sum(proposal.fallback for proposal in proposals)
    return summaries.Advice(llm.model, len(proposals), fallbacks, dict(faults)) if llm else None


def trial_warnings(done: Sequence[Trial], plan: Plan) -> Iterator[str]:
    failed = [trial for trial in done if trial.status is Status.FAILED]
    if failed:
        yield f"{len(failed)} of {len(done)} trials failed; the last with: {failed[-1].error}."
    if done and not (by_score(done) or plan.recipe):
        remedy = "" if failed else " Allow more --time."
        yield f"No trial gave a model, so only simple models were used.{remedy}"
