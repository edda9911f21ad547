"""In a graph with a timeline, what a node's earlier partners say of it: their columns and their labels.

Models get these in place of the edges, so that nothing later than a node's time can reach it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from headstart.graphs.graph import NEARBY_LABELS, Matrix
from headstart.graphs.reading.activity import Aggregate
from headstart.graphs.reading.ends import Ends
from headstart.graphs.reading.listing import Listing, positions
from headstart.supervised.target import Target
from headstart.supervised.targets import load_target
from headstart.tables.column import TEXT

_MOST_OUTPUTS = 20


@dataclass(frozen=True)
class History:
    """The labels that a model was given, each with its node's id and the time from which it was known.

    `outputs` are the columns of the encoded labels that are passed on: the commonest.
    """

    target: Mapping[str, Any]
    outputs: Sequence[int]
    ids: Sequence[str]
    known: Sequence[float]
    values: Sequence[Sequence[float]]

    @classmethod
    def learn(cls, listing: Listing, target: Target, labels: np.ndarray) -> Self:
        assert listing.timeline
        timing = listing.timeline.timing
        early = labels[target.is_known(labels) & (timing.known < timing.test_from)]
        learnt = target.learn(early)
        sizes = np.abs(learnt.encode(learnt.recode(early, target))).sum(axis=0)
        outputs = np.argsort(-sizes, kind="stable")[:_MOST_OUTPUTS].tolist()
        # Of two classes, one says it all.
        outputs = outputs[1:] if learnt.has_confidence and len(outputs) == 2 else outputs
        return cls(learnt.saved(), outputs, [], [], []).with_labels(listing, target, labels)

    def with_labels(self, listing: Listing, target: Target, labels: np.ndarray) -> Self:
        """With those of a graph's nodes, in the place of any that it has for the same ids."""
        assert listing.timeline
        own = load_target(self.target)
        labels = own.recode(labels, target)
        nodes = np.flatnonzero(own.is_known(labels))
        ids = listing.ids.take(nodes)
        staying = np.flatnonzero(positions(pa.array(self.ids, TEXT), ids) < 0).tolist()
        new = ids.to_pylist(), listing.timeline.timing.known[nodes].tolist()
        values = own.encode(labels[nodes])[:, list(self.outputs)].round(4).tolist()
        columns = zip((self.ids, self.known, self.values), (*new, values), strict=True)
        return type(self)(
            self.target, self.outputs, *([old[i] for i in staying] + more for old, more in columns)
        )


def partner_means(listing: Listing, ends: Sequence[Ends], rows: Matrix) -> Matrix:
    """Each node's mean of its earlier partners' rows. One that is dated after the node does not count."""
    assert listing.timeline
    born, times = listing.timeline.born, listing.timeline.nodes
    pairs = _joined([each.where(born[each.partners] <= times[each.nodes]) for each in ends])
    return sparse.diags_array(1 / pairs.sum(axis=1).clip(1)) @ pairs @ rows


def nearby_labels(
    listing: Listing, ends: Sequence[Ends], history: History, horizons: Sequence[float]
) -> Iterator[Aggregate]:
    """The count and the mean of the known labels: among a node's partners, and among theirs."""
    assert listing.timeline
    timeline, count = listing.timeline, len(listing.ids)
    nodes = positions(pa.array(history.ids, TEXT), listing.ids)
    present, width = nodes >= 0, len(history.outputs)
    labels, known = np.zeros((count, width + 1), np.float32), np.full(count, np.inf)
    labels[nodes[present], :-1] = np.reshape(history.values, (-1, width))[present]
    labels[nodes[present], -1], known[nodes[present]] = 1, np.array(history.known)[present]

    reached = np.searchsorted(horizons, timeline.nodes, "right") - 1
    pairs, sums = _joined(ends), np.zeros((2, count, width + 1), np.float32)
    for period in np.unique(reached[reached >= 0]):
        horizon, rows = horizons[period], np.flatnonzero(reached == period)
        seen = labels * (known < horizon)[:, None]
        sources, targets = listing.ends[:, timeline.edges < horizon]
        edges = sparse.coo_array((np.ones(len(sources), np.float32), (sources, targets)), (count, count))
        around = edges @ seen + edges.T @ seen
        # A partner with thousands of labels counts for no more than one with a few.
        sums[:, rows] = pairs[rows] @ seen, pairs[rows] @ (around / (around[:, -1:] + 1))
    names = load_target(history.target).names
    for place, total in zip(("partners", "partners' partners"), sums, strict=True):
        weight = total[:, -1]
        yield Aggregate(NEARBY_LABELS, f"labels among its {place}", np.log1p(weight))
        for column, output in enumerate(history.outputs):
            what = f"share of {names[output]}" if names else "mean label"
            mean = total[:, column] / np.where(weight, weight, np.nan)
            yield Aggregate(NEARBY_LABELS, f"{what} among its {place}", mean)
            if names and width == 1:
                yield Aggregate(
                    NEARBY_LABELS, f"{names[output]} among its {place}", np.log1p(total[:, column])
                )


def _joined(ends: Sequence[Ends]) -> sparse.csr_array:
    """(n, n) with a 1 for each partner, in either direction."""
    first, *others = (each.where(each.nodes != each.partners).pairs for each in dict.fromkeys(ends))
    return sum(others, first).sign()
