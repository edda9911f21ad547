import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from headstart.errors import InputError
from headstart.graphs.reading import read_graph, read_like

EDGES = "from,to\na,b\nb,c\nc,d\n"
NODES = """id,age,city,member,email,spare,topic
a,20,Rome,yes,a@x.org,,x
b,40,oslo,no,b@x.org,,y
c,,Oslo,yes,c@x.org,,x
d,30,,no,d@x.org,,y
"""
Z = 1.5**0.5


def features_of(x):
    return read_graph(sparse.eye_array(x.shape[0]), nodes=x).features


def words(rows=200, width=300):
    rng = np.random.default_rng(0)
    return (rng.poisson(0.05, (rows, width)) * rng.random((rows, width)) * 3).astype(np.float32)


def test_mixed_columns(read):
    graph = read(EDGES, NODES, label="topic")
    assert graph.feature_names == ("age", "member", "age", "city", "city")
    assert graph.features.dtype == np.float32
    assert_allclose(graph.features, [[-Z, 1, 0, 0, 1], [Z, 0, 0, 1, 0], [0, 1, 1, 1, 0], [0, 0, 0, 0, 0]])
    notes = " ".join(graph.reading.notes)
    for told in ("(ids or names) 'email'", "(no values) 'spare'"):
        assert told in notes


def test_heavy_tails_are_tamed_in_order():
    x = np.sort(np.random.default_rng(0).lognormal(8, 2, 2000))
    z = features_of(x)[:, 0]
    assert (x.max() - x.mean()) / x.std() > 20
    assert (z.mean(), z.std()) == pytest.approx((0, 1), abs=1e-5)
    assert z.max() < 6
    assert (np.diff(z) >= 0).all()


def test_a_bag_of_words_keeps_its_values_and_a_year_beside_it_does_not():
    x, year = words(), np.arange(200.0) % 20 + 2000
    assert_array_equal(features_of(x).toarray(), x)
    mixed = features_of(np.column_stack([x[:, :100], year, x[:, 100:]])).toarray()
    assert_array_equal(np.delete(mixed, 100, axis=1), x)
    assert_allclose(mixed[:, 100], (year - year.mean()) / year.std(), atol=1e-6)


def test_large_sparse_amounts_are_scaled_but_stay_sparse():
    x = words() * 1e6
    features = features_of(sparse.csr_array(x))
    assert_array_equal(features.toarray() > 0, x > 0)
    assert features.max() < 4


def test_what_is_not_finite_is_missing_and_the_input_is_untouched():
    x = np.array([[1], [np.inf], [3], [np.nan]], np.float32)
    assert (
        features_of(x).tolist()
        == features_of(sparse.csr_array(x)).tolist()
        == [[-1, 0], [0, 1], [1, 0], [0, 1]]
    )
    assert_array_equal(x[:, 0], [1, np.inf, 3, np.nan])


@pytest.mark.parametrize("x", [words(), np.random.default_rng(1).lognormal(0, 2, (200, 60)).astype("f4")])
def test_the_same_numbers_give_the_same_features_from_any_source(tmp_path, x):
    np.savez(tmp_path / "g.npz", edge_index=[[0], [1]], x=x)
    pd.DataFrame(x).add_prefix("w").to_csv(tmp_path / "nodes.csv", index_label="id")
    edges = pd.DataFrame({"from": [0], "to": [1]})
    stored, typed = read_graph(tmp_path / "g.npz"), read_graph(edges, nodes=tmp_path / "nodes.csv")
    others = [
        typed.features,
        features_of(sparse.coo_matrix(x)),
        read_like(stored.layout, edges, nodes=tmp_path / "nodes.csv").features,
        read_like(typed.layout, tmp_path / "g.npz").features,
    ]
    for features in others:
        assert type(features) is type(stored.features)
        assert abs(features - stored.features).max() == 0


def test_cells_that_list_numbers(read):
    graph = read("a b\nb c\n", "id\tdense\twords\na\t1,0,0\t3,0,2\nb\t0,1,0\t1\nc\t1,1,1\t\n")
    assert graph.features.tolist() == [[1, 0, 0, 1, 0, 1, 1], [0, 1, 0, 0, 1, 0, 0], [1, 1, 1, 0, 0, 0, 0]]
    with pytest.raises(InputError, match="line 4, column 'v' lists 5 numbers where 6 are expected"):
        read("a b\nb c\n", "id\tv\na\t1,0,0,0,0,0\nb\t0,1,0,0,0,0\nc\t1,1,0,0,0\n")


@pytest.fixture
def layout(read):
    return json.loads(json.dumps(read(EDGES, NODES, label="topic").layout, allow_nan=False))


NEW_EDGES = "to,from\nq,p\nr,q\n"
NEW_NODES = "City,extra,member,id,age\nLima,1,no,p,50\nROME,2,,q,30\n"
NEW_FEATURES = [[2 * Z, 0, 0, 0, 0], [0, 0, 0, 0, 1], [0, 0, 0, 0, 0]]


def test_a_new_graph_gets_the_saved_encoding(layout, write, links):
    graph = read_like(layout, write("e.csv", NEW_EDGES), nodes=write("n.csv", NEW_NODES))
    assert_allclose(graph.features, NEW_FEATURES)
    assert graph.feature_names == ("age", "member", "age", "city", "city")
    assert set(links(graph)) == {("p", "q"), ("q", "r")}
    assert (graph.classes, graph.labels.tolist(), graph.split) == (("x", "y"), [-1, -1, -1], None)


def test_a_graph_read_on_its_own_is_encoded_again(layout, read):
    alone = pickle.loads(pickle.dumps(read(NEW_EDGES, NEW_NODES)))
    assert_allclose(read_like(layout, alone).features, NEW_FEATURES)
    trained, unlabelled = read(EDGES, NODES, label="topic"), read(EDGES, NODES, ignore=["age"])
    for graph in (trained, unlabelled):
        assert_array_equal(read_like(layout, graph).features, trained.features)
    with pytest.raises(InputError, match="raw input is gone"):
        read_like(layout, replace(alone, raw=None))


def test_new_labels_index_the_saved_classes(layout, write):
    edges, nodes = write("e.csv", NEW_EDGES), write("n.csv", NEW_NODES)
    graph = read_like(layout, edges, nodes=nodes, labels=write("l.csv", "id,topic\nq,y\np,new\n"))
    assert graph.labels.tolist() == [-1, 1, -1]
    assert "the model has no class 'new'" in graph.reading.notes[-1]


def test_missing_features_are_named(layout, write):
    edges = write("e.csv", NEW_EDGES)
    with pytest.raises(InputError, match=r"'age', 'member', 'city'.*--nodes"):
        read_like(layout, edges)
    with pytest.raises(InputError, match="lacks columns that the model was fitted on: 'member'"):
        read_like(layout, edges, nodes=write("n.csv", NEW_NODES.replace("member", "other")))
    with pytest.raises(InputError, match="line 2, column 'age': 'old' is not a number"):
        read_like(layout, edges, nodes=write("n.csv", NEW_NODES.replace("50", "old")))


def test_edge_columns_are_read_as_in_training(read, write, links):
    text = "buyer,shop,calls,amount,weight\na,b,2,10,7\nb,c,3,30,8\n"
    trained = read(text, source="shop", target="buyer", weight="calls", ignore=["weight"])
    graph = read_like(trained.layout, write("e.csv", text))
    assert links(graph) == {("b", "a"): 2, ("c", "b"): 3}
    assert_array_equal(graph.features, trained.features)
    for column in ("calls", "amount"):
        with pytest.raises(InputError, match=f"'{column}'.*fitted on|fitted on: '{column}'"):
            read_like(trained.layout, write("e.csv", text.replace(column, "other")))
    unweighted = read_like(read(EDGES).layout, read("from,to,weight\na,b,5\n"))
    assert links(unweighted) == {("a", "b"): 1}


def test_a_position_in_the_labels_file_does_not_claim_a_feature(read, write):
    nodes = "a 1\nb 0\nc 1\nd 0\n"
    trained = read(EDGES, nodes, "a 0\nb 1\n")
    graph = read_like(trained.layout, write("e.csv", EDGES), nodes=write("n.csv", nodes))
    assert (graph.features.tolist(), graph.labels.tolist()) == ([[1], [0], [1], [0]], [-1] * 4)
