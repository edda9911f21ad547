"""The contract of a target, and each kind through all that a fit offers."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from torch_geometric.data import Data

from headstart import InputError, NodeClassifier, NodeRegressor, load, read_graph, recommend
from headstart.graphs.split import split_nodes
from headstart.supervised.parts import Part
from headstart.supervised.target import UNLABELLED
from headstart.supervised.targets import TARGETS, load_target

ESTIMATORS = {"category": NodeClassifier, "tags": NodeClassifier, "number": NodeRegressor}
COLUMNS = {
    "category": ["id", "prediction", "confidence", "split", "p_ant", "p_bee", "p_cat"],
    "tags": ["id", "prediction", "split", "p_ant", "p_bee", "p_cat", "p_large"],
    "number": ["id", "prediction", "lower", "upper", "split"],
}
RIDGE = {"space": "ridge", "config": {"model": "stacked-ridge"}}
LINEAR = {"space": "gnn", "config": {"model": "linear"}}


def read(edges, nodes, **options):
    return read_graph(edges, nodes=nodes, label="topic", **options)


@pytest.fixture(scope="module", params=list(map(str, TARGETS)))
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def tables(kind, labelled_as):
    return labelled_as(kind, labelled=0.8)


@pytest.fixture(scope="module")
def learnt(tables):
    """The target, the known labels, and scores that are near them."""
    graph = read(*tables[:2])
    labels = graph.labels[graph.labelled]
    target = graph.target.learn(labels)
    noise = np.random.default_rng(0).normal(size=(len(labels), target.width))
    return target, labels, (target.encode(labels) + noise).astype(np.float32)


@pytest.fixture(scope="module")
def searched(kind, tables, tmp_path_factory):
    folder = tmp_path_factory.mktemp("searched")
    estimator = ESTIMATORS[kind](trials=2, store=folder / "store.sqlite")
    return estimator.fit(read(*tables[:2], name="insects"), out=folder / "run"), folder


def test_it_reads_labels_and_gives_them_back(kind, tables):
    graph = read(*tables[:2])
    assert graph.target.kind == kind
    assert graph.labelled.tolist() == tables[1]["topic"].notna().tolist()
    np.testing.assert_equal(graph.target.values(graph.labels[graph.labelled]), tables[2][graph.labelled])
    assert (graph.strata == UNLABELLED).tolist() == (~graph.labelled).tolist()
    assert not graph.target.is_known(graph.target.blank(3)).any()


def test_the_gradient_of_its_loss_is_the_prediction_less_the_label(learnt):
    target, labels, scores = learnt
    tensor, functions = torch.tensor(scores, requires_grad=True), target.in_torch()
    losses = functions.loss(tensor, torch.tensor(target.encode(labels)))
    losses.sum().backward()
    assert losses.detach().numpy() == pytest.approx(target.loss(scores, target.encode(labels)), abs=1e-5)
    assert tensor.grad.numpy() == pytest.approx(target.link(scores) - target.encode(labels), abs=1e-5)
    predictions = functions.link(functions.unlink(functions.link(tensor))).detach().numpy()
    assert predictions == pytest.approx(target.link(scores), abs=1e-5)


def test_every_metric_is_best_for_the_truth_and_lies_in_its_interval(learnt):
    target, labels, scores = learnt
    for metric in target.metrics().values():
        assert metric.gain(target, labels, target.encode(labels)) == pytest.approx(metric.best, abs=1e-5)
        tuned = target.tuned(metric, labels, predictions := target.link(scores))
        low, high = metric.interval(tuned, labels, predictions)
        assert low < metric.score(tuned, labels, predictions) < high
        assert metric.gain(target, labels, predictions) < metric.best


def test_saved_as_json_it_decides_the_same(learnt):
    target, labels, scores = learnt
    metric, predictions = target.metrics()[target.default_metric(labels)], target.link(scores)
    tuned = target.tuned(metric, labels, predictions)
    loaded = load_target(json.loads(json.dumps(tuned.saved(), allow_nan=False)))
    np.testing.assert_equal(loaded.columns(predictions), tuned.columns(predictions))


def test_a_search_beats_the_baselines_and_writes_its_columns(kind, searched):
    model, folder = searched
    constant, features_only = (each["score"] for each in model.summary_["baselines"].values())
    assert model.score() == model.summary_["test"]["score"] > features_only > constant
    assert list(pd.read_csv(folder / "run/predictions.csv")) == COLUMNS[kind]
    assert f"{model.score():.3f}" in (folder / "run/report.html").read_text()


def test_loaded_it_predicts_the_same(kind, tables, searched):
    (model, folder), (edges, nodes, _) = searched, tables
    loaded, blank = load(folder / "run"), nodes["topic"].isna()
    assert type(loaded) is ESTIMATORS[kind]
    again = loaded.predictions(edges, nodes=nodes.drop(columns="topic"))
    pd.testing.assert_frame_equal(again[blank], model.predictions()[blank], atol=1e-3)


def test_it_is_scored_on_labels_that_it_has_not_seen(kind, tables, labelled_as, searched):
    edges, nodes, _ = labelled_as(kind)
    assert searched[0].score(edges, nodes=nodes) == pytest.approx(searched[0].score(), abs=0.15)
    with pytest.raises(InputError, match="no label that the model has not seen"):
        searched[0].score(tables[0], nodes=tables[1])


def test_a_resumed_run_equals_an_uninterrupted_one(tables, searched, tmp_path):
    graph = read(*tables[:2], name="insects")
    for trials in 1, 2:
        resumed = clone(searched[0]).set_params(trials=trials, store="none").fit(graph, out=tmp_path)
    pd.testing.assert_frame_equal(resumed.predictions(), searched[0].predictions())


def test_its_results_serve_only_its_own_task(kind, labelled_as, searched):
    for other in TARGETS:
        found = recommend(read(*labelled_as(other)[:2]), store=searched[1] / "store.sqlite")
        assert ("insects" in {each.dataset for each in found.similar}) == (other == kind)
        assert len(found.designs) == 5


def test_supplied_test_labels_reach_nothing_but_the_score(kind, labelled_as):
    edges, nodes, _ = labelled_as(kind)
    nodes["split"] = np.resize(["train", "train", "train", "test"], len(nodes))
    changed = nodes.assign(topic=nodes["topic"].mask(nodes["split"] == "test", nodes["topic"].max()))
    honest, wrong = (
        ESTIMATORS[kind](config=RIDGE, store="none").fit(read(edges, x)) for x in (nodes, changed)
    )
    pd.testing.assert_frame_equal(honest.predictions(), wrong.predictions(), check_exact=True)
    assert honest.summary_["dataset"]["profile"] == wrong.summary_["dataset"]["profile"]
    assert honest.score() != wrong.score()


def test_our_own_test_labels_move_no_other_node(kind, labelled_as):
    edges, nodes, _ = labelled_as(kind)
    parts = split_nodes(read(edges, nodes)).parts
    changed = nodes.assign(
        topic=nodes["topic"].mask((parts == Part.TEST) & (nodes.index < 120), nodes["topic"].max())
    )
    assert split_nodes(read(edges, changed)).parts.tolist() == parts.tolist()


def test_random_labels_score_no_better_than_chance(kind, labelled_as):
    edges, nodes, _ = labelled_as(kind, (300, 300))
    nodes["topic"] = nodes["topic"].sample(frac=1, random_state=0).to_numpy()
    with warnings.catch_warnings(record=True, action="always") as caught:
        ESTIMATORS[kind](time=1e-3).fit(read(edges, nodes))
    assert any(" no better than " in str(each.message) for each in caught)


def test_its_pyg_module_gives_what_it_predicts(kind, tables):
    graph = read(*tables[:2])
    model = ESTIMATORS[kind](config=LINEAR).fit(graph)
    data = model.to_pyg_data(graph)
    output = model.to_pyg()(data.x, data.edge_index, data.edge_weight).detach()
    found = {"category": output.softmax(dim=1), "tags": output.sigmoid(), "number": output[:, 0]}[kind]
    expected = model.predict(graph) if kind == "number" else model.predict_proba(graph)
    assert found.numpy() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("form", ["npz", "pyg"])
def test_a_graphs_own_array_of_labels_is_read_as_its_kind(kind, tables, tmp_path, form):
    graph = read_graph(tables[0], nodes=tables[1], label="topic")
    arrays = {"edge_index": np.stack(graph.edges.nonzero()), "y": graph.labels}
    np.savez(tmp_path / "graph.npz", **arrays)
    data = Data(**{name: torch.tensor(array) for name, array in arrays.items()})
    again = read_graph(tmp_path / "graph.npz" if form == "npz" else data)
    assert again.target.kind == kind
    np.testing.assert_allclose(again.labels, graph.labels, rtol=1e-6)


def test_the_other_estimator_refuses_it(kind, tables):
    other = NodeClassifier if kind == "number" else NodeRegressor
    with pytest.raises(InputError, match=f"Use {ESTIMATORS[kind].__name__} for that"):
        other(time=1e-3).fit(read(*tables[:2]))
