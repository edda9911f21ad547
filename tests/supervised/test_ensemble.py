import numpy as np
import pytest

from headstart.supervised.classes import Classes
from headstart.supervised.cross_fit import Trained
from headstart.supervised.ensemble import Candidate, Ensemble
from headstart.supervised.problem import Problem

NODES = np.arange(400)
TARGET = Classes(("a", "b"))
PROBLEM = Problem(
    None, TARGET, np.zeros(400, dtype=int), ((NODES, NODES),), NODES % 4, TARGET.metrics()["accuracy"]
)


def candidate(chances):
    """It gives the right class these chances."""
    probabilities = np.stack([chances, 1 - chances], axis=1)
    model = Trained((), probabilities, probabilities)
    return Candidate(None, model, PROBLEM.labels, PROBLEM.validation.gain(probabilities), 1)


def test_models_with_different_mistakes_are_averaged_and_a_useless_one_left_out():
    first, second = (candidate(np.where(turn == NODES % 4, 0.4, 0.9)) for turn in (0, 1))
    ensemble = Ensemble.select(PROBLEM, [first, candidate(np.full(400, 0.45)), second])
    assert (ensemble.members, ensemble.shares) == ((first, second), (0.5, 0.5))
    assert (first.gain, PROBLEM.validation.gain(ensemble.validation)) == (0.75, 1)


def test_the_leader_stands_alone_if_a_better_brier_score_costs_accuracy():
    timid, bold = candidate(np.full(400, 0.51)), candidate(np.where(NODES % 10, 1.0, 0.0))
    assert Ensemble.select(PROBLEM, [timid, bold]) == Ensemble((timid,), (1.0,))


def test_there_are_at_most_five_members():
    ensemble = Ensemble.select(
        PROBLEM, [candidate(np.where(turn == NODES % 8, 0.1, 0.9)) for turn in range(8)]
    )
    assert ensemble.shares == pytest.approx([0.2] * 5)
