"""The models in closed form, beyond the contract that every family keeps."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from headstart import NodeClassifier, read_graph
from headstart.graphs.catalogue import STACKED_RIDGES
from headstart.graphs.footprint import Footprint
from headstart.graphs.models import channels, second_stage
from headstart.graphs.models.boosted import aggregates
from headstart.supervised.cross_fit import cross_fit, refit
from headstart.supervised.learner import TrainBudget
from headstart.supervised.least_squares import regress, solve_directly, solve_iteratively
from headstart.supervised.targets import TARGETS

FULL = STACKED_RIDGES[384, 6][-1]


def by_scikit_learn(x, y, fold_of, fold, penalty):
    """Departures from the mean label of the other folds, with the columns centred on all rows."""
    seen, x = fold_of != fold, x - x.mean(axis=0)
    model = Ridge(alpha=penalty * seen.mean(), fit_intercept=False).fit(
        x[seen], y[seen] - y[seen].mean(axis=0)
    )
    return model.predict(x).reshape(y.shape)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(12, 80), st.integers(1, 30), st.integers(1, 3), st.integers(0, 99))
def test_each_fold_equals_a_fit_without_it(rows, columns, outputs, seed):
    rng = np.random.default_rng(seed)
    x, y = (rng.normal(1, 1, (rows, width)).astype(np.float32) for width in (columns, outputs))
    fold_of = np.arange(rows) % 4
    coefficients, penalty = solve_directly(x, y, fold_of, np.eye(columns, dtype=np.float32), [3.0, 30.0])
    for fold, found in enumerate(regress(x, coefficients)):
        assert found == pytest.approx(by_scikit_learn(x, y, fold_of, fold, penalty), abs=5e-3)


@pytest.mark.parametrize("density", [0.02, 0.3])
def test_conjugate_gradients_come_close_to_that(density):
    rng = np.random.default_rng(0)
    x = (
        sparse.random_array((200, 500), density=density, rng=rng, dtype=np.float32).tocsr()
        / (170 * density) ** 0.5
    )
    y, fold_of = rng.normal(size=(200, 2)).astype(np.float32), np.arange(200) % 4
    for fold, found in enumerate(regress(x, solve_iteratively(x, y, fold_of))):
        expected = by_scikit_learn(x.toarray(), y, fold_of, fold, 1.0)
        assert np.linalg.norm(found - expected) < 0.07 * np.linalg.norm(expected)


def test_the_penalty_follows_the_noise():
    rng = np.random.default_rng(0)
    x, fold_of, norm = (
        rng.normal(size=(60, 20)).astype(np.float32),
        np.arange(60) % 4,
        np.eye(20, dtype=np.float32),
    )
    chosen = [solve_directly(x, y, fold_of, norm, [0.1, 100])[1] for y in (x[:, :1], x[::-1, :1])]
    assert chosen == [0.1, 100]


def test_with_every_labelled_point_as_a_landmark_it_is_kernel_ridge_regression():
    rng = np.random.default_rng(0)
    points = rng.normal(0, 0.4, (3000, 3)).astype(np.float32)
    y, kernel = np.sin(3 * points[:150, :1]), channels.Kernel(points, points[:150])
    coefficients, _ = solve_directly(kernel[:150], y, np.full(150, -1), channels.norm(points[:150]), [0.3])
    similarities = np.exp(-np.sqrt(cdist(points, points[:150], "sqeuclidean") + 1e-3))
    assert kernel[:] == pytest.approx(similarities, abs=1e-4)
    expected = KernelRidge(alpha=0.3, kernel="precomputed").fit(similarities[:150], y - y.mean())
    assert regress(kernel, coefficients)[0] == pytest.approx(expected.predict(similarities), abs=0.05)


@pytest.fixture
def path(prepare):
    """Six nodes in a row, of which the first and the third have known numbers."""
    count = 40
    edges = pd.DataFrame({"source": np.arange(5), "target": np.arange(1, 6)})
    nodes = pd.DataFrame(
        {"id": np.arange(count), "x": np.arange(count) % 7 / 2, "topic": np.arange(count) / 3}
    )
    _, problem = prepare(edges, nodes)
    labels = np.full(count, np.nan)
    labels[[0, 2]] = problem.target.center + problem.target.scale * np.array([1, -1])
    return problem.knowing(labels)


def test_the_second_stage_by_hand(path):
    predictions, rows = np.full((40, 1), 0.5, np.float32), np.array([1, 3, 4])
    (nearby,) = second_stage.labels(path, 0, rows)
    assert nearby[:, 0] == pytest.approx([0, -1 / 1.5, 0], abs=1e-6)
    near, far = second_stage.beliefs(path, predictions, 2, rows)
    assert near[:, 0] == pytest.approx([0, -0.25, 0.5], abs=1e-6)
    assert far[:, 0] == pytest.approx([0.5, 0.5, 0.125], abs=1e-6)
    (errors,) = second_stage.residuals(path, predictions, 0, rows)
    assert errors[:, 0] == pytest.approx([(0.5 - 1.5) / 2.5, -1.5 / 1.5, 0], abs=1e-6)


def test_the_trees_aggregates_by_hand(path):
    values = np.zeros((40, 1), np.float32)
    values[:6, 0] = 3, 1, -5, 1, 2, 9
    least, greatest, spread = (each[[0, 1, 2, 30], 0].tolist() for each in aggregates(path, values))
    assert (least, greatest, spread) == ([1, -5, 1, 0], [1, 3, 1, 0], [0, 4, 0, 0])


@pytest.mark.parametrize("kind", TARGETS)
def test_labels_that_are_noise_are_not_predicted_out_of_fold(labelled_as, prepare, kind):
    """A label that came back to its own node, over the edges or through a kernel, would be."""
    _, problem = prepare(*labelled_as(kind, (300, 300, 300))[:2])
    rows, labels = np.flatnonzero(problem.fold_of >= 0), problem.labels.copy()
    labels[rows] = np.random.default_rng(0).permutation(labels[rows])
    predictions = cross_fit(FULL, replace(problem, labels=labels), TrainBudget())[0].predictions[rows]
    encoded = problem.target.encode(labels[rows])
    assert np.mean((predictions - encoded) ** 2) > 0.99 * encoded.var(axis=0).mean()


def test_the_signals_of_a_fold_know_nothing_of_its_labels(communities, prepare):
    _, problem = prepare(*communities()[:2])
    rows, learner = np.flatnonzero(problem.fold_of >= 0), FULL.learner()
    fold_of, changed, signals = problem.fold_of[rows], problem.labels.copy(), []
    changed[rows[fold_of == 2]] = np.roll(changed[rows[fold_of == 2]], 5)
    for labels in problem.labels, changed:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("headstart.graphs.models.regressions.PENALTIES", [0.3])
            patch.setattr(
                "headstart.supervised.stack.Stack.calibrated", lambda stack: (None, None, stack.signals)
            )
            signals.append(learner.fit(problem.knowing(labels), None, TrainBudget(folds=fold_of)).out_of_fold)
    assert signals[0][:, fold_of == 2] == pytest.approx(signals[1][:, fold_of == 2], abs=1e-4)
    assert signals[0][:, fold_of == 1] != pytest.approx(signals[1][:, fold_of == 1], abs=1e-2)


def test_a_quick_refit_keeps_the_stack_and_takes_in_the_new_labels(communities, prepare):
    graph, problem = prepare(*communities()[:2])
    model, new = cross_fit(FULL, problem, TrainBudget())[0], problem.fold_of < 0
    refitted = refit(FULL, problem, graph.labels, model.folds, TrainBudget())
    assert refitted.folds[0]["stack"].tolist() == model.folds[0]["stack"].tolist()
    before, after = (each.predictions[new, graph.labels[new]].mean() for each in (model, refitted))
    assert after > before


def test_one_label_of_each_class_is_enough(communities):
    edges, nodes, truth = communities(signal=3)
    rank = pd.Series(truth).groupby(truth).cumcount().to_numpy()
    nodes = nodes.assign(topic=truth, split=np.select([rank < 1, rank < 4], ["train", "val"], "test"))
    model = NodeClassifier(time=0.001).fit(read_graph(edges, nodes=nodes, label="topic"))
    assert model.summary_["test"]["score"] > 0.8


def test_confidence_is_close_to_accuracy(communities):
    found = []
    for seed in range(4):
        edges, nodes, truth = communities((1000,) * 3, signal=0.5, homophily=0.3, labelled=0.4, seed=seed)
        table = NodeClassifier(time=0.001).fit(read_graph(edges, nodes=nodes, label="topic")).predictions()
        blank = nodes["topic"].isna().to_numpy()
        found.append([table["confidence"][blank].mean(), np.mean((table["prediction"] == truth)[blank])])
    confidence, accuracy = np.mean(found, axis=0)
    assert 0.5 < accuracy < 0.9
    assert confidence == pytest.approx(accuracy, abs=0.03)


def test_less_time_gives_smaller_models(communities, prepare):
    footprint = Footprint.from_problem(prepare(*communities((1000, 1000))[:2])[1])
    each = map(footprint.simple_designs, (1e-6, 0.5, 100))
    sizes = [max(design.config.get("landmarks", 0) for design in designs) for designs in each]
    assert sizes == [0, 384, 1024]
