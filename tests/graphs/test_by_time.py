"""`when`, `delay` and `group`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headstart import InputError, NodeClassifier, NodeRegressor, load, read_graph

START, COUNT, DAYS = pd.Timestamp("2025-01-01"), 600, 300
WHEN = {"when": ["seen", "time"], "label": "label"}
WORDS = np.array(["paid", "for", "the", "new", "old", "red", "van", "shop", "late"])


def on(days):
    return START + pd.to_timedelta((np.asarray(days) * 86_400).round(), "s")


def world(seed=0):
    """Accounts in order of time. Those with the label True pay more, and to others of their kind."""
    rng = np.random.default_rng(seed)
    days, truth = np.linspace(10, DAYS, COUNT), rng.random(COUNT) < 0.4
    sources = np.repeat(np.arange(COUNT), 6)
    targets = [rng.choice(np.flatnonzero(truth[: node + 20] == truth[node])) for node in sources]
    edges = pd.DataFrame({"from": sources, "to": targets, "amount": rng.lognormal(3 + 0.5 * truth[sources])})
    edges["time"] = on(days[sources] + rng.uniform(-10, 5, len(sources)))
    edges["memo"] = [" ".join(words) for words in rng.choice(WORDS, (len(sources), 5))]
    nodes = pd.DataFrame(
        {"id": range(COUNT), "seen": on(days), "size": rng.normal(0.5 * truth), "label": truth}
    )
    nodes["note"] = [" ".join(words) for words in rng.choice(WORDS, (COUNT, 7))]
    return edges, nodes.assign(shop=[f"s{code}" for code in rng.integers(60, size=COUNT)])


def fitted(edges, nodes, search=None, **options):
    model = NodeClassifier(store="none", **(search or {"stop_at": 0.1}))
    return model.fit(read_graph(edges, nodes=nodes, **WHEN | options))


def with_another_future(edges, nodes, moment, seed):
    """Other edges, columns and labels after a moment, and further accounts without labels."""
    other_edges, other_nodes = world(seed)
    other_edges["memo"] += " never seen before"
    other_nodes = other_nodes.assign(
        size=1000 * other_nodes["size"], note=other_nodes["note"] + " novel words"
    )
    later = other_edges[other_edges["time"] >= moment]
    more = other_nodes.tail(50).assign(id=lambda rows: rows["id"] + 100, label=None)
    parts = (
        nodes[nodes["seen"] <= moment],
        other_nodes[other_nodes["seen"] > moment],
        more[more["seen"] > moment],
    )
    return pd.concat([edges[edges["time"] < moment], later, later[::3]]), pd.concat(parts, ignore_index=True)


@pytest.fixture(scope="module")
def model():
    return fitted(*world())


@settings(max_examples=4)
@given(st.integers(490, 590), st.integers(1, 99))
def test_nothing_after_a_test_nodes_time_changes_its_prediction(model, last, seed):
    edges, nodes = world()
    before = model.predictions()
    after = fitted(*with_another_future(edges, nodes, nodes["seen"][last], seed)).predictions()[:COUNT]
    tested = (before["split"] == "test") & (before["id"] <= last)
    assert tested.sum() >= 10
    assert after["p_True"][tested].to_numpy() == pytest.approx(before["p_True"][tested], abs=1e-5)
    assert after["p_True"][last + 1 :].to_numpy() != pytest.approx(before["p_True"][last + 1 :], abs=1e-2)


@pytest.mark.slow
def test_that_holds_for_networks_too():
    edges, nodes = world()
    search = {"config": {"space": "gnn", "config": {"model": "deep", "depth": 3, "labels": False}}}
    worlds = (edges, nodes), with_another_future(edges, nodes, nodes["seen"][540], 1)
    before, after = (fitted(*each, search).predictions()["p_True"][480:541].to_numpy() for each in worlds)
    assert after == pytest.approx(before, abs=1e-4)


def test_test_labels_are_no_input_even_to_later_test_nodes(model):
    edges, nodes = world()
    tested = model.predictions()["split"] == "test"
    flipped = fitted(edges, nodes.assign(label=nodes["label"] ^ tested))
    assert flipped.predict_proba()[tested] == pytest.approx(model.predict_proba()[tested], abs=1e-6)
    assert flipped.score() == pytest.approx(1 - model.score())


def test_the_parts_follow_each_other_and_earlier_labels_of_partners_are_used(model):
    assert model.predictions()["split"].tolist() == ["train"] * 360 + ["validation"] * 120 + ["test"] * 120
    assert model.score() > 0.95
    assert model.summary_["winner"]["refitted_on_all_labels"]
    assert "test nodes at 2025-08-31" in model.summary_["split"]["notes"][0]


def test_a_label_that_is_not_yet_known_reaches_no_test_node():
    edges, nodes = world()
    unknown = nodes["id"].between(425, 479)  # The last 30 days before the test hold 62 nodes.
    first, second = (
        fitted(edges, each, delay="30d") for each in (nodes, nodes.assign(label=nodes["label"] ^ unknown))
    )
    assert first.summary_["split"]["hidden"] == 61
    assert second.predict_proba()[480:] == pytest.approx(first.predict_proba()[480:], abs=1e-6)


@pytest.mark.parametrize("kind", ["classes", "number"])
def test_a_saved_model_scores_later_accounts_as_the_fit_does(kind, tmp_path):
    edges, nodes = world()
    truth = nodes["label"] if kind == "classes" else 10.0 * nodes["label"] + nodes["size"]
    graph = read_graph(edges, nodes=nodes.assign(label=truth.where(nodes["id"] < 550)), **WHEN)
    estimator = (NodeClassifier if kind == "classes" else NodeRegressor)(stop_at=0.1).fit(graph, out=tmp_path)
    again = load(tmp_path).predict(edges, nodes=nodes.drop(columns="label"))[550:].astype(float)
    assert again == pytest.approx(estimator.predict()[550:].astype(float), abs=1e-3)
    assert np.corrcoef(again, truth[550:])[0, 1] > 0.85


def test_labels_that_come_later_are_taken_in(tmp_path):
    edges, nodes = world()
    model = fitted(edges[edges["time"] < nodes["seen"][300]], nodes[:300])
    unlabelled, more = nodes.drop(columns="label"), nodes[["id", "label"]][300:550]
    plain, told = (
        model.predict_proba(edges, nodes=unlabelled, labels=each, force=True)[:, 1] for each in (None, more)
    )
    assert told[:550] == pytest.approx(plain[:550], abs=1e-6)
    assert told[550:] != pytest.approx(plain[550:], abs=1e-2)


def test_if_the_unlabelled_nodes_are_the_later_ones_it_goes_by_time_unasked():
    edges, nodes = world()
    edges, nodes = edges[edges["to"] <= edges["from"]], nodes.drop(columns="seen")
    later, scattered = (
        read_graph(edges, nodes=nodes.assign(label=nodes["label"].where(known)))
        for known in (nodes["id"] < 540, nodes["id"] % 10 > 0)
    )
    assert scattered.timing is None
    model = NodeClassifier(stop_at=0.1).fit(later)
    assert any(
        "the unlabelled nodes are the later ones" in note for note in model.summary_["dataset"]["notes"]
    )
    assert np.mean((model.predict() == nodes["label"])[540:]) > 0.9


@pytest.mark.parametrize("when", [(), ("seen", "time")])
def test_a_group_stays_on_one_side(when):
    edges, nodes = world()
    nodes["household"] = (nodes["id"] + np.random.default_rng(0).integers(20, size=COUNT)) // 5
    graph = read_graph(edges, nodes=nodes, label="label", when=when, group="household")
    assert "household" not in graph.feature_names
    model = NodeClassifier(time=1e-3).fit(graph)
    parts = model.predictions()["split"]
    for part in "validation", "test":
        inside, others = nodes["household"][parts == part], nodes["household"][parts != part]
        assert len(inside) > 60
        # By time, the later nodes of an earlier group are in no part, and train only the delivered model.
        assert others.isin(inside).sum() <= model.summary_["split"]["hidden"] * (part == "validation")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"when": "nowhere"}, "names no column"),
        ({}, {"when": "note"}, "is not a date"),
        ({}, {"when": (), "delay": "3d"}, "Name the column of times"),
        ({}, {"delay": "1000d"}, "Too few labels are known"),
        ({"seen": range(COUNT)}, {}, "years apart"),
        ({"seen": START}, {}, "three different times"),
        ({"seen": lambda rows: rows["seen"].where(rows["id"] != 7)}, {}, "row 8, column 'seen' is blank"),
        ({"part": ["train", "test"] * 300}, {"split": "part"}, "test nodes must come later"),
    ],
)
def test_what_cannot_go_by_time_is_refused(change, options, message):
    edges, nodes = world()
    with pytest.raises(InputError, match=message):
        read_graph(edges, nodes=nodes.assign(**change), **WHEN | options)
