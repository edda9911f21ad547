"""A trained node classifier: what it predicts, and how it is saved."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from headstart.errors import InputError
from headstart.runs.folder import part, read_arrays, read_json
from headstart.runs.output import write_arrays, write_json
from headstart.tasks.nodes.designs import Design, Recipe
from headstart.tasks.nodes.ensemble import Ensemble, blend
from headstart.tasks.nodes.graph import UNLABELLED, Graph, Part
from headstart.tasks.nodes.material import EdgeRule, Material
from headstart.tasks.nodes.metrics import Metric
from headstart.tasks.nodes.models.learner import NODE_WEIGHTS, Weighted, Weights
from headstart.tasks.nodes.problem import Problem
from headstart.tasks.nodes.roster import Roster

MOST_CLASS_COLUMNS = 50

_PART_NAMES = np.array(["" if each is Part.NONE else each.name.lower() for each in Part], dtype=object)


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """A recipe and the weights of each of its designs, with all that is needed to apply them to a graph.

    Attributes:
        spare: Stands in on a graph of other nodes, if all designs need the known ones. Its weights are last.
        classes: The user's name for each column of probabilities.
        threshold: The cut-off for `metric.positive`, or None to predict the likeliest class.
        layout: How the training graph was read.
        roster: The training graph's nodes, if any weights refer to them.
    """

    recipe: Recipe
    spare: Design | None
    weights: tuple[Weights, ...]
    classes: tuple[str, ...]
    metric: Metric
    threshold: float | None
    edges: EdgeRule
    layout: Mapping[str, Any]
    roster: Roster

    @classmethod
    def of(cls, ensemble: Ensemble, graph: Graph, problem: Problem, threshold: float | None) -> Self:
        members, spare = ensemble.members, ensemble.spare
        return cls(
            recipe=Recipe(tuple(member.design for member in members), ensemble.shares),
            spare=spare.design if spare else None,
            weights=tuple(candidate.model.weights for candidate in (*members, spare) if candidate),
            classes=tuple(graph.classes[index] for index in problem.classes),
            metric=problem.metric,
            threshold=threshold,
            edges=EdgeRule.of(graph),
            layout=graph.layout,
            roster=Roster() if all(member.portable for member in members) else Roster.of(graph),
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
        return replace(self, recipe=recipe, spare=None, weights=(self.weights[member],))

    def members(self, graph: Graph | None = None, *, use_labels: bool = False) -> list[Weighted]:
        """Each design's learner, weights and share. For a graph, those that apply to it, laid out for it.

        With `use_labels`, the graph's labels are added to the known ones.
        """
        triples = zip(self.recipe.designs, self.weights, self.recipe.shares, strict=False)
        members = [(design.learner(), weights, share) for design, weights, share in triples]
        if graph is None:
            return members
        indices = [self.classes.index(name) if name in self.classes else UNLABELLED for name in graph.classes]
        given = np.array([*indices, UNLABELLED])[
            graph.labels if use_labels else np.full_like(graph.labels, -1)
        ]
        positions = self.roster.positions(graph)
        laid = [(learner, _laid_out(weights, positions, given), share) for learner, weights, share in members]
        usable = [member for member in laid if member[1]]
        if len(usable) == len(members):
            return usable
        problem = f"{graph.name} is not a graph of the nodes whose labels or neighbours this model knows."
        if not usable and not self.spare:
            raise InputError(f"{problem} Pass some of its labels with --labels, or fit on it.")
        warnings.warn(
            f"{problem} The parts that need them are left out, so the score may not hold.", stacklevel=4
        )
        if not usable and self.spare:
            return [(self.spare.learner(), self.weights[-1], 1.0)]
        total = math.fsum(share for _, _, share in usable)
        return [(learner, weights, share / total) for learner, weights, share in usable]

    def probabilities(self, graph: Graph, *, use_labels: bool = False) -> np.ndarray:
        """(n, k), for a graph that was read with this model's layout."""
        material, members = Material.of(graph, self.edges), self.members(graph, use_labels=use_labels)
        each = [learner.predict(weights, material) for learner, weights, _ in members]
        return blend(each, [share for _, _, share in members])

    def table(
        self, ids: np.ndarray, probabilities: np.ndarray, parts: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """The columns of `predictions.csv`."""
        predicted = self.metric.decide(probabilities, self.threshold)
        columns = {
            "id": ids.astype(object),
            "prediction": np.array(self.classes, dtype=object)[predicted],
            "confidence": probabilities[np.arange(len(ids)), predicted],
            "split": _PART_NAMES[np.zeros(len(ids), dtype=int) if parts is None else parts],
        }
        if len(self.classes) <= MOST_CLASS_COLUMNS:
            columns |= {f"p_{name}": p for name, p in zip(self.classes, probabilities.T, strict=True)}
        return columns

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

    @classmethod
    def load(cls, folder: Path) -> Self:
        about, arrays = read_json(folder / "model.json"), read_arrays(folder / "model.safetensors")
        try:
            recipe, spare = Recipe.read(dict(about["recipe"])), about["spare"] and Design.of(about["spare"])
            weights = tuple(part(arrays, f"{i}/") for i in range(len(recipe.designs) + bool(spare)))
            typed = {"recipe": recipe, "spare": spare, "weights": weights, "classes": tuple(about["classes"])}
            plain = {"metric": Metric, "roster": Roster, "edges": EdgeRule}
            return cls(**about | typed | {name: kind(**about[name]) for name, kind in plain.items()})
        except (KeyError, TypeError) as error:
            raise InputError(f"{folder / 'model.json'} is damaged ({error!r}). Fit again.") from error


def _laid_out(weights: Weights, positions: np.ndarray, given: np.ndarray) -> Weights:
    """The weights for a graph in which the training nodes have these positions; none if they do not apply."""
    laid = dict(weights)
    if "anchors" in weights:
        laid["anchors"] = positions[weights["anchors"]]
    if "labels" in weights:
        known = np.full(len(given), UNLABELLED)
        known[positions[positions >= 0]] = weights["labels"][positions >= 0]
        laid["labels"] = np.where(given == UNLABELLED, known, given)
    return {} if any((laid[name] < 0).all() for name in NODE_WEIGHTS & laid.keys()) else laid
