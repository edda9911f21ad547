"""How a graph's columns become features: learnt once, and saved with the model.

In order: numbers and vectors, flags for those that are missing, tags, categories, sums over edges and their
flags, derived numbers and their flags, and bags.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

from headstart.graphs.graph import MOST_IN_TABLE, Content, Section
from headstart.graphs.reading.activity import EdgeTimes
from headstart.graphs.reading.history import History
from headstart.graphs.reading.timeline import Clock
from headstart.tables.bags import WORDS, Bag
from headstart.tables.drift import Reference
from headstart.tables.encoders import Feature
from headstart.tables.schema import Kind

NUMBERS, INDICATORS = (Kind.NUMBER, Kind.VECTOR), (Kind.TAGS, Kind.CATEGORY)
_MOST_OF_EDGES = 2 * MOST_IN_TABLE


@dataclass(frozen=True)
class DateFeature:
    """A column of dates gives their age when the `latest` was new, unless that is None, and their cycles."""

    name: str
    latest: float | None = None
    cycles: Sequence[str] = ()


@dataclass(frozen=True)
class Encoding:
    """`nodes` is None for a matrix of features.

    Attributes:
        references, edges_per_node: What the input was like in training.
        activity: Each node's edges are described in more ways than by sums.
        derived: For each number that is made from dates, activity or history: its column, and what it is.
        from_dates: How many of those come from the nodes' own dates.
    """

    scaling: Mapping[str, Any]
    edge_scaling: Mapping[str, Any]
    nodes: Sequence[Feature] | None = None
    edges: Sequence[Feature] = ()
    weight: str | None = None
    references: Sequence[Reference] = ()
    edges_per_node: float | None = None
    dates: Sequence[DateFeature] = ()
    bags: Sequence[Bag] = ()
    edge_bags: Sequence[Bag] = ()
    edge_times: EdgeTimes | None = None
    activity: bool = False
    directed: bool = True
    clock: Clock | None = None
    history: History | None = None
    derived: Sequence[Sequence[str]] = ()
    from_dates: int = 0
    derived_scaling: Mapping[str, Any] | None = None

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        readers: dict[str, Any] = {
            **dict.fromkeys(("nodes", "edges"), lambda items: list(map(Feature.from_json, items))),
            **dict.fromkeys(("bags", "edge_bags"), lambda items: [Bag(**each) for each in items]),
            "references": lambda items: [Reference(*each) for each in items],
            "dates": lambda items: [DateFeature(**each) for each in items],
            "edge_times": lambda fields: EdgeTimes(**fields),
            "clock": lambda fields: Clock(**fields),
            "history": lambda fields: History(**fields),
        }
        return cls(**{name: readers[name](part) if name in readers else part for name, part in saved.items()})

    @property
    def number_names(self) -> list[str]:
        """A matrix has the columns `x[0]`, `x[1]`, ..."""
        if self.nodes is None:
            return [f"x[{column}]" for column in range(self.scaling["width"])]
        return names_of([feature for feature in self.nodes if feature.kind in NUMBERS])

    @property
    def names(self) -> tuple[str, ...]:
        """The input column behind each feature."""
        return tuple(name for names, _, _ in self._blocks() for name in names)

    @property
    def descriptions(self) -> dict[int, str]:
        """By their positions, what the features that are made from edges and dates are."""
        start = sum(len(names) for names, _, _ in islice(self._blocks(), 3))
        totals = (
            f"total {each.name}" if each.kind is Kind.NUMBER else f"count of the {each.name} {value}"
            for each in self.edges
            for value in each.categories or range(each.width or 1)
        )
        sums = [f"{total} of {way} edges" for total in totals for way in ("incoming", "outgoing")]
        after = start + len(sums) + len(self.edge_scaling["flagged"])
        return dict(enumerate(sums, start)) | dict(enumerate((told for _, told in self.derived), after))

    @property
    def sections(self) -> tuple[Section, ...]:
        return tuple(
            Section(len(names), content, of_edges) for names, content, of_edges in self._blocks() if names
        )

    @property
    def partner_bags(self) -> list[Bag]:
        """Those whose means over the partners stand in for the edges, in a graph with a timeline."""
        return [bag.cut_to(2000) for bag in self.bags if self.clock and bag.unit == WORDS]

    def _blocks(self) -> Iterator[tuple[list[str], Content, bool]]:
        """Each one's names, what it holds, and whether it comes from the edges."""
        numbers = _with_flags(self.number_names, self.scaling)
        tags, categories = (
            names_of([each for each in self.nodes or () if each.kind is kind]) for kind in INDICATORS
        )
        for names, width in (
            (numbers, len(numbers)),
            (tags, len(numbers) + len(tags)),
            (categories, len(categories) / 2),
        ):
            yield names, Content.TABLE if width <= MOST_IN_TABLE else Content.RAW, False
        sums = _with_flags([name for name in names_of(self.edges) for _ in ("in", "out")], self.edge_scaling)
        derived = [column for column, _ in self.derived]
        of_edges = Content.TABLE if len(sums) + len(derived) <= _MOST_OF_EDGES else Content.RAW
        yield sums, of_edges, True
        yield derived[: self.from_dates], Content.TABLE, False
        yield derived[self.from_dates :], of_edges, True
        flagged = self.derived_scaling["flagged"] if self.derived_scaling else []
        yield [derived[position] for position in flagged], Content.TABLE, False
        for bag in self.bags:
            yield [bag.name] * len(bag.terms), Content.BAG, False
        for bag in (*(bag for bag in self.edge_bags for _ in range(1 + self.directed)), *self.partner_bags):
            yield [bag.name] * len(bag.terms), Content.BAG, True


def names_of(features: Sequence[Feature]) -> list[str]:
    widths = (1 if f.kind is Kind.NUMBER else f.width or len(f.categories) for f in features)
    return [feature.name for feature, width in zip(features, widths, strict=True) for _ in range(width)]


def _with_flags(names: list[str], scaling: Mapping[str, Any]) -> list[str]:
    return names + [names[column] for column in scaling["flagged"]]
