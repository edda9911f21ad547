import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from headstart import InputError, NodeClassifier, NodeRegressor, read_graph
from headstart.supervised.numbers import Numbers

RNG = np.random.default_rng(0)
RIDGE = {"space": "ridge", "config": {"model": "stacked-ridge"}}


def graph_of(cells, name="value", **options):
    nodes = pd.DataFrame({"id": [f"n{row}" for row in range(len(cells))], name: cells})
    return read_graph(pd.DataFrame({"source": ["n0"], "target": ["n1"]}), nodes=nodes, label=name, **options)


def hidden_fit(edges, nodes, truth, **options):
    """The table's rows for the 60% of the labels that the model was not given, with their truth."""
    hidden = np.random.default_rng(0).random(len(truth)) < 0.6
    graph = read_graph(edges, nodes=nodes.assign(topic=np.where(hidden, np.nan, truth)), label="topic")
    model = NodeRegressor(config=RIDGE, **options).fit(graph)
    return model, model.predictions().assign(truth=truth)[hidden]


@given(st.integers(0, 999))
def test_scores_equal_scikit_learns(seed):
    truth, predicted = np.random.default_rng(seed).exponential(size=(2, 30))
    expected = {
        "r2": metrics.r2_score(truth, predicted),
        "mae": metrics.mean_absolute_error(truth, predicted),
        "rmse": metrics.root_mean_squared_error(truth, predicted),
        "log-r2": metrics.r2_score(np.log1p(truth), np.log1p(predicted)),
    }
    assert {name: m.function(truth, predicted) for name, m in Numbers().metrics().items()} == pytest.approx(
        expected
    )


@given(st.integers(0, 999), st.sampled_from([1e-9, 1, -1, 1e12]), st.floats(0.1, 3), st.floats(0, 0.9))
def test_typical_labels_come_back_from_their_encoding_in_any_unit(seed, unit, spread, zeros):
    rng = np.random.default_rng(seed)
    labels = unit * rng.lognormal(0, spread, 200) * (rng.random(200) >= zeros)
    target = Numbers().learn(labels)
    encoded = target.encode(labels)
    assert (encoded.mean(), encoded.std()) == pytest.approx((0, 1), abs=1e-3)
    assert np.isclose(target.decide(encoded), labels, rtol=1e-3, atol=1e-5 * abs(unit)).mean() > 0.98
    assert len(np.unique(target.strata(labels))) > 1


@pytest.mark.parametrize("sign", [1, -1])
def test_no_prediction_has_a_sign_that_no_label_has(sign):
    for labels in RNG.lognormal(0, 2, 500), RNG.uniform(0, 1, 500):
        assert (sign * Numbers().learn(sign * labels).decide(np.array([[-50.0], [50.0]])) >= 0).all()


def test_an_interval_widens_only_if_the_refit_moves_far():
    target, before = Numbers(radius=2), np.zeros((10, 1))
    assert [
        target.carried(before, before + move, wary=False).radius for move in (1, 7**0.5)
    ] == pytest.approx([2, 3])


def test_dates_are_neither_classes_nor_numbers():
    with pytest.raises(InputError, match="dates or times"):
        graph_of([f"5:{minute:02}:00" for minute in range(60)] * 5)


def test_the_radius_is_the_conformal_quantile_by_hand():
    # Of 19 errors, the 90% quantile is the ceil(0.9 * 20) = 18th.
    target, errors = Numbers(), np.arange(1.0, 20)
    tuned = target.tuned(target.metrics()["mae"], errors * np.resize([1, -1], 19), np.zeros((19, 1)))
    assert [x.tolist() for x in tuned.columns(np.array([[5.0]])).values()] == [[5], [-13], [23]]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("age", RNG.integers(18, 70, 600), "number"),
        ("week", RNG.integers(1, 53, 600), "number"),
        ("y", RNG.poisson(20, 600), "number"),
        ("price", [f"${x:,.2f}" for x in RNG.exponential(900, 50)], "number"),
        ("weight", [f"{x} kg" for x in RNG.integers(50, 99, 200)], "number"),
        ("rating", RNG.integers(2, 11, 200) / 2, "number"),
        ("stars", RNG.integers(1, 6, 200), "category"),
        ("label", RNG.integers(40, size=600), "category"),
        ("zip_code", 10_000 + 7 * RNG.integers(40, size=600), "category"),
        ("y", np.repeat(np.arange(30), RNG.integers(5, 200, 30)), "category"),
        ("age", pd.Categorical(RNG.integers(18, 70, 600)), "category"),
    ],
)
def test_many_numbers_are_a_quantity_unless_they_are_codes(name, cells, kind):
    assert graph_of(cells, name).target.kind == kind


def test_a_declaration_or_the_estimator_settles_it():
    stars, ages = RNG.integers(1, 6, 200), RNG.integers(18, 70, 600)
    assert "column={'value': 'category'}" in " ".join(graph_of(ages).reading.notes)
    assert graph_of(ages, column={"value": "category"}).target.width == 52
    assert graph_of(stars, column={"value": "number"}).labels.tolist() == stars.tolist()
    assert NodeRegressor(time=1e-3).fit(graph_of(stars)).summary_["metric"] == "r2"
    assert len(NodeClassifier(time=1e-3).fit(graph_of(ages)).classes_) == 52


def test_minus_one_is_no_label_only_where_it_stands_apart():
    counts, degrees = RNG.integers(60, size=200), RNG.integers(-1, 40, 400)
    assert graph_of([*counts, *[-1] * 50]).labelled.sum() == 200
    assert graph_of(degrees).labelled.all()
    assert graph_of([*counts, *[-1] * 50], column={"value": "number"}).labelled.all()
    assert "missing=-999" in graph_of([*counts, *[-999] * 50]).reading.warnings[0]
    assert "missing=9999" in graph_of([*counts, *[9999] * 9]).reading.warnings[0]
    edges = pd.DataFrame({"source": [0], "target": [1]})
    assert read_graph(edges, labels=degrees - 5).labelled.all()
    assert read_graph(edges, labels=np.append(degrees, np.nan)).labelled.sum() == len(degrees)


@pytest.mark.parametrize(
    ("cells", "message"),
    [([*np.arange(50.5), "twelve"], "row 52.*'twelve' is not a number"), ([3] * 9, "every label is 3")],
)
def test_bad_labels_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        graph_of(list(map(str, cells)), column={"value": "number"})


@pytest.mark.parametrize("skewed", [False, True])
def test_intervals_cover_nine_in_ten(labelled_as, skewed):
    edges, nodes, truth = labelled_as("number", (1000, 1000, 1000))
    truth = np.exp((truth - 50) / 4 + 2 * nodes["f5"]) if skewed else truth
    model, table = hidden_fit(edges, nodes, truth)
    assert table["truth"].between(table["lower"], table["upper"]).mean() == pytest.approx(0.9, abs=0.04)
    assert (model.summary_["winner"]["logarithm"], model.summary_["metric"]) == (
        skewed,
        "log-r2" if skewed else "r2",
    )
    assert metrics.r2_score(*np.log(table[["truth", "prediction"]].to_numpy().T)) > 0.8


def test_a_squared_error_gets_the_mean_of_a_skewed_label(labelled_as):
    edges, nodes, _ = labelled_as("number", (1000, 1000, 1000))
    truth = np.exp(0.7 * nodes["f5"] + np.random.default_rng(1).normal(size=3000))
    typical, mean = (hidden_fit(edges, nodes, truth, metric=name)[1] for name in ("mae", "rmse"))
    assert typical["prediction"].sum() / typical["truth"].sum() == pytest.approx(np.exp(-0.5), abs=0.1)
    assert mean["prediction"].sum() / mean["truth"].sum() == pytest.approx(1, abs=0.15)


def test_one_slip_of_the_pen_does_not_spoil_the_model(labelled_as):
    edges, nodes, truth = labelled_as("number", (300, 300, 300))
    slipped = truth.copy()
    slipped[np.argmax(np.random.default_rng(0).random(len(truth)) >= 0.6)] *= 1000
    table = hidden_fit(edges, nodes, slipped)[1]
    assert metrics.r2_score(table["truth"], table["prediction"]) > 0.75


def test_residuals_are_propagated_along_edges():
    """Along a path, the label is a feature that is noise, plus a slow wave that no feature shows."""
    count, rng = 3000, np.random.default_rng(0)
    edges = pd.DataFrame({"source": np.arange(count - 1), "target": np.arange(1, count)})
    nodes = pd.DataFrame({"id": np.arange(count), "x": rng.normal(size=count)})
    table = hidden_fit(edges, nodes, 2 * nodes["x"] + 2 * np.sin(np.arange(count) / 8))[1]
    assert metrics.r2_score(table["truth"], table["prediction"]) > 0.9  # The feature alone gives 2 / 3.
