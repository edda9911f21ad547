"""A trained model of a graph's nodes: what it predicts, and how it is saved."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from headstart.errors import InputError, warn
from headstart.graphs.examples import Examples
from headstart.graphs.graph import Graph
from headstart.graphs.node_matching import KnownNodes, labels_suit_edges, mean_degree
from headstart.graphs.split import Split
from headstart.graphs.traits import TWO_HOPS, exceeds, level_counts, remoteness
from headstart.graphs.view import EdgeRule, View
from headstart.runs.folder import read_arrays, read_json
from headstart.runs.format_2 import node_model
from headstart.runs.output import write_arrays, write_json
from headstart.supervised.cross_fit import pack_folds, predict, unpack_folds
from headstart.supervised.designs import Catalogue, Design, Recipe
from headstart.supervised.ensemble import Candidate, Ensemble
from headstart.supervised.family import Input
from headstart.supervised.learner import Weights
from headstart.supervised.parts import Part
from headstart.supervised.pooling import Calibration, pooled
from headstart.supervised.predictions import Predictions
from headstart.supervised.problem import Problem
from headstart.supervised.target import Known, Target
from headstart.supervised.targets import load_target
from headstart.tables.schema import Schema

type Scorer = Callable[[Graph], np.ndarray]
"""Gives (m, k) scores for a graph's examples."""

# Test nodes say nothing of a remoteness that under this share of them reached.
_RARE = 0.05
_OTHER_DENSITY = 2
_CLEAR_LEAD, _LEAST_MERIT = 0.1, 0.5


@dataclass(frozen=True, eq=False)
class NodePredictions:
    """For each example its id, its predictions, and the `Part` that its label had."""

    ids: np.ndarray
    predictions: Predictions
    parts: np.ndarray

    def table(self) -> dict[str, np.ndarray]:
        return self.predictions.table(self.ids, self.parts)


@dataclass(frozen=True, eq=False)
class Member:
    """A trained design.

    Attributes:
        folds: Each fold's weights. One called "anchors" lists nodes, and is laid out anew for each graph.
        known: If it takes labels, those that it knows.
        merit: Its validation score, as a share of the way from a constant prediction to the best member's.
    """

    design: Design
    share: float
    folds: tuple[Weights, ...]
    known: Known | None
    merit: float | None = None

    def seeing(self, view: View) -> View:
        return view.knowing(self.known) if self.known else view


@dataclass(frozen=True, eq=False, kw_only=True)
class NodeModel:
    """An ensemble, with all that is needed to apply it to a graph. Known labels are by training node.

    Attributes:
        calibration: None in format 2, whose models are plain means.
        spares: The first stands in on a graph of other nodes, if no member that applies is as good.
            One is exported, if no member can be.
        layout: How the training graph was read.
        tested_remoteness: How many test nodes had each level of `traits.remoteness`.
    """

    members: tuple[Member, ...]
    calibration: Calibration | None
    spares: tuple[Member, ...]
    target: Target
    metric: str
    edges: EdgeRule
    layout: Mapping[str, Any]
    nodes: KnownNodes
    tested_remoteness: Sequence[int] = ()

    @classmethod
    def from_ensemble(
        cls, ensemble: Ensemble, target: Target, graph: Graph, split: Split, problem: Problem[View]
    ) -> Self:
        validation, examples = problem.validation, Examples.from_graph(graph)
        prior = Known.from_labels(target, problem.labels).prior
        constant = validation.gain(np.tile(prior, (len(validation.rows), 1)))
        lead = max(member.gain for member in ensemble.members) - constant

        def member(candidate: Candidate, share: float) -> Member:
            labels = target.blank(len(graph.ids))
            labels[examples.nodes[: len(candidate.labels)]] = candidate.labels
            known = Known.from_labels(target, labels) if Input.LABELS in candidate.design.inputs else None
            clear = lead > _CLEAR_LEAD * (1 if problem.metric.is_unitless else abs(constant))
            merit = (candidate.gain - constant) / lead if clear else None
            return Member(candidate.design, share, candidate.model.folds, known, merit)

        learnt = np.zeros(len(graph.ids), bool)
        learnt[examples.nodes] = np.any([target.is_known(each.labels) for each in ensemble.members], axis=0)
        tested = []
        if not graph.timing:
            levels = remoteness(split.graph, split.parts == Part.TRAIN)[split.parts == Part.TEST]
            tested = level_counts(levels).tolist()
        return cls(
            members=tuple(map(member, ensemble.members, ensemble.shares, strict=True)),
            calibration=ensemble.calibration,
            spares=tuple(member(spare, 1.0) for spare in ensemble.spares),
            target=target,
            metric=problem.metric.name,
            edges=EdgeRule.from_graph(graph),
            layout=graph.layout,
            nodes=KnownNodes.from_graph(graph, np.where(learnt, Part.TRAIN, split.parts)),
            tested_remoteness=tested,
        )

    def takes(self, needed: Input) -> bool:
        return any(needed in member.design.inputs for member in self.members)

    def view_of(self, graph: Graph) -> View:
        return View.from_graph(graph, self.edges, self.target)

    def members_for(self, graph: Graph, *, use_labels: bool) -> list[Member]:
        """Those that apply to a graph, laid out for it. With `use_labels`, its labels count too."""
        return self._applicable(graph, self._positions(graph), self._given(graph, use_labels), force=True)

    def predict(self, graph: Graph, *, use_labels: bool = False, force: bool = False) -> NodePredictions:
        """For each example of a graph that was read with this model's layout.

        A node's part is that which its label had for this model, and training if it is given as input now.
        """
        self._check_density(graph)
        positions, view = self._positions(graph), self.view_of(graph)
        given = self._given(graph, use_labels and self.takes(Input.LABELS))
        members = self._applicable(graph, positions, given, force=force)
        predictions, parts = self._pooled(members, view), self.nodes.parts_in(graph, positions)
        parts[self.target.is_known(given)] = Part.TRAIN
        portable = all(member.design.portable for member in self.members)
        if parts.any() or portable:  # Otherwise the members that need known nodes are out already.
            remote = view.examples.readout(self._remote_newcomers(graph, positions, parts))
            stand_ins = self._stand_ins([member for member in members if member.design.portable])
            if not portable and remote.any() and stand_ins:
                predictions[remote] = self._pooled(stand_ins, view)[remote]
        decided = Predictions.decided_by(self.target, predictions)
        return NodePredictions(view.examples.keys(graph), decided, view.examples.readout(parts))

    def scorer(self, graph: Graph, nodes: np.ndarray, *, use_labels: bool = False) -> Scorer:
        """For the subgraph of these ascending nodes, or a variant of it."""
        whole, given = self._positions(graph), self._given(graph, use_labels and self.takes(Input.LABELS))
        positions = np.where(np.isin(whole, nodes), np.searchsorted(nodes, whole), -1)
        examples = Examples(np.flatnonzero(graph.examples[nodes]), len(nodes))
        members = [
            laid for each in self.members if (laid := self._laid_out(each, examples, positions, given[nodes]))
        ]
        members = members if len(members) == len(self.members) else self._stand_ins(members)
        return lambda variant: self.target.unlink(self._pooled(members, self.view_of(variant)))

    def labels_in(self, graph: Graph, *, use_labels: bool) -> np.ndarray:
        """For each node of a graph, the label that this model takes as input, or a blank."""
        labels, known = (
            self._given(graph, use_labels),
            next((each.known for each in self.members if each.known), None),
        )
        if known:
            absent = ~self.target.is_known(labels)
            labels[absent] = self._placed(known, self._positions(graph), len(labels))[absent]
        return labels

    def save(self, folder: Path) -> None:
        members = [*self.members, *self.spares]
        arrays: dict[str, np.ndarray] = {}
        for position, member in enumerate(members):
            arrays |= pack_folds(member.folds, f"{position}/weights/")
            arrays |= {f"{position}/labels": member.known.labels} if member.known else {}
        about = vars(self) | {
            "members": [
                each.design.saved()
                | {"share": each.share, "merit": each.merit, "version": each.design.space.version}
                for each in members
            ],
            "calibration": self.calibration and asdict(self.calibration),
            "spares": len(self.spares),
            "target": self.target.saved(),
            "edges": asdict(self.edges),
            "nodes": vars(self.nodes),
        }
        recipe = Recipe(*zip(*((member.design, member.share) for member in self.members), strict=True))
        write_arrays(folder / "model.safetensors", arrays)
        write_json(folder / "model.json", about)
        write_json(folder / "config.json", recipe.saved())
        write_json(folder / "schema.json", self.layout.get("schema") or Schema({}).to_json())

    @classmethod
    def load(cls, folder: Path, catalogue: Catalogue) -> Self:
        about, arrays = read_json(folder / "model.json"), read_arrays(folder / "model.safetensors")
        try:
            about, arrays = (about, arrays) if "target" in about else node_model(about, arrays)
            target, members = load_target(about["target"]), []
            for position, saved in enumerate(about["members"]):
                design, labels = catalogue.design(saved), arrays.get(f"{position}/labels")
                if (version := saved.get("version", 1)) != design.space.version:
                    raise InputError(f"The model in {folder} needs version {version} of {design.space.name}.")
                known = None if labels is None else Known.from_labels(target, labels)
                folds = unpack_folds(arrays, f"{position}/weights/")
                members.append(Member(design, saved["share"], folds, known, saved.get("merit")))
            count = len(members) - about["spares"]
            typed = {
                "members": tuple(members[:count]),
                "calibration": about["calibration"] and Calibration(**about["calibration"]),
                "spares": tuple(members[count:]),
                "target": target,
                "edges": EdgeRule(**about["edges"]),
                "nodes": KnownNodes(**about["nodes"]),
            }
            return cls(**about | typed)
        except (KeyError, TypeError) as error:
            raise InputError(f"{folder / 'model.json'} is damaged ({error!r}). Fit again.") from error

    def _check_density(self, graph: Graph) -> None:
        before, now = self.nodes.degree, mean_degree(graph)
        if (
            self.takes(Input.EDGES)
            and not graph.timing
            and before
            and not 1 / _OTHER_DENSITY < now / before < _OTHER_DENSITY
        ):
            warn(
                f"A node of {graph.name} has {now:.1f} neighbours on average, and had {before:.1f} in "
                "training, so the score may not hold. Pass all the edges, from a period as long."
            )

    def _given(self, graph: Graph, use_labels: bool) -> np.ndarray:
        """For each node, the graph's label in this model's terms, if those are to be used."""
        return (
            self.target.recode(graph.labels, graph.target)
            if use_labels
            else self.target.blank(len(graph.ids))
        )

    def _placed(self, known: Known, positions: np.ndarray, count: int) -> np.ndarray:
        """The training nodes' labels in a graph of so many nodes."""
        placed = self.target.blank(count)
        placed[positions[positions >= 0]] = known.labels[positions >= 0]
        return placed

    def _positions(self, graph: Graph) -> np.ndarray:
        """Where each training node stands in the graph, or -1 if it is not there or is another node."""
        positions = self.nodes.positions(graph)
        if self.nodes.agrees(graph, positions):
            return positions
        known = next((member.known for member in self.members if member.known), None)
        if known and labels_suit_edges(
            graph, self.target.strata(self._placed(known, positions, len(graph.ids)))
        ):
            warn(
                f"{graph.name} has ids of the training graph, but neither its edges nor its features. "
                "The known labels suit the new edges, so the nodes were taken to be the same. "
                "If they are not, give them other ids."
            )
            return positions
        return self.nodes.of_other_kind(graph)

    def _laid_out(
        self, member: Member, examples: Examples, positions: np.ndarray, given: np.ndarray
    ) -> Member | None:
        """The member for a graph in which the training nodes have these positions.

        None if it needs known labels or known nodes, and the graph has neither.
        """
        if member.known:
            labels, is_given = self._placed(member.known, positions, len(given)), self.target.is_known(given)
            labels[is_given] = given[is_given]
            known = Known(self.target, examples.readout(labels), member.known.prior)
            member = replace(member, known=known)
        if Input.IDS in member.design.inputs:
            folds = tuple({**weights, "anchors": positions[weights["anchors"]]} for weights in member.folds)
            member = replace(member, folds=folds)
        needed = member.design.inputs & (Input.LABELS | Input.IDS)
        return None if needed and _lacking(member) == needed else member

    def _applicable(
        self, graph: Graph, positions: np.ndarray, given: np.ndarray, *, force: bool
    ) -> list[Member]:
        examples = Examples.from_graph(graph)
        usable = [
            laid for member in self.members if (laid := self._laid_out(member, examples, positions, given))
        ]
        if len(usable) == len(self.members):
            if any(map(_lacking, usable)):
                lacked = "labels" if (positions >= 0).any() else "nodes"
                warn(
                    f"{graph.name} has none of the {lacked} that this model knows, so the score may not "
                    "hold. Pass it together with the training graph, or fit on it."
                )
            return usable
        problem = f"{graph.name} is not a graph of the nodes whose labels or neighbours this model knows."
        remedy = (
            "Pass it together with the training graph, pass some of its labels with --labels, or fit on it"
        )
        if not (usable := self._stand_ins(usable)):
            raise InputError(f"{problem} {remedy}.")
        if not force and all(member.merit is not None and member.merit < _LEAST_MERIT for member in usable):
            raise InputError(
                f"{problem} The parts that do not need them are much weaker. {remedy}. To predict all the "
                "same, pass --force."
            )
        warn(f"{problem} The parts that need them are left out, so the score may not hold. {remedy}.")
        return usable

    def _stand_ins(self, members: Sequence[Member]) -> list[Member]:
        """These members with shares that sum to 1, or the first spare if it is better than each of them."""
        spares = list(self.spares[:1])
        if spares and all((each.merit or 0) < (spares[0].merit or 0) for each in members):
            return spares
        total = math.fsum(member.share for member in members)
        return [replace(each, share=each.share / total) for each in members]

    def _pooled(self, members: Sequence[Member], view: View) -> np.ndarray:
        """The calibration holds only for all the members together."""
        each = [predict(member.design.learner(), member.folds, member.seeing(view)) for member in members]
        whole = [member.design for member in members] == [member.design for member in self.members]
        return pooled(
            self.target, each, [member.share for member in members], self.calibration if whole else None
        )

    def _remote_newcomers(self, graph: Graph, positions: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """(n,) the new nodes that no label is near. It warns if test nodes were nearer to labels."""
        new = graph.examples & (parts == Part.NONE)
        new[positions[positions >= 0]] = False
        if not (self.tested_remoteness and new.any() and self.takes(Input.EDGES)):
            return np.zeros_like(new)
        # It is near enough to have most neighbours known, so the first two levels count as one.
        levels = np.maximum(remoteness(graph, parts == Part.TRAIN), 1)
        tested = np.array(self.tested_remoteness)
        tested[:2] = 0, tested[:2].sum()
        beyond_tested = np.cumsum(tested[::-1])[::-1] < _RARE * tested.sum()
        remote = new & (levels > TWO_HOPS) & beyond_tested[levels]
        if not (exceeds(level_counts(levels[new]), tested) or remote.sum() > new.sum() / 2):
            return np.zeros_like(new)
        warn(
            f"The new nodes of {graph.name}, {new.sum():,} in all, lie further from known labels than the "
            "test nodes did, so the score may not hold for them. "
            "For a model and a score that suit them, fit on a graph that has them with blank labels."
        )
        return remote


def _lacking(member: Member) -> Input:
    """Of its inputs, those that the graph for which it is laid out does not have."""
    lacking = Input.LABELS if member.known and not len(member.known.rows) else Input(0)
    if Input.IDS in member.design.inputs and (member.folds[0]["anchors"] < 0).all():
        lacking |= Input.IDS
    return lacking
