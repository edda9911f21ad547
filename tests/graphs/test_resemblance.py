"""Validation and test nodes resemble the nodes that are predicted."""

from dataclasses import replace
from itertools import takewhile

import networkx as nx
import numpy as np
import pytest
from honest_score import MECHANISMS, generated
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from headstart import Graph, NodeClassifier
from headstart.graphs import traits
from headstart.graphs.fit import problem_of
from headstart.graphs.graph import in_id_order
from headstart.graphs.split import split_nodes
from headstart.supervised import scoring
from headstart.supervised.classes import Classes
from headstart.supervised.parts import Part


def graph_of(network, labels, features=None, **fields):
    edges = sparse.csr_array(nx.to_scipy_sparse_array(network, dtype=np.float32))
    labels = np.array(labels)
    features = np.empty((len(labels), 0)) if features is None else features
    fields = {"ids": np.arange(len(labels)).astype(str).astype(object)} | fields
    return Graph(
        name="g",
        edges=edges,
        features=features.astype(np.float32),
        feature_names=tuple(f"x{column}" for column in range(features.shape[1])),
        labels=labels,
        target=Classes(tuple(map(str, range(labels.max() + 1)))),
        **fields,
    )


def paths(count, length):
    return nx.disjoint_union_all([nx.path_graph(length)] * count)


def quick_fit(graph):
    return NodeClassifier(time=0.001, store="none").fit(graph)


def sides_of_groups(split, size):
    return [set(parts) - {Part.NONE} for parts in split.parts.reshape(-1, size)]


def test_remoteness_counts_other_nodes_labels_only():
    graph = graph_of(nx.path_graph(9), [0] * 9)
    levels = traits.remoteness(graph, np.arange(9) < 2)
    assert levels.tolist() == [0, 2, 2, 5, 6, 6, 7, 7, 7]


def test_remoteness_passes_through_nodes_of_the_other_kind():
    ids = np.array(["shop:1", "a", "b", "c", "d", "e"], dtype=object)
    graph = graph_of(nx.star_graph(5), [0] * 6, ids=ids, other_kind="shop:")
    known = np.array([False, True, True, True, False, False])
    assert traits.remoteness(graph, known)[1:].tolist() == [2, 2, 2, 1, 1]


def test_raking_gives_the_wanted_shares():
    have = np.repeat([[0], [3]], [90, 10], axis=0)
    want = np.repeat([[0], [3]], [5, 5], axis=0)
    weights = traits.rake(have, want, size=18, most=1)
    assert (weights[0], weights[-1]) == pytest.approx((0.1, 0.9), abs=0.01)


def test_the_interval_is_wider_where_blocks_are_wrong_together():
    labels = np.zeros(200, dtype=int)
    target = Classes(("a", "b"))
    tested = scoring.Tested(target.metrics()["accuracy"], target, labels, np.eye(2)[np.arange(200) // 100])
    # 20 blocks count as 19 (1.960 / 2.093)^2 = 16.66 nodes.
    assert tested.interval(np.arange(200) // 10) == pytest.approx((0.2836, 0.7164), abs=1e-3)
    assert tested.interval(np.arange(200) % 20) == tested.interval(np.arange(200))


def test_components_with_one_label_are_held_out_whole():
    graph = graph_of(paths(100, 10), np.repeat(np.random.default_rng(0).integers(2, size=100), 10))
    assert all(len(sides) == 1 for sides in sides_of_groups(split_nodes(graph), 10))
    summary = quick_fit(graph).summary_
    assert summary["test"]["interval"][0] < 0.5 < summary["test"]["interval"][1]
    assert "constant, or nearly, within connected components" in summary["split"]["notes"][0]


def test_components_are_not_held_out_if_the_unlabelled_nodes_lie_in_labelled_ones():
    rng = np.random.default_rng(0)
    labels = np.where(rng.random(1000) < 0.6, np.repeat(rng.integers(2, size=100), 10), -1)
    summary = quick_fit(graph_of(paths(100, 10), labels)).summary_
    assert (summary["split"]["notes"], summary["test"]["score"] > 0.9) == ([], True)


@pytest.mark.parametrize("components", [2, 12])
def test_components_too_few_to_hold_out_are_named(components):
    graph = graph_of(paths(components, 40), np.repeat(np.arange(components), 40))
    assert any("too few such groups" in warning for warning in quick_fit(graph).summary_["warnings"])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_copies_of_a_row_are_held_out_together(form):
    rng = np.random.default_rng(0)
    features = form(np.repeat(rng.normal(size=(200, 5)), 3, axis=0))
    split = split_nodes(graph_of(nx.empty_graph(600), np.repeat(rng.integers(3, size=200), 3), features))
    assert all(len(sides) == 1 for sides in sides_of_groups(split, 3))


@pytest.mark.parametrize("values", [(2,) * 9, (300,), (20, 15)], ids=["flags", "a town", "two categories"])
def test_rows_that_are_equal_by_chance_are_no_copies(values):
    codes = np.random.default_rng(0).integers(values, size=(900, len(values)))
    features = np.hstack([np.eye(count)[column] for count, column in zip(values, codes.T, strict=True)])
    assert split_nodes(graph_of(nx.empty_graph(900), codes[:, 0] % 2, features)).follows_ids


@pytest.mark.parametrize("name", MECHANISMS)
def test_labels_that_are_blank_at_random_get_the_plain_split(name):
    graph, truth = generated(name, 0)
    labels = np.unique(truth, return_inverse=True)[1]
    blank = np.random.default_rng(0).random(len(labels)) < 0.6
    split = split_nodes(replace(graph, labels=np.where(blank, -1, labels)))
    assert (split.follows_ids, split.shift) == (True, None)


@pytest.mark.parametrize(
    "name", ["whole communities", "western half", "cold start", "whole molecules", "copies", "hubs"]
)
def test_the_interval_holds_the_score_of_unlabelled_nodes_that_differ(name):
    """In seven seeds of ten, unless it does in all of the first four."""
    inside = []
    for seed in takewhile(lambda seed: seed < 4 or not all(inside), range(10)):
        graph, truth = generated(name, seed)
        model = quick_fit(graph)
        low, high = model.summary_["test"]["interval"]
        inside.append(low < np.mean((model.predict() == truth)[graph.labels < 0]) < high)
        assert model.summary_["split"]["notes"]
    assert np.mean(inside) >= 0.7


def test_isolated_nodes_are_mimicked_but_the_model_gets_all_edges_back():
    graph, _ = generated("cold start", 0)
    split = split_nodes(in_id_order(graph)[0])
    degrees = np.diff(split.graph.adjacency.indptr)
    isolated = np.mean(np.diff(graph.adjacency.indptr)[graph.labels < 0] == 0)
    assert np.mean(degrees[split.nodes(Part.TEST)] == 0) == pytest.approx(isolated, abs=0.1)
    model = quick_fit(graph)
    blank = graph.labels < 0
    assert model.predict_proba(graph)[blank] == pytest.approx(model.predict_proba()[blank], abs=1e-5)


def test_a_matched_split_does_not_depend_on_the_order_of_rows():
    graph, _ = generated("snowball", 0)
    order = np.random.default_rng(0).permutation(len(graph.ids))
    columns = {name: getattr(graph, name)[order] for name in ("ids", "features", "labels")}
    first, second = quick_fit(graph), quick_fit(replace(graph, edges=graph.edges[order][:, order], **columns))
    assert first.summary_["split"]["hidden"] > 0
    assert first.predictions()["split"][order].tolist() == second.predictions()["split"].tolist()


def test_a_rare_class_that_looks_like_the_unlabelled_nodes_still_trains():
    features = np.random.default_rng(0).normal(size=(2000, 1))
    labels = np.where(np.arange(2000) < 1000, np.arange(2000) % 2, -1)
    labels[:6] = np.arange(2, 8)
    features[labels < 0] += 2
    features[:6] = 4
    split = split_nodes(graph_of(nx.empty_graph(2000), labels, features))
    assert (split.matched, set(labels[split.nodes(Part.TRAIN)])) == (True, set(range(8)))


@pytest.mark.parametrize("seed", range(12))
def test_a_rare_class_that_looks_like_the_unlabelled_nodes_still_validates(seed):
    rng = np.random.default_rng(seed)
    labels = np.where(np.arange(1200) < 600, 0, -1)
    labels[rng.choice(600, 5, replace=False)] = 1
    features = rng.normal(size=(1200, 1)) + 4 * (labels != 0)[:, None]
    graph = graph_of(nx.empty_graph(1200), labels, features)
    assert problem_of(graph, split_nodes(graph), None).metric.name == "average-precision"


def test_a_supplied_split_is_obeyed_and_doubted_if_unlabelled_nodes_differ():
    graph, _ = generated("whole communities", 0)
    given = np.where(graph.labels < 0, Part.NONE, np.resize([1, 1, 2, 3], len(graph.ids)))
    model = quick_fit(replace(graph, split=given))
    assert (model.predictions()["split"] == "test").tolist() == (given == Part.TEST).tolist()
    assert any("than your test nodes" in warning for warning in model.summary_["warnings"])


@given(st.integers(0, 10**6), st.integers(40, 900), st.integers(2, 6), st.integers(1, 30), st.booleans())
def test_any_split_keeps_its_parts_apart_and_can_be_fitted(seed, labelled, classes, length, by_component):
    rng = np.random.default_rng(seed)
    count = 1000 // length
    network = paths(count, length)
    network.add_edges_from(rng.integers(len(network), size=(rng.choice([0, 10, 900]), 2)).tolist())
    network.remove_edges_from(list(nx.selfloop_edges(network)))
    labels = rng.choice(classes, len(network), p=rng.dirichlet(np.full(classes, 3)))
    labels = labels[np.arange(len(labels)) // length] if by_component else labels
    labels[:6] = [0, 0, 0, 1, 1, 1]
    labels[labelled:] = -1
    graph = graph_of(network, labels, rng.normal(size=(len(labels), 2)) + (labels < 0)[:, None] * (seed % 3))
    split = split_nodes(graph)
    assert np.array_equal(split.used, labels >= 0)
    for train, validation in split.folds:
        nodes = np.concatenate([train, validation, split.nodes(Part.TEST), np.flatnonzero(split.hidden)])
        assert sorted(nodes) == np.flatnonzero(labels >= 0).tolist()
    test = quick_fit(graph).summary_["test"]
    assert test["score"] is None or 0 <= test["interval"][0] <= test["score"] <= test["interval"][1] <= 1
