"""Large graphs, workers, and runs that meet trouble."""

import errno
import os
import pickle
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from headstart import AutoClusterer, InputError, KnowledgeGraph, NodeClassifier, load, machine, read_graph
from headstart.graphs import footprint
from headstart.runs.folder import occupied
from headstart.search.journal import Journal

QUICK = {"space": "gnn", "config": {"model": "linear", "hops": 1}}


@pytest.fixture(scope="module")
def graph(communities):
    edges, nodes, _ = communities(labelled=0.8)
    return read_graph(edges, nodes=nodes, label="topic", name="insects")


def test_a_graph_too_large_to_train_whole_is_trained_in_batches(graph, tmp_path, monkeypatch):
    monkeypatch.setattr(footprint, "_LARGE", 1000)
    model = NodeClassifier(trials=2).fit(graph, out=tmp_path)
    summary = model.summary_
    assert [(trial["space"], trial["validation"] > 0.85) for trial in summary["trials"]] == [
        ("precomputed", True)
    ] * 2
    assert "too large to train on whole" in summary["dataset"]["notes"][-1]
    blank = graph.labels < 0
    assert load(tmp_path).predict_proba(graph)[blank] == pytest.approx(model.predict_proba()[blank], abs=2e-3)


def test_workers_share_the_cores_and_never_more(graph, monkeypatch):
    monkeypatch.setattr(machine, "cores", lambda: 2)
    trials = NodeClassifier(trials=3, workers=2).fit(graph).summary_["trials"]
    assert [trial["hardware"]["threads"] for trial in trials] == [1] * 3


@pytest.mark.slow
def test_workers_find_the_same_clusters(communities):
    table = communities(signal=2)[1]
    alone, shared = (AutoClusterer(workers=workers).fit(table).predictions() for workers in (None, 2))
    assert alone.equals(shared)


@pytest.mark.slow
def test_a_run_repeats_exactly_after_the_store_has_grown(graph):
    def fit(**options):
        model = NodeClassifier(trials=6, **options).fit(graph)
        return model.summary_["knowledge"]["history"], model.predict_proba()

    fit(seed=1)
    mark, first = fit()
    assert 0 < mark < KnowledgeGraph().latest()
    assert np.array_equal(fit(as_of=mark)[1], first)


@pytest.mark.parametrize(
    "trouble", [pytest.param("locked", marks=pytest.mark.slow), "damaged", "newer", "read-only"]
)
def test_a_store_in_trouble_costs_the_history_and_never_the_model(graph, runs, tmp_path, trouble):
    KnowledgeGraph(path := tmp_path / "store").import_results(runs[0], **runs[1])
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        if trouble in ("locked", "newer"):
            other.execute(
                "BEGIN EXCLUSIVE" if trouble == "locked" else "UPDATE headstart_format SET version_num = '99'"
            )
        else:
            # A write version above 2 makes the file read-only, for root too.
            with path.open("r+b") as file:
                file.seek(18 if trouble == "read-only" else 100)
                file.write(b"\3" if trouble == "read-only" else b"\xff" * 4000)
        summary = NodeClassifier(config=QUICK, time=8, store=path).fit(graph).summary_
    cause = {"locked": "locked", "damaged": "malformed", "newer": "has format 99", "read-only": "readonly"}[
        trouble
    ]
    assert summary["test"]["score"] > 0.8
    assert any("not remembered" in warning and cause in warning for warning in summary["warnings"])


def test_a_full_disk_keeps_the_old_results_and_the_new_model_is_saved_elsewhere(graph, tmp_path, monkeypatch):
    NodeClassifier(trials=1).fit(graph, out=(run := tmp_path / "run"))
    before, sync = (run / "predictions.csv").read_bytes(), os.fsync

    def full(descriptor):
        if os.path.realpath(f"/proc/self/fd/{descriptor}").startswith(str(run)):
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", full)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(InputError, match=r"No space left.*saved in .* instead"):
        NodeClassifier(trials=2).fit(graph, out=run)
    assert ((run / "predictions.csv").read_bytes(), len(load(run).summary_["trials"])) == (before, 1)
    assert len(load(next(tmp_path.glob("headstart-*"))).summary_["trials"]) == 2


def test_a_folder_takes_one_run_at_a_time(graph, tmp_path):
    with occupied(tmp_path), pytest.raises(InputError, match="in use by another run"):
        NodeClassifier(trials=1).fit(graph, out=tmp_path)


def test_a_line_that_a_kill_cut_off_is_dropped(tmp_path):
    Journal(tmp_path, 0)
    (tmp_path / "trials.jsonl").write_text('{"number": 1, "proposal": {"config": {}}}\n{"number": 2, "propo')
    assert list(Journal(tmp_path, 0).begun) == [1]
    assert (tmp_path / "trials.jsonl").read_text().endswith("}\n")


@pytest.mark.slow
def test_kills_at_random_moments_lose_nothing(tmp_path):
    from kills import survive

    assert survive(tmp_path, kills=5, trials=8) == []


def test_input_that_would_exhaust_the_memory_is_refused(tmp_path, monkeypatch):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append(["source", "target"])
    book.active["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    np.savez(tmp_path / "gaps.npz", edge_index=[[0], [99_000_000]])
    (tmp_path / "deep.graphml").write_text("<a>" * 200 + "</a>" * 200)
    monkeypatch.setattr(machine, "memory", lambda: 16 << 30)
    for name, message in (
        ("far.xlsx", "XFD1048576"),
        ("gaps.npz", "GiB of memory"),
        ("deep.graphml", "over 100 deep"),
    ):
        with pytest.raises(InputError, match=message):
            read_graph(tmp_path / name)


@pytest.mark.parametrize("estimator", [NodeClassifier, AutoClusterer])
def test_a_pickled_estimator_holds_no_password(estimator):
    pickled = pickle.dumps(estimator(store="postgresql://me:s3cret@db.example.org/runs"))
    assert (b"s3cret" in pickled, b"me@db.example.org/runs" in pickled) == (False, True)
