"""Learning how a graph's columns become features. With a timeline, only the past is looked at."""

from dataclasses import replace

import numpy as np

from headstart.graphs.graph import Matrix
from headstart.graphs.reading import features as blocks
from headstart.graphs.reading.activity import EdgeTimes, windows_for
from headstart.graphs.reading.column_kinds import edge_times
from headstart.graphs.reading.encoding import INDICATORS, NUMBERS, DateFeature, Encoding, names_of
from headstart.graphs.reading.history import History
from headstart.graphs.reading.listing import Listing, Log
from headstart.graphs.reading.scaling import learn_scaling
from headstart.graphs.reading.timeline import Clock
from headstart.tables import dates
from headstart.tables.bags import PIECES, VALUES, WORDS, Bag
from headstart.tables.column import Column
from headstart.tables.encoders import CONSTANT, EMPTY, UNUSABLE, Feature
from headstart.tables.schema import Kind, Role
from headstart.tables.table import Table

# Up to so many categories have a feature each. More make a bag, which has up to so many terms.
_FEW_OF_NODES, _FEW_OF_EDGES = 32, 16
_TERMS_OF_NODES, _TERMS_OF_EDGES = 20_000, 2000
_MOST_TAGS = 256
# A published edge list may repeat an edge by accident, but not so often.
_MANY_REPEATS, _SHARE_REPEATED = 5, 0.2


def learn_features(
    listing: Listing, clock: Clock | None, history: History | None, log: Log
) -> tuple[Encoding, Matrix, Matrix]:
    """For a listing whose columns have their kinds: the encoding, the plain numbers, and the features."""
    past_nodes, past_edges = _past(listing)
    nodes, edges = listing.nodes and listing.nodes.where(past_nodes), listing.edges.where(past_edges)
    own, bags = learn_columns(nodes, log) if nodes else (None, [])
    summed, edge_bags = learn_columns(edges, log, of_edges=True)
    times = _edge_times(edge_times(replace(listing, edges=edges)), edges, log)
    numbers, sums = blocks.plain_numbers(listing, own), blocks.sums(listing, summed)
    encoding = Encoding(
        scaling=learn_scaling(_rows(numbers, past_nodes)),
        edge_scaling=learn_scaling(_rows(sums, past_nodes)),
        nodes=own,
        edges=summed,
        weight=next(iter(edges.schema.named(Role.WEIGHT)), None),
        dates=_dates(nodes, log) if nodes else (),
        bags=bags,
        edge_bags=edge_bags,
        edge_times=times,
        activity=bool(summed or edge_bags or times or clock or _has_repeats(listing)),
        directed=not listing.undirected,
        clock=clock,
        history=history,
    )
    parts = blocks.Parts(listing, encoding, numbers, sums)
    names, derived, from_dates = parts.derived
    scaling = learn_scaling(_rows(derived, past_nodes))
    # Where an aggregate of edges is missing, their count says so.
    scaling["flagged"] = [position for position in scaling["flagged"] if position < from_dates]
    encoding = replace(encoding, derived=names, from_dates=from_dates, derived_scaling=scaling)
    return encoding, numbers, parts.joined(scaling)


def learn_columns(table: Table, log: Log, *, of_edges: bool = False) -> tuple[list[Feature], list[Bag]]:
    """The usable ones among the typed columns that have no role, but for dates."""
    few, most = (_FEW_OF_EDGES, _TERMS_OF_EDGES) if of_edges else (_FEW_OF_NODES, _TERMS_OF_NODES)
    features, bags = [], []
    for column in table.having(None):
        name, kind = column.name, column.schema.kind
        if kind is Kind.ID or (kind is Kind.VECTOR and of_edges):
            log.unused[name] = UNUSABLE.get(kind, "lists of numbers")
        elif kind is not Kind.DATE:
            told_apart = _MOST_TAGS if kind is Kind.TAGS and not of_edges else few + 1
            feature = None if kind is Kind.TEXT else Feature.learn(column, told_apart)
            if feature is None or (kind is Kind.CATEGORY and len(feature.categories) > few):
                units = [VALUES] if feature else [WORDS, PIECES]
                found = [bag for unit in units if (bag := Bag.learn(column, unit, most)).terms]
                bags += found
                log.unused |= {} if found else {name: "nothing occurs twice"}
            elif reason := _useless(feature, column):
                log.unused[name] = reason
            else:
                features.append(feature)
    order = *NUMBERS, *INDICATORS
    return sorted(features, key=lambda feature: order.index(feature.kind)), bags


def _useless(feature: Feature, column: Column) -> str | None:
    values = feature.values(column) if feature.kind in (Kind.NUMBER, Kind.CATEGORY) else np.zeros(1)
    if np.isnan(values).all() or not names_of([feature]):
        return EMPTY
    return CONSTANT if feature.kind is Kind.CATEGORY and (values == 0).all() else None


def _dates(table: Table, log: Log) -> list[DateFeature]:
    """The nodes' own time gives only its cycles. Its age would be 0."""
    found = []
    for column in (*table.having(Role.WHEN), *table.having(None)):
        if column.schema.kind is Kind.DATE:
            times = dates.seconds(column)
            if np.isnan(times).all():
                log.unused[column.name] = EMPTY
                continue
            latest = None if column.schema.role else float(np.nanmax(times))
            found.append(DateFeature(column.name, latest, dates.cycles_in(times)))
    return found


def _edge_times(column: Column | None, edges: Table, log: Log) -> EdgeTimes | None:
    for other in edges.having(None):
        if other.schema.kind is Kind.DATE and other is not column:
            log.unused[other.name] = "further dates"
    if column is None:
        return None
    times = dates.seconds(column)
    if np.isnan(times).all():
        log.unused[column.name] = EMPTY
        return None
    return EdgeTimes(column.name, float(np.nanmax(times)), windows_for(times), dates.cycles_in(times))


def _has_repeats(listing: Listing) -> bool:
    sources, targets = listing.ends
    pairs = np.sort((sources.astype(np.int64) * len(listing.ids) + targets)[sources != targets])
    lag = _MANY_REPEATS - 1
    return bool(
        (pairs[1:] == pairs[:-1]).sum() > _SHARE_REPEATED * len(pairs) or (pairs[lag:] == pairs[:-lag]).any()
    )


def _past(listing: Listing) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Which nodes and which edges come before the test nodes. None stands for all."""
    if not (timeline := listing.timeline):
        return None, None
    return timeline.nodes < timeline.timing.test_from, timeline.edges < timeline.timing.test_from


def _rows(matrix: Matrix, wanted: np.ndarray | None) -> Matrix:
    return matrix if wanted is None else matrix[wanted[: matrix.shape[0]]]
