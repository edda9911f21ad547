"""Recommendations, answers and changes to the store, for people."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from headstart.cli.show import ending, paragraph, table
from headstart.tables.names import counted, readable

if TYPE_CHECKING:
    from headstart.api.importing import Change
    from headstart.api.retrieval import Recommendation
    from headstart.knowledge.cypher import Answer
    from headstart.transfer.relevance import Neighbour

_EVIDENCE_COLUMNS, _MOST_DATASETS = 3, 10
_HINTS = {
    "nas-bench-graph": "Arrows chain layers, and brackets set them side by side.",
    "nats-tss": "headstart.build_network(design, classes) makes one a PyTorch module.",
}


def recommendation(found: Recommendation, *, for_data: bool) -> None:
    similar, first = found.similar, found.designs[0].design
    if for_data:
        rows = ((name_of(s), f"{s.similarity:.3f}", f"{s.configs:,}") for s in similar[:_MOST_DATASETS])
        table(("Known dataset", "similarity", "designs measured"), rows)

    cited = {fact.source for item in found.designs for fact in item.evidence}
    shown, designs = [source for source in found.similar if source in cited][:_EVIDENCE_COLUMNS], []
    for item in found.designs:
        facts = {fact.source: f"{fact.score:#.3g} #{fact.rank:,}" for fact in item.evidence}
        designs.append((item.design.description, f"{item.relevance:.4f}", *(facts.get(s, "") for s in shown)))
    table(("Design", "relevance", *map(name_of, shown)), designs)
    lines = ["Under each dataset stand the design's validation score and its rank there."]
    lines.append(
        _HINTS.get(first.space, "--json gives each design in full, as fit --config takes it for a graph.")
    )
    if first.settings:
        lines.append(f"Train with the settings of {found.similar[0].dataset}: {first.training}")
    paragraph(*lines, *([known_as(found.known_as, similar)] if found.known_as else []))


def known_as(name: str, similar: Sequence[Neighbour]) -> str:
    used = any(neighbour.dataset == name for neighbour in similar)
    return f"This graph is the known dataset {name}" + (f"; --exclude {name} leaves it out." if used else ".")


def name_of(known: Neighbour) -> str:
    return f"{known.dataset} (yours)" if known.origin == "history" else known.dataset


def change(made: Change, verb: str) -> None:
    largest = sorted(made.datasets.items(), key=lambda pair: -pair[1])
    rows = [(name, f"{count:,}") for name, count in largest[:_MOST_DATASETS]]
    if rest := largest[_MOST_DATASETS:]:
        rows.append((f"{len(rest):,} more", f"{sum(count for _, count in rest):,}"))
    if rows:
        table(("Dataset", "results"), rows)
    known = f" {made.known:,} were there already." if made.known else ""
    ending(
        (),
        *made.notes,
        f"{verb} {counted(made.results, 'result')} on {counted(len(largest), 'dataset')}.{known}",
    )


def answer(found: Answer) -> None:
    def cell(value: Any) -> str:
        if isinstance(value, bool | list | dict):
            return json.dumps(value, ensure_ascii=False)
        return readable(value) if isinstance(value, int | float) else value or ""

    texts = [
        any(isinstance(row[column], str | list | dict) for row in found.rows)
        for column in range(len(found.columns))
    ]
    table(found.columns, ([cell(value) for value in row] for row in found.rows), prose=texts)
    if found.truncated:
        ending([f"These are the first {counted(len(found.rows), 'row')}. Raise --limit for more."])
