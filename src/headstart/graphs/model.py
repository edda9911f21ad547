"""A trained node classifier: what it predicts, and how it is saved."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from headstart.errors import InputError
from headstart.graphs.graph import UNLABELLED, Graph, Part
from headstart.graphs.node_matching import KnownNodes, labels_suit_edges, mean_degree
from headstart.graphs.traits import TWO_HOPS, exceeds, level_counts, remoteness
from headstart.graphs.view import EdgeRule, View
from headstart.runs.folder import part, read_arrays, read_json
from headstart.runs.output import write_arrays, write_json
from headstart.supervised.designs import FEATURES_ONLY, Design, Recipe
from headstart.supervised.ensemble import Ensemble, blend
from headstart.supervised.learner import NODE_WEIGHTS, Weighted, Weights
from headstart.supervised.metrics import Metric
from headstart.supervised.predictions import Predictions
from headstart.supervised.problem import Problem
from headstart.tables.schema import Schema

# Test nodes say nothing of a remoteness that under this share of them reached.
_RARE = 0.05
_OTHER_DENSITY = 2
_CLEAR_LEAD, _LEAST_MERIT = 0.1, 0.5


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """A recipe and the weights of each of its designs, with all that is needed to apply them to a graph.

    Attributes:
        spare: Stands in on a graph of other nodes, if all designs need the known ones. Its weights are last.
        classes: The user's name for each column of probabilities.
        threshold: The cut-off for `metric.positive`, or None to predict the likeliest class.
        layout: How the training graph was read.
        roster: The training graph's nodes.
        tested_remoteness: How many test nodes had each level of `traits.remoteness`.
        merits: For each design and the spare, its validation score as a share of the way from always
            predicting the majority class to the best one's.
    """

    recipe: Recipe
    spare: Design | None
    weights: tuple[Weights, ...]
    classes: tuple[str, ...]
    metric: Metric
    threshold: float | None
    edges: EdgeRule
    layout: Mapping[str, Any]
    roster: KnownNodes
    tested_remoteness: Sequence[int] = ()
    merits: Sequence[float] = ()

    @classmethod
    def of(
        cls, ensemble: Ensemble, graph: Graph, problem: Problem, threshold: float | None, parts: np.ndarray
    ) -> Self:
        """`parts` has the `Part` that each node's label had for this ensemble."""
        members, spare = ensemble.members, ensemble.spare
        frequencies = np.bincount(problem.labels[problem.labelled])
        constant = problem.validate(np.tile(frequencies, (len(problem.validated), 1)))
        leads = np.array([candidate.score for candidate in (*members, spare) if candidate]) - constant
        return cls(
            recipe=Recipe(tuple(member.design for member in members), ensemble.shares),
            spare=spare.design if spare else None,
            weights=tuple(candidate.model.weights for candidate in (*members, spare) if candidate),
            classes=tuple(graph.classes[index] for index in problem.classes),
            metric=problem.metric,
            threshold=threshold,
            edges=EdgeRule.from_graph(graph),
            layout=graph.layout,
            roster=KnownNodes.from_graph(graph, parts),
            merits=(leads / leads.max()).tolist() if leads.max() > _CLEAR_LEAD else (),
        )

    @property
    def takes_labels(self) -> bool:
        return any("labels" in weights for weights in self.weights)

    @property
    def takes_features(self) -> bool:
        return not all(design.spreads_labels for design in self.recipe.designs)

    def only(self, member: int) -> Self:
        """One member as a model of its own."""
        recipe = Recipe((self.recipe.designs[member],), (1.0,))
        return replace(self, recipe=recipe, spare=None, weights=(self.weights[member],), merits=())

    def members(self, graph: Graph | None = None, *, use_labels: bool = False) -> list[Weighted]:
        """Each design's learner, weights and share. For a graph, those that apply to it, laid out for it.

        With `use_labels`, the graph's labels are added to the known ones.
        """
        if graph is None:
            triples = zip(self.recipe.designs, self.weights, self.recipe.shares, strict=False)
            return [(design.learner(), weights, share) for design, weights, share in triples]
        return self._members_for(graph, self._positions(graph), self._given(graph, use_labels), force=True)

    def predict(self, graph: Graph, *, use_labels: bool = False, force: bool = True) -> Predictions:
        """For each example of a graph that was read with this model's layout.

        A node's part is that which its label had for this model, and training if it is given as input now.
        """
        self._check_density(graph)
        positions = self._positions(graph)
        given = self._given(graph, use_labels and self.takes_labels)
        view = View.from_graph(graph, self.edges)
        members = self._members_for(graph, positions, given, force)
        probabilities = _blended(members, view)
        parts = self.roster.parts_in(graph, positions)
        parts[given != UNLABELLED] = Part.TRAIN
        takes_nodes = any(NODE_WEIGHTS & weights.keys() for weights in self.weights)
        if parts.any() or not takes_nodes:  # Otherwise the members that need known nodes are out already.
            remote = self._remote_newcomers(graph, positions, parts)
            stand_ins = self._portable(members)
            if takes_nodes and remote.any() and stand_ins:
                probabilities[remote] = _blended(stand_ins, view)[remote]
        predicted = self.metric.decide(probabilities, self.threshold)
        predictions = Predictions(
            classes=self.classes, ids=graph.ids, probabilities=probabilities, predicted=predicted, parts=parts
        )
        return predictions.rows(graph.examples).typed_like(graph)

    def _check_density(self, graph: Graph) -> None:
        before, now = self.roster.degree, mean_degree(graph)
        uses_edges = self.recipe.designs != (FEATURES_ONLY,)
        if uses_edges and before and not 1 / _OTHER_DENSITY < now / before < _OTHER_DENSITY:
            _warn(
                f"A node of {graph.name} has {now:.1f} neighbours on average, and had {before:.1f} in "
                "training, so the score may not hold. Pass all the edges, from a period as long."
            )

    def _given(self, graph: Graph, use_labels: bool) -> np.ndarray:
        """(n,) the graph's labels as indices into `classes`, if they are to be used."""
        indices = [self.classes.index(name) if name in self.classes else UNLABELLED for name in graph.classes]
        return np.array([*indices, UNLABELLED])[
            graph.labels if use_labels else np.full_like(graph.labels, -1)
        ]

    def _positions(self, graph: Graph) -> np.ndarray:
        """Where each training node stands in the graph, or -1 if it is not there or is another node."""
        positions = self.roster.positions(graph)
        if self.roster.agrees(graph, positions):
            return positions
        known = next((weights for weights in self.weights if "labels" in weights), None)
        if known and self.roster.parts:
            labels = _placed(known["labels"], positions, len(graph.ids))
            if labels_suit_edges(graph, labels):
                _warn(
                    f"{graph.name} has ids of the training graph, but neither its edges nor its features. "
                    "The known labels suit the new edges, so the nodes were taken to be the same. "
                    "If they are not, give them other ids."
                )
                return positions
        return self.roster.of_other_kind(graph)

    def _members_for(
        self, graph: Graph, positions: np.ndarray, given: np.ndarray, force: bool
    ) -> list[Weighted]:
        laid = [
            (learner, _laid_out(weights, positions, given), share)
            for learner, weights, share in self.members()
        ]
        usable = [member for member in laid if member[1]]
        if len(usable) == len(laid):
            return usable
        problem = f"{graph.name} is not a graph of the nodes whose labels or neighbours this model knows."
        remedy = (
            "Pass it together with the training graph, pass some of its labels with --labels, or fit on it"
        )
        if not usable and not self.spare:
            raise InputError(f"{problem} {remedy}.")
        merits = [
            merit for merit, member in zip(self.merits, laid, strict=False) if member[1]
        ] or self.merits[-1:]
        if max(merits, default=1) < _LEAST_MERIT and not force:
            raise InputError(
                f"{problem} The parts that do not need them are much weaker. {remedy}. To predict all the "
                "same, pass --force."
            )
        _warn(f"{problem} The parts that need them are left out, so the score may not hold. {remedy}.")
        return _rescaled(usable) or self._portable([])

    def _portable(self, members: Sequence[Weighted]) -> list[Weighted]:
        """Those of the members that need no known node, or else the spare, if there is one."""
        spare = [(self.spare.learner(), self.weights[-1], 1.0)] if self.spare else []
        return _rescaled([member for member in members if not NODE_WEIGHTS & member[1].keys()]) or spare

    def _remote_newcomers(self, graph: Graph, positions: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """(n,) the new nodes that no label is near. It warns if test nodes were nearer to labels."""
        new = graph.examples & (parts == Part.NONE)
        new[positions[positions >= 0]] = False
        if not (self.tested_remoteness and new.any()) or self.recipe.designs == (FEATURES_ONLY,):
            return np.zeros_like(new)
        # It is near enough to have most neighbours known, so the first two levels count as one.
        levels = np.maximum(remoteness(graph, parts == Part.TRAIN), 1)
        tested = np.array(self.tested_remoteness)
        tested[:2] = 0, tested[:2].sum()
        beyond_tested = np.cumsum(tested[::-1])[::-1] < _RARE * tested.sum()
        remote = new & (levels > TWO_HOPS) & beyond_tested[levels]
        if not (exceeds(level_counts(levels[new]), tested) or remote.sum() > new.sum() / 2):
            return np.zeros_like(new)
        _warn(
            f"The new nodes of {graph.name}, {new.sum():,} in all, lie further from known labels than the "
            "test nodes did, so the score may not hold for them. "
            "For a model and a score that suit them, fit on a graph that has them with blank labels."
        )
        return remote

    def save(self, folder: Path) -> None:
        arrays = {
            f"{i}/{name}": array for i, weights in enumerate(self.weights) for name, array in weights.items()
        }
        plain = {"metric": asdict(self.metric), "roster": vars(self.roster), "edges": asdict(self.edges)}
        about = (
            vars(self) | plain | {"recipe": self.recipe.saved(), "spare": self.spare and asdict(self.spare)}
        )
        write_arrays(folder / "model.safetensors", arrays)
        write_json(folder / "model.json", {name: value for name, value in about.items() if name != "weights"})
        write_json(folder / "config.json", self.recipe.saved())
        write_json(folder / "schema.json", self.layout.get("schema") or Schema({}).to_json())

    @classmethod
    def load(cls, folder: Path) -> Self:
        about, arrays = read_json(folder / "model.json"), read_arrays(folder / "model.safetensors")
        try:
            recipe, spare = Recipe.read(dict(about["recipe"])), about["spare"] and Design.of(about["spare"])
            weights = tuple(part(arrays, f"{i}/") for i in range(len(recipe.designs) + bool(spare)))
            typed = {"recipe": recipe, "spare": spare, "weights": weights, "classes": tuple(about["classes"])}
            plain = {"metric": Metric, "roster": KnownNodes, "edges": EdgeRule}
            return cls(**about | typed | {name: kind(**about[name]) for name, kind in plain.items()})
        except (KeyError, TypeError) as error:
            raise InputError(f"{folder / 'model.json'} is damaged ({error!r}). Fit again.") from error


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=7)


def _blended(members: Sequence[Weighted], view: View) -> np.ndarray:
    each = [learner.predict(weights, view) for learner, weights, _ in members]
    return blend(each, [share for _, _, share in members])


def _rescaled(members: Sequence[Weighted]) -> list[Weighted]:
    total = math.fsum(share for _, _, share in members)
    return [(learner, weights, share / total) for learner, weights, share in members]


def _placed(labels: np.ndarray, positions: np.ndarray, nodes: int) -> np.ndarray:
    """The training nodes' labels in a graph of so many nodes."""
    placed = np.full(nodes, UNLABELLED)
    placed[positions[positions >= 0]] = labels[positions >= 0]
    return placed


def _laid_out(weights: Weights, positions: np.ndarray, given: np.ndarray) -> Weights:
    """The weights for a graph in which the training nodes have these positions; none if they do not apply."""
    laid = dict(weights)
    if "anchors" in weights:
        laid["anchors"] = positions[weights["anchors"]]
    if "labels" in weights:
        known = _placed(weights["labels"], positions, len(given))
        laid["labels"] = np.where(given == UNLABELLED, known, given)
    return {} if any((laid[name] < 0).all() for name in NODE_WEIGHTS & laid.keys()) else laid
