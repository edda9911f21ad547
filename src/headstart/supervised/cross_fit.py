"""The one owner of folds, their deadlines, out-of-fold predictions and refits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from headstart.knowledge.records import Status
from headstart.runs.folder import part
from headstart.runs.format_2 import trial_arrays
from headstart.search.jobs import shares
from headstart.supervised.designs import Design
from headstart.supervised.learner import Fitted, Learner, TrainBudget, View, Weights
from headstart.supervised.problem import Problem
from headstart.transfer.strategy import Measures


@dataclass(frozen=True, eq=False)
class Trained:
    """A design's model, which is the mean of one for each fold.

    Attributes:
        predictions: (m, k) for all examples. In closed form, those of its own examples are made out of fold.
        validation: For each fold's validation examples in turn, made without their labels.
    """

    folds: tuple[Weights, ...]
    predictions: np.ndarray
    validation: np.ndarray

    def arrays(self) -> dict[str, np.ndarray]:
        return pack_folds(self.folds, "weights/") | {
            "predictions": self.predictions,
            "validation": self.validation,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        arrays = arrays if "predictions" in arrays else trial_arrays(arrays)
        return cls(unpack_folds(arrays, "weights/"), arrays["predictions"], arrays["validation"])


def cross_fit(design: Design, problem: Problem, budget: TrainBudget) -> tuple[Trained, Measures]:
    """Fit each fold within its share of the time, and validate it."""
    if design.family.closed_form:
        return _in_closed_form(design.learner(), problem)
    learner, fits, views = design.learner(), list[Fitted](), []
    for (train, held_out), deadline in shares(problem.folds, budget.deadline):
        views.append(problem.knowing(problem.target.only(problem.labels, train)))
        own = replace(budget, deadline=deadline, seed=budget.seed + len(fits))
        fits.append(learner.fit(views[-1], problem.validating(held_out, problem.labels), own))
        _check_weights(fits[-1].weights)
    folds = tuple(fit.weights for fit in fits)
    predictions = predict(learner, folds, problem.knowing(problem.training_labels) if folds[1:] else views[0])

    def validated(fit: Fitted, view: View, rows: np.ndarray) -> np.ndarray:
        if fit.validation is not None:
            return fit.validation
        return (predict(learner, [fit.weights], view) if folds[1:] else predictions)[rows]

    validation = map(validated, fits, views, (rows for _, rows in problem.folds), strict=True)
    trained = Trained(folds, predictions, np.concatenate(list(validation)))
    measures = Measures(
        status=Status.TIMED_OUT if any(fit.timed_out for fit in fits) else Status.COMPLETE,
        score=problem.validation.gain(trained.validation),
        steps=max(fit.steps for fit in fits),
        best_step=max(fit.best_step for fit in fits),
        parameters=fits[0].parameters,
        hardware={"gpu": fits[0].gpu},
    )
    return trained, measures


def refit(
    design: Design, problem: Problem, labels: np.ndarray, folds: Sequence[Weights], budget: TrainBudget
) -> Trained:
    """A model of all these labels, from one that was best after `budget.steps` on fewer."""
    learner, view = design.learner(), problem.knowing(labels)
    own = problem.validating(view.known.rows, labels)
    goes_on = design.family.warm_start or design.family.closed_form
    starts: Sequence[Weights | None] = folds if goes_on else [None]
    refitted = tuple(
        learner.fit(view, own, replace(budget, deadline=deadline, start=start)).weights
        for start, deadline in shares(starts, budget.deadline)
    )
    return Trained(refitted, predict(learner, refitted, view), np.empty(0))


def predict(learner: Learner, folds: Sequence[Weights], view: View) -> np.ndarray:
    """The mean of the folds' predictions."""
    total = sum(np.asarray(learner.predict(weights, view), np.float32) for weights in folds)
    predictions, shape = np.asarray(total / len(folds)), (len(view.known.labels), view.known.target.width)
    if predictions.shape != shape:
        raise ValueError(f"predict gave an array of shape {predictions.shape}, and not {shape}")
    if not np.isfinite(predictions).all():
        raise FloatingPointError("training diverged")
    return predictions


def _in_closed_form(learner: Learner, problem: Problem) -> tuple[Trained, Measures]:
    view = problem.knowing(problem.folded_labels)
    rows = view.known.rows
    fit = learner.fit(view, problem.validation, TrainBudget(folds=problem.fold_of[rows]))
    _check_weights(fit.weights)
    predictions = predict(learner, [fit.weights], view)
    predictions[rows] = fit.out_of_fold
    trained = Trained((fit.weights,), predictions, predictions[problem.validation.rows])
    score = problem.validation.gain(trained.validation)
    return trained, Measures(
        status=Status.COMPLETE, score=score, steps=1, best_step=1, hardware={"gpu": None}
    )


def _check_weights(weights: Weights) -> None:
    for name, array in weights.items():
        if not (isinstance(name, str) and isinstance(array, np.ndarray) and array.dtype.kind in "biuf"):
            raise TypeError(
                f"the weight {name!r} is a {type(array).__name__}, and not a NumPy array of numbers"
            )


def pack_folds(folds: Sequence[Weights], prefix: str) -> dict[str, np.ndarray]:
    return {f"{prefix}{fold}/{name}": x for fold, weights in enumerate(folds) for name, x in weights.items()}


def unpack_folds(arrays: Mapping[str, np.ndarray], prefix: str) -> tuple[Weights, ...]:
    """A model without weights has one fold."""
    own = part(arrays, prefix)
    count = len({name.partition("/")[0] for name in own})
    return tuple(part(own, f"{fold}/") for fold in range(count or 1))
