"""The main job, through the Python interface."""

import json
import sqlite3
import warnings
from contextlib import closing
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

from headstart import InputError, KnowledgeGraph, NodeClassifier, load, read_graph, recommend
from headstart.graphs.catalogue import CATALOGUE
from headstart.graphs.graph import in_id_order
from headstart.graphs.model import NodeModel


def simple(name):
    models = {
        "features-only": {"model": "linear", "hops": 0},
        "propagated-features": {"model": "linear", "hops": 2},
        "label-propagation": {"model": "label-propagation"},
    }
    return {"space": "gnn", "config": models[name]}


def read(edges, nodes, **options):
    return read_graph(edges, nodes=nodes, label="topic", **options)


def steady(summary):
    """A summary's trials without their timings."""
    return [{name: value for name, value in trial.items() if name != "cost"} for trial in summary["trials"]]


@pytest.fixture(scope="module")
def searched(communities, tmp_path_factory):
    edges, nodes, truth = communities(labelled=0.8)
    folder = tmp_path_factory.mktemp("searched")
    graph = read(edges, nodes, name="insects")
    model = NodeClassifier(trials=4, store=folder / "store.sqlite").fit(graph, out=folder / "run")
    return model, graph, truth, folder


def test_a_search_beats_both_baselines_and_predicts_blank_labels(searched):
    model, graph, truth, _ = searched
    test, baselines = model.summary_["test"], model.summary_["baselines"]
    assert test["score"] > baselines["features_only"]["score"] > baselines["majority"]["score"]
    assert test["interval"][0] < test["score"] <= test["interval"][1]
    assert np.mean((model.predict() == truth)[graph.labels < 0]) > 0.9


def test_cells_start_from_the_recommended_one_and_the_nearest_datasets_settings(searched):
    options = {"space": "nas-bench-graph", "strategy": "kbg", "store": "none"}
    expected = recommend(searched[1], **options).designs[0].design
    summary = NodeClassifier(trials=1, **options).fit(searched[1]).summary_
    (member,) = summary["winner"]["members"]
    assert (member["config"], member["settings"], member["trial"]) == (expected.config, expected.settings, 1)


def test_the_delivered_ensemble_is_saved_whole_and_pyg_gets_its_best_network(communities, tmp_path):
    graph = in_id_order(read(*communities(labelled=0.9)[:2]))[0]
    blank = graph.labels < 0
    configs = {"propagation": "directed", "labels": True}, {"adjacency": True}, {"model": "label-propagation"}
    recipe = {"members": [{"space": "gnn", "config": c, "share": 1 + i} for i, c in enumerate(configs)]}
    model = NodeClassifier(config=recipe).fit(graph, out=tmp_path)
    assert [member["share"] for member in model.summary_["winner"]["members"]] == [1 / 6, 2 / 6, 3 / 6]
    loaded = load(tmp_path)
    assert loaded.predict_proba(graph)[blank] == pytest.approx(model.predict_proba()[blank], abs=1e-5)
    data = loaded.to_pyg_data(graph)
    logits = loaded.to_pyg()(data.x, data.edge_index, data.edge_weight)
    saved = NodeModel.load(tmp_path, CATALOGUE)
    network = saved.members[1]
    expected = network.design.learner().predict(network.folds[0], saved.view_of(graph))
    assert logits.softmax(dim=1).detach().numpy() == pytest.approx(expected, abs=1e-3)


def test_the_run_folder_has_every_node_in_input_order_and_what_was_scored(searched):
    model, graph, truth, folder = searched
    table = pd.read_csv(folder / "run/predictions.csv")
    assert list(table) == ["id", "prediction", "confidence", "split", "p_ant", "p_bee", "p_cat"]
    assert table["id"].tolist() == graph.ids.tolist()
    assert table["split"].isna().tolist() == (graph.labels < 0).tolist()
    assert table["confidence"].to_numpy() == pytest.approx(model.predict_proba().max(axis=1))
    scored = pd.read_csv(folder / "run/test_predictions.csv")
    assert np.mean(scored["prediction"] == truth[table["split"] == "test"]) == model.summary_["test"]["score"]
    assert json.loads((folder / "run/summary.json").read_text()) == model.summary_
    assert model.summary_["winner"]["refitted_on_all_labels"]


def test_trials_are_remembered_without_test_scores_ids_or_labels(searched):
    model, graph, _, folder = searched
    with closing(sqlite3.connect(folder / "store.sqlite")) as store:
        rows, everything = (
            store.execute("SELECT validation, test FROM results").fetchall(),
            "".join(store.iterdump()),
        )
    assert rows == [(trial["validation"], None) for trial in model.summary_["trials"]]
    assert "n17" not in everything
    assert '"bee"' not in everything
    again = recommend(graph, store=folder / "store.sqlite")
    assert (again.similar[0].dataset, again.similar[0].origin, again.similar[0].similarity) == (
        "insects",
        "history",
        1,
    )


def test_a_resumed_run_on_shuffled_rows_equals_an_uninterrupted_one(searched, communities, tmp_path):
    edges, nodes, _ = communities(labelled=0.8)
    nodes = nodes.sample(frac=1, random_state=0)
    graph = read(edges.sample(frac=1, random_state=0), nodes, name="insects")
    first = NodeClassifier(trials=2).fit(graph, out=tmp_path)
    resumed = NodeClassifier(trials=4).fit(graph, out=tmp_path)
    assert resumed.summary_["trials"][:2] == first.summary_["trials"]
    assert steady(resumed.summary_) == steady(searched[0].summary_)
    assert np.array_equal(resumed.predict_proba(), searched[0].predict_proba()[nodes.index])
    with closing(sqlite3.connect(KnowledgeGraph().address.path)) as store:
        assert store.execute("SELECT count(*) FROM results").fetchone() == (4,)


def test_a_folder_is_never_taken_over_by_another_job(searched, communities, tmp_path):
    _, graph, _, folder = searched
    with pytest.raises(InputError, match="differs in its seed"):
        NodeClassifier(trials=1, seed=1).fit(graph, out=folder / "run")
    with pytest.raises(InputError, match="differs in its data"):
        NodeClassifier(trials=1).fit(read(*communities(seed=1)[:2]), out=folder / "run")
    (tmp_path / "predictions.csv").write_text("mine")
    with pytest.raises(InputError, match=r"predictions\.csv would be overwritten"):
        searched[0].save(tmp_path)
    assert (tmp_path / "predictions.csv").read_text() == "mine"


def test_supplied_test_labels_reach_nothing_but_the_score(communities):
    edges, nodes, _ = communities()
    nodes["split"] = np.resize(["train", "train", "val", "test"], len(nodes))
    changed = nodes.assign(topic=nodes["topic"].mask(nodes["split"] == "test", "aardvark"))
    honest, wrong = (
        NodeClassifier(trials=1, store="none").fit(read(edges, table)) for table in (nodes, changed)
    )
    assert np.array_equal(honest.predict_proba(), wrong.predict_proba())
    assert steady(honest.summary_) == steady(wrong.summary_)
    assert honest.summary_["dataset"]["profile"] == wrong.summary_["dataset"]["profile"]
    assert (honest.summary_["test"]["score"] > 0.8, wrong.summary_["test"]["score"]) == (True, 0)
    assert not honest.summary_["winner"]["refitted_on_all_labels"]


@pytest.mark.parametrize("name", ["features-only", "label-propagation", "propagated-features"])
def test_random_labels_score_no_better_than_chance(communities, name):
    edges, nodes, _ = communities((500, 500), signal=0, homophily=0)
    summary = NodeClassifier(config=simple(name)).fit(read(edges, nodes)).summary_
    assert summary["test"]["interval"][0] < 0.5 < summary["test"]["interval"][1]


@pytest.mark.parametrize("labelled", [0.9, 0.15], ids=["one fold", "cross-validated"])
@pytest.mark.parametrize("name", ["network", "features-only", "label-propagation", "propagated-features"])
def test_a_saved_model_and_its_pyg_export_predict_alike(communities, small_design, tmp_path, name, labelled):
    edges, nodes, _ = communities(labelled=labelled)
    edges["weight"] = np.arange(1, len(edges) + 1)
    graph = read(edges, nodes)
    model = NodeClassifier(config=small_design if name == "network" else simple(name)).fit(graph)
    assert model.summary_["split"]["folds"] == (1 if labelled == 0.9 else 4)
    delivered = model.predict_proba(graph)
    assert delivered[graph.labels < 0] == pytest.approx(model.predict_proba()[graph.labels < 0], abs=1e-5)
    model.save(tmp_path)
    loaded = load(tmp_path)
    assert loaded.predict_proba(edges, nodes=nodes) == pytest.approx(delivered, abs=1e-5)
    module, data = loaded.to_pyg(), loaded.to_pyg_data(graph)
    exported = module(data.x, data.edge_index, data.edge_weight).softmax(dim=1).detach().numpy()
    assert exported == pytest.approx(delivered, abs=1e-3)
    assert not any(type(part).__module__.startswith("headstart") for part in module.modules())


def test_new_nodes_are_predicted_from_their_new_edges(communities, small_design):
    edges, nodes, truth = communities()
    model = NodeClassifier(config=small_design).fit(read(edges, nodes))
    grown = pd.concat([nodes, pd.DataFrame({"id": ["new"]})])
    for topic in ("ant", "cat"):
        links = pd.DataFrame({"source": "new", "target": nodes["id"][truth == topic][:8]})
        table = model.predictions(pd.concat([edges, links]), nodes=grown)
        assert table.iloc[-1][["id", "prediction"]].tolist() == ["new", topic]


def test_label_propagation_matches_its_labels_by_id_or_takes_new_ones(communities):
    edges, nodes, truth = communities()
    model = NodeClassifier(config=simple("label-propagation")).fit(read(edges, nodes[["id", "topic"]]))
    reverse = nodes[["id", "topic"]][::-1].assign(topic="ant")
    assert (
        model.predict(edges, nodes=reverse).tolist()
        == model.predict(edges, nodes=nodes[["id"]])[::-1].tolist()
    )
    renamed, strangers = "x" + edges, "x" + nodes[["id"]]
    with pytest.raises(InputError, match="labels="):
        model.predict(renamed, nodes=strangers)
    labels = strangers.assign(topic=truth)[:60]
    with pytest.warns(UserWarning, match="further from known labels"):
        assert np.mean(model.predict(renamed, nodes=strangers, labels=labels) == truth) > 0.9


@pytest.mark.parametrize("ids", ["other names", "the same row numbers"])
def test_a_graph_of_other_nodes_is_predicted_without_the_known_ones(communities, tmp_path, ids):
    def tables(seed):
        edges, nodes, truth = communities(signal=3, seed=seed)
        prefix = f"{seed}-" if ids == "other names" else ""
        rename = {name: prefix + name[1:] for name in nodes["id"]}
        rename |= {"n0": "shared"} if prefix else {}
        return edges.replace(rename), nodes.replace(rename), truth

    design = {"space": "gnn", "config": {"propagation": "none", "labels": True, "adjacency": True}}
    NodeClassifier(config=design).fit(read(*tables(0)[:2]), out=tmp_path)
    edges, nodes, truth = tables(1)
    with pytest.warns(UserWarning, match="not a graph of the nodes"):
        assert np.mean(load(tmp_path).predict(edges, nodes=nodes) == truth) > 0.9
    with warnings.catch_warnings(action="error"):
        assert np.mean(load(tmp_path).predict(tables(0)[0], nodes=tables(0)[1]) == tables(0)[2]) > 0.9


def test_rare_positives_are_ranked_and_cut_at_a_chosen_threshold(communities):
    edges, nodes, _ = communities((2970, 30), signal=2)
    model = NodeClassifier(config=simple("features-only")).fit(read(edges, nodes))
    summary, table = model.summary_, model.predictions(edges, nodes=nodes)
    assert (summary["metric"], summary["winner"]["positive_class"]) == ("average-precision", "bee")
    assert summary["baselines"]["majority"]["score"] == pytest.approx(
        summary["test"]["classes"]["bee"]["nodes"] / summary["test"]["nodes"]
    )
    assert summary["test"]["score"] > 0.2
    assert (table["prediction"] == "bee").equals(
        table["p_bee"].astype(float) > summary["winner"]["threshold"]
    )


def test_a_class_of_one_is_trained_on_and_reported(communities, small_design):
    summary = NodeClassifier(config=small_design).fit(read(*communities((400, 100, 1))[:2])).summary_
    assert summary["metric"] == "macro-f1"
    assert [row["nodes"] for row in summary["test"]["classes"].values()] == [67, 18, 0]
    assert summary["test"]["classes"]["cat"]["recall"] is None


def test_a_graph_with_no_edges_is_classified_by_its_features(communities):
    edges, nodes, truth = communities(signal=4)
    model = NodeClassifier(trials=1, space="nas-bench-graph").fit(read(edges[:0], nodes))
    assert model.summary_["winner"]["members"][0]["trial"] == 1
    assert np.mean(model.predict() == truth) > 0.9


def test_a_graph_with_no_features_is_classified_by_its_structure(small_design):
    def stars(count):
        graph = nx.disjoint_union_all([nx.star_graph(4 + star % 3) for star in range(count)])
        nx.set_node_attributes(graph, {n: "hub" if d > 1 else "leaf" for n, d in graph.degree}, "label")
        return graph

    model, unseen = NodeClassifier(config=small_design).fit(stars(40)), stars(55)
    with pytest.warns(UserWarning, match="further from known labels"):
        predicted = model.predict(unseen)
    assert predicted.tolist() == [label for _, label in unseen.nodes(data="label")]


def test_pyg_data_gets_its_own_class_numbers_back(communities):
    graph = read(*communities(signal=6)[:2])
    edge_index, y = torch.tensor(np.stack(graph.edges.nonzero())), torch.tensor(graph.labels * 5)
    data = Data(x=torch.tensor(graph.features), edge_index=edge_index, y=y)
    model = NodeClassifier(config=simple("features-only")).fit(data)
    assert model.predict(data).tolist() == y.tolist()


def test_a_config_that_diverges_is_recorded_and_no_other_model_takes_its_place(
    communities, small_design, tmp_path
):
    design = small_design | {"settings": {"width": 16, "optimizer": "sgd", "learning_rate": 1e30}}
    with pytest.raises(InputError, match=r"not trained.*diverged"):
        NodeClassifier(config=design).fit(read(*communities()[:2]), out=tmp_path)
    assert not (tmp_path / "model.json").exists()
    with closing(sqlite3.connect(KnowledgeGraph().address.path)) as store:
        assert store.execute("SELECT status, validation FROM results").fetchall() == [("failed", None)]


def test_history_is_not_used_if_it_was_validated_on_todays_test_nodes(communities):
    edges, nodes, _ = communities()

    def similar(*parts, **budget):
        graph = read(edges, nodes.assign(split=np.resize(["train", *parts], len(nodes))))
        return {s["origin"] for s in NodeClassifier(**budget).fit(graph).summary_["knowledge"]["similar"]}

    similar("val", "test", trials=1)
    assert "history" in similar("val", "test", time=0.001)
    assert "history" not in similar("test", "val", time=0.001)


def test_history_is_not_used_if_the_user_chose_its_validation_nodes(communities):
    edges, nodes, _ = communities()
    NodeClassifier(trials=1).fit(read(edges, nodes.assign(split=np.resize(["train", "val"], len(nodes)))))
    summary = NodeClassifier(time=0.001).fit(read(edges, nodes)).summary_
    assert "history" not in {source["origin"] for source in summary["knowledge"]["similar"]}


def test_a_rerun_with_less_time_delivers_the_same_model(communities, small_design, tmp_path):
    graph = read(*communities()[:2])
    first, again = (
        NodeClassifier(config=small_design, time=t).fit(graph, out=tmp_path) for t in (None, 0.001)
    )
    assert again.summary_["winner"]["refitted_on_all_labels"]
    assert np.array_equal(again.predict_proba(graph), first.predict_proba(graph))


def test_true_and_false_come_back_as_such(communities):
    edges, nodes, truth = communities((100, 100), signal=6)
    model = NodeClassifier(time=0.001).fit(read(edges, nodes.assign(topic=truth == "ant")))
    assert model.predict().tolist() == (truth == "ant").tolist()


def test_validation_nodes_of_one_class_are_refused(communities):
    edges, nodes, truth = communities((380, 20))
    parts = np.resize(["train", "val", "test"], len(nodes))
    nodes["split"] = np.where((truth == "bee") & (parts == "val"), "train", parts)
    with pytest.raises(InputError, match="all the same"):
        NodeClassifier(trials=1).fit(read(edges, nodes))


def test_a_missing_score_is_explained(communities):
    summary = NodeClassifier(time=0.001).fit(read(*communities((400, 2))[:2])).summary_
    assert summary["test"]["score"] is None
    assert "'bee', so there is no score" in summary["warnings"][0]


def test_a_budget_that_is_already_spent_still_gives_an_answer(communities):
    model = NodeClassifier(time=0.001).fit(read(*communities()[:2]))
    assert model.summary_["trials"] == []
    assert model.summary_["test"]["score"] > 0.8
    assert model.summary_["warnings"] == []


def test_a_winner_is_retrained_from_its_config_file(searched):
    model, graph, _, folder = searched
    again = NodeClassifier(config=folder / "run/config.json", store="none").fit(replace(graph, name="again"))
    members = [
        [(m["config"], round(m["share"], 6)) for m in each.summary_["winner"]["members"]]
        for each in (model, again)
    ]
    assert members[0] == members[1]
    assert len(again.summary_["trials"]) == sum(
        m["trial"] is not None for m in model.summary_["winner"]["members"]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": 0}, "time= must"),
        ({"time": float("nan")}, "time= must"),
        ({"trials": 0}, "trials= must"),
        ({"space": "gnm"}, "space='gnm' is not known"),
        ({"strategy": "best"}, "pooled, kbg"),
        ({"config": {"space": "gnn"}}, "must hold a space"),
        ({"config": {"members": []}}, "must list its members"),
        ({"config": {"space": "gnn", "config": {}, "share": 0}}, "positive number"),
        ({"config": "absent.json"}, "absent.json cannot be read"),
    ],
)
def test_bad_options_are_refused_before_any_work(options, message):
    with pytest.raises(InputError, match=message):
        NodeClassifier(**options).fit("absent.csv")


@pytest.mark.slow
def test_hopeless_trials_are_pruned_and_never_the_best(communities):
    graph = read(*communities((300, 300, 300), signal=0.7, homophily=0.7)[:2])
    trials = NodeClassifier(trials=14).fit(graph).summary_["trials"]
    pruned = [trial["validation"] for trial in trials if trial["status"] == "pruned"]
    assert pruned
    assert max(pruned) < sorted(trial["validation"] for trial in trials)[-2]
