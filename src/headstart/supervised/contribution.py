"""What a model adds to the stack. The unit is the loss of always predicting the mean label.

For a number that is a gain in R2. For classes and tags it is far less noisy than a gain in the metric.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from headstart.supervised.designs import Design
from headstart.supervised.ensemble import Candidate
from headstart.supervised.family import Input
from headstart.supervised.learner import Validation
from headstart.supervised.pooling import Pool
from headstart.supervised.problem import Problem
from headstart.supervised.target import Known
from headstart.transfer.contributions import FINDINGS


@dataclass(frozen=True, eq=False)
class Appraiser:
    """Measures against a model in closed form. `base` has its predictions of the validation examples."""

    problem: Problem
    base: np.ndarray
    calibrated: bool = True

    def contribution(self, predictions: np.ndarray) -> float:
        """Of a model with these predictions of the validation examples. It is never negative."""
        alone = self.beside(predictions)
        saved = alone.losses.mean() - alone.joined_by(1).losses.mean()
        return max(float(saved) / self._constant_loss(self.problem.validation), 0.0)

    def beside(self, predictions: np.ndarray) -> Pool:
        """The base alone, in a pool that the model with these predictions may join."""
        return Pool(self.problem.validation, [self.base, predictions], (0,), self.calibrated)

    @cached_property
    def noise(self) -> float:
        """The standard error of a contribution's root, which by Wilks's theorem is the same for all."""
        validation = self.problem.validation
        dispersion = validation.target.dispersion(self.base, validation.encoded)
        return float(np.sqrt(dispersion / (2 * len(validation.rows) * self._constant_loss(validation))))

    def explained(self, examples: Validation, predictions: np.ndarray) -> float:
        """The share of the constant prediction's loss that these predictions save."""
        target = examples.target
        loss = target.loss(target.unlink(predictions), examples.encoded).mean()
        return 1 - float(loss) / self._constant_loss(examples)

    def findings(self, simple: Sequence[Candidate]) -> dict[str, float]:
        """What the models in closed form explain out of fold, as far as there was time for them."""
        problem = self.problem
        rows = np.flatnonzero(problem.fold_of >= 0)
        examples = problem.validating(rows, problem.labels)
        return {
            _finding_of(each.design): self.explained(examples, each.model.predictions[rows])
            for each in simple
            if each.design.family.closed_form
        }

    def _constant_loss(self, examples: Validation) -> float:
        target, prior = examples.target, Known.from_labels(examples.target, self.problem.labels).prior
        scores = target.unlink(prior[None]).repeat(len(examples.rows), axis=0)
        return max(float(target.loss(scores, examples.encoded).mean()), 1e-9)


def _finding_of(design: Design) -> str:
    features, smoothing, kernels, everything = FINDINGS
    if Input.LABELS in design.inputs:
        return everything
    if not design.family.exportable:
        return kernels
    return smoothing if Input.EDGES in design.inputs else features
