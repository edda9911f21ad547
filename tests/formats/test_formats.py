"""Each numbered folder holds a store and run folders as that format wrote them. Never edit them."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from headstart import KnowledgeGraph, load
from headstart.search.journal import Journal
from headstart.tasks.nodes.spaces.cells import CellSpace

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    "run", sorted(file.parent for file in HERE.glob("*/*/predictions.csv")), ids=lambda run: run.name
)
def test_an_old_run_predicts_what_it_did(run):
    expected = pd.read_csv(run / "predictions.csv").drop(columns="split")
    found = load(run).predictions(run.parent / "edges.csv", nodes=run.parent / "nodes.csv")
    pd.testing.assert_frame_equal(found.drop(columns="split"), expected, check_dtype=False, atol=1e-5)


@pytest.mark.parametrize("file", sorted(HERE.glob("*/*/clusters.csv")), ids=lambda file: file.parent.name)
def test_an_old_clustering_assigns_what_it_did(file):
    found = load(file.parent).predictions(file.parents[1] / "nodes.csv")
    assert found.astype(str).to_dict() == pd.read_csv(file, dtype=str).to_dict()


@pytest.mark.parametrize("folder", sorted(HERE.glob("*/*/search")), ids=lambda folder: folder.parent.name)
def test_an_old_journal_has_its_trials(folder):
    trials = json.loads((folder.parent / "summary.json").read_text())["trials"]
    journal = Journal(folder, history=0)
    assert [trial.score for trial in journal.trials] == [trial["validation"] for trial in trials]
    assert all(journal.arrays(trial) for trial in journal.kept)


@pytest.mark.parametrize("dump", sorted(HERE.glob("*/store.sql")), ids=lambda dump: dump.parent.name)
def test_an_old_store_has_its_results(dump, tmp_path):
    with closing(sqlite3.connect(tmp_path / "store")) as connection:
        connection.executescript(dump.read_text())
    (trial,) = json.loads((dump.parent / "network/summary.json").read_text())["trials"]
    sources = KnowledgeGraph(tmp_path / "store").sources(CellSpace(), {})
    (own,) = (source for source in sources if source.dataset.name == "sample")
    assert (sources.config(own.rows.item()), own.scores.item()) == (trial["config"], trial["validation"])
