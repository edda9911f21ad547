"""What each node's edges say of it: how many, how large, of which type, with whom, and when."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from headstart.graphs.graph import EDGES
from headstart.graphs.reading.ends import Ends
from headstart.tables.dates import DAY, HOUR, phases

_WINDOWS = {HOUR: "hour", DAY: "day", 7 * DAY: "week", 30 * DAY: "30 days", 365 * DAY: "year"}
# Only the first few columns of numbers get more than a mean, and are split by type and by time.
_IN_DETAIL, _SPLIT = 4, 2
_ROUND = 10


class Aggregate(NamedTuple):
    """A number for each node, or NaN. `column` is the user's own, or `EDGES`."""

    column: str
    description: str
    values: np.ndarray


@dataclass(frozen=True)
class EdgeTimes:
    """How the edges' column of times is used. `windows` are seconds, and `latest` is that of training."""

    name: str
    latest: float
    windows: Sequence[int] = ()
    cycles: Sequence[str] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class EdgeColumns:
    """The values of m edges.

    Attributes:
        categories: For each column, (m,) positions among its names, and those. The first is the edges' type.
        now: (n,) the time from which each node looks back.
    """

    ends: np.ndarray
    numbers: Mapping[str, np.ndarray]
    categories: Mapping[str, tuple[np.ndarray, Sequence[str]]]
    clock: EdgeTimes | None
    times: np.ndarray | None
    now: np.ndarray

    @cached_property
    def earlier(self) -> tuple[np.ndarray, np.ndarray]:
        """(2, m) how many edges the source and the target had before each edge, and their age then."""
        assert self.times is not None
        times = np.nan_to_num(self.times, nan=np.inf)
        keys = self.ends.astype(np.int64) * len(times) + np.unique(times, return_inverse=True)[1]
        order = keys.ravel().argsort()
        ordered, positions = keys.ravel()[order], np.arange(keys.size)
        first_of_node, first_of_moment = (
            np.maximum.accumulate(positions * (np.diff(each, prepend=-1) != 0))
            for each in (ordered // len(times), ordered)
        )
        counts, ages, moments = np.empty(keys.size), np.empty(keys.size), self.times[order % len(times)]
        counts[order], ages[order] = first_of_moment - first_of_node, (moments - moments[first_of_node]) / DAY
        return np.log1p(counts).reshape(keys.shape), np.log1p(ages).reshape(keys.shape)


def windows_for(times: np.ndarray) -> list[int]:
    """The three longest that are well within the times' span, and no finer than their steps."""
    distinct = np.unique(times[~np.isnan(times)])
    if len(distinct) < 2:
        return []
    return [each for each in _WINDOWS if np.diff(distinct).min() <= each <= np.ptp(distinct) / 3][-3:]


def aggregates(edges: EdgeColumns, incoming: Ends, outgoing: Ends) -> Iterator[Aggregate]:
    """The same ones, in the same order, for any edges with these columns."""
    for ends in dict.fromkeys([incoming, outgoing]):
        named = f"{ends.direction} edges".strip()
        yield from _partners(ends, named)
        yield from _amounts(edges, ends, named)
        if edges.clock:
            yield from _in_time(edges, ends, named)
            yield from _partners_then(edges, ends, named)
    if incoming is not outgoing:
        both_ways = np.diff(incoming.pairs.multiply(outgoing.pairs).indptr)
        yield Aggregate(EDGES, "partners in both directions", np.log1p(both_ways))
        for name, values in list(edges.numbers.items())[:_SPLIT]:
            into, out = (ends.total(np.abs(values[ends.rows])) for ends in (incoming, outgoing))
            yield Aggregate(name, f"outgoing share of {name}", _ratio(out, into + out))


def _partners(ends: Ends, named: str) -> Iterator[Aggregate]:
    distinct = np.diff(ends.pairs.indptr)
    yield Aggregate(EDGES, f"number of {named}", np.log1p(ends.degrees))
    yield Aggregate(EDGES, f"distinct partners of {named}", np.log1p(distinct))
    yield Aggregate(EDGES, f"{named} for each partner", _ratio(ends.degrees, distinct))
    yield Aggregate(EDGES, f"most {named} with one partner", np.log1p(ends.pairs.max(axis=1).toarray()))


def _amounts(edges: EdgeColumns, ends: Ends, named: str) -> Iterator[Aggregate]:
    """Sums, and counts by category, are features already."""
    for position, (name, all_values) in enumerate(edges.numbers.items()):
        values = all_values[ends.rows]
        yield Aggregate(name, f"mean {name} of {named}", mean := ends.mean(values))
        if position < _IN_DETAIL:
            yield Aggregate(name, f"least {name} of {named}", ends.least(values))
            yield Aggregate(name, f"greatest {name} of {named}", ends.greatest(values))
            yield Aggregate(name, f"spread of {name} of {named}", ends.mean(abs(values - mean[ends.nodes])))
        if position < _SPLIT:
            yield Aggregate(name, f"share of {named} with a round {name}", ends.mean(values % _ROUND == 0))
    for position, (name, (all_codes, names)) in enumerate(edges.categories.items()):
        codes = all_codes[ends.rows]
        for code, value in enumerate(names):
            typed = ends.where(codes == code)
            told = f"{named} whose {name} is {value}"
            yield Aggregate(name, f"share of {told}", _ratio(typed.degrees, ends.degrees))
            for number, values in list(edges.numbers.items())[: _SPLIT if position == 0 else 0]:
                yield Aggregate(number, f"total {number} of {told}", typed.total(values[typed.rows]))


def _in_time(edges: EdgeColumns, ends: Ends, named: str) -> Iterator[Aggregate]:
    assert edges.clock
    assert edges.times is not None
    name, ends = edges.clock.name, ends.where(~np.isnan(edges.times[ends.rows]))
    times = edges.times[ends.rows]
    ages = (edges.now[ends.nodes] - times).clip(0)
    yield Aggregate(name, f"time since the last of its {named}", _log_hours(ends.least(ages)))
    yield Aggregate(name, f"time since the first of its {named}", _log_hours(ends.greatest(ages)))
    gaps = _log_hours(
        np.where(np.diff(ends.nodes, prepend=-1) == 0, np.diff(times, prepend=0).clip(0), np.nan)
    )
    yield Aggregate(name, f"usual gap between {named}", ends.mean(gaps))
    yield Aggregate(name, f"shortest gap between {named}", ends.least(gaps))
    for window in edges.clock.windows:
        recent, told = ends.where(ages <= window), f"{named} in the last {_WINDOWS[window]}"
        yield Aggregate(name, told, np.log1p(recent.degrees))
        for number, values in list(edges.numbers.items())[:_SPLIT]:
            yield Aggregate(number, f"total {number} of {told}", recent.total(values[recent.rows]))
    whole = np.floor(times).astype(np.int64)
    keys = ends.nodes.astype(np.int64) * (np.ptp(whole) + 2 * DAY if len(whole) else 0) + whole
    for window in HOUR, DAY:
        burst = np.arange(1, len(keys) + 1) - np.searchsorted(keys, keys - window, "right")
        yield Aggregate(
            name, f"most {named} within one {_WINDOWS[window]}", np.nan_to_num(ends.greatest(burst))
        )
    for cycle in edges.clock.cycles:
        for wave in phases(times, [cycle]):
            yield Aggregate(name, f"{cycle} of {named}", ends.mean(wave))


def _partners_then(edges: EdgeColumns, ends: Ends, named: str) -> Iterator[Aggregate]:
    """What the partner was like when the edge was made."""
    side = (edges.ends[0][ends.rows] != ends.partners).astype(int)
    for what, values in zip(("activity", "age"), edges.earlier, strict=True):
        of_partners = values[side, ends.rows]
        yield Aggregate(EDGES, f"mean {what} of the partners of {named}", ends.mean(of_partners))
        yield Aggregate(EDGES, f"least {what} of a partner of {named}", ends.least(of_partners))


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole, whole, np.nan)


def _log_hours(seconds: np.ndarray) -> np.ndarray:
    return np.log(seconds / HOUR + 0.01)
