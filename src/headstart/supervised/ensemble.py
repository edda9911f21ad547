"""The final model: a weighted mean of the predictions of the best candidates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from headstart.supervised.cross_fit import Trained
from headstart.supervised.designs import Design
from headstart.supervised.family import Input
from headstart.supervised.problem import Problem

_VOTES = 10
_MOST_MEMBERS = 5
_WARY_START = 3


@dataclass(frozen=True, eq=False)
class Candidate:
    """A trained design.

    Attributes:
        labels: Those that it was trained on.
        gain, best_step: On validation.
        trial: The number of the trial that it comes from, or None for a simple model, which has its `cost`.
    """

    design: Design
    model: Trained
    labels: np.ndarray
    gain: float
    best_step: int
    trial: int | None = None
    refitted: bool = False
    cost: float = 0.0


@dataclass(frozen=True)
class Ensemble:
    """`shares` sum to 1. `spare` is a portable candidate if no member is, and exportable if none is."""

    members: tuple[Candidate, ...]
    shares: tuple[float, ...]
    spare: Candidate | None = None

    @classmethod
    def select(cls, problem: Problem, candidates: Sequence[Candidate], *, wary: bool = False) -> Self:
        """Starting from the first candidate, add votes greedily while they help (Caruana et al. 2004).

        Votes follow the squared error, which for probabilities is the Brier score and is far less noisy than
        the metric. The first candidate stands alone if the result is then over a standard error behind it.

        To be `wary` of validation examples that lie in a few regions, it starts from the best few of those
        that they cannot tell from the first, and allows twice the error.
        """
        validation, leader, metric = problem.validation, candidates[0], problem.metric
        errors = np.array([(each.model.validation - validation.encoded).ravel() for each in candidates])
        products = errors @ errors.T

        def squared_error(votes: np.ndarray) -> float:
            too_many = np.count_nonzero(votes) > _MOST_MEMBERS
            return np.inf if too_many else votes @ products @ votes / votes.sum() ** 2

        led = leader.model.validation
        interval = metric.interval(problem.tuned(led), validation.labels, led)
        error = np.nan_to_num(leader.gain - min(metric.sign * end for end in interval)) / (1 if wary else 2)
        single, gains = np.eye(len(candidates)), np.array([candidate.gain for candidate in candidates])
        best = np.argsort(-gains, kind="stable")[:_WARY_START]
        path = [single[best[gains[best] >= leader.gain - error]].sum(axis=0) * 2 if wary else single[0]]
        for _ in range(_VOTES - 1):
            path.append(min(path[-1] + single, key=squared_error))
        votes = min(path, key=squared_error)
        order = np.argsort(-votes, kind="stable")[: np.count_nonzero(votes)]
        ensemble = cls(
            tuple(candidates[i] for i in order.tolist()), tuple((votes[order] / votes.sum()).tolist())
        )
        return (
            ensemble
            if validation.gain(ensemble.validation) >= leader.gain - error
            else cls((leader,), (1.0,))
        )

    def with_spare(self, candidates: Iterable[Candidate]) -> Self:
        """A model that takes no features gets none, because it is given none to predict from."""
        designs = [member.design for member in self.members]
        if any(each.portable for each in designs) or not any(
            Input.FEATURES in each.inputs for each in designs
        ):
            return self
        exportable = any(each.family.exportable for each in designs)
        fit = [c for c in candidates if c.design.portable and (exportable or c.design.family.exportable)]
        return replace(self, spare=max(fit, key=lambda candidate: candidate.gain))

    @property
    def predictions(self) -> np.ndarray:
        return blend([member.model.predictions for member in self.members], self.shares)

    @property
    def validation(self) -> np.ndarray:
        return blend([member.model.validation for member in self.members], self.shares)

    @property
    def refitted(self) -> bool:
        return any(member.refitted for member in self.members)


def blend(predictions: Sequence[np.ndarray], shares: Sequence[float]) -> np.ndarray:
    return np.sum([share * each for share, each in zip(shares, predictions, strict=True)], axis=0)
