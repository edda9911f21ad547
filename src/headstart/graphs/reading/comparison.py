"""A graph's columns compared: a new graph's with training, and the unlabelled nodes' with the labelled."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from headstart.graphs.graph import OF_EDGES, Matrix
from headstart.graphs.reading.encoding import Encoding
from headstart.graphs.reading.features import columns_of, paired, weight_of
from headstart.graphs.reading.listing import Listing
from headstart.graphs.reading.matrices import WIDE
from headstart.tables.bags import VALUES, WORDS
from headstart.tables.drift import Fault, Reference, merged, newly_constant, reference_of
from headstart.tables.encoders import UNSEEN, Feature, columns_for
from headstart.tables.names import readable
from headstart.tables.schema import Kind

_MOST_WATCHED = 1000
_FEWEST_LABELLED = 30
# Sums over edges grow with the period that the edges cover.
_OTHER_PERIOD = 1.5


class _Watched(NamedTuple):
    """A value for each of the first nodes, or for each edge."""

    name: str
    values: np.ndarray
    categories: bool = False


def with_references(listing: Listing, encoding: Encoding, numbers: Matrix) -> Encoding:
    watched = _watched(listing, encoding, numbers)
    references = [reference_of(values, categories=categories) for _, values, categories in watched]
    return replace(encoding, references=references, edges_per_node=_edges_per_node(listing))


def unlike_training(listing: Listing, encoding: Encoding, numbers: Matrix) -> list[Fault]:
    """With a row for each example. An odd edge marks both its ends."""
    pairs = zip(encoding.references, _watched(listing, encoding, numbers), strict=False)
    examples, faults = listing.examples, []
    for fault in merged(fault for usual, new in pairs for fault in usual.faults(new.name, new.values)):
        rows = np.zeros(len(listing.ids), bool)
        rows[listing.ends[:, fault.rows] if fault.column.endswith(OF_EDGES) else fault.rows.nonzero()] = True
        faults.append(replace(fault, rows=rows[examples]))
    before, now = encoding.edges_per_node, _edges_per_node(listing)
    if (
        (encoding.edges or encoding.activity)
        and not encoding.clock
        and before
        and not 1 / _OTHER_PERIOD < now / before < _OTHER_PERIOD
    ):
        told = (
            f"it is {readable(now)} and was {readable(before)} in training, and the model takes sums over "
            "edges, so pass those of a period as long"
        )
        faults.append(Fault("edges per node", "out of range", examples[examples], 1, 1, told))
    return faults


def unlike_labelled(
    listing: Listing, encoding: Encoding, numbers: Matrix, labelled: np.ndarray
) -> list[Fault]:
    """How the nodes to be predicted and their edges differ. Only whether a node has a label is used."""
    wanted = ~labelled & listing.examples
    if labelled.sum() < _FEWEST_LABELLED or not wanted.any():
        return []
    # What is filled in later on a node's own payments may still be filled on those that it receives.
    of_edges = [(labelled[end], wanted[end]) for end in listing.ends]
    faults: list[Fault] = []
    for name, values, categories in _watched(listing, encoding, numbers):
        for masks in of_edges if name.endswith(OF_EDGES) else [(labelled, wanted)]:
            known, new = (values[mask[: len(values)]] for mask in masks)
            if len(known) >= _FEWEST_LABELLED:
                reference, recoded = _among_repeated(known, new) if categories else (reference_of(known), new)
                faults += [*reference.faults(name, recoded, flags=True), *newly_constant(name, known, new)]
    # The parts of a vector, and the two ends of an edge, count as one column.
    worst = {(fault.column, fault.way): fault for fault in sorted(faults, key=lambda fault: fault.extent)}
    return list(worst.values())


def _among_repeated(known: np.ndarray, new: np.ndarray) -> tuple[Reference, np.ndarray]:
    """The share of the categories that occur once foretells that of new ones (Good 1953)."""
    codes, counts = np.unique(known, return_counts=True)
    known, new = (np.where(np.isin(x, codes[counts > 1]) | np.isnan(x), x, UNSEEN) for x in (known, new))
    return reference_of(known, categories=True), new


def _edges_per_node(listing: Listing) -> float:
    """Of the examples that have any."""
    counts = np.bincount(listing.ends.ravel(), minlength=len(listing.ids))[listing.examples]
    return float(counts.sum() / max(np.count_nonzero(counts), 1))


def _watched(listing: Listing, encoding: Encoding, numbers: Matrix) -> Iterator[_Watched]:
    """A bag of words, and a column of tags, are watched by their sums."""
    names = encoding.number_names
    chosen: Sequence[int] = range(len(names))
    if len(names) > WIDE:
        chosen = encoding.scaling["scaled"][:_MOST_WATCHED]
        sizes = abs(numbers)
        np.nan_to_num(sizes if isinstance(sizes, np.ndarray) else sizes.data, copy=False, posinf=0)
        yield _Watched("sum of the features", np.asarray(sizes.sum(axis=1), float))
    offsets = {feature.name: feature.offset for feature in encoding.nodes or () if feature.offset}
    for index, values in zip(chosen, columns_of(numbers, chosen), strict=True):
        offset = offsets.get(names[index])
        yield _Watched(names[index], values.astype(float) + offset if offset else values)
    if names or encoding.nodes:
        has_row = np.arange(len(listing.ids)) < numbers.shape[0]
        yield _Watched("row of features", np.where(has_row | ~listing.examples, 1, np.nan))
    for feature, column in paired(encoding.nodes, listing.nodes, Kind.TAGS):
        yield _Watched(feature.name, feature.indicators(column).sum(axis=1))
    for suffix, table, features, kinds in (
        ("", listing.nodes, encoding.nodes, [Kind.CATEGORY]),
        (OF_EDGES, listing.edges, encoding.edges, [Kind.NUMBER, Kind.CATEGORY]),
    ):
        for feature, column in paired(features, table, *kinds):
            yield _Watched(feature.name + suffix, feature.values(column), feature.kind is Kind.CATEGORY)
    if weight := weight_of(listing, encoding):
        yield _Watched(weight.name + OF_EDGES, weight.numbers())
    for suffix, table, bags in (
        ("", listing.nodes, encoding.bags),
        (OF_EDGES, listing.edges, encoding.edge_bags),
    ):
        for bag, column in zip(bags, columns_for(bags, table) if table else (), strict=False):
            if bag.unit == VALUES:
                yield _Watched(
                    bag.name + suffix, Feature.of_categories(bag.name, bag.terms).values(column), True
                )
            elif bag.unit == WORDS:
                texts, rows = column.distinct()
                yield _Watched(bag.name + suffix, np.where(column.is_missing(texts), np.nan, 1)[rows])
    for column in columns_for(encoding.dates, listing.nodes) if listing.nodes else ():
        yield _Watched(column.name, np.where(column.cells.is_null(), np.nan, 1))
