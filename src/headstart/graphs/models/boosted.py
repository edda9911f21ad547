"""Gradient-boosted trees on propagated features, which often win where the features are a table."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from headstart import machine
from headstart.boosting import load_lightgbm, safe_threads
from headstart.graphs.graph import Content, Matrix
from headstart.graphs.models import parameters as shared
from headstart.graphs.models import second_stage
from headstart.graphs.models.basis import reduced, reduction
from headstart.graphs.models.channels import MOST_BY_TYPE
from headstart.graphs.models.label_hints import hints, training_hints
from headstart.graphs.models.parameters import EXTRAS, choice, flag
from headstart.graphs.structural import extremes
from headstart.graphs.view import View
from headstart.knowledge.records import Config
from headstart.nn.propagation import Propagation
from headstart.runs.folder import part
from headstart.search.jobs import shares
from headstart.supervised.family import Family, Input, own_parameters
from headstart.supervised.learner import Fitted, TrainBudget, Validation, Weights
from headstart.supervised.least_squares import regress, solve_iteratively

_ROUNDS = 1000
_PATIENCE = 20
# Wider features are first reduced to their leading singular directions.
_WIDEST = 128
_DIRECTIONS = 48
_FOLDS = 4
_SELECTED, _MOST_AGGREGATED = 96, 32


class BoostedFamily(Family):
    name = "boosted"
    parameters = (
        choice("hops", {2: 3, 0: 1, 1: 2, 3: 1}),
        choice("leaves", {16: 2, 4: 2, 64: 1}),
        choice("learning_rate", {0.1: 2, 0.03: 1}),
        choice("column_share", {0.3: 1, 0.8: 1}),
        flag("extremes", 1, 1, lambda config: config["hops"] != 0),
        flag("selected", 1, 1),
        *EXTRAS,
    )

    def learner(self, config: Config, settings: Any) -> Boosted:
        return Boosted(**own_parameters(config))

    def inputs(self, config: Config) -> Input:
        return shared.inputs_of(config)

    def describe(self, config: Config) -> str:
        return shared.with_flags(f"trees of {config['leaves']} leaves on {shared.propagated(config)}", config)

    def training(self, config: Config, settings: Any) -> str:
        return shared.training_numbers(config)

    def drawing(self, config: Config, settings: Any) -> list:
        return [*shared.drawn_inputs(config), f"boosted trees of {config['leaves']} leaves"]

    def peak_bytes(self, config: Config, view: View, outputs: int, folds: int) -> float:
        columns = (own_parameters(config)["hops"] + 1) * min(shared.input_columns(config, view), _WIDEST)
        columns += 5 * _MOST_AGGREGATED * bool(config.get("extremes")) + _WIDEST * bool(
            config.get("selected")
        )
        return 4 * (shared.output_floats(config, view, outputs) + 5 * len(view) * columns)


@dataclass(frozen=True, kw_only=True)
class Boosted:
    """LightGBM on [X, M X, ..., M^hops X], where M takes the mean over neighbours.

    A text or a category of many values comes as a regression's prediction from it, made out of fold.
    The target says which forests there are. Each is saved as LightGBM's text.

    Attributes:
        extremes: Add the neighbours' minimum, maximum and spread, and their mean in each direction.
        selected: Wide features also give the columns that correlate most with the labels, as they are.
    """

    hops: int
    leaves: int
    learning_rate: float
    column_share: float
    structure: bool
    labels: bool
    balanced: bool
    extremes: bool = False
    selected: bool = False

    def fit(self, view: View, validation: Validation, budget: TrainBudget) -> Fitted:
        lightgbm, known, weights = load_lightgbm(), view.known, self._inputs(view)
        given = [training_hints(view)] if self.labels else []
        for position, (start, stop) in enumerate(view.runs(Content.BAG)):
            weights[f"bags.{position}"], scores = _out_of_fold(view, start, stop)
            given.append(scores)
        table = self._table(weights, view, given)
        sides = (known.rows, known.encoded), (validation.rows, validation.encoded)
        forests = zip(
            *(known.target.boosting(x) for x in (known.labels[known.rows], validation.labels)), strict=True
        )
        steps: list[int] = []
        best_steps: list[int] = []
        timed_out = False
        with safe_threads():
            options = self._options(budget.seed)
            train, checks = (
                lightgbm.Dataset(
                    table[rows], weight=known.weights(encoded) if self.balanced else None, params=options
                )
                for rows, encoded in sides
            )
            for ((objective, labels), (_, truth)), deadline in shares(list(forests), budget.deadline):
                smallest = np.clip(len(labels) // (10 * objective.get("num_class", 2)), 2, 20)
                forest = lightgbm.Booster(
                    options | objective | {"min_data_in_leaf": int(smallest)}, train.set_label(labels)
                )
                forest.add_valid(checks.set_reference(train).set_label(truth), "validation")
                step, best = _grow(forest, budget.steps or _ROUNDS, deadline)
                text = forest.model_to_string(num_iteration=best)
                weights[f"forests.{len(steps)}"] = np.frombuffer(text.encode(), dtype=np.uint8)
                steps.append(step)
                best_steps.append(best)
                timed_out |= time.time() > deadline
            predictions = _predictions(weights, table[validation.rows], known.target.width)
        return Fitted(weights, predictions, max(steps), round(np.median(best_steps)), timed_out)

    def predict(self, weights: Weights, view: View) -> np.ndarray:
        load_lightgbm()
        given = [hints(view)] if self.labels else []
        for position, run in enumerate(view.runs(Content.BAG)):
            given.append(regress(_bag(view, *run), weights[f"bags.{position}"])[0])
        table = self._table(weights, view, given)
        with machine.threads_for(len(table)), safe_threads():
            return _predictions(weights, table, view.known.target.width)

    def _inputs(self, view: View) -> dict[str, np.ndarray]:
        """Which blocks there are. Beside a table, only raw columns are worth reducing."""
        table, weights = (
            view.columns(Content.TABLE),
            {"hops": np.array([self.hops * bool(view.adjacency.nnz)])},
        )
        if view.runs(Content.RAW) or not len(table):
            weights |= reduction(view, _WIDEST, _DIRECTIONS)
        if len(table) and not view.is_table:
            weights["table"] = table
        if self.selected and weights.keys() & {"table", "basis"}:
            weights["selected"] = _most_telling(view)
        return weights

    def _table(self, weights: Weights, view: View, given: list[np.ndarray]) -> np.ndarray:
        """What needs no labels is kept, for the other folds, the predictions and the refit."""
        kept: dict[tuple, np.ndarray] = view.keep("the trees' table", dict)
        key = self.hops, self.extremes, self.structure, np.asarray(weights.get("selected", ())).tobytes()
        if key not in kept:
            kept.clear()
            kept[key] = _rounded(list(map(view.examples.readout, self._blocks(weights, view))))
        if self.labels:
            given = [*given, *second_stage.labels_by_type(view, None)]
        return np.hstack([kept[key], _rounded(given)]) if given else kept[key]

    def _blocks(self, weights: Weights, view: View) -> list[np.ndarray]:
        parts = [view.table()] if "table" in weights else []
        parts += [reduced(weights, view)] if "basis" in weights or not parts else []
        x = np.hstack([each.toarray() if isinstance(each, sparse.csr_array) else each for each in parts])
        blocks, hops = [x], int(weights["hops"][0]) if "hops" in weights else self.hops
        for _ in range(hops):
            blocks.append(view.matrix(Propagation.MEAN) @ blocks[-1][:, :_WIDEST])
        if hops:
            blocks += aggregates(view, x[:, :_MOST_AGGREGATED]) if self.extremes else []
            blocks += view.means_by_type(x[:, :MOST_BY_TYPE])
        if "selected" in weights:
            blocks.append(sparse.csr_array(view.features[:, weights["selected"]]).toarray())
            blocks += [view.matrix(Propagation.MEAN) @ blocks[-1][:, :_MOST_AGGREGATED]] if hops else []
        return [*blocks, view.structure()] if self.structure else blocks

    def _options(self, seed: int) -> dict[str, Any]:
        return {
            "num_leaves": self.leaves,
            "learning_rate": self.learning_rate,
            "feature_fraction": self.column_share,
            "bagging_fraction": 0.8,
            "bagging_freq": 1,
            "lambda_l2": 1.0,
            "max_bin": 63,
            "feature_pre_filter": False,
            "seed": seed % 2**31,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }


def _rounded(blocks: list[np.ndarray]) -> np.ndarray:
    """Sums round differently in another node order, and a split must not fall between the two results."""
    return np.hstack([each.astype(float).round(4).astype(np.float32) for each in blocks])


def aggregates(view: View, x: np.ndarray) -> list[np.ndarray]:
    """The neighbours' minimum, maximum and standard deviation, and their mean in each direction."""
    step = view.matrix(Propagation.MEAN)
    least, greatest = np.stack([extremes(view.adjacency, column) for column in x.T], axis=2)
    exact = x.astype(float)
    variance = step @ exact**2 - (step @ exact) ** 2
    directions = () if view.edges is view.adjacency else (Propagation.INCOMING, Propagation.OUTGOING)
    return [
        least,
        greatest,
        np.sqrt(variance.clip(0)) * (least < greatest),
        *(view.matrix(each) @ x for each in directions),
    ]


def _bag(view: View, start: int, stop: int) -> Matrix:
    return view.keep(("bag", start), lambda: view.examples.readout(view.features[:, start:stop]))


def _out_of_fold(view: View, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
    """A ridge regression on a bag, and its predictions. A known label's come from the other folds."""
    known, bag, fold_of = view.known, _bag(view, start, stop), np.empty(len(view.known.rows), int)
    for fold, positions in enumerate(known.dealt(_FOLDS)):
        fold_of[positions] = fold
    coefficients = solve_iteratively(bag[known.rows], known.encoded, fold_of)
    each = regress(bag, coefficients)
    each[-1, known.rows] = each[fold_of, known.rows]
    return coefficients[-1:], each[-1]


def _most_telling(view: View) -> np.ndarray:
    """The columns whose presence correlates most with the known labels, the best first."""
    known = view.known
    rows: Any = view.features[view.examples.nodes[known.rows]]
    present = (rows > 0).astype(np.float32)
    covariances = present.T @ (known.encoded - known.encoded.mean(axis=0))
    counts = np.asarray(present.sum(axis=0))
    strength = np.square(covariances).sum(axis=1) / (counts * (1 - counts / len(known.rows)) + 1)
    return np.argsort(-strength, kind="stable")[:_SELECTED]


def _grow(forest: Any, rounds: int, deadline: float) -> tuple[int, int]:
    """How many rounds were run, and which had the lowest validation loss."""
    losses: list[float] = []
    for step in range(1, rounds + 1):
        forest.update()
        losses.append(forest.eval_valid()[0][2])
        best = 1 + int(np.argmin(losses))
        if time.time() > deadline or step - best >= _PATIENCE:
            break
    return step, best


def _predictions(weights: Weights, table: np.ndarray, outputs: int) -> np.ndarray:
    """One forest for two outputs gives the probability of the second."""
    texts = part(weights, "forests.")
    forests = (load_lightgbm().Booster(model_str=texts[str(i)].tobytes().decode()) for i in range(len(texts)))
    result = np.column_stack([forest.predict(table) for forest in forests]).astype(np.float32)
    return result if result.shape[1] == outputs else np.hstack([1 - result, result])
