from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from headstart import Graph, InputError
from headstart.graphs.fit import problem_of
from headstart.graphs.split import split_nodes
from headstart.supervised.classes import Classes
from headstart.supervised.parts import Part


def graph_with(labels, split=None, ids=None):
    size, labels = len(labels), np.array(labels)
    ids = np.arange(size).astype(str) if ids is None else ids
    classes = Classes(tuple(map(str, range(labels.max() + 1))))
    empty = sparse.csr_array((size, size), dtype=np.float32)
    return Graph("g", ids, empty, np.ones((size, 1), dtype=np.float32), ("x",), labels, classes, split)


def held_out_ids(graph):
    return set(graph.ids[split_nodes(graph).nodes(Part.TEST)])


def test_each_class_is_split_about_60_20_20_and_blank_labels_nowhere():
    graph = graph_with([0] * 4000 + [1] * 2000 + [-1] * 50)
    split = split_nodes(graph)
    assert graph.labels[split.nodes(Part.NONE)].tolist() == [-1] * 50
    for part, share in (Part.TRAIN, 0.6), (Part.VALIDATION, 0.2), (Part.TEST, 0.2):
        assert np.bincount(graph.labels[split.nodes(part)]) / [4000, 2000] == pytest.approx(share, abs=0.02)
    assert len(split.folds) == 1


@given(st.lists(st.integers(1, 60), min_size=2, max_size=6), st.randoms())
def test_every_class_trains_in_every_fold_whatever_the_order(sizes, random):
    graph = graph_with(np.repeat(np.arange(len(sizes)), sizes))
    split = split_nodes(graph)
    for train, validation in split.folds:
        assert set(graph.labels[train]) == set(range(len(sizes)))
        assert len(validation)
        assert len({*train, *validation, *split.nodes(Part.TEST)}) == sum(sizes)
        assert len(train) + len(validation) + len(split.nodes(Part.TEST)) == sum(sizes)
    order = random.sample(range(sum(sizes)), sum(sizes))
    assert held_out_ids(graph_with(graph.labels[order], ids=graph.ids[order])) == held_out_ids(graph)


@given(st.integers(3, 100), st.integers(1, 200), st.integers(0, 10**6))
def test_more_labels_make_no_test_node_of_one_that_was_trained_or_validated_on(first, more, start):
    labels = np.arange(2 * (first + more)) % 2
    ids = (start + np.arange(len(labels))).astype(str)
    before = graph_with(np.where(np.arange(len(labels)) < 2 * first + 14, labels, -1), ids=ids)
    seen = set(ids[before.labels >= 0]) - held_out_ids(before)
    assert not seen & held_out_ids(graph_with(labels, ids=ids))


@pytest.mark.parametrize("sizes", [(20, 20), (2000, 20)])
def test_few_labels_or_few_positives_are_cross_validated(sizes):
    split = split_nodes(graph_with(np.repeat([0, 1], sizes)))
    assert len(split.folds) == 4
    assert sorted(np.concatenate([fold[1] for fold in split.folds])) == split.nodes(Part.TRAIN).tolist()


def test_a_supplied_split_is_obeyed():
    given = np.repeat([Part.TRAIN, Part.VALIDATION, Part.TEST, Part.NONE], 4)
    split = split_nodes(graph_with(np.arange(16) % 2, given))
    assert split.supplied
    assert split.parts.tolist() == given.tolist()
    assert [part.tolist() for part in split.folds[0]] == [[0, 1, 2, 3], [4, 5, 6, 7]]


def test_missing_parts_are_taken_from_the_supplied_training_nodes():
    labels = np.r_[np.arange(500) % 2, [-1] * 50, [0, 1]]
    split = split_nodes(graph_with(labels, np.repeat([Part.TRAIN, Part.TEST, Part.NONE], [500, 50, 2])))
    assert [len(split.nodes(part)) for part in Part] == [52, 306, 103, 91]
    assert (split.parts[500:] == Part.NONE).all()


def test_a_problem_holds_no_test_label_and_no_class_that_only_they_have():
    graph = graph_with([0, 2, 0, 2, 1, 2], np.repeat([Part.TRAIN, Part.VALIDATION, Part.TEST], 2))
    problem = problem_of(graph, split_nodes(graph), None)
    assert problem.labels.tolist() == [0, 1, 0, 1, -1, -1]
    assert (problem.target.names, problem.target.unseen) == (("0", "2"), ("1",))
    assert problem.target.recode(np.array([1, 2]), graph.target).tolist() == [2, 1]


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (graph_with([0, 1, -1]), "too few labels"),
        (graph_with([0, 0, 1, 1], np.array([1, 1, 2, 3])), "two different labels"),
        (replace(graph_with([-1, -1]), layout={"label_candidates": ["topic"]}), "label=COL, one of: topic"),
    ],
)
def test_labels_that_cannot_train_and_score_are_refused(graph, message):
    with pytest.raises(InputError, match=message):
        problem_of(graph, split_nodes(graph), None)
