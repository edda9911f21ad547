"""What a kind of data, such as the nodes of a graph, hands to the fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from headstart.knowledge.records import Dataset
from headstart.knowledge.sources import Source
from headstart.supervised.designs import Design
from headstart.supervised.learner import View
from headstart.supervised.problem import Problem
from headstart.supervised.scoring import HeldOut


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """A problem, with what the fit must know beside it.

    Attributes:
        problem: What the search sees.
        test: The examples that give the final score.
        all_labels: What the model is refitted on once it is scored. None if the test examples are the user's.
        all_folds: Gives (m,) folds for those labels, unless random ones would be unlike the examples to come.
        whole_view: Makes the data with all that the split has hidden, if it has hidden any.
        applied_again: The delivered model will be applied in this process, for which time must be left.
        test_is_later: The problem has only the first examples. The test examples are in the whole view.
        wary: Validation examples lie in a few regions, far from the training labels.
        large: The data is too large for the default space.
        workers: How many suit this machine.
        simple: Gives the simple designs that fit in so many seconds.
        suits: Whether a design is worth proposing.
        dataset: Profiles the data, which is done while the workers start.
        may_leak: Whether an earlier run may have validated on this dataset's test examples.
    """

    problem: Problem
    test: HeldOut
    all_labels: np.ndarray | None
    all_folds: Callable[[], np.ndarray] | None
    whole_view: Callable[[], View] | None
    applied_again: bool
    test_is_later: bool
    wary: bool
    large: bool
    workers: int
    simple: Callable[[float], Sequence[Design]]
    suits: Callable[[Design], bool]
    dataset: Callable[[], Dataset]
    may_leak: Callable[[Source, Dataset], bool]

    @property
    def labelled(self) -> np.ndarray:
        """(m,) the examples whose labels train or test a model. The others are those to be predicted."""
        labelled = self.problem.target.is_known(
            self.problem.labels if self.all_labels is None else self.all_labels
        )
        labelled[self.test.rows] = True
        return labelled
