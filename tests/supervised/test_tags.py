import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics

from headstart import InputError, NodeClassifier, read_graph
from headstart.supervised.tags import Tags

EDGES = pd.DataFrame({"source": range(7), "target": range(1, 8)})
LISTS = [["a", "b"], ["b"], ["a", "c"], ["c"], ["a", "b", "c"], ["b", "c"], ["a"], None]
MATRIX = np.array([[np.nan if tags is None else tag in tags for tag in "abc"] for tags in LISTS])


def written(form):
    return [None if tags is None else form(tags) for tags in LISTS]


def table(**columns):
    return pd.DataFrame({"id": range(8), **columns})


def marked(yes, no):
    return table(**{tag: written(lambda tags, tag=tag: yes if tag in tags else no) for tag in "abc"})


@pytest.mark.parametrize("saved", [False, True], ids=["frame", "CSV"])
@pytest.mark.parametrize(
    ("part", "frame", "label"),
    [
        ("nodes", table(t=written(";".join)), "t"),
        ("nodes", table(t=written(" | ".join)), "t"),
        ("nodes", table(t=written(", ".join)), "t"),
        ("nodes", table(t=written(lambda tags: ";".join([*tags, tags[0], ""]))), "t"),
        ("nodes", table(t=LISTS), "t"),
        ("labels", table(t=LISTS).explode("t"), None),
        ("nodes", marked(1, 0), ["a", "b", "c"]),
        ("nodes", marked("Yes", "no"), "[abc]"),
        ("labels", marked("x", None), ["a", "b", "c"]),
        ("labels", marked(True, False), ["a", "b", "c"]),
    ],
)
def test_every_way_of_writing_tags_gives_the_same_labels(tmp_path, saved, part, frame, label):
    frame.to_csv(tmp_path / "table.csv", index=False)
    graph = read_graph(EDGES, label=label, **{part: tmp_path / "table.csv" if saved else frame})
    assert (graph.classes, graph.features.shape[1]) == (("a", "b", "c"), 0)
    np.testing.assert_equal(graph.labels, MATRIX)


@pytest.mark.parametrize("labels", [MATRIX, np.nan_to_num(MATRIX, nan=-1), LISTS, dict(enumerate(LISTS))])
def test_tags_come_as_arrays_lists_and_dicts(labels):
    np.testing.assert_equal(read_graph(EDGES, labels=labels).labels, MATRIX)


def test_a_row_of_zeros_is_a_node_without_tags():
    labels = np.nan_to_num(MATRIX)
    assert read_graph(EDGES, labels=sparse.csr_array(labels)).labels.tolist() == labels.tolist()
    for none in "none", "[]":
        assert read_graph(EDGES, nodes=table(t=[*written(";".join)[:-1], none]), label="t").labelled.all()
    assert read_graph(EDGES, nodes=table(t=LISTS), label="t", unlabelled_as="none").labelled.all()


@pytest.mark.parametrize(
    "cells",
    [
        ["Paris, France", "Lyon, France", "Bonn, Germany", "Rome"] * 2,
        ["Health; safety", "Sport"] * 4,
        ["[0, 10]", "[10, 20]"] * 4,
    ],
)
def test_class_names_with_separators_stay_classes_unless_declared(cells):
    assert read_graph(EDGES, nodes=table(t=cells), label="t").classes == tuple(sorted(set(cells)))
    assert read_graph(EDGES, nodes=table(t=cells), label="t", column="t=tags").target.kind == "tags"


def test_a_quoted_tag_may_hold_a_separator():
    cells = ["['a', 'R;D']", "['a', 'b, c']", "['a']", '["R;D"]'] * 2
    assert read_graph(EDGES, nodes=table(t=cells), label="t").classes == ("R;D", "a", "b, c")


def test_a_long_table_needs_no_telling_names_and_a_repeated_quantity_is_none():
    rng, ids = np.random.default_rng(0), np.array([f"p{node}" for node in range(100)])
    edges = pd.DataFrame({"source": ids[:-1], "target": ids[1:]})
    labels = pd.DataFrame({"protein": ids.repeat(4), "term": np.resize(list("abcdefg"), 400)})
    assert read_graph(edges, labels=labels).labels.sum(axis=1).tolist() == [4] * 100
    with pytest.raises(InputError, match=r"is listed as.*'tags'"):
        read_graph(edges, labels=labels.assign(term=rng.integers(100, 170, 400)))


def test_a_feature_of_small_numbers_is_not_taken_for_the_ids_of_a_long_table():
    edges = pd.DataFrame({"source": range(199), "target": range(1, 200)})
    labels = pd.DataFrame({"age": 20 + np.arange(200) % 40, "topic": np.resize(list("abc"), 200)})
    assert read_graph(edges, labels=labels, label="topic").labels.tolist() == (np.arange(200) % 3).tolist()
    long = pd.DataFrame({"protein": np.arange(200).repeat(3), "term": np.resize(list("abcd"), 600)})
    assert read_graph(edges, labels=long).labels.sum(axis=1).tolist() == [3] * 200


def test_pairs_of_numbers_are_neither_tags_nor_decimals_until_declared():
    nodes = table(t=["1,2", "1,3", "2,3", "1", "2", "3", "2,4", "4"])
    with pytest.raises(InputError, match="two tags, or a number"):
        read_graph(EDGES, nodes=nodes, label="t")
    assert read_graph(EDGES, nodes=nodes, label="t", column="t=tags").classes == tuple("1234")
    assert read_graph(EDGES, nodes=nodes, label="t", column="t=number").labels[0] == 1.2


def test_a_refit_that_lifts_a_rare_tags_probabilities_does_not_give_it_to_all():
    rng, labels = np.random.default_rng(0), np.zeros((500, 1), np.float32)
    target, before = Tags(("rare",), shares=[0.002]), rng.uniform(0.001, 0.002, (500, 1))
    tuned = target.tuned(target.metrics()["macro-f1"], labels, before)
    assert tuned.decide(10 * before).sum() == 0
    assert tuned.carried(before, 100 * before, wary=False).decide(100 * before).sum() == 2


def test_one_node_with_two_labels_is_a_mistake_and_no_long_table():
    labels = pd.DataFrame({"id": [*range(8), 0], "t": [*"abababab", "b"]})
    with pytest.raises(InputError, match="node '0' is listed as 'a' here and as 'b'"):
        read_graph(EDGES, labels=labels)


def test_a_blank_beside_yes_and_no_is_not_taken_for_no():
    nodes = marked(1, 0)
    nodes.loc[1, "a"] = None
    graph = read_graph(EDGES, nodes=nodes, label=["a", "b", "c"])
    assert graph.labelled.tolist() == [True, False, *[True] * 5, False]
    assert "blank in 1 row" in graph.reading.warnings[0]


def test_several_columns_must_say_yes_or_no():
    with pytest.raises(InputError, match="row 3, column 'b': '2' is neither yes nor no"):
        read_graph(EDGES, nodes=table(a=[0, 1] * 4, b=range(8)), label=["a", "b"])


@given(st.integers(0, 999))
def test_scores_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    labels = np.vstack([np.eye(3), rng.random((30, 3)) < 0.4]).astype(np.float32)
    chances, target = rng.random(labels.shape).round(1), Tags(tuple("abc"))
    expected = {
        "average-precision": metrics.average_precision_score(labels, chances),
        "roc-auc": metrics.roc_auc_score(labels, chances),
        "macro-f1": metrics.f1_score(labels, chances > 0.5, average="macro"),
        "micro-f1": metrics.f1_score(labels, chances > 0.5, average="micro"),
        "log-loss": metrics.log_loss(labels.ravel(), chances.ravel().clip(1e-6, 1 - 1e-6)),
    }
    assert {name: m.score(target, labels, chances) for name, m in target.metrics().items()} == pytest.approx(
        expected, rel=1e-4
    )


@given(st.integers(0, 999))
def test_no_cut_off_has_a_better_f1_than_the_chosen_one(seed):
    rng = np.random.default_rng(seed)
    labels, chances = (
        (np.arange(60) % 3 == 0)[:, None].astype(np.float32),
        rng.uniform(0.1, 0.9, (60, 1)).round(1),
    )
    target = Tags(("a",)).learn(labels)
    best = max(metrics.f1_score(labels, chances >= cut) for cut in np.unique(chances))
    assert target.metrics()["macro-f1"].gain(target, labels, chances) == pytest.approx(best)


def test_several_columns_are_no_features_at_prediction_and_give_new_labels(labelled_as):
    edges, nodes, truth = labelled_as("tags")
    names = ["is_ant", "is_bee", "is_cat", "is_large"]
    whole = nodes.drop(columns="topic").join(pd.DataFrame(truth, columns=names))
    given = whole.assign(**{name: whole[name].where(whole.index < 200) for name in names})
    model = NodeClassifier(time=1e-3).fit(read_graph(edges, nodes=given, label="is_*"))
    assert (model.classes_.tolist(), model.summary_["dataset"]["features"]) == (names, 6)
    predicted = model.predict(edges, nodes=whole)
    assert predicted.tolist() == model.predict(edges, nodes=whole.drop(columns=names)).tolist()
    assert metrics.f1_score(truth[200:], predicted[200:], average="macro") > 0.8
    assert model.score(edges, nodes=whole) > 0.85
    assert model.predictions()["prediction"].str.fullmatch(r"is_\w+(;is_\w+)*").all()
    with pytest.raises(InputError, match="lacks the tags 'is_large'"):
        model.predict(edges, nodes=nodes, labels=whole[["id", *names[:3]]])
