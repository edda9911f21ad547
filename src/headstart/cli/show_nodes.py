"""A fit of a graph, for people."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from headstart.cli.show import ending, paragraph, table
from headstart.cli.show_knowledge import known_as, name_of
from headstart.report.summaries import FitSummary
from headstart.tables.names import counted, score_text

_MOST_REASONS = 10


def fit(summary: FitSummary, out: Path) -> None:
    dataset, search = summary.dataset, summary.search
    paragraph(f"{dataset.name}: {', '.join(dataset.sizes)}", *dataset.notes)
    rows = [
        (row.name, score_text(row.score), " to ".join(map(score_text, row.interval or ())))
        for row in summary.scores
    ]
    table((f"On {counted(search.test.nodes, 'test node')}", search.metric, "95% interval"), rows)
    if summary.score_notes:
        paragraph(*summary.score_notes)
    for details in search.test.details.tables():
        table(*details)
    paragraph(*_model_lines(summary))
    ending(summary.warnings, f"Predictions: {out / 'predictions.csv'}", f"Report: {out / 'report.html'}")


def _model_lines(summary: FitSummary) -> Iterator[str]:
    search, winner, knowledge = summary.search, summary.search.winner, summary.search.knowledge
    yield f"Model: {winner.description}"
    if len(winner.members) > 1:
        yield from (f"{member.share:4.0%} {member.design.description}" for member in winner.members)
    elif training := winner.members[0].design.training:
        yield training

    tried = f"{counted(len(search.simple), 'simple model')} and {counted(len(search.trials), 'trial')}"
    score = f"{score_text(winner.validation)} on {summary.split.validated_on}"
    yield f"It scores {score}. {tried} took {summary.seconds:.0f} s."
    if search.ending:
        yield search.ending
    if llm := search.llm:
        faults = ", ".join(f"{count} {kind}" for kind, count in llm.faults.items()) or "none"
        asked = f"{llm.model} was asked for {counted(llm.designs, 'design')}"
        yield f"{asked}; the top candidate stood in for {llm.fallbacks}. Faults: {faults}."
    if len(summary.importance) > 1:
        weighty = (f"{each.name} {each.share:.0%}" for each in summary.importance[:6] if each.share >= 0.005)
        yield f"It goes by: {', '.join(weighty) or 'nothing'}."
    if winner.decision_note:
        yield winner.decision_note
    if winner.refitted_on_all_labels:
        yield "After scoring it was trained on all labels."
    yield search.cross_fitted.note
    if similar := [f"{name_of(other)} ({other.similarity:.2f})" for other in knowledge.similar[:3]]:
        yield f"Similar datasets: {', '.join(similar)}"
    if knowledge.known_as:
        yield known_as(knowledge.known_as, knowledge.similar)


def by_node(reasons: Any) -> list[dict[str, Any]]:
    """From the data frame of `explain`."""
    return [
        {
            **rows[["id", "about", "value"]][:1].to_dict("records")[0],
            "reasons": rows[["kind", "name", "detail", "effect"]].dropna().to_dict("records"),
        }
        for _, rows in reasons.groupby("id", sort=False)
    ]


def explanations(nodes: list[dict[str, Any]]) -> None:
    for node in nodes:
        what = f"the probability of {node['about']}" if node["about"] else "the prediction"
        value, reasons = node["value"], node["reasons"][:_MOST_REASONS]
        paragraph(
            f"{node['id']}: {what} is {score_text(value)}.", *[] if reasons else ["No one thing moves it."]
        )
        if reasons:
            rows = [
                (
                    f"{each['kind']} {each['name']}{each['detail'] and f' ({each["detail"]})'}",
                    score_text(value - each["effect"]),
                )
                for each in reasons
            ]
            table(("Without", "it would be"), rows)
