"""Datasets that share a name, and forgetting no more than was meant."""

import re

import pytest

from headstart import InputError, KnowledgeGraph, recommend
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Dataset, Result


def remember(family, week, *, space="toy", nodes=300):
    """One result of a dataset called `data`."""
    fingerprint = f"{family} {week}"
    dataset = Dataset(name="data", fingerprint=fingerprint, family=family, profile={"node_count": nodes})
    identity = {"dataset": fingerprint, "run": fingerprint, "number": 1}
    result = Result(space=space, space_version=1, config={"x": 1}, metric="m", validation=nodes, **identity)
    Knowledge().record(dataset, [result])


def remembered():
    return [dataset.fingerprint for dataset in KnowledgeGraph().own_datasets()]


@pytest.fixture
def names():
    """Of churn, which was fitted in two weeks, and of fraud, as the refusal lists them."""
    remember("churn", 1)
    remember("churn", 2)
    remember("fraud", 1, nodes=400)
    with pytest.raises(InputError, match=r"(?s)2 different datasets.*all=True") as refusal:
        KnowledgeGraph().forget("data")
    facts = "300 nodes, 2 results, 2 versions", "400 nodes, 1 result"
    return [re.search(rf"(data@\w+)  {fact}\n", str(refusal.value))[1] for fact in facts]


def test_a_shared_name_forgets_nothing_until_one_is_picked(names):
    assert len(remembered()) == 3
    assert KnowledgeGraph().forget(names[1].upper()).datasets == {names[1]: 1}
    assert remembered() == ["churn 1", "churn 2"]


def test_all_namesakes_are_forgotten_if_asked_and_counted_apart(names):
    assert list(KnowledgeGraph().forget("data", all=True).datasets.values()) == [1, 1, 1]
    assert remembered() == []


def test_a_name_stands_for_every_week_of_one_dataset_and_one_week_can_be_picked():
    for week in 1, 2, 3:
        remember("churn", week)
    first, *_ = KnowledgeGraph().forget("data", dry_run=True).datasets
    assert KnowledgeGraph().forget(first).results == 1
    change = KnowledgeGraph().forget("data")
    assert (change.results, remembered()) == (2, [])
    assert "data has 2 versions" in change.notes[0]


def test_another_condition_may_settle_which_is_meant():
    remember("churn", 1)
    remember("fraud", 1, space="other")
    KnowledgeGraph().forget("data", space="other")
    assert remembered() == ["churn 1"]


@pytest.mark.parametrize("empty", ["dataset", "run", "space"])
@pytest.mark.parametrize("value", ["", " "])
def test_an_empty_condition_is_refused(empty, value):
    remember("churn", 1)
    with pytest.raises(InputError, match="is empty"):
        KnowledgeGraph().forget(**{"dataset": "data", "run": "churn 1", "space": "toy", empty: value})
    assert remembered() == ["churn 1"]


def test_the_same_names_serve_everywhere(names, tmp_path):
    churn, fraud = names
    knowledge = KnowledgeGraph()
    assert {other.dataset for other in recommend(space="toy").similar} == {churn, fraud}
    assert [other.dataset for other in recommend(space="toy", exclude=churn).similar] == ["data"]
    assert [model.value for model in knowledge.best_models(fraud)] == [400]
    with pytest.warns(UserWarning, match=fraud):
        knowledge.best_models("data")
    knowledge.explore(tmp_path / "atlas.html", space="toy")
    assert len(set(re.findall(r"data@[\w.]+", (tmp_path / "atlas.html").read_text("utf-8")))) == 3
    knowledge.export(tmp_path / "mine.parquet")
    assert len(KnowledgeGraph(tmp_path / "theirs").import_results(tmp_path / "mine.parquet").datasets) == 3


def test_the_storage_layer_is_not_public():
    assert not {"remove", "add", "record"} & set(dir(KnowledgeGraph()))
