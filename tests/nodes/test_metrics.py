import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn import metrics

from headstart.supervised.metrics import METRICS, Metric


@given(st.integers(2, 4), st.integers(0, 999))
def test_scores_equal_scikit_learns_with_ties(classes, seed):
    rng = np.random.default_rng(seed)
    labels = np.append(np.arange(classes), rng.integers(classes, size=30))
    votes = rng.integers(1, 4, size=(len(labels), classes))
    probabilities, positive = votes / votes.sum(axis=1, keepdims=True), 1 if classes == 2 else None
    ranked = (labels, probabilities[:, 1]) if classes == 2 else (np.eye(classes)[labels], probabilities)
    expected = {
        "accuracy": metrics.accuracy_score(labels, probabilities.argmax(axis=1)),
        "macro-f1": metrics.f1_score(labels, probabilities.argmax(axis=1), average="macro"),
        "roc-auc": metrics.roc_auc_score(*ranked),
        "average-precision": metrics.average_precision_score(*ranked),
    }
    assert {name: Metric(name, positive).score(labels, probabilities) for name in METRICS} == pytest.approx(
        expected
    )


@given(st.integers(0, 1), st.integers(0, 999))
def test_no_threshold_has_a_better_macro_f1_than_the_chosen_one(positive, seed):
    rng = np.random.default_rng(seed)
    labels, chance = np.append([0, 1], rng.integers(2, size=20)), rng.random(22).round(1)
    probabilities, metric = np.stack([1 - chance, chance], axis=1), Metric("macro-f1", positive)
    others = [metric.score(labels, probabilities, cut) for cut in np.unique(probabilities[:, positive])[:-1]]
    assert metric.validate(labels, probabilities) == pytest.approx(max(others))


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([60, 40], Metric("accuracy", 1)),
        ([10, 990], Metric("average-precision", 0)),
        ([780, 220], Metric("macro-f1", 1)),
        ([300, 200, 20], Metric("accuracy")),
        ([400, 300, 4], Metric("macro-f1")),
        ([400, 300, 1], Metric("accuracy")),
        ([900, 50, 50], Metric("macro-f1")),
    ],
)
def test_the_default_metric_fits_the_class_sizes(counts, expected):
    assert Metric.choose(None, np.array(counts)) == expected


def test_a_carried_threshold_flags_as_many_nodes():
    metric, chances = Metric("average-precision", 1), np.linspace(0, 1, 101)
    before, after = (np.stack([1 - p, p], axis=1) for p in (chances, chances**3))
    assert metric.decide(after, metric.carry(0.805, before, after)).sum() == 20


def test_a_ranking_of_one_class_is_undefined():
    assert math.isnan(Metric("roc-auc", 1).score(np.zeros(3, dtype=int), np.full((3, 2), 0.5)))


@pytest.mark.parametrize(("right", "nodes"), [(8, 8), (0, 5), (810, 1000)])
def test_the_interval_of_accuracy_is_wilsons(right, nodes):
    expected = stats.binomtest(right, nodes).proportion_ci(method="wilson")
    assert Metric("accuracy").interval(right / nodes, np.zeros(nodes, dtype=int)) == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("shares", [(0.9, 0.1), (0.7, 0.2, 0.1)])
def test_intervals_cover_the_true_score(name, shares):
    rng, metric = np.random.default_rng(0), Metric(name, 1 if len(shares) == 2 else None)

    def draw(size):
        labels = rng.choice(len(shares), size, p=shares)
        logits = rng.normal(size=(size, len(shares))) + 2 * np.eye(len(shares))[labels]
        return metric.score(labels, special.softmax(logits, axis=1)), labels

    truth, _ = draw(100_000)
    intervals = np.array([metric.interval(*draw(200)) for _ in range(400)])
    assert np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])) >= 0.92
    assert np.mean(intervals[:, 1] - intervals[:, 0]) < 0.4
