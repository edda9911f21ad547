"""The final model: a weighted mean of the probabilities of the best candidates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from headstart.supervised.designs import Design
from headstart.supervised.learner import NODE_WEIGHTS, Applied
from headstart.supervised.problem import Problem

_VOTES = 10
_MOST_MEMBERS = 5
_WARY_START = 3


@dataclass(frozen=True, eq=False)
class Candidate:
    """A trained design, its validation score, and the step at which it was best.

    `trial` is the number of the trial that it comes from, or None for a simple model, which has its `cost`.
    """

    design: Design
    model: Applied
    score: float
    best_step: int
    trial: int | None = None
    refitted: bool = False
    cost: float = 0.0

    @property
    def portable(self) -> bool:
        """Whether it also applies to a graph of wholly other nodes."""
        return not NODE_WEIGHTS & self.model.weights.keys()


@dataclass(frozen=True)
class Ensemble:
    """`shares` sum to 1. `spare` is a portable candidate, where no member is."""

    members: tuple[Candidate, ...]
    shares: tuple[float, ...]
    spare: Candidate | None = None

    @classmethod
    def select(cls, problem: Problem, candidates: Sequence[Candidate], *, wary: bool = False) -> Self:
        """Starting from the first candidate, add votes greedily while they help (Caruana et al. 2004).

        Votes follow the Brier score, which is far less noisy than the metric. The first candidate stands
        alone if the result is then more than a standard error behind it in the metric.

        To be `wary` of validation nodes that lie in a few regions, it starts from the best few of those
        that they cannot tell from the first, and allows twice the error.
        """
        labels, leader = problem.validation_labels, candidates[0]
        truth = labels[:, None] == np.arange(len(problem.classes))
        errors = np.array([(candidate.model.validation - truth).ravel() for candidate in candidates])
        products = errors @ errors.T

        def brier(votes: np.ndarray) -> float:
            return (
                votes @ products @ votes / votes.sum() ** 2
                if np.count_nonzero(votes) <= _MOST_MEMBERS
                else np.inf
            )

        single = np.eye(len(candidates))
        error = (leader.score - problem.metric.interval(leader.score, labels)[0]) / (1 if wary else 2)
        scores = np.array([candidate.score for candidate in candidates])
        best = np.argsort(-scores, kind="stable")[:_WARY_START]
        path = [single[best[scores[best] >= leader.score - error]].sum(axis=0) * 2 if wary else single[0]]
        for _ in range(_VOTES - 1):
            path.append(min(path[-1] + single, key=brier))
        votes = min(path, key=brier)
        order = np.argsort(-votes, kind="stable")[: np.count_nonzero(votes)]
        ensemble = cls(
            tuple(candidates[i] for i in order.tolist()), tuple((votes[order] / votes.sum()).tolist())
        )
        return (
            ensemble
            if problem.validate(ensemble.validation) >= leader.score - error
            else cls((leader,), (1.0,))
        )

    def with_spare(self, candidates: Iterable[Candidate]) -> Self:
        """Label propagation alone gets none, because it is given no features to predict from."""
        if any(m.portable for m in self.members) or all(m.design.spreads_labels for m in self.members):
            return self
        return replace(self, spare=max((c for c in candidates if c.portable), key=lambda c: c.score))

    @property
    def probabilities(self) -> np.ndarray:
        return blend([member.model.probabilities for member in self.members], self.shares)

    @property
    def validation(self) -> np.ndarray:
        return blend([member.model.validation for member in self.members], self.shares)


def blend(probabilities: Sequence[np.ndarray], shares: Sequence[float]) -> np.ndarray:
    return np.sum([share * each for share, each in zip(shares, probabilities, strict=True)], axis=0)
