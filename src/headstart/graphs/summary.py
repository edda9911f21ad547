"""What a summary says of a graph and of its split."""

from collections.abc import Iterator

from headstart.graphs.graph import Graph
from headstart.graphs.split import Split
from headstart.knowledge.records import Dataset
from headstart.report.summaries import GraphSummary, SplitSummary, TestScore
from headstart.supervised.metrics import Metric
from headstart.supervised.parts import Part
from headstart.tables.dates import written
from headstart.tables.names import counted

_BATCHED = (
    "The graph is too large to train on whole here, so models learnt in batches, on propagated features."
)
_MUCH_UNMATCHED = 0.15
_MUCH_WIDENING = 0.12


def dataset(graph: Graph, record: Dataset, *, batched: bool) -> GraphSummary:
    return GraphSummary(
        name=graph.name,
        family=record.family,
        nodes=len(graph.ids),
        edges=graph.adjacency.nnz // 2,
        features=graph.features.shape[1],
        target=str(graph.target),
        classes=len(graph.classes),
        labelled=int(graph.labelled.sum()),
        counts=dict(graph.reading.counts),
        notes=[*graph.reading.notes, _BATCHED] if batched else list(graph.reading.notes),
        profile=dict(record.profile),
    )


def split(graph: Graph, parts: Split) -> SplitSummary:
    return SplitSummary(
        supplied=parts.supplied,
        train=len(parts.nodes(Part.TRAIN)),
        validation=len(parts.nodes(Part.VALIDATION)),
        test=len(parts.nodes(Part.TEST)),
        folds=len(parts.folds),
        hidden=int(parts.hidden.sum()),
        grouped=parts.groups.usable,
        matched=parts.matched,
        notes=list(_split_notes(graph, parts)),
    )


def split_warnings(parts: Split, test: TestScore, metric: Metric) -> Iterator[str]:
    """Where the score may not hold."""
    if not (test.interval and test.sampling_interval):
        return
    if parts.groups.reason and not (parts.groups.usable or parts.test_supplied):
        yield (
            f"The score may not hold for new groups of nodes: {parts.groups.reason}, and there are too few "
            "such groups to hold some out."
        )
    if not parts.shift:
        return
    differences = parts.shift.in_words
    widening = max(test.sampling_interval[0] - test.interval[0], test.interval[1] - test.sampling_interval[1])
    scale = 1 if metric.is_unitless else abs(test.by_chance or 1)
    if parts.test_supplied:
        yield f"The score may not hold for the unlabelled nodes, which {differences} than your test nodes."
    elif not parts.matched:
        yield (
            f"The score may not hold for the unlabelled nodes: they {differences} than the labelled ones, "
            "and the test nodes could not be chosen to resemble them."
        )
    elif test.unmatched >= _MUCH_UNMATCHED or widening >= _MUCH_WIDENING * scale:
        yield (
            f"The score may not hold for the unlabelled nodes: they {differences} than the labelled ones, "
            "by more than the choice of test nodes could mimic, so the interval was widened. "
            "Label a random sample of them for a firm score."
        )


def _split_notes(graph: Graph, parts: Split) -> Iterator[str]:
    if timing := graph.timing:
        validated, tested = (
            written(timing.times[parts.parts == part].min()) for part in (Part.VALIDATION, Part.TEST)
        )
        unused = (
            f" {counted(int(parts.hidden.sum()), 'label')} served only after the scoring."
            if parts.hidden.any()
            else ""
        )
        yield (
            f"It was scored by time. Each node was predicted from what came before it. Validation nodes "
            f"begin at {validated}, and test nodes at {tested}.{unused}"
        )
    if parts.groups.usable:
        held_out = "Validation nodes" if parts.test_supplied else "Nodes"
        yield f"{held_out} were held out in whole groups, because {parts.groups.reason}."
    if parts.shift and parts.matched:
        edges = (graph.adjacency.nnz - parts.graph.adjacency.nnz) // 2
        hidden = {"label": int(parts.hidden.sum()), "edge": edges}
        around = " and ".join(counted(count, noun) for noun, count in hidden.items() if count)
        held_out = "test" if len(parts.folds) > 1 else "validation and test"
        ending = f", with {around} around them hidden until the model was scored" if around else ""
        yield (
            f"The unlabelled nodes {parts.shift.in_words} than the labelled ones, so "
            f"{held_out} nodes were chosen to resemble them{ending}."
        )
