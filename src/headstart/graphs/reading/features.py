"""Node and edge columns as one feature matrix, under an encoding that is learnt once and saved.

The order is: numbers and vectors, flags for those that are missing, tags, categories, sums over edges.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from headstart.errors import InputError
from headstart.graphs.graph import Matrix
from headstart.graphs.reading.edges import holds_times
from headstart.graphs.reading.labels import obvious_label
from headstart.graphs.reading.listing import Listing, Log
from headstart.graphs.reading.matrices import as_float32, lean, side_by_side
from headstart.graphs.reading.scaling import apply_scaling, learn_scaling
from headstart.tables.column import Column
from headstart.tables.drift import Reference
from headstart.tables.encoders import CONSTANT, EMPTY, UNSEEN, UNUSABLE, Feature, columns_for
from headstart.tables.kinds import CODE_WORDS, TIME_WORDS, typed
from headstart.tables.names import listed, names_an_id, words_of
from headstart.tables.schema import Kind, Role
from headstart.tables.table import Table

MOST_CATEGORIES, MOST_EDGE_CATEGORIES = 256, 16
_ORDER = Kind.NUMBER, Kind.VECTOR, Kind.TAGS, Kind.CATEGORY
_COLUMNS_AT_A_TIME = 256


@dataclass(frozen=True)
class Encoding:
    """`nodes` is None for a matrix of features. The last two fields describe the input in training."""

    scaling: Mapping[str, Any]
    edge_scaling: Mapping[str, Any]
    nodes: Sequence[Feature] | None = None
    edges: Sequence[Feature] = ()
    weight: str | None = None
    references: Sequence[Reference] = ()
    edges_per_node: float | None = None

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        features = {
            part: list(map(Feature.from_json, saved[part])) for part in ("nodes", "edges") if part in saved
        }
        references = [Reference(*each) for each in saved.get("references", ())]
        return cls(**{**saved, **features, "references": references})

    @property
    def number_names(self) -> list[str]:
        """A matrix has the columns `x[0]`, `x[1]`, ..."""
        if self.nodes is None:
            return [f"x[{column}]" for column in range(self.scaling["width"])]
        return _names([feature for feature in self.nodes if feature.kind in _ORDER[:2]])

    @property
    def names(self) -> tuple[str, ...]:
        """The input column behind each feature."""
        numbers, sums = self.number_names, [name for name in _names(self.edges) for _ in ("in", "out")]
        indicators = _names([feature for feature in self.nodes or () if feature.kind in _ORDER[2:]])
        flags = [numbers[column] for column in self.scaling["flagged"]]
        return (
            *numbers,
            *flags,
            *indicators,
            *sums,
            *(sums[column] for column in self.edge_scaling["flagged"]),
        )


def learn_features(listing: Listing, log: Log) -> tuple[Listing, Encoding, Matrix, Matrix]:
    """The listing with its columns typed, their encoding, the nodes' plain numbers, and the features."""
    edges, summed = _learn(listing.edges, _typed_for_edges, MOST_EDGE_CATEGORIES, log)
    listing, features = replace(listing, edges=edges), None
    if listing.nodes:
        nodes, features = _learn(listing.nodes, _typed_for_nodes, MOST_CATEGORIES, log)
        listing = replace(listing, nodes=nodes)
    numbers, sums = _numbers(listing, features), _sums(listing, summed)
    weight = next(iter(edges.schema.named(Role.WEIGHT)), None)
    encoding = Encoding(learn_scaling(numbers), learn_scaling(sums), features, summed, weight)
    return listing, encoding, numbers, _joined(listing, encoding, numbers, sums)


def read_features(listing: Listing, encoding: Encoding, log: Log) -> tuple[Matrix, Matrix]:
    """A new graph's plain numbers, and its features under a saved encoding."""
    features, width = encoding.nodes, encoding.scaling["width"]
    only_numbers = all(feature.kind in _ORDER[:2] for feature in features or ())
    if not width and only_numbers:
        listing = replace(listing, nodes=None, matrix=None)
    elif not listing.nodes and (listing.matrix is None or not only_numbers):
        raise InputError(
            f"{listing.origin} comes without the node features that the model was fitted on "
            f"({listed(list(dict.fromkeys(encoding.names)), 5)}). Pass the node table with --nodes."
        )
    elif listing.nodes and features is None:
        log.notes.append("The model was fitted on a matrix, so numeric columns were taken in order.")
        label = obvious_label(listing.nodes)
        table = listing.nodes.assigned(Role.LABEL, label) if label else listing.nodes
        table, features = _learn(table, _typed_for_nodes, MOST_CATEGORIES, Log())
        listing, features = (
            replace(listing, nodes=table),
            [replace(feature, offset=None) for feature in features],
        )
    numbers = _numbers(listing, features)
    if numbers.shape[1] != width:
        raise InputError(
            f"{listing.origin} has {numbers.shape[1]:,} numeric features, but the model was fitted on "
            f"{width:,}. Pass the same features in the same order."
        )
    return numbers, _joined(listing, encoding, numbers, _sums(listing, encoding.edges))


def weight_of(listing: Listing, encoding: Encoding) -> Column | None:
    """The last of three columns without a header stands for one called `weight`, and the other way round."""
    column = listing.edges.find(encoding.weight)
    column = column or listing.edges.named("weight" if encoding.weight == "3" else None)
    if encoding.weight and column is None:
        raise InputError(
            f"{listing.origin} has no edge weights {encoding.weight!r}, which the model was fitted on."
        )
    return column


def _learn(
    table: Table, typer: Callable[[Column], Column], most: int, log: Log
) -> tuple[Table, list[Feature]]:
    """The table with the columns that have no role typed, and the usable ones among them."""
    columns, features = list(map(typer, table.having(None))), []
    for column in columns:
        name, kind, place = column.name, column.schema.kind, f"{table.origin.name}, column {column.name!r}"
        if kind is Kind.TEXT:
            log.warnings.append(f"{place} holds free text, which is not used.")
        if kind in UNUSABLE or (kind is Kind.VECTOR and typer is _typed_for_edges):
            log.unused[name] = UNUSABLE.get(kind, "lists of numbers")
            continue
        feature = Feature.learn(column, most)
        values = feature.values(column) if feature.kind in (Kind.NUMBER, Kind.CATEGORY) else np.zeros(1)
        if np.isnan(values).all() or not _names([feature]):
            log.unused[name] = EMPTY
        elif kind is Kind.CATEGORY and (values == 0).all():
            log.unused[name] = CONSTANT
        else:
            features.append(feature)
        if kind is Kind.CATEGORY and (values == UNSEEN).any():
            log.notes.append(f"{place}: the commonest {most} categories are told apart.")
    return table.updated(columns), sorted(features, key=lambda feature: _ORDER.index(feature.kind))


def _typed_for_nodes(column: Column) -> Column:
    """A time that is written as a number serves as one."""
    found = typed(column)
    guessed_date = found.schema.kind is Kind.DATE and column.schema.kind is None
    if guessed_date and not pa.types.is_temporal(column.cells.type) and not column.parsed()[1].any():
        return typed(column.declared(kind=Kind.NUMBER))
    return found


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


def _names(features: Sequence[Feature]) -> list[str]:
    widths = (1 if f.kind is Kind.NUMBER else f.width or len(f.categories) for f in features)
    return [feature.name for feature, width in zip(features, widths, strict=True) for _ in range(width)]


def paired(
    features: Sequence[Feature] | None, table: Table | None, *kinds: Kind
) -> list[tuple[Feature, Column]]:
    pairs = zip(features or (), columns_for(features or (), table) if table else (), strict=False)
    return [(feature, column) for feature, column in pairs if feature.kind in kinds]


def _numbers(listing: Listing, features: Sequence[Feature] | None) -> Matrix:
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


def _sums(listing: Listing, features: Sequence[Feature]) -> np.ndarray:
    """Each number, and each category's count, summed over the listed edges into a node, then out of it."""
    count, sums = len(listing.ids), list[np.ndarray]()
    for feature, column in paired(features, listing.edges, *_ORDER):
        each = (
            [feature.values(column)]
            if feature.kind is Kind.NUMBER
            else columns_of(feature.indicators(column))
        )
        for values in each:
            finite = np.nan_to_num(values, posinf=0, neginf=0)
            outward, inward = (np.bincount(end, finite, count) for end in listing.ends)
            sums += (inward + outward,) * 2 if listing.undirected else (inward, outward)
    return as_float32(np.array(sums).reshape(-1, count).T)


def _joined(listing: Listing, encoding: Encoding, numbers: Matrix, sums: Matrix) -> Matrix:
    indicators = [f.indicators(column) for f, column in paired(encoding.nodes, listing.nodes, *_ORDER[2:])]
    blocks = [
        *apply_scaling(numbers, encoding.scaling),
        *indicators,
        *apply_scaling(sums, encoding.edge_scaling),
    ]
    return side_by_side(blocks, len(listing.ids))


def columns_of(matrix: Matrix, chosen: Iterable[int] | None = None) -> Iterator[np.ndarray]:
    by_column: Any = sparse.csc_array(matrix) if sparse.issparse(matrix) else matrix
    for index in range(matrix.shape[1]) if chosen is None else chosen:
        if sparse.issparse(matrix):
            yield by_column[:, [index]].toarray()[:, 0]
        else:  # Every later pass over a strided column would read the whole matrix from memory.
            yield np.ascontiguousarray(by_column[:, index])
