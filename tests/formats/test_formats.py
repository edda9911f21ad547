"""Each numbered folder holds stores or run folders as that format's release wrote them. Never edit them."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from headstart import InputError, KnowledgeGraph, NodeClassifier, load, read_graph

HERE = Path(__file__).parent
CALLS = [
    pytest.param(file.parent, call, id=f"{file.parent.relative_to(HERE).as_posix()}-{number}")
    for file in sorted(HERE.glob("*/*/calls.json"))
    for number, call in enumerate(json.loads(file.read_text()), 1)
]


def predictions(sample, call):
    """What the sample's model predicts for one of its calls."""
    inputs = {name: sample / call[name] for name in ("data", "nodes", "labels") if name in call}
    if "categorical" in call:
        frame = pd.read_csv(inputs["nodes"], keep_default_na=False, na_values=[""])
        inputs["nodes"] = frame.astype(dict.fromkeys(call["categorical"], "category"))
    data = inputs.pop("data")
    return load(sample / "run").predictions(np.load(data) if data.suffix == ".npy" else data, **inputs)


def comparable(table):
    texts = [name for name in table if name in ("id", "customer_id", "prediction")]
    return table.drop(columns=["split", "warning"], errors="ignore").astype(dict.fromkeys(texts, str))


@pytest.mark.parametrize(("sample", "call"), CALLS)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_old_run_predicts_what_its_release_did(sample, call):
    expected = comparable(pd.read_csv(sample / call["expected"]))
    found = comparable(predictions(sample, call))
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-5)


def test_an_old_search_goes_on_without_repeating_its_trial(tmp_path):
    sample = HERE / "2/graphsage"
    run = shutil.copytree(sample / "run", tmp_path / "run")
    (trial,) = json.loads((run / "summary.json").read_text())["trials"]
    (run / "summary.json").unlink()
    graph = read_graph(sample / "edges.csv", nodes=sample / "nodes.csv")
    NodeClassifier(config=run / "config.json", store="none").fit(graph, out=run)
    (again,) = load(run).summary_["trials"]
    assert (again["validation"], again["cost"]) == (trial["validation"], trial["cost"])


def test_a_format_from_before_the_first_release_is_refused(tmp_path):
    run = shutil.copytree(HERE / "2/npz/run", tmp_path / "run")
    job = json.loads((run / "job.json").read_text())
    (run / "job.json").write_text(json.dumps(job | {"format": 1}))
    with pytest.raises(InputError, match="format 1, from before the first release"):
        load(run)


@pytest.mark.parametrize("use", ["read-only", "added to"])
def test_an_old_store_has_its_results(tmp_path, use):
    with closing(sqlite3.connect(tmp_path / "store")) as connection:
        connection.executescript((HERE / "1/store.sql").read_text())
    knowledge = KnowledgeGraph(tmp_path / "store")
    if use == "read-only":
        with (tmp_path / "store").open("r+b") as file:
            file.seek(18)
            file.write(b"\3")  # A write version above 2 makes the file read-only, for root too.
    else:
        fact = {"space": "svm", "dataset": "iris", "metric": "accuracy", "direction": "maximize"}
        knowledge.add_result(config={"c": 1}, score=0.9, **fact)
        assert [model.value for model in knowledge.best_models("iris", space="svm")] == [0.9]
    best = knowledge.best_models("heart", space="xgb")
    assert [(model.config["depth"], model.value) for model in best] == [(4, 0.1), (8, 0.2), (2, 0.3)]
    (trial,) = knowledge.best_models("people", space="gnn")
    assert (trial.config["propagation"], trial.value) == ("directed", pytest.approx(10 / 11))
    if use == "added to":
        assert knowledge.forget("customers", dry_run=True).results == 1


def test_a_dry_run_leaves_an_old_store_as_it_is(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store")) as connection:
        connection.executescript((HERE / "1/store.sql").read_text())
    before = (tmp_path / "store").read_bytes()
    table = pd.DataFrame({"dataset": ["iris"], "c": [1], "accuracy": [0.9]})
    table.to_csv(tmp_path / "runs.csv", index=False)
    options = {
        "space": "svm",
        "metric": "accuracy",
        "config": ["c"],
        "dataset": "dataset",
        "direction": "maximize",
        "dry_run": True,
    }
    assert KnowledgeGraph(tmp_path / "store").import_results(tmp_path / "runs.csv", **options).results == 1
    assert (tmp_path / "store").read_bytes() == before
