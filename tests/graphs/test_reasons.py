"""What a model is said to go by, where the causes were planted."""

import numpy as np
import pandas as pd
import pytest

from headstart import NodeClassifier, read_graph

COUNT = 2500
WORDS = np.array(["paid", "for", "the", "new", "old", "red", "van", "shop", "late"])


def planted(cause, seed=0):
    """The edges, and nodes whose label follows one cause and no other column."""
    rng = np.random.default_rng(seed)
    sources = np.repeat(np.arange(COUNT), 2)
    edges = pd.DataFrame({"from": sources, "to": rng.integers(COUNT, size=len(sources))})
    nodes = pd.DataFrame(rng.normal(size=(COUNT, 3)), columns=["age", "risk", "noise"]).rename_axis("id")
    nodes["plan"], truth = rng.choice(["free", "paid", "gift"], COUNT), rng.random(COUNT) < 0.4
    nodes["note"] = [" ".join(words) for words in rng.choice(WORDS, (COUNT, 7))]
    if cause == "age":
        truth = nodes["age"] > 0.3
    elif cause == "note":
        nodes["note"] += np.where(truth, " chargeback", "")
    elif cause == "amount":
        edges["amount"] = rng.lognormal(3 + 2 * truth[sources], 0.5)
    elif cause == "risk":
        both = pd.concat([edges, edges.set_axis(["to", "from"], axis=1)])
        truth = nodes["risk"][both["to"]].groupby(both["from"].to_numpy()).mean() > 0
    else:
        alike = np.flatnonzero(truth), np.flatnonzero(~truth)
        edges["to"] = np.where(truth[sources], *(rng.choice(each, len(sources)) for each in alike))
    return edges, nodes.assign(label=pd.Series(truth).where(rng.random(COUNT) < 0.8)).reset_index()


@pytest.mark.parametrize("cause", ["age", "note", "amount", "(graph)", "risk"])
def test_the_planted_cause_is_named_first_and_noise_counts_for_little(cause):
    edges, nodes = planted(cause)
    importance = NodeClassifier(stop_at=0.5).fit(read_graph(edges, nodes=nodes)).summary_["importance"]
    shares = {each["name"]: each["share"] for each in importance}
    assert sum(shares.values()) == pytest.approx(1, abs=1e-3)
    # The neighbours' risk acts through the graph, so both count.
    assert set(list(shares)[: 1 + (cause == "risk")]) == {cause, *["(graph)"] * (cause == "risk")}
    assert shares["noise"] < shares[cause] / 4


@pytest.fixture(scope="module", params=["age", "note", "amount", "(graph)"])
def explained(request):
    """A cause, its tables, the model, an unlabelled node that it finds likely, and that node's reasons."""
    edges, nodes = planted(request.param)
    model = NodeClassifier(stop_at=0.5).fit(read_graph(edges, nodes=nodes))
    likely = model.predictions().query("split == '' and p_True > 0.9")["p_True"].idxmin()
    return request.param, edges, nodes, model, likely, model.explain(edges, likely, nodes=nodes)


def test_an_explanation_begins_with_the_planted_cause(explained):
    cause, _, nodes, _, _, reasons = explained
    first = reasons.iloc[0]
    assert first["effect"] > 0
    if cause == "(graph)":
        assert first["kind"] == "neighbour"
        neighbours = reasons.query("kind == 'neighbour'")
        labels = nodes["label"][neighbours["name"].astype(int)]
        assert neighbours["detail"].tolist() == [
            "" if pd.isna(each) else f"its label is {each}" for each in labels
        ]
    elif cause == "note":
        assert reasons.query("kind == 'word'").iloc[0]["name"] == "chargeback"
    else:
        assert reasons.query("kind == 'column'").iloc[0]["name"] == cause


def test_taking_a_reason_out_of_the_files_moves_the_prediction_as_it_says(explained):
    _, edges, nodes, model, node, reasons = explained
    own, value = nodes["id"] == node, reasons["value"][0]
    for kind in "word", "neighbour", "column":
        tried = reasons[
            (reasons["kind"] == kind) & ((kind != "column") | reasons["name"].isin(["age", "noise"]))
        ]
        for name, effect in tried[["name", "effect"]].to_numpy()[:2]:
            changed = edges, nodes.copy()
            if kind == "word":
                changed[1].loc[own, "note"] = nodes["note"][node].replace(name, "")
            elif kind == "column":
                changed[1].loc[own, name] = nodes[name].median()
            else:
                changed = edges[~edges[["from", "to"]].isin([node, int(name)]).all(axis=1)], nodes
            moved = value - model.predict_proba(changed[0], nodes=changed[1])[node, 1]
            assert moved == pytest.approx(effect, abs=0.03, rel=0.25), (kind, name)
