"""Gradient-boosted trees on propagated features, which often win where the features are a table."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from headstart import machine
from headstart.boosting import load_lightgbm, safe_threads
from headstart.graphs.models.basis import reduced, reduction
from headstart.graphs.models.label_propagation import hints, known_labels, training_hints
from headstart.graphs.view import View
from headstart.nn.propagation import Propagation
from headstart.runs.folder import part
from headstart.search.jobs import shares
from headstart.supervised.learner import Effort, TrainBudget, Trained, Weights
from headstart.supervised.problem import Problem

if TYPE_CHECKING:
    import lightgbm
else:
    lightgbm = load_lightgbm()

_ROUNDS = 1000
_PATIENCE = 20
# Wider features are first reduced to their leading singular directions.
_WIDEST = 128
_DIRECTIONS = 48


@dataclass(frozen=True, kw_only=True)
class Boosted:
    """LightGBM on [X, M X, ..., M^hops X], where M takes the mean over neighbours.

    There is a forest for each fold, saved as LightGBM's text. The flags are those of `Networks`.
    """

    hops: int
    leaves: int
    learning_rate: float
    column_share: float
    structure: bool
    labels: bool
    balanced: bool

    @safe_threads()
    def train(self, problem: Problem, sitting: TrainBudget) -> Trained:
        weights = dict(reduction(problem.view, _WIDEST, _DIRECTIONS))
        validation: list[np.ndarray] = []
        effort = Effort()
        for (train, held_out), deadline in shares(problem.folds, sitting.deadline):
            table = self._training_table(weights, problem, train)
            forest, spent = self._grow(problem, table, train, held_out, _ROUNDS, sitting.seed, deadline)
            weights[f"forests.{len(validation)}"] = _pack(forest, spent.best_step)
            validation.append(_probabilities(weights[f"forests.{len(validation)}"], table[held_out]))
            effort |= spent
        known = known_labels(problem, problem.trained_on) if self.labels else {}
        return Trained({**weights, **known}, np.concatenate(validation), effort)

    @safe_threads()
    def retrain(self, problem: Problem, weights: Weights, steps: int, sitting: TrainBudget) -> Weights:
        basis, nodes = {name: weights[name] for name in weights.keys() & {"basis"}}, problem.labelled
        table = self._training_table(basis, problem, nodes)
        forest, spent = self._grow(problem, table, nodes, nodes, steps, sitting.seed, sitting.deadline)
        known = known_labels(problem, nodes) if self.labels else {}
        return {**basis, **known, "forests.0": _pack(forest, spent.best_step)}

    def predict(self, weights: Weights, view: View) -> np.ndarray:
        table = self._table(weights, view, *([hints(weights, view)] if self.labels else []))
        with machine.threads_for(len(table)), safe_threads():
            each = [_probabilities(forest, table) for forest in part(weights, "forests.").values()]
        return np.mean(each, axis=0)

    def _training_table(self, weights: Weights, problem: Problem, train: np.ndarray) -> np.ndarray:
        given = [training_hints(known_labels(problem, train), problem.view)] if self.labels else []
        return self._table(weights, problem.view, *given)

    def _table(self, weights: Weights, view: View, *extra: np.ndarray) -> np.ndarray:
        x = reduced(weights, view)
        blocks = [x.toarray() if isinstance(x, sparse.csr_array) else x]
        step = view.matrix(Propagation.MEAN)
        for _ in range(self.hops):
            blocks.append(step @ blocks[-1])
        table = np.hstack([*blocks, *[view.structure()] * self.structure, *extra], dtype=np.float64)
        # Sums round differently in another node order, and a split must not fall between the two results.
        return table.round(4)

    def _grow(
        self,
        problem: Problem,
        table: np.ndarray,
        train: np.ndarray,
        validation: np.ndarray,
        rounds: int,
        seed: int,
        deadline: float,
    ) -> tuple[lightgbm.Booster, Effort]:
        classes = len(problem.classes)
        options = {
            **(
                {"objective": "binary"} if classes == 2 else {"objective": "multiclass", "num_class": classes}
            ),
            "num_leaves": self.leaves,
            "learning_rate": self.learning_rate,
            "feature_fraction": self.column_share,
            "bagging_fraction": 0.8,
            "bagging_freq": 1,
            "lambda_l2": 1.0,
            "min_data_in_leaf": int(np.clip(len(train) // (10 * classes), 2, 20)),
            "max_bin": 63,
            "feature_pre_filter": False,
            "seed": seed,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        balance = problem.class_weights(train) if self.balanced else np.ones(classes)
        rows, checks = (
            lightgbm.Dataset(table[n], problem.labels[n], weight=balance[problem.labels[n]], params=options)
            for n in (train, validation)
        )
        forest = lightgbm.Booster(options, rows)
        forest.add_valid(checks.set_reference(rows), "validation")
        losses: list[float] = []
        for step in range(1, rounds + 1):
            forest.update()
            losses.append(forest.eval_valid()[0][2])
            best, timed_out = 1 + int(np.argmin(losses)), time.time() > deadline
            if timed_out or step - best >= _PATIENCE:
                break
        return forest, Effort(step, best, timed_out)


def _pack(forest: lightgbm.Booster, rounds: int) -> np.ndarray:
    return np.frombuffer(forest.model_to_string(num_iteration=rounds).encode(), dtype=np.uint8)


def _probabilities(forest: np.ndarray, table: np.ndarray) -> np.ndarray:
    result = np.asarray(
        lightgbm.Booster(model_str=forest.tobytes().decode()).predict(table), dtype=np.float32
    )
    return np.stack([1 - result, result], axis=1) if result.ndim == 1 else result
