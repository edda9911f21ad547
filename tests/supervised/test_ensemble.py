"""The stack over models' predictions of the validation examples."""

import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression, Ridge

from headstart.graphs.catalogue import GNN, LINEAR_RIDGES
from headstart.supervised.classes import Classes
from headstart.supervised.contribution import Appraiser
from headstart.supervised.cross_fit import Trained
from headstart.supervised.designs import Design
from headstart.supervised.ensemble import Candidate, Ensemble
from headstart.supervised.numbers import Numbers
from headstart.supervised.pooling import Calibration, pooled
from headstart.supervised.problem import Problem
from headstart.supervised.stack import Stack
from headstart.supervised.tags import Tags

TWO = Classes(("a", "b"))
NETWORK, CLOSED = Design(GNN, GNN.canonical({})), LINEAR_RIDGES[0]


def problem_of(labels, target=TWO, metric="accuracy"):
    rows = np.arange(len(labels))
    return Problem(None, target, labels, ((rows, rows),), rows % 4, target.metrics()[metric])


def world(count, seed=0, clues=2):
    """Labels, and each clue's log odds. The clues are independent given the label."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=count)
    return labels, 1.2 * (0.6 * (2 * labels - 1) + rng.normal(size=(clues, count)))


def candidate(problem, log_odds, design=NETWORK):
    probabilities = special.expit(np.stack([-log_odds, log_odds], axis=1)).astype(np.float32)
    model = Trained((), probabilities, probabilities)
    return Candidate(design, model, problem.labels, problem.validation.gain(probabilities), 1)


def stack_of(target, signals, encoded, penalty, tail=np.inf):
    count = len(encoded)
    return Stack(
        target=target,
        start=np.zeros_like(encoded),
        signals=signals,
        encoded=encoded,
        fold_of=np.arange(count) % 4,
        telling=np.ones(count, bool),
        expected=np.zeros(len(signals)),
        penalties=np.full(len(signals), penalty),
        tail=tail,
    )


def test_for_one_tag_the_stack_is_scikit_learns_logistic_regression():
    labels, clues = world(300, clues=3)
    stack = stack_of(
        Tags(("a",), shares=[0.5]), np.float32(clues[..., None]), np.float32(labels[:, None]), 4.0
    )
    expected = LogisticRegression(C=1 / 4, fit_intercept=False, tol=1e-8).fit(clues.T, labels)
    assert stack.fit() == pytest.approx(expected.coef_[0], abs=2e-3)
    others = np.arange(300) % 4 != 1
    expected.fit(clues.T[others], labels[others])
    found = special.expit(stack.out_of_fold(stack.fit())[~others, 0])
    assert found == pytest.approx(expected.predict_proba(clues.T[~others])[:, 1], abs=2e-3)


def test_for_a_number_it_is_ridge_regression_with_a_penalty_that_follows_the_noise():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 3)).astype(np.float32)
    y = x @ np.float32([1, -2, 0]) + rng.normal(0, 0.5, 200).astype(np.float32)
    weights = stack_of(Numbers(), x.T[..., None], y[:, None], 40.0).fit()
    expected = Ridge(alpha=40 * np.mean((x @ weights - y) ** 2), fit_intercept=False).fit(x, y)
    assert weights == pytest.approx(expected.coef_, abs=0.01)


def test_a_faint_but_sure_signal_gets_its_weight():
    labels, clues = world(5000, clues=1)
    signals, encoded = np.float32(clues[..., None] / 30), np.float32(labels[:, None])
    weights = [
        stack_of(Tags(("a",), shares=[0.5]), signals, encoded, 35.0, tail).fit()[0] for tail in (np.inf, 0.4)
    ]
    assert (weights[0] < 3, weights[1]) == (True, pytest.approx(30, rel=0.1))


@pytest.mark.parametrize("target", [Classes(("a", "b", "c")), Tags("abc", shares=[0.1, 0.5, 0.7]), Numbers()])
def test_a_targets_derivative_is_that_of_its_link_and_unlink_undoes_that(target):
    scores, direction = np.random.default_rng(0).normal(size=(2, 20, target.width))
    predictions = target.link(scores)
    change = (target.link(scores + 1e-6 * direction) - predictions) / 1e-6
    assert target.derivative(predictions, direction[None])[0] == pytest.approx(change, abs=1e-4)
    assert target.link(target.unlink(predictions)) == pytest.approx(predictions, abs=1e-5)


def test_independent_clues_are_added_up_and_a_useless_one_is_left_out():
    labels, clues = world(5000)
    problem = problem_of(labels)
    first, second, useless = (candidate(problem, each) for each in (*clues, clues[0][::-1]))
    ensemble = Ensemble.select(problem, [first, useless, second])
    assert set(ensemble.members) == {first, second}
    assert ensemble.calibration.scale * np.array(ensemble.shares) == pytest.approx([1, 1], abs=0.1)
    assert problem.validation.gain(ensemble.validation) > first.gain + 0.05


def test_an_overconfident_model_is_calibrated():
    labels, clues = world(5000)
    problem = problem_of(labels)
    predictions = Ensemble.select(problem, [candidate(problem, 2.5 * clues[0])]).predictions(TWO)
    assert predictions[:, 1] == pytest.approx(special.expit(clues[0]), abs=0.03)


def test_a_leader_that_adds_nothing_leaves():
    labels, clues = world(5000)
    problem = problem_of(labels)
    weak, strong = candidate(problem, -clues[1][::-1] - clues[0]), candidate(problem, clues.sum(axis=0))
    assert Ensemble.select(problem, [weak, strong]).members == (strong,)


def test_a_few_dozen_labels_do_not_let_many_useless_models_spoil_a_good_one():
    losses = []
    for seed in range(30):
        labels, clues = world(2040, seed)
        noise = np.random.default_rng(seed).normal(size=(10, 2040))
        problem, everyone = problem_of(labels[:40]), problem_of(labels)
        offered = [candidate(problem, clues[0][:40], CLOSED), *(candidate(problem, x[:40]) for x in noise)]
        whole = dict(zip(offered, (candidate(everyone, x) for x in (clues[0], *noise)), strict=True))
        ensemble = Ensemble.select(problem, offered)
        predictions = ensemble.predictions(
            TWO, [whole[member].model.predictions for member in ensemble.members]
        )
        losses.append(whole[offered[0]].gain - everyone.validation.gain(predictions))
    assert np.mean(losses) < 0.02


def test_there_are_at_most_five_members():
    labels, clues = world(3000, clues=8)
    problem = problem_of(labels)
    assert len(Ensemble.select(problem, [candidate(problem, each) for each in clues]).members) == 5


def test_a_recipes_shares_stand():
    labels, clues = world(2000)
    problem = problem_of(labels)
    ensemble = Ensemble.of_recipe(problem, [candidate(problem, each) for each in clues], [0.9, 0.1])
    found = special.logit(ensemble.predictions(TWO)[:, 1])
    assert found == pytest.approx(ensemble.calibration.scale * (0.9 * clues[0] + 0.1 * clues[1]), abs=1e-3)


def test_pooling_by_hand():
    each = [np.array([[0.5, 0.5]]), np.array([[0.1, 0.9]])]
    assert pooled(TWO, each, [0.5, 0.5], Calibration()) == pytest.approx(np.array([[0.25, 0.75]]), abs=1e-4)
    assert pooled(TWO, each, [0.5, 0.5], None) == pytest.approx(np.array([[0.3, 0.7]]))


def test_a_contribution_to_a_number_is_the_gain_in_r2():
    first, second, noise = np.random.default_rng(0).normal(size=(3, 20_000, 1)).astype(np.float32)
    problem = problem_of((0.6 * first + 0.5 * second + 0.39**0.5 * noise)[:, 0], Numbers(), "r2")
    appraiser = Appraiser(problem, 0.6 * first)
    assert appraiser.contribution(0.6 * first + 0.5 * second) == pytest.approx(0.25, abs=0.01)
    assert appraiser.contribution(noise[::-1]) == pytest.approx(0, abs=1e-3)


def test_a_recipe_is_calibrated_whichever_member_comes_first():
    labels, clues = world(4000)
    problem = problem_of(labels)
    members = [candidate(problem, clues[0], CLOSED), candidate(problem, clues[1])]
    for order in members, members[::-1]:  # Independent log odds add up, so their mean must be doubled.
        assert Ensemble.of_recipe(problem, order, [0.5, 0.5]).calibration.scale == pytest.approx(2, abs=0.3)
