"""As of when each node is predicted, and which labels were known by then."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from headstart.errors import InputError
from headstart.graphs.graph import TEST_SHARE, Timing, hashes_of
from headstart.graphs.reading.listing import Listing, Log, Timeline
from headstart.supervised.parts import Part
from headstart.tables import dates
from headstart.tables.column import Column
from headstart.tables.names import counted
from headstart.tables.schema import Role
from headstart.tables.table import Table

# The training period is cut into so many parts. A node sees the labels that were known when its part began.
_PERIODS = 6
_VALIDATION_SHARE = 0.25
# The unlabelled nodes are the later ones if this share of them is later than that share of the labelled.
_MOST = 0.9
_FEWEST_LATER, _FEWEST_LABELS = 10, 100
_AGES = 21
_FAR_APART = 3650 * dates.DAY


@dataclass(frozen=True, kw_only=True)
class Clock:
    """How a model tells the time. All are in seconds.

    Attributes:
        of_nodes, of_edges: The columns of times.
        beside_labels: That of the nodes is in the table of labels, so their rows have no date.
        ages: If nodes have no time, quantiles of how long after its first edge one is predicted.
        delay: From a node's time until its label is known.
        horizons: A node sees the labels that were known before the latest of these that it has reached.
    """

    of_nodes: str | None = None
    of_edges: str | None = None
    beside_labels: bool = False
    ages: Sequence[float] = ()
    delay: float = 0
    horizons: Sequence[float] = ()


def learn_timeline(
    listing: Listing, labelled: np.ndarray, split: np.ndarray | None, edge_times: Column | None, log: Log
) -> tuple[Listing, Clock | None]:
    """With the columns of `--when`, or else with `edge_times` if the unlabelled nodes are the later ones."""
    of_nodes, of_edges = _column_of_nodes(listing), listing.edges.first(Role.WHEN)
    asked = bool(of_nodes or of_edges)
    if log.delay is not None and not asked:
        raise InputError("--delay counts from each node's time. Name the column of times with --when COL.")
    of_edges = of_edges or edge_times
    if not asked and (of_edges is None or split is not None or labelled.sum() < _FEWEST_LABELS):
        return listing, None
    clock = Clock(
        of_nodes=of_nodes.name if of_nodes else None,
        of_edges=of_edges.name if of_edges else None,
        beside_labels=bool(of_nodes) and not (listing.nodes and listing.nodes.first(Role.WHEN)),
        delay=log.delay or 0,
    )
    if of_nodes is None:
        assert of_edges
        first, now = _first_times(listing, dates.seconds(of_edges))
        later = _later_ones(first, labelled, listing.examples)
        if not (asked or later.any()):
            return listing, None
        young = later if later.any() else listing.examples & (first >= _quantile(first, 1 - TEST_SHARE))
        ages = np.quantile(now - first[young], np.linspace(0, 1, _AGES))
        clock = replace(clock, ages=ages.tolist())
        reason = "" if asked else "Edges have times, and the unlabelled nodes are the later ones. "
        log.notes.append(
            f"{reason}Each node is predicted as of up to {ages[-1] / dates.DAY:.3g} days after its first "
            "edge, which is how old the latest nodes are."
        )
    timeline = timeline_of(listing, clock, labelled, cut_short=True)
    timing = _timing(timeline, labelled & listing.examples, split)
    _remark_on(listing, timeline, log)
    return replace(listing, timeline=replace(timeline, timing=timing)), replace(
        clock, horizons=_horizons(timing, labelled)
    )


def timeline_of(listing: Listing, clock: Clock, labelled: np.ndarray, *, cut_short: bool) -> Timeline:
    """A node without a time is predicted as of now, and its row has always been there.

    If no node has one, labelled nodes may be `cut_short` at ages like those of the latest, to resemble them.
    """
    count = len(listing.ids)
    edges = None if clock.of_edges is None else dates.seconds(_needed(listing.edges, clock.of_edges, "edges"))
    if clock.of_nodes is None:
        assert edges is not None
        born, now = _first_times(listing, edges)
        born[labelled & np.isnan(born)] = np.nanmin(born)
        ages = np.full(count, clock.ages[-1])
        if cut_short:
            shares = hashes_of(listing.ids.filter(labelled).to_pylist(), b"age")
            ages[labelled] = np.interp(shares, np.linspace(0, 1, len(clock.ages)), clock.ages)
        times, known = np.fmin(born + ages + 1, now + 1), np.fmin(born + clock.ages[-1] + 1, now + 1)
    else:
        own = _own_times(listing, clock, labelled)
        if edges is not None:
            _check_alike(own, edges, clock)
        now = max(np.fmax.reduce(each, initial=-np.inf) for each in (own, edges) if each is not None)
        times = known = np.where(np.isnan(own), max(now, *clock.horizons[-1:], 0) + 1, own)
        born = np.full(count, np.nan) if clock.beside_labels else own
    born = np.nan_to_num(born, nan=-np.inf)
    if edges is None:  # An edge is there as soon as both its ends are.
        edges = np.nextafter(born[listing.ends].max(axis=0), -np.inf)
    return Timeline(times, born, edges, Timing(times, known + clock.delay))


def _column_of_nodes(listing: Listing) -> Column | None:
    found = (table.first(Role.WHEN) for table in (listing.nodes, listing.label_table) if table)
    return next(filter(None, found), None)


def _own_times(listing: Listing, clock: Clock, labelled: np.ndarray) -> np.ndarray:
    assert clock.of_nodes
    times = np.full(len(listing.ids), np.nan)
    if not clock.beside_labels:
        column = _needed(listing.nodes, clock.of_nodes, "nodes")
        rows = np.arange(len(column.cells))
    elif listing.label_table is None:
        return times
    else:
        column, rows = _needed(listing.label_table, clock.of_nodes, "labels"), listing.labelled
    times[rows] = dates.seconds(column)
    if (untimed := (labelled & np.isnan(times))[rows]).any():
        raise InputError(
            f"{column.place(int(untimed.argmax()))} is blank, though the node has a label. Give it a time, "
            "or remove its label."
        )
    return times


def _check_alike(own: np.ndarray, edges: np.ndarray, clock: Clock) -> None:
    """Times in different units would make every edge seem earlier than every node, or later."""
    if np.isnan(own).all() or np.isnan(edges).all():
        return
    starts, ends = ([pick(each) for each in (own, edges)] for pick in (np.nanmin, np.nanmax))
    if max(starts) - min(ends) > _FAR_APART:
        raise InputError(
            f"The nodes' {clock.of_nodes!r} begins at {dates.written(starts[0])}, and the edges' "
            f"{clock.of_edges!r} at {dates.written(starts[1])}, years apart. Write both in the same way."
        )


def _needed(table: Table | None, name: str, what: str) -> Column:
    if table is None or (column := table.named(name)) is None:
        raise InputError(f"The model predicts by time, so the {what} need the column {name!r}. Add it.")
    return column


def _first_times(listing: Listing, edges: np.ndarray) -> tuple[np.ndarray, float]:
    """(n,) the time of each node's first edge, or NaN, and that of the last of all."""
    first = np.full(len(listing.ids), np.nan)
    for nodes in listing.ends:
        np.fmin.at(first, nodes, edges)
    return first, float(np.fmax.reduce(edges, initial=-np.inf))


def _later_ones(first: np.ndarray, labelled: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """(n,) the unlabelled nodes that came after the labelled ones, if they are most of the unlabelled."""
    unlabelled = examples & ~labelled & ~np.isnan(first)
    later = unlabelled & (first > _quantile(first[labelled], 0.98))
    return later & (later.sum() >= max(_MOST * unlabelled.sum(), _FEWEST_LATER))


def _quantile(times: np.ndarray, share: float) -> float:
    times = times[~np.isnan(times)]
    return float(np.quantile(times, share, method="higher")) if len(times) else np.inf


def _timing(timeline: Timeline, labelled: np.ndarray, split: np.ndarray | None) -> Timing:
    """The latest fifth of the labels test, or else the user's. The latest quarter of the rest validate."""
    timing, times = timeline.timing, timeline.nodes
    given = np.zeros(len(times), np.int8) if split is None else split
    tested = labelled & (given == Part.TEST)
    test_from = times[tested].min() if tested.any() else _cut(times[labelled], 1 - TEST_SHARE)
    usable, begin = labelled & (timing.known < test_from), dates.written(test_from) if labelled.any() else ""
    if labelled.any() and (given[labelled & (times >= test_from)] == Part.TRAIN).any() and tested.any():
        raise InputError(
            f"--split has training nodes as late as its test nodes, which begin at {begin}. "
            "With --when, test nodes must come later. Leave out one of the two options."
        )
    if labelled.any() and len(np.unique(times[usable])) < 2:
        raise InputError(
            f"Too few labels are known before {begin}, when the test nodes begin. To score "
            "by time, labels must have three different times or more, beyond any --delay."
        )
    return replace(timing, test_from=test_from, validation_from=_cut(times[usable], 1 - _VALIDATION_SHARE))


def _cut(times: np.ndarray, share: float) -> float:
    """The time at which about this share has passed, and some has."""
    if not len(times):
        return np.inf
    second = times[times > times.min()].min(initial=times.max())
    return max(_quantile(times, share), float(second))


def _horizons(timing: Timing, labelled: np.ndarray) -> list[float]:
    """Validation and test nodes see no label of their own period, as nodes in use see none of theirs."""
    if not labelled.any():
        return []
    training = timing.times[labelled & (timing.times < timing.validation_from)]
    starts = [_quantile(training, part / _PERIODS) for part in range(1, _PERIODS)]
    return sorted({*starts, timing.validation_from, timing.test_from, *last_horizons(timing, labelled)})


def last_horizons(timing: Timing, labelled: np.ndarray) -> list[float]:
    """Just after the last labelled node, and just after its label is known."""
    return [float(np.nextafter(each[labelled].max(), np.inf)) for each in (timing.times, timing.known)]


def _remark_on(listing: Listing, timeline: Timeline, log: Log) -> None:
    if blank := int(np.isnan(timeline.edges).sum()):
        log.notes.append(f"{listing.origin}: {counted(blank, 'edge')} without a time were not used.")
    earlier = timeline.edges < timeline.nodes[listing.ends]
    active = np.bincount(listing.ends[earlier], minlength=len(listing.ids))[listing.examples] > 0
    if (column := _column_of_nodes(listing)) and len(timeline.edges) and active.mean() < 1 - _MOST:
        log.warnings.append(
            f"Only {active.mean():.0%} of the nodes have an edge before their {shlex.quote(column.name)}, so "
            "the edges say little. If you decide later than that, give --when a column with that time."
        )
