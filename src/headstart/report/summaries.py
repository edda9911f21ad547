"""What a run says of itself. `summary.json`, the terminal, the pages and MCP are all made from these."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, Self

from headstart.tables.names import counted, listed, readable, score_text
from headstart.transfer.relevance import Compared

Interval = tuple[float, float]
PAGE_ONLY = {"hidden": True}
"""The metadata of a field that JSON leaves out."""
_MOST_ROWS = 12


def inline() -> Any:
    """A field whose parts stand in JSON where it stands."""
    return field(metadata={"inline": True})


def to_json(value: Any) -> Any:
    if is_dataclass(value):
        parts: dict[str, Any] = {}
        for each in (each for each in fields(value) if not each.metadata.get("hidden")):
            part = to_json(getattr(value, each.name))
            parts |= part if each.metadata.get("inline") else {each.name: part}
        return parts
    if isinstance(value, Mapping):
        return {name: to_json(part) for name, part in value.items()}
    return list(map(to_json, value)) if isinstance(value, list | tuple) else value


class Table(NamedTuple):
    heading: Sequence[str]
    rows: Sequence[Sequence[str]]


class Details(Protocol):
    """What a kind of target says of the test examples. `template` draws it on the page."""

    template: ClassVar[str]

    def tables(self) -> Iterator[Table]:
        """For a terminal."""

    def warnings(self, *, scored: bool) -> Iterator[str]: ...


@dataclass(frozen=True)
class ClassScores:
    nodes: int
    recall: float | None
    precision: float | None

    @classmethod
    def from_counts(cls, actual: int, predicted: int, hits: int) -> Self:
        recall = float(hits / actual) if actual else None
        return cls(int(actual), recall, float(hits / predicted) if predicted else None)


def recall_table(heading: str, plural: str, scores: Mapping[str, ClassScores]) -> Table:
    shown = list(scores.items())
    if len(shown) > _MOST_ROWS:
        heading = f"The {_MOST_ROWS} {plural} with the lowest recall"
        shown = sorted((pair for pair in shown if pair[1].nodes), key=lambda pair: pair[1].recall or 0)
    rows = [(name, f"{c.nodes:,}", score_text(c.recall), score_text(c.precision)) for name, c in shown]
    return Table((heading, "test nodes", "recall", "precision"), rows[:_MOST_ROWS])


@dataclass(frozen=True)
class Flagged:
    """What flagging the test nodes down to a probability gives."""

    cutoff: float
    nodes: int
    precision: float
    recall: float


@dataclass(frozen=True)
class Ranking:
    """Of two classes, how well the rarer is found: at round cut-offs, and among so many of the likeliest."""

    positive_class: str
    cutoffs: list[Flagged]
    top: list[Flagged]


@dataclass(frozen=True)
class Reliability:
    """For the test nodes in one range of probabilities: their mean, and how often the thing happened."""

    nodes: int
    predicted: float
    observed: float


@dataclass(frozen=True)
class ClassDetails:
    """`confusion` has a row for each true class, and a column for each predicted one.

    `calibration` is of the rarer of two classes, or else of the likeliest class.
    """

    template: ClassVar[str] = "classes.html"
    classes: dict[str, ClassScores]
    confusion: list[list[int]] | None
    calibration: list[Reliability]
    ranking: Ranking | None = None

    def tables(self) -> Iterator[Table]:
        yield recall_table("Class", "classes", self.classes)
        sizes = [each.nodes for each in self.classes.values()]
        if self.ranking and self.ranking.top and 3 * min(sizes) < max(sizes):
            rows = [
                (f"top {each.nodes:,}", *map(score_text, (each.recall, each.precision, each.cutoff)))
                for each in self.ranking.top
            ]
            yield Table(
                (f"Likeliest to be {self.ranking.positive_class}", "recall", "precision", "cut-off"), rows
            )

    def warnings(self, *, scored: bool) -> Iterator[str]:
        if untested := [name for name, scores in self.classes.items() if not scores.nodes]:
            effect = "the score says nothing of it" if scored else "there is no score"
            yield f"No test node has the class {listed(untested, 5)}, so {effect}. Label more of it."


@dataclass(frozen=True)
class Baseline:
    name: str
    score: float | None = None
    interval: Interval | None = None


@dataclass(frozen=True, kw_only=True)
class TestScore:
    """The one score on the test examples.

    Attributes:
        score: None if the test labels do not define it.
        interval, sampling_interval: For the examples that are predicted, and for the test examples alone.
        unmatched: The share of the former that no test example resembles.
        by_chance: The score of the same predictions, dealt at random.
    """

    score: float | None = None
    interval: Interval | None = None
    sampling_interval: Interval | None = None
    unmatched: float = 0.0
    by_chance: float | None = None
    nodes: int
    details: Details = inline()


@dataclass(frozen=True, kw_only=True)
class DesignSummary:
    """A design in words, and as `config=` takes it."""

    description: str
    training: str | None
    space: str
    config: Mapping[str, Any]
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Member:
    share: float
    trial: int | None
    validation: float
    refitted: bool
    design: DesignSummary = inline()
    drawing: list = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Winner:
    description: str
    validation: float
    members: list[Member]
    decision: dict[str, Any] = inline()
    decision_note: str | None
    refitted_on_all_labels: bool


@dataclass(frozen=True)
class SimpleModel:
    validation: float
    design: DesignSummary = inline()


@dataclass(frozen=True, kw_only=True)
class TrialSummary:
    number: int
    status: str
    validation: float | None
    contribution: float | None
    cost: float
    steps: int | None
    best_step: int | None
    parameters: int | None
    hardware: Mapping[str, Any]
    error: str | None
    seed: int
    design: DesignSummary = inline()
    reason: str


@dataclass(frozen=True)
class CrossFitted:
    """The training rows, the model that stood in for them if one had to, and its validation score."""

    nodes: int
    models: list[str]
    validation: float

    @property
    def note(self) -> str:
        note = "No row of predictions.csv is from a model that saw its label."
        rows, score = counted(self.nodes, "training row"), score_text(self.validation)
        return (
            f"{note} For {rows}, a simple model stood in; it scores {score} on validation."
            if self.models
            else note
        )


@dataclass(frozen=True, kw_only=True)
class KnowledgeUsed:
    """`history` is the store's mark for `as_of`, and `known_as` a pack's name for this very dataset."""

    packs: dict[str, int]
    run: str
    similar: list[Compared]
    history: int | None = None
    known_as: str | None = None
    excluded: Sequence[str] = ()


@dataclass(frozen=True)
class Advice:
    """How a language model did."""

    model: str
    designs: int
    fallbacks: int
    faults: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class SearchSummary:
    """What every supervised fit says, whatever its data. `ending` says why its search ended, if by itself."""

    metric: str
    direction: str
    test: TestScore
    baselines: dict[str, Baseline]
    winner: Winner
    cross_fitted: CrossFitted
    simple: list[SimpleModel]
    trials: list[TrialSummary]
    ending: str | None
    knowledge: KnowledgeUsed
    llm: Advice | None


@dataclass(frozen=True, kw_only=True)
class GraphSummary:
    """`target` says in words what is predicted, and `classes` counts its classes or tags."""

    name: str
    family: str
    nodes: int
    edges: int
    features: int
    target: str
    classes: int
    labelled: int
    counts: dict[str, int]
    notes: list[str]
    profile: dict[str, float]

    @property
    def sizes(self) -> list[str]:
        parts = {"node": self.nodes, "edge": self.edges, "feature": self.features}
        return [
            *(counted(count, noun) for noun, count in parts.items()),
            self.target,
            counted(self.labelled, "label"),
        ]


@dataclass(frozen=True, kw_only=True)
class SplitSummary:
    supplied: bool
    train: int
    validation: int
    test: int
    folds: int
    hidden: int
    grouped: bool
    matched: bool
    notes: list[str]

    @property
    def validated_on(self) -> str:
        return "cross-validation" if self.folds > 1 else counted(self.validation, "validation node")


@dataclass(frozen=True)
class Importance:
    name: str
    share: float


@dataclass(frozen=True, kw_only=True)
class FitSummary:
    dataset: GraphSummary
    search: SearchSummary = inline()
    split: SplitSummary
    importance: list[Importance]
    warnings: list[str]
    seconds: float

    @property
    def scores(self) -> list[Baseline]:
        """Of the model and then of its baselines, the strongest first."""
        test, (constant, features_only) = self.search.test, self.search.baselines.values()
        name = features_only.name if self.dataset.features else f"structural {features_only.name}"
        own = Baseline(name, features_only.score, features_only.interval)
        return [Baseline("this model", test.score, test.interval), own, constant]

    @property
    def score_notes(self) -> list[str]:
        """How the test nodes were chosen, if not by their ids, and whether a plain model does as well."""
        (own, plain, _), sign = self.scores, 1 if self.search.direction == "maximize" else -1
        if own.score is None or plain.score in (None, 1) or not self.dataset.features:
            return self.split.notes
        level = sign * own.score <= sign * (plain.score or 0)
        note = "The model is no better than a linear one on the features, without the edges."
        return [*self.split.notes, note] if level else self.split.notes


@dataclass(frozen=True)
class Trait:
    """What a column is in a cluster: a category's `share`, or its `median` or `mean`. `others` is the same
    in the other rows."""

    column: str
    others: float
    typical: dict[str, Any] = inline()

    @property
    def in_words(self) -> tuple[str, str, str]:
        """The column, its value here, and its value elsewhere."""
        name = f"column {self.column}" if self.column.isdecimal() else self.column
        match self.typical:
            case {"category": category, "share": share}:
                return name, f"{category or 'blank'} in {share:.0%}", f"{self.others:.0%}"
            case {"mean": mean}:
                return name, f"mean {readable(mean)}", readable(self.others)
        return name, readable(self.typical["median"]), readable(self.others)


@dataclass(frozen=True)
class Cluster:
    cluster: int
    rows: int
    stability: float | None
    traits: list[Trait]


@dataclass(frozen=True)
class MethodSummary:
    """A way of clustering and what it found. `agreement` is its adjusted Rand index with the winner."""

    description: str
    config: Mapping[str, Any]
    clusters: int
    noise: int
    agreement: float


@dataclass(frozen=True)
class Structure:
    """The shares of nearest neighbours that lie in another cluster: here, and in one cloud that is cut up."""

    crossing: float
    reference: float
    clear: bool


@dataclass(frozen=True, kw_only=True)
class TableSummary:
    """`left_out` has the reason for each column that was not used."""

    name: str
    rows: int
    sampled: int
    columns: list[str]
    left_out: dict[str, str]
    id: str | None
    notes: list[str]
    profile: dict[str, float]

    @property
    def left_out_by_reason(self) -> dict[str, list[str]]:
        reasons = dict.fromkeys(self.left_out.values())
        return {reason: [name for name, own in self.left_out.items() if own == reason] for reason in reasons}


@dataclass(frozen=True, kw_only=True)
class ClusterSummary:
    dataset: TableSummary
    winner: MethodSummary
    clusters: list[Cluster]
    stability: float | None
    structure: Structure
    runners_up: list[MethodSummary]
    candidates: int
    methods: int
    knowledge: KnowledgeUsed
    warnings: list[str]
    seconds: float
