"""What the columns of the node table and of the edge table hold."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa

from headstart.errors import InputError
from headstart.graphs.reading.edges import holds_times
from headstart.graphs.reading.listing import Listing, Log
from headstart.tables import dates
from headstart.tables.column import Column
from headstart.tables.kinds import CODE_WORDS, TIME_WORDS, typed
from headstart.tables.names import names_an_id, words_of
from headstart.tables.schema import Kind, Role
from headstart.tables.table import Table


def with_kinds(listing: Listing, log: Log) -> Listing:
    """Each column that may be a feature has its kind, and dates are parsed."""
    nodes = listing.nodes and typed_table(listing.nodes, log)
    return replace(listing, nodes=nodes, edges=typed_table(listing.edges, log, _typed_for_edges))


def typed_table(table: Table, log: Log, typer: Callable[[Column], Column] = typed) -> Table:
    """Dates that cannot be read are left out, unless the user has asked for them."""
    columns = [_as_dates(column.declared(kind=Kind.DATE)) for column in table.having(Role.WHEN)]
    for given in table.having(None):
        column = typer(given)
        try:
            columns.append(_as_dates(column) if column.schema.kind is Kind.DATE else column)
        except InputError as error:
            if given.schema.kind:
                raise
            log.warnings.append(f"{error} Until then the column is left out.")
            columns.append(given.declared(role=Role.IGNORED))
    return table.updated(columns)


def with_dates(listing: Listing, of_nodes: Collection[str], of_edges: Collection[str]) -> Listing:
    """A new graph with the dates in these columns parsed."""

    def parsed(table: Table, names: Collection[str]) -> Table:
        return table.updated(_as_dates(column) for name in names if (column := table.named(name)))

    return replace(
        listing,
        nodes=listing.nodes and parsed(listing.nodes, of_nodes),
        edges=parsed(listing.edges, of_edges),
    )


def edge_times(listing: Listing) -> Column | None:
    """The column that the user has named, or else the first of dates."""
    guessed = (column for column in listing.edges.having(None) if column.schema.kind is Kind.DATE)
    return listing.edges.first(Role.WHEN) or next(guessed, None)


def _as_dates(column: Column) -> Column:
    column = dates.with_order_of_date(column)
    seconds = dates.seconds(column)
    microseconds = np.nan_to_num(seconds * 1e6).round().astype(np.int64)
    return replace(column, cells=pa.array(microseconds, pa.timestamp("us"), mask=np.isnan(seconds)))


def _typed_for_edges(column: Column) -> Column:
    """A sum of ids or of times means nothing, whatever their values are."""
    if column.schema.kind:
        return typed(column)
    words = words_of(column.name)
    # Unlike a `time`, a `travel_time` of 2.5 is a duration.
    timely = TIME_WORDS.intersection(words) or words[-1:] == ["at"]
    if holds_times(column) or (timely and (len(words) == 1 or not (column.parsed()[0] % 1 > 0).any())):
        return column.declared(kind=Kind.DATE)
    if names_an_id(column.name) and not CODE_WORDS.intersection(words):
        return column.declared(kind=Kind.ID)
    return typed(column)
