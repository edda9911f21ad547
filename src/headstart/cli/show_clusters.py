"""A clustering and the advice for a table, for people."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from headstart.cli.show import ending, paragraph, table
from headstart.report.summaries import ClusterSummary
from headstart.tables.names import counted, listed, score_text

if TYPE_CHECKING:
    from headstart.api.cluster_advice import Advice

_MOST_CLUSTERS = 20
_EVIDENCE_COLUMNS = 3


def clustering(summary: ClusterSummary, out: Path) -> None:
    dataset, clusters = summary.dataset, summary.clusters
    rows, columns = counted(dataset.rows, "row"), counted(len(dataset.columns), "column")
    paragraph(
        f"{dataset.name}: {rows}, clustered on {columns}",
        *dataset.notes,
        *(f"Left out ({reason}): {listed(names)}" for reason, names in dataset.left_out_by_reason.items()),
    )
    lines = [
        (
            str(each.cluster),
            f"{each.rows:,}",
            "-" if each.stability is None else f"{each.stability:.2f}",
            "; ".join("{}: {} ({})".format(*trait.in_words) for trait in each.traits) or "no single column",
        )
        for each in clusters[:_MOST_CLUSTERS]
    ]
    if more := clusters[_MOST_CLUSTERS:]:
        lines.append((f"{len(more)} more", f"{sum(each.rows for each in more):,}", "", "see summary.json"))
    if noise := summary.winner.noise:
        lines.append(("-1", f"{noise:,}", "", "noise: in no cluster"))
    table(
        ("Cluster", "rows", "stability", "what sets it apart: its median or share (and the other rows')"),
        lines,
        prose=(False, False, False, True),
    )
    paragraph(*_method_lines(summary))
    ending(summary.warnings, f"Clusters: {out / 'clusters.csv'}", f"Report: {out / 'report.html'}")


def advice(found: Advice) -> None:
    if found.similar:
        table(
            ("Known table", "similarity"),
            ((each.dataset, score_text(each.similarity)) for each in found.similar[:5]),
        )
    shown, odds = found.similar[:_EVIDENCE_COLUMNS], found.algorithms[0].probability is not None
    rows = (
        (
            each.algorithm,
            *[score_text(each.probability)] * odds,
            score_text(each.score),
            f"{each.wins:.0%}",
            *map(score_text, each.evidence[: len(shown)]),
        )
        for each in found.algorithms
    )
    table(
        ("Algorithm", *["probability"] * odds, "mean ARI", "best on", *(each.dataset for each in shown)), rows
    )
    paragraph(
        "ARI is the adjusted Rand index of the best settings, on known tables weighted by similarity.",
        "`headstart cluster` tries them all on your table, and chooses the settings too.",
    )


def _method_lines(summary: ClusterSummary) -> Iterator[str]:
    dataset = summary.dataset
    yield f"Method: {summary.winner.description}"
    sample = f", on a sample of {dataset.sampled:,} rows" if dataset.sampled < dataset.rows else ""
    yield f"Chosen among {counted(summary.candidates, 'candidate')} in {summary.seconds:.0f} s{sample}."
    if summary.stability is not None:
        yield f"Stability: {summary.stability:.2f}, where 1 is no change when a fifth of the rows go."
    for place, other in enumerate(summary.runners_up, 1):
        count = "" if "k" in other.config else f"{other.clusters} clusters, "
        yield f"Runner-up {place}: {other.description} ({count}agreement {other.agreement:.2f})"
    yield "Similar tables: " + ", ".join(other.dataset for other in summary.knowledge.similar[:3])
