"""What a fit hands over for each example. No prediction rests on its own example's label."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from headstart.search.jobs import shares
from headstart.supervised.cross_fit import refit
from headstart.supervised.ensemble import Ensemble
from headstart.supervised.learner import TrainBudget
from headstart.supervised.parts import Part
from headstart.supervised.problem import Problem
from headstart.supervised.target import Target

FOLDS = 3


_PART_NAMES = np.array(["" if each is Part.NONE else each.name.lower() for each in Part], dtype=object)


@dataclass(frozen=True, eq=False)
class Predictions:
    """For m examples: the (m, k) `predictions`, the labels that are `decided`, and the target's `columns`."""

    target: Target
    predictions: np.ndarray
    decided: np.ndarray
    columns: dict[str, np.ndarray]

    @classmethod
    def decided_by(cls, target: Target, predictions: np.ndarray) -> Self:
        return cls(target, predictions, target.decide(predictions), target.columns(predictions))

    def overwrite(self, rows: np.ndarray, target: Target, predictions: np.ndarray) -> None:
        """Give some rows the predictions of another model, which has its own cut-offs."""
        self.predictions[rows], self.decided[rows] = predictions, target.decide(predictions)
        for name, column in target.columns(predictions).items():
            self.columns[name][rows] = column

    def take(self, rows: np.ndarray) -> Self:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, predictions=self.predictions[rows], decided=self.decided[rows], columns=columns)

    def table(self, ids: np.ndarray, parts: np.ndarray) -> dict[str, np.ndarray]:
        """The columns of `predictions.csv`."""
        first = {name: column for name, column in self.columns.items() if not name.startswith("p_")}
        return {"id": ids, **first, "split": _PART_NAMES[parts], **self.columns}


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Predictions for some training examples, with the blend of simple models that gave them."""

    rows: np.ndarray
    predictions: np.ndarray
    ensemble: Ensemble


def out_of_fold(problem: Problem, ensemble: Ensemble, leaders: np.ndarray, deadline: float) -> OutOfFold:
    """For the training examples that no fold validates. The members, simple models, are fitted anew.

    Examples with one leader are in one fold. Folds do not depend on the labels.
    """
    target = problem.target
    rows = np.setdiff1d(np.flatnonzero(target.is_known(problem.training_labels)), problem.validation.rows)
    groups, group_of = np.unique(leaders[rows], return_inverse=True)
    fold_of = np.random.default_rng(0).permutation(len(groups))[group_of] % FOLDS
    predictions = np.zeros((len(rows), target.width), dtype=np.float32)
    members = list(zip(ensemble.members, ensemble.shares, strict=True))
    fits = [(fold, *member) for fold in np.unique(fold_of) for member in members]
    for (fold, member, share), until in shares(fits, deadline):
        held_out, labels = rows[fold_of == fold], problem.labels.copy()
        labels[held_out] = target.blank(len(held_out))
        model = refit(member.design, problem, labels, (), TrainBudget(deadline=until, steps=member.best_step))
        predictions[fold_of == fold] += share * model.predictions[held_out]
    return OutOfFold(rows, predictions, ensemble)
