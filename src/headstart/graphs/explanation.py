"""Why a node has its prediction: how far that moves without each of its columns, words and neighbours.

Each is taken away in turn, and the delivered model predicts again on the node's surroundings.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from headstart.graphs.graph import MOST_IN_TABLE, Content, Graph, runs_of, subgraph
from headstart.graphs.model import NodeModel, Scorer
from headstart.graphs.reading.encoding import Encoding
from headstart.graphs.reading.listing import Listing
from headstart.graphs.reading.local import Around
from headstart.graphs.traits import surroundings
from headstart.tables.bags import PIECES, WORDS, pieces_of, split_words

_MOST_NODES, _MOST_WORDS, _MOST_NEIGHBOURS = 1500, 60, 20
_DETAILED_COLUMNS, _DETAILS_TRIED = 3, 4
_SAMPLED, _LONGEST_CELL = 2000, 60


@dataclass(frozen=True)
class Reason:
    """`kind` is column, word or neighbour. `effect` is the prediction less what it would be without this."""

    kind: str
    name: str
    detail: str
    effect: float


@dataclass(frozen=True, eq=False)
class Explainer:
    """For one `node` of a graph that was read for the model.

    Attributes:
        prediction: (k,) the model's for it, on the whole graph.
        use_labels: The graph's labels are input too.
    """

    model: NodeModel
    graph: Graph
    listing: Listing | None
    encoding: Encoding | None
    node: int
    prediction: np.ndarray
    use_labels: bool

    @cached_property
    def output(self) -> int:
        """What is explained: the rarer of two classes, or else the likeliest class or tag, or the number."""
        positive = getattr(self.model.target, "positive", None)
        return int(self.prediction.argmax()) if positive is None else positive

    def value(self, prediction: np.ndarray) -> float:
        """A probability, or a number in its own unit."""
        target = self.model.target
        return float(prediction[self.output] if target.names else target.decide(prediction[None])[0])

    def reasons(self) -> list[Reason]:
        """The greatest effect first."""
        found = [*self._columns(), *self._words(), *self._neighbours()]
        return sorted((each for each in found if each.effect), key=lambda each: -abs(each.effect))

    def _columns(self) -> Iterator[Reason]:
        """A column is taken away by giving it its median. Of many, the most unusual are tried."""
        names, row, usual = np.array(self.graph.feature_names, dtype=object), self._row, self._usual
        unusual = np.argsort(-abs(row - usual), kind="stable")[: np.count_nonzero(row != usual)]
        effects = {
            name: self._effect(np.where(names == name, usual, row))
            for name in list(dict.fromkeys(names[unusual]))[:MOST_IN_TABLE]
        }
        for rank, name in enumerate(sorted(effects, key=lambda name: -abs(effects[name]))):
            detail = self._cell(name)
            if not detail and rank < _DETAILED_COLUMNS:
                detail = self._aggregate(unusual[names[unusual] == name], np.sign(effects[name]))
            yield Reason("column", name, detail, effects[name])

    def _cell(self, name: str) -> str:
        table = self.listing and self.listing.nodes
        if not (table and (column := table.named(name)) and self.node < table.rows):
            return ""
        text = replace(column, cells=column.cells[self.node : self.node + 1]).text()[0].as_py()
        return text.removesuffix(".000000").removesuffix(" 00:00:00")[:_LONGEST_CELL] or "blank"

    def _aggregate(self, features: np.ndarray, sign: float) -> str:
        """Of a column of the edges, that aggregate which does most in its direction."""
        described = self.encoding.descriptions if self.encoding else {}
        tried = [each for each in features.tolist() if each in described][:_DETAILS_TRIED]
        if not tried:
            return ""
        positions, row, usual = np.arange(len(self._row)), self._row, self._usual
        best = max(tried, key=lambda each: sign * self._effect(np.where(positions == each, usual, row)))
        return f"{described[best]}: {'high' if row[best] > usual[best] else 'low'}"

    def _words(self) -> Iterator[Reason]:
        """The text is encoded again without each. Of many, the longest are tried."""
        if not (
            self.encoding and self.listing and self.listing.nodes and self.node < self.listing.nodes.rows
        ):
            return
        runs = [slice(*run) for run in runs_of(self.graph.sections, Content.BAG)]
        texts = [
            pair for pair in zip(self.encoding.bags, runs, strict=False) if pair[0].unit in (WORDS, PIECES)
        ]
        for name in dict.fromkeys(bag.name for bag, _ in texts):
            column = self.listing.nodes.pick(name, "")
            cell = replace(column, cells=column.cells[self.node : self.node + 1])
            words = [word for word in split_words(cell.text())[0].as_py() if word]
            candidates = sorted(dict.fromkeys(words), key=lambda word: -len(pieces_of(word)))[:_MOST_WORDS]
            without = pa.array(
                [" ".join(each for each in words if each != word) for word in candidates], pa.string()
            )
            rows = np.tile(self._row, (len(candidates), 1))
            for bag, run in texts:
                if bag.name == name and candidates:
                    rows[:, run] = bag.matrix(replace(column, cells=without)).toarray()
            yield from (
                Reason("word", word, name, self._effect(row))
                for word, row in zip(candidates, rows, strict=True)
            )

    def _neighbours(self) -> Iterator[Reason]:
        """Of many neighbours, those with known labels and with the heaviest edges are tried."""
        graph, encoding = self.graph, self.encoding
        edges = graph.adjacency[[self.node]]
        labels = self.model.labels_in(graph, use_labels=self.use_labels)[edges.indices]
        known = self.model.target.is_known(labels)
        around = None
        if self.listing and encoding and (encoding.activity or encoding.edges) and graph.feature_names:
            around = Around.node_of(self.listing, encoding, self.node)
        own = around.features() if around else 0
        for position in np.lexsort((-edges.data, ~known))[:_MOST_NEIGHBOURS]:
            other = int(edges.indices[position])
            row = self._row + (around.features(other) - own if around else 0)
            told = f"its label is {self.model.target.in_words(labels[position])}" if known[position] else ""
            yield Reason(
                "neighbour",
                graph.ids[other].removeprefix(graph.other_kind or ""),
                told,
                self._effect(row, other),
            )

    def _effect(self, row: np.ndarray, without: int | None = None) -> float:
        """With other features for the node, and perhaps without its edges to another."""
        part, here = self._part, int(np.searchsorted(self._nodes, self.node))
        if without is not None and without in self._nodes:
            there = int(np.searchsorted(self._nodes, without))
            pair = sparse.csr_array(([1, 1], ([here, there], [there, here])), shape=part.edges.shape)
            part = replace(part, edges=(part.edges - part.edges.multiply(pair)).astype(np.float32))
        if isinstance(part.features, np.ndarray):
            features = part.features.copy()
            features[here] = row
        else:
            rows = part.features[:here], sparse.csr_array(row[None]), part.features[here + 1 :]
            features = sparse.vstack(rows, format="csr", dtype=np.float32)
        change = self._scores(replace(part, features=features)) - self._plain_scores
        target = self.model.target
        changed = target.link(target.unlink(self.prediction[None]) + change)[0]
        return self.value(self.prediction) - self.value(changed) if abs(change).max() > 1e-4 else 0.0

    def _scores(self, variant: Graph) -> np.ndarray:
        return self._scorer(variant)[[np.count_nonzero(self._part.examples & (self._nodes < self.node))]]

    @cached_property
    def _plain_scores(self) -> np.ndarray:
        return self._scores(self._part)

    @cached_property
    def _scorer(self) -> Scorer:
        return self.model.scorer(self.graph, self._nodes, use_labels=self.use_labels)

    @cached_property
    def _nodes(self) -> np.ndarray:
        """A model that predicts by time sees only the node's own features."""
        return surroundings(self.graph, np.array([self.node]), 1 if self.graph.timing else _MOST_NODES)

    @cached_property
    def _part(self) -> Graph:
        return subgraph(self.graph, self._nodes)

    @cached_property
    def _row(self) -> np.ndarray:
        return sparse.csr_array(self.graph.features[[self.node]]).toarray()[0]

    @cached_property
    def _usual(self) -> np.ndarray:
        """(d,) the median of each feature. That of a word is its absence."""
        graph = self.graph
        rows = sparse.csr_array(
            graph.features[np.random.default_rng(0).permutation(np.flatnonzero(graph.examples))[:_SAMPLED]]
        )
        full = 2 * np.bincount(rows.indices, minlength=rows.shape[1]) >= rows.shape[0]
        for start, stop in runs_of(graph.sections, Content.BAG):
            full[start:stop] = False
        usual = np.zeros(rows.shape[1], np.float32)
        usual[full] = np.median(rows[:, np.flatnonzero(full)].toarray(), axis=0)
        return usual
