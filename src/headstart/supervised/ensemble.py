"""The final model: a stack over the out-of-fold predictions of the candidates that add to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from headstart.supervised.cross_fit import Trained
from headstart.supervised.designs import Design
from headstart.supervised.family import Input
from headstart.supervised.pooling import Calibration, Pool, pooled
from headstart.supervised.problem import Problem
from headstart.supervised.target import Target


@dataclass(frozen=True, eq=False)
class Candidate:
    """A trained design.

    Attributes:
        labels: Those that it was trained on.
        gain, best_step: On validation.
        trial: The number of the trial that it comes from, or None for a simple model.
        cost: The seconds that its training took.
    """

    design: Design
    model: Trained
    labels: np.ndarray
    gain: float
    best_step: int
    trial: int | None = None
    refitted: bool = False
    cost: float = 0.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Ensemble:
    """Members with `shares` that sum to 1.

    Attributes:
        validation: Predictions for the validation examples, each by a stack that did not learn from it.
        spares: The best portable candidate, and one that is exportable, unless the members have such a one.
    """

    members: tuple[Candidate, ...]
    shares: tuple[float, ...]
    calibration: Calibration
    validation: np.ndarray
    spares: tuple[Candidate, ...] = ()

    @classmethod
    def select(cls, problem: Problem, candidates: Sequence[Candidate], *, wary: bool = False) -> Self:
        """Starting from the first candidate, add those that clearly lower the loss.

        The loss is far less noisy than the metric. But if by that the result is over a standard error behind
        the first candidate, that stands alone. To be `wary` of validation examples that lie in a few
        regions, it allows twice the error.
        """
        metric, validation = problem.metric, problem.validation
        predictions = [each.model.validation for each in candidates]
        pool = Pool.select(validation, predictions, calibrated=_is_calibrated(candidates[0], wary=wary))
        ensemble = cls._from_pool(pool, candidates)
        leader = candidates[0]
        led = leader.model.validation
        lowest = min(metric.sign * end for end in metric.interval(problem.tuned(led), validation.labels, led))
        error = np.nan_to_num(leader.gain - lowest) / (1 if wary else 2)
        if validation.gain(ensemble.validation) >= leader.gain - error:
            return ensemble
        return cls.of_recipe(problem, [leader], [1.0], wary=wary)

    @classmethod
    def of_recipe(
        cls, problem: Problem, members: Sequence[Candidate], shares: Sequence[float], *, wary: bool = False
    ) -> Self:
        """With the given shares, so that only the calibration is learnt."""
        joined = pooled(problem.target, [each.model.validation for each in members], shares, Calibration())
        calibrated = len(members) == 1 and _is_calibrated(members[0], wary=wary)
        pool = Pool.select(problem.validation, [joined], calibrated=calibrated)
        return replace(cls._from_pool(pool, members), members=tuple(members), shares=tuple(shares))

    @classmethod
    def _from_pool(cls, pool: Pool, candidates: Sequence[Candidate]) -> Self:
        shares = pool.shares
        return cls(
            members=tuple(candidates[position] for position in shares),
            shares=tuple(shares.values()),
            calibration=pool.calibration,
            validation=pool.out_of_fold(),
        )

    def with_spares(self, candidates: Iterable[Candidate]) -> Self:
        """A model that takes no features gets none, because it is given none to predict from."""
        designs = [member.design for member in self.members]
        if not any(Input.FEATURES in each.inputs for each in designs):
            return self
        portable = sorted((each for each in candidates if each.design.portable), key=lambda each: -each.gain)
        is_portable = all(each.portable for each in designs)
        spares = [each for each in portable[:1] if not (is_portable or each.design in designs)]
        if not any(each.design.family.exportable for each in (*self.members, *spares)):
            spares += [each for each in portable if each.design.family.exportable][:1]
        return replace(self, spares=tuple(spares))

    def predictions(self, target: Target, each: Sequence[np.ndarray] | None = None) -> np.ndarray:
        """For all examples, from the members' own predictions unless others are given."""
        each = each or [member.model.predictions for member in self.members]
        return pooled(target, each, self.shares, self.calibration)

    @property
    def refitted(self) -> bool:
        return any(member.refitted for member in self.members)


def _is_calibrated(candidate: Candidate, *, wary: bool) -> bool:
    """A model in closed form has been, on all its labels. That holds unless validation is unlike those."""
    return candidate.design.family.closed_form and not wary
