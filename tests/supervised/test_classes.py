import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn import metrics

from headstart.supervised.classes import Classes

METRICS = list(Classes().metrics())


def classes_of(count, positive=1, threshold=None):
    return Classes(tuple("abcd"[:count]), positive=positive if count == 2 else None, threshold=threshold)


def score(target, name, labels, probabilities):
    return target.metrics()[name].score(target, labels, probabilities)


@given(st.integers(2, 4), st.integers(0, 999))
def test_scores_equal_scikit_learns_with_ties(classes, seed):
    rng = np.random.default_rng(seed)
    labels = np.append(np.arange(classes), rng.integers(classes, size=30))
    votes = rng.integers(1, 4, size=(len(labels), classes))
    probabilities = votes / votes.sum(axis=1, keepdims=True)
    ranked = (labels, probabilities[:, 1]) if classes == 2 else (np.eye(classes)[labels], probabilities)
    expected = {
        "accuracy": metrics.accuracy_score(labels, probabilities.argmax(axis=1)),
        "macro-f1": metrics.f1_score(labels, probabilities.argmax(axis=1), average="macro"),
        "roc-auc": metrics.roc_auc_score(*ranked),
        "average-precision": metrics.average_precision_score(*ranked),
        "log-loss": metrics.log_loss(labels, probabilities),
    }
    found = {name: score(classes_of(classes), name, labels, probabilities) for name in METRICS}
    assert found == pytest.approx(expected)


@given(st.integers(0, 1), st.integers(0, 999))
def test_no_threshold_has_a_better_macro_f1_than_the_chosen_one(positive, seed):
    rng = np.random.default_rng(seed)
    labels, chance = np.append([0, 1], rng.integers(2, size=20)), rng.random(22).round(1)
    probabilities, target = np.stack([1 - chance, chance], axis=1), classes_of(2, positive)
    cuts = np.unique(probabilities[:, positive])[:-1]
    others = [score(classes_of(2, positive, cut), "macro-f1", labels, probabilities) for cut in cuts]
    assert target.metrics()["macro-f1"].gain(target, labels, probabilities) == pytest.approx(max(others))


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([60, 40], ("accuracy", 1)),
        ([10, 990], ("average-precision", 0)),
        ([780, 220], ("macro-f1", 1)),
        ([300, 200, 20], ("accuracy", None)),
        ([400, 300, 4], ("macro-f1", None)),
        ([400, 300, 1], ("accuracy", None)),
        ([900, 50, 50], ("macro-f1", None)),
    ],
)
def test_the_default_metric_fits_the_class_sizes(counts, expected):
    labels = np.repeat(np.arange(len(counts)), counts)
    target = classes_of(len(counts)).learn(labels)
    assert (target.default_metric(labels), target.positive) == expected


def test_a_carried_threshold_flags_as_many_nodes():
    chances = np.linspace(0, 1, 101)
    before, after = (np.stack([1 - p, p], axis=1) for p in (chances, chances**3))
    assert classes_of(2, threshold=0.805).carried(before, after, wary=False).decide(after).sum() == 20


def test_a_ranking_of_one_class_is_undefined():
    assert math.isnan(score(classes_of(2), "roc-auc", np.zeros(3, dtype=int), np.full((3, 2), 0.5)))


@pytest.mark.parametrize(("right", "nodes"), [(8, 8), (0, 5), (810, 1000)])
def test_the_interval_of_accuracy_is_wilsons(right, nodes):
    expected = stats.binomtest(right, nodes).proportion_ci(method="wilson")
    target, probabilities = classes_of(2), np.eye(2)[(np.arange(nodes) >= right).astype(int)]
    interval = target.metrics()["accuracy"].interval(target, np.zeros(nodes, dtype=int), probabilities)
    assert interval == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("shares", [(0.9, 0.1), (0.7, 0.2, 0.1)])
def test_intervals_cover_the_true_score(name, shares):
    rng, target = np.random.default_rng(0), classes_of(len(shares))

    def draw(size):
        labels = rng.choice(len(shares), size, p=shares)
        logits = rng.normal(size=(size, len(shares))) + 2 * np.eye(len(shares))[labels]
        return labels, special.softmax(logits, axis=1)

    truth = score(target, name, *draw(100_000))
    intervals = np.array([target.metrics()[name].interval(target, *draw(200)) for _ in range(400)])
    assert np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])) >= 0.92
    assert np.mean(intervals[:, 1] - intervals[:, 0]) < 0.4
