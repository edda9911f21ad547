"""Prediction compares its input with training, for graphs and for tables."""

import warnings

import numpy as np
import pandas as pd
import pytest

from headstart import AutoClusterer, InputError, NodeClassifier, load, read_graph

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
        ({"age": np.nan}, "'age' is blank"),
        ({"note": np.nan}, "'note' is blank"),
        ({"plan": "tier " + ROWS["plan"]}, "'plan' is unseen"),
    ],
)
def test_a_column_that_changed_as_a_whole_is_refused_unless_forced(predict, change, told):
    with pytest.raises(InputError, match=f"{told}.*--force"):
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
