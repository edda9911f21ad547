"""What edge tables and dates say of each node, against pandas."""

import numpy as np
import pandas as pd
import pytest

from headstart import NodeClassifier, load, read_graph
from headstart.graphs.reading import features

START = pd.Timestamp("2025-01-01")


@pytest.fixture(scope="module")
def payments():
    rng, count = np.random.default_rng(0), 2000
    edges = pd.DataFrame(rng.integers(40, size=(count, 2)), columns=["from", "to"])
    edges["amount"], edges["type"] = rng.lognormal(3, 1, count).round(), rng.choice(["card", "cash"], count)
    edges["time"] = START + pd.to_timedelta(rng.integers(100 * 86_400, size=count), "s")
    nodes = pd.DataFrame({"id": range(40), "label": rng.choice(["a", "b"], 40)})
    return edges, nodes.assign(seen=START + pd.to_timedelta(20 + 2 * np.arange(40), "D"))


def derived(edges, nodes, **options):
    """By their descriptions, before any scaling."""
    found, plain = {}, features.Parts.joined

    def joined(parts, scaling):
        names, values, _ = parts.derived
        found.update(zip((description for _, description in names), values.T, strict=True))
        return plain(parts, scaling)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(features.Parts, "joined", joined)
        read_graph(edges, nodes=nodes, **options)
    return found


@pytest.mark.parametrize("when", [(), ("seen", "time")])
@pytest.mark.parametrize(
    ("direction", "end", "other"), [("outgoing", "from", "to"), ("incoming", "to", "from")]
)
def test_aggregates_are_those_of_pandas(payments, when, direction, end, other):
    edges, nodes = payments
    found = derived(edges, nodes, when=when)
    now = nodes["seen"][edges[end]].to_numpy() if when else edges["time"].max()
    edges = edges.assign(age=now - edges["time"]).query("age > age * 0" if when else "age == age")
    own, named = edges.sort_values("time").groupby(end), f"{direction} edges"
    expected = {
        f"number of {named}": np.log1p(own.size()),
        f"distinct partners of {named}": np.log1p(own[other].nunique()),
        f"mean amount of {named}": own["amount"].mean(),
        f"greatest amount of {named}": own["amount"].max(),
        f"share of {named} whose type is cash": own["type"].agg(lambda types: (types == "cash").mean()),
        f"total amount of {named} whose type is cash": (edges["amount"] * (edges["type"] == "cash"))
        .groupby(edges[end])
        .sum(),
        f"{named} in the last week": np.log1p(
            own["age"].agg(lambda ages: (ages <= pd.Timedelta("7D")).sum()).astype(int)
        ),
        f"time since the last of its {named}": np.log(own["age"].min() / pd.Timedelta("1h") + 0.01),
        f"most {named} within one day": own.rolling("1D", on="time")["amount"].count().groupby(end).max(),
    }
    for description, values in expected.items():
        assert found[description] == pytest.approx(values.to_numpy(float), rel=1e-5), description


def test_a_date_becomes_an_age_unless_it_is_after_the_nodes_own_time(payments):
    edges, nodes = payments
    nodes = nodes.assign(closed=START + pd.Timedelta("50D") + pd.to_timedelta(np.arange(40), "D"))
    assert derived(edges, nodes)["days since closed"].tolist() == list(range(39, -1, -1))
    ages = derived(edges, nodes, when="seen")["days since closed"]
    assert np.isnan(ages[:30]).all()
    assert ages[30:].tolist() == list(range(10))


def test_the_order_of_rows_and_the_spelling_of_dates_change_nothing(payments):
    edges, nodes = payments
    respelt = edges.sample(frac=1, random_state=0).assign(
        time=lambda rows: rows["time"].dt.strftime("%d/%m/%Y %H:%M:%S")
    )
    first, second = (read_graph(each, nodes=nodes).features for each in (edges, respelt))
    assert abs(first - second).max() < 1e-5


def test_a_plain_list_of_edges_gets_no_aggregates(communities):
    edges, nodes, _ = communities()
    assert read_graph(edges, nodes=nodes, label="topic").features.shape[1] == 6


@pytest.mark.parametrize("telling", ["repeats", "type", "memo", "neighbours of one type", "note", "shop"])
def test_each_kind_of_evidence_is_learnt_and_saved(telling, tmp_path):
    rng, count = np.random.default_rng(0), 600
    truth, sources = rng.random(count) < 0.4, np.repeat(np.arange(count), 3)
    edges = pd.DataFrame({"from": sources, "to": rng.integers(count, size=len(sources))})
    nodes = pd.DataFrame({"id": range(count), "noise": rng.normal(size=count)})

    def prose(marked):
        words = rng.choice(["paid", "for", "the", "new", "old", "red", "van", "shop"], (len(marked), 6))
        return [" ".join(each) + " urgently" * bool(mark) for each, mark in zip(words, marked, strict=True)]

    if telling == "repeats":
        edges = edges.loc[edges.index.repeat(np.where(truth[sources], 6, 1))]
    elif telling == "type":
        edges["type"] = np.where(truth[sources], "cash", "card")
    elif telling == "memo":
        edges["memo"] = prose(truth[sources])
    elif telling == "neighbours of one type":
        alike = rng.random(len(sources)) < 0.5
        edges["to"] = [rng.choice(np.flatnonzero(truth == wanted)) for wanted in truth[sources] == alike]
        edges["type"] = np.where(alike, "friend", "foe")
    elif telling == "note":
        nodes["note"] = prose(truth)
    else:
        nodes["shop"] = [f"s{code}" for code in 2 * rng.integers(40, size=count) + truth]
    known = np.arange(count) < 500
    graph = read_graph(edges, nodes=nodes.assign(label=pd.Series(truth).where(known)))
    model = NodeClassifier(time=1e-3).fit(graph, out=tmp_path)
    assert np.mean((model.predict() == truth)[~known]) > 0.95
    assert load(tmp_path).predict_proba(edges, nodes=nodes)[~known] == pytest.approx(
        model.predict_proba()[~known], abs=1e-3
    )
