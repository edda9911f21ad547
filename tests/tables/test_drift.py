"""Prediction compares its input with training, for graphs and for tables."""

import warnings

import numpy as np
import pandas as pd
import pytest

from headstart import AutoClusterer, InputError, NodeClassifier, load, read_graph
from headstart.graphs.reading import read_like
from headstart.tables.drift import reference_of

RNG = np.random.default_rng(0)
COUNT = 300
KINDS = RNG.integers(2, size=COUNT)
ROWS = pd.DataFrame(
    {
        "id": [f"n{row}" for row in range(COUNT)],
        "spend": RNG.lognormal(3 + KINDS, 1.0),
        "age": RNG.normal(30 + 20 * KINDS, 4),
        "plan": np.array(["basic", "gold"])[KINDS],
        "note": np.where(RNG.random(COUNT) < 0.4, np.nan, KINDS + RNG.normal(size=COUNT)),
    }
)
EDGES = pd.DataFrame(
    {"source": ROWS["id"], "target": np.roll(ROWS["id"], 1), "amount": RNG.uniform(1, 9, COUNT)}
)
LINEAR = {"space": "gnn", "config": {"model": "linear", "hops": 0}}


@pytest.fixture(scope="module", params=["graph", "table"])
def predict(request, tmp_path_factory):
    """A saved model's predictions for some rows."""
    folder = tmp_path_factory.mktemp("run")
    with warnings.catch_warnings(action="ignore"):
        if request.param == "table":
            AutoClusterer(time=0.01).fit(ROWS, out=folder)
            return load(folder).predictions
        NodeClassifier(config=LINEAR, store="none").fit(
            read_graph(EDGES, nodes=ROWS, labels=KINDS), out=folder
        )
    return lambda rows, edges=EDGES, **options: load(folder).predictions(edges, nodes=rows, **options)


def test_rows_like_the_fitted_ones_pass_without_a_word(predict):
    with warnings.catch_warnings(action="error"):
        assert "warning" not in predict(ROWS.assign(spend=RNG.lognormal(3 + KINDS, 0.9)))


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"spend": ROWS["spend"] * 100}, "'spend' is out of range"),
        ({"age": ROWS["age"] / 100}, "'age' is out of range"),
        ({"spend": ROWS["spend"] / 100}, "'spend' is out of range"),
        ({"age": 0}, "'age' is zero"),
        ({"age": np.nan}, "'age' is blank"),
        ({"note": np.nan}, "'note' is blank"),
        ({"plan": "tier " + ROWS["plan"]}, "'plan' is unseen"),
    ],
)
def test_a_column_that_changed_as_a_whole_is_refused_unless_forced(predict, change, told):
    with pytest.raises(InputError, match=f"{told}.*force=True"):
        predict(ROWS.assign(**change))
    with pytest.warns(UserWarning, match=told):
        assert (predict(ROWS.assign(**change), force=True)["warning"] != "").mean() > 0.5


def test_a_few_odd_rows_are_marked(predict):
    rows = ROWS.copy()
    rows.loc[3, ["age", "plan"]] = 400, "iron"
    rows.loc[7, "spend"] = np.nan
    with pytest.warns(UserWarning, match="in 1 of 300 rows") as caught:
        marks = predict(rows)["warning"]
    assert marks[marks != ""].to_dict() == {3: "age out of range; plan unseen", 7: "spend blank"}
    assert len(caught) == 3


@pytest.mark.parametrize("predict", ["graph"], indirect=True)
def test_an_odd_edge_marks_its_ends(predict):
    edges = EDGES.assign(amount=EDGES["amount"].mask(EDGES.index == 5, 900))
    with pytest.warns(UserWarning, match="'amount .edges.' is out of range"):
        assert np.flatnonzero(predict(ROWS, edges)["warning"] != "").tolist() == [4, 5]


@pytest.mark.parametrize("predict", ["table"], indirect=True)
def test_a_single_odd_row_is_still_predicted(predict):
    with pytest.warns(UserWarning, match="'plan' is unseen"):
        assert predict(ROWS[:1].assign(plan="iron"))["warning"].tolist() == ["plan unseen"]


def test_a_column_that_was_nearly_always_blank_may_be_so_in_all_new_rows():
    rare = np.where(np.arange(COUNT) < 2, "yes please", None)
    with warnings.catch_warnings(action="ignore"):
        model = AutoClusterer(time=0.01).fit(ROWS.assign(rare=rare))
    assert "warning" not in model.predictions(ROWS.assign(rare=None))


def test_a_code_just_outside_a_wide_range_is_marked_since_it_repeats(predict):
    with pytest.warns(UserWarning, match="'spend' is out of range in 30 of"):
        marks = predict(ROWS.assign(spend=ROWS["spend"].mask(ROWS.index < 30, -9)))["warning"]
    assert np.flatnonzero(marks != "").tolist() == list(range(30))


def test_a_column_that_is_mostly_zero_shows_its_unit_in_the_other_rows():
    amounts = np.where(np.arange(1000) % 10, 0, np.random.default_rng(0).uniform(10, 90, 1000))
    (fault,) = reference_of(amounts).faults("refund", amounts / 100)
    assert (fault.way, fault.share, fault.extent) == ("out of range", 0.1, 1)
    assert not list(reference_of(amounts).faults("refund", amounts[::-1]))


@pytest.mark.parametrize("predict", ["graph"], indirect=True)
def test_sums_over_edges_need_a_period_as_long(predict):
    with pytest.raises(InputError, match=r"'edges per node' is out of range.* is 8 and was 2 in training"):
        predict(ROWS, pd.concat([EDGES] * 4))


@pytest.mark.parametrize("predict", ["graph"], indirect=True)
def test_nodes_without_a_row_are_marked(predict):
    with pytest.warns(UserWarning, match="with no row|'row of features' is blank in 20 of 300"):
        assert (predict(ROWS[20:])["warning"] != "").tolist() == [False] * 280 + [True] * 20


def test_a_bag_of_words_is_compared_by_its_sums():
    words = (np.random.default_rng(0).random((COUNT, 200)) < 0.1).astype(np.float32)
    edges = pd.DataFrame({"source": range(COUNT), "target": np.roll(range(COUNT), 1)})
    layout = read_graph(edges, nodes=words, labels=KINDS).layout
    assert not read_like(layout, edges, nodes=words[::-1]).reading.faults
    (fault,) = read_like(layout, edges, nodes=words / words.sum(axis=1, keepdims=True)).reading.faults
    assert (fault.column, fault.extent) == ("sum of the features", 1)


def test_a_model_that_uses_edges_says_if_most_are_missing(communities):
    edges, nodes, _ = communities()
    config = {"space": "gnn", "config": {"model": "linear", "hops": 2}}
    model = NodeClassifier(config=config, store="none").fit(read_graph(edges, nodes=nodes, label="topic"))
    with pytest.warns(UserWarning, match="neighbours on average"):
        model.predict(edges[::5], nodes=nodes)


def test_small_values_within_the_range_are_named_and_only_another_unit_counts_towards_a_refusal():
    spend = np.random.default_rng(0).lognormal(5, 3, 2000)
    young, in_thousands = spend[(spend > 5) & (spend < 20)], spend / 100
    found = [next(reference_of(spend).faults("spend", values)) for values in (young, in_thousands)]
    assert [(fault.way, fault.share) for fault in found] == [("far smaller", 0), ("far smaller", 1)]
