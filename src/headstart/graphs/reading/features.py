"""Node and edge columns as one feature matrix, under an `Encoding`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
from scipy import sparse

from headstart.errors import InputError
from headstart.graphs.graph import Matrix
from headstart.graphs.reading.activity import Aggregate, EdgeColumns, aggregates
from headstart.graphs.reading.encoding import INDICATORS, NUMBERS, Encoding
from headstart.graphs.reading.ends import Ends, ends_of
from headstart.graphs.reading.history import nearby_labels, partner_means
from headstart.graphs.reading.listing import Listing
from headstart.graphs.reading.matrices import as_float32, lean, side_by_side
from headstart.graphs.reading.scaling import apply_scaling
from headstart.tables import dates
from headstart.tables.bags import unit_rows
from headstart.tables.column import Column
from headstart.tables.encoders import Feature, columns_for
from headstart.tables.schema import Kind
from headstart.tables.table import Table

_COLUMNS_AT_A_TIME = 256
_MOST_OF_PARTNERS = 32
_MOST_TYPES = 8


@dataclass(frozen=True, eq=False)
class Parts:
    """The blocks of a graph's features, given its `plain_numbers` and its `sums`."""

    listing: Listing
    encoding: Encoding
    numbers: Matrix
    sums: np.ndarray

    def joined(self, derived_scaling: Mapping[str, Any] | None) -> Matrix:
        blocks = [*self._own, *apply_scaling(self.sums, self.encoding.edge_scaling)]
        if derived_scaling:
            blocks += apply_scaling(self.derived[1], derived_scaling)
        return side_by_side([*blocks, *self._bags()], len(self.listing.ids))

    @cached_property
    def derived(self) -> tuple[list[tuple[str, str]], np.ndarray, int]:
        """Each one's column and description, their values, and how many come from the nodes' dates."""
        names, columns = [], []
        from_dates = list(self._from_dates())
        for column, description, values in chain(from_dates, self._activity(), self._history()):
            names.append((column, description))
            columns.append(as_float32(self._continued(values)))
        return names, np.array(columns, np.float32).reshape(-1, len(self.listing.ids)).T, len(from_dates)

    @cached_property
    def _own(self) -> list[Matrix]:
        pairs = paired(self.encoding.nodes, self.listing.nodes, *INDICATORS)
        indicators = (feature.indicators(column) for feature, column in pairs)
        return [*apply_scaling(self.numbers, self.encoding.scaling), *indicators]

    @cached_property
    def _times(self) -> np.ndarray | None:
        clock = self.encoding.edge_times
        return dates.seconds(columns_for([clock], self.listing.edges)[0]) if clock else None

    @cached_property
    def _ends(self) -> tuple[Ends, Ends]:
        return ends_of(replace(self.listing, undirected=not self.encoding.directed), self._times)

    def _from_dates(self) -> Iterator[Aggregate]:
        """With a timeline, a date after the node's own time is not known yet."""
        table, timeline = self.listing.nodes, self.listing.timeline
        columns = columns_for(self.encoding.dates, table) if table else []
        for feature, times in zip(self.encoding.dates, map(dates.seconds, columns), strict=True):
            if feature.latest is not None:
                now = (
                    timeline.nodes[: len(times)]
                    if timeline
                    else np.fmax.reduce(times, initial=feature.latest)
                )
                times = np.where(times <= now, times, np.nan)
                yield Aggregate(feature.name, f"days since {feature.name}", (now - times) / dates.DAY)
            for cycle in feature.cycles:
                for wave in dates.phases(times, [cycle]):
                    yield Aggregate(feature.name, f"{cycle} of {feature.name}", wave)

    def _activity(self) -> Iterator[Aggregate]:
        listing, encoding, clock = self.listing, self.encoding, self.encoding.edge_times
        if not encoding.activity:
            return
        numbers = {
            f.name: f.values(column) for f, column in paired(encoding.edges, listing.edges, Kind.NUMBER)
        }
        if weight := weight_of(listing, encoding):
            numbers[encoding.weight or ""] = weight.numbers()
        pairs = paired(encoding.edges, listing.edges, Kind.CATEGORY)
        if listing.timeline:
            now = listing.timeline.nodes
        else:
            latest = (
                0
                if clock is None or self._times is None
                else np.fmax.reduce(self._times, initial=clock.latest)
            )
            now = np.full(len(listing.ids), latest)
        edges = EdgeColumns(
            ends=listing.ends,
            numbers={name: np.where(np.isfinite(values), values, np.nan) for name, values in numbers.items()},
            categories={f.name: (f.values(column), f.categories) for f, column in pairs},
            clock=clock,
            times=self._times,
            now=now,
        )
        yield from aggregates(edges, *self._ends)

    def _history(self) -> Iterator[Aggregate]:
        listing, encoding = self.listing, self.encoding
        if not (encoding.clock and encoding.history):
            return
        yield from nearby_labels(listing, self._ends, encoding.history, encoding.clock.horizons)
        own = side_by_side(self._own, len(listing.ids))[:, :_MOST_OF_PARTNERS]
        means = partner_means(listing, self._ends, own)
        for name, values in zip(encoding.names, columns_of(means), strict=False):
            yield Aggregate(name, f"mean {name} of its partners", values)

    def _bags(self) -> Iterator[Matrix]:
        listing, encoding, count = self.listing, self.encoding, len(self.listing.ids)
        columns = columns_for(encoding.bags, listing.nodes) if listing.nodes else []
        own = {
            (bag.name, bag.unit): bag.matrix(column)
            for bag, column in zip(encoding.bags, columns, strict=True)
        }
        yield from own.values()
        for bag, column in zip(
            encoding.edge_bags, columns_for(encoding.edge_bags, listing.edges), strict=True
        ):
            distinct, rows = bag.distinct(column)
            for ends in dict.fromkeys(self._ends):
                yield unit_rows(ends.counts(rows[ends.rows], distinct.shape[0]) @ distinct)
        for bag in encoding.partner_bags:
            words = own[bag.name, bag.unit][:, : len(bag.terms)]
            words.resize(count, len(bag.terms))
            yield unit_rows(partner_means(listing, self._ends, words))

    def _continued(self, values: np.ndarray) -> np.ndarray:
        """Nodes without a row in the node table have no values."""
        return np.pad(values.astype(float), (0, len(self.listing.ids) - len(values)), constant_values=np.nan)


def typed_edges(listing: Listing, encoding: Encoding) -> dict[str, sparse.csr_array]:
    """For each value of the edges' first column of categories, (n, n) ones at such edges, both ways."""
    pairs = paired(encoding.edges, listing.edges, Kind.CATEGORY)
    if not pairs or encoding.clock or not encoding.activity or len(pairs[0][0].categories) > _MOST_TYPES:
        return {}
    (feature, column), count, found = pairs[0], len(listing.ids), {}
    codes = np.where(listing.ends[0] == listing.ends[1], np.nan, feature.values(column))
    for code, name in enumerate(feature.categories):
        ends = listing.ends[:, codes == code].astype(np.int32)
        edges = sparse.csr_array((np.ones(ends.shape[1], np.float32), tuple(ends)), shape=(count, count))
        found[name] = (edges + edges.T).sign()
    return found


def weight_of(listing: Listing, encoding: Encoding) -> Column | None:
    """The last of three columns without a header stands for one called `weight`, and the other way round."""
    column = listing.edges.find(encoding.weight)
    column = column or listing.edges.named("weight" if encoding.weight == "3" else None)
    if encoding.weight and column is None:
        raise InputError(
            f"{listing.origin} has no edge weights {encoding.weight!r}, which the model was fitted on."
        )
    return column


def paired(
    features: Sequence[Feature] | None, table: Table | None, *kinds: Kind
) -> list[tuple[Feature, Column]]:
    pairs = zip(features or (), columns_for(features or (), table) if table else (), strict=False)
    return [(feature, column) for feature, column in pairs if feature.kind in kinds]


def plain_numbers(listing: Listing, features: Sequence[Feature] | None) -> Matrix:
    """In blocks of a few columns each, so that a wide sparse table is never dense as a whole."""
    if not listing.nodes:
        return np.zeros((0, 0), np.float32) if listing.matrix is None else listing.matrix
    scalars = (
        f.values(column) - (f.offset or 0) for f, column in paired(features, listing.nodes, Kind.NUMBER)
    )
    blocks = []
    while batch := list(map(as_float32, islice(scalars, _COLUMNS_AT_A_TIME))):
        blocks.append(lean(np.stack(batch).T))
    blocks += [
        lean(as_float32(f.vectors(column))) for f, column in paired(features, listing.nodes, Kind.VECTOR)
    ]
    return side_by_side(blocks, listing.nodes.rows)


def sums(listing: Listing, features: Sequence[Feature]) -> np.ndarray:
    """Each number, and each category's count, summed over the listed edges into a node, then out of it."""
    count, timeline, found = len(listing.ids), listing.timeline, list[np.ndarray]()
    counted = timeline.edges < timeline.nodes[listing.ends] if timeline else (True, True)
    for feature, column in paired(features, listing.edges, *NUMBERS, *INDICATORS):
        is_number = feature.kind is Kind.NUMBER
        for values in [feature.values(column)] if is_number else columns_of(feature.indicators(column)):
            finite = np.where(np.isfinite(values), values, 0)
            outward, inward = (
                np.bincount(end, finite * counts, count)
                for end, counts in zip(listing.ends, counted, strict=True)
            )
            found += (inward + outward,) * 2 if listing.undirected else (inward, outward)
    return as_float32(np.array(found).reshape(-1, count).T)


def columns_of(matrix: Matrix, chosen: Iterable[int] | None = None) -> Iterator[np.ndarray]:
    by_column: Any = sparse.csc_array(matrix) if sparse.issparse(matrix) else matrix
    for index in range(matrix.shape[1]) if chosen is None else chosen:
        if sparse.issparse(matrix):
            yield by_column[:, [index]].toarray()[:, 0]
        else:  # Every later pass over a strided column would read the whole matrix from memory.
            yield np.ascontiguousarray(by_column[:, index])
