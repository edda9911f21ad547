"""The command and a plain script, each in a process of its own."""

import json
import shutil
import signal
import subprocess
import sys

import pandas as pd
import pytest

from headstart.search.journal import Journal

COMMAND = [sys.executable, "-m", "headstart"]
FIT = "fit edges.csv --nodes nodes.csv --label topic"


def headstart(folder, line):
    return subprocess.run([*COMMAND, *line.split()], cwd=folder, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def folder(communities, tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    edges, nodes, _ = communities(labelled=0.8)
    edges.to_csv(folder / "edges.csv", index=False)
    nodes.replace({"topic": {"ant": "[red]ant[/]", "bee": "=bee"}}).to_csv(folder / "nodes.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def fitted(folder):
    return headstart(folder, f"{FIT} --trials 1 --store none --out run")


def test_fit_prints_its_score_on_stdout_and_its_progress_on_stderr(folder, fitted):
    summary = json.loads((folder / "run/summary.json").read_text())
    assert fitted.returncode == 0
    assert f"{summary['test']['score']:.3f}" in fitted.stdout
    for expected in ("95% interval", "features only", "majority class", "[red]ant[/]", "predictions.parquet"):
        assert expected in fitted.stdout
    assert "trial 1" in fitted.stderr
    assert "trial 1" not in fitted.stdout


def test_predict_in_a_fresh_process_repeats_the_fits_predictions(folder, fitted):
    done = headstart(folder, "predict run edges.csv --nodes nodes.csv --out again.csv --json")
    assert json.loads(done.stdout)["nodes"] == 300
    first, again = (pd.read_csv(folder / name) for name in ("run/predictions.csv", "again.csv"))
    blank = first["split"].isna()
    assert again["split"].isna().equals(blank)
    pd.testing.assert_frame_equal(first[blank], again[blank], atol=1e-5)


def test_predict_says_which_nodes_had_no_features(folder, fitted):
    pd.read_csv(folder / "nodes.csv")[:250].to_csv(folder / "fewer.csv", index=False)
    done = headstart(folder, "predict run edges.csv --nodes fewer.csv --out fewer_out.csv --json")
    assert "50 nodes" in done.stderr
    assert json.loads(done.stdout)["notes"] == done.stderr.splitlines()


def test_predict_refuses_a_column_in_other_units_unless_forced(folder, fitted):
    nodes = pd.read_csv(folder / "nodes.csv")
    nodes.assign(f0=nodes["f0"] * 100).to_csv(folder / "cents.csv", index=False)
    line = "predict run edges.csv --nodes cents.csv --out cents_out.csv"
    refused = headstart(folder, line)
    assert (refused.returncode, "f0" in refused.stderr) == (2, True)
    assert not (folder / "cents_out.csv").exists()
    assert headstart(folder, f"{line} --force").returncode == 0
    assert pd.read_csv(folder / "cents_out.csv")["warning"].str.contains("f0").mean() > 0.5


def test_an_edited_schema_and_the_column_option_change_how_a_graph_is_read(folder, fitted):
    schema = json.loads((folder / "run/schema.json").read_text())
    schema["tables"]["nodes"]["columns"]["f1"]["role"] = "ignored"
    (folder / "edited.json").write_text(json.dumps(schema))
    options = "--schema edited.json --column f2=id --name bugs --time 0.01 --store none --out edited --json"
    dataset = json.loads(headstart(folder, f"fit edges.csv --nodes nodes.csv {options}").stdout)["dataset"]
    assert (dataset["name"], dataset["features"], dataset["classes"]) == ("bugs", 4, 3)


@pytest.mark.parametrize("command", ["profile", "recommend"])
def test_json_and_text_tell_the_same(folder, command):
    line = f"{command} edges.csv --nodes nodes.csv --label topic"
    found, text = json.loads(headstart(folder, f"{line} --json").stdout), headstart(folder, line).stdout
    if command == "profile":
        assert (found["node_count"], found["num_classes"]) == (300, 3)
        assert all(name in text for name in found)
    else:
        assert len(found["designs"]) == 5
        assert all(item["design"]["description"] in text for item in found["designs"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv --out x", "absent.csv"),
        ("fit edges.csv --nodes nodes.csv --out x", "--label COL, one of: topic"),
        (f"{FIT} --metric f2 --out x", "accuracy, macro-f1"),
        (f"{FIT} --exclude corra --out x", "Did you mean cora?"),
        ("recommend --store edges.csv", "edges.csv cannot be used"),
        (f"{FIT} --strategy llm-infer --out x", "--llm-url"),
        ("predict . edges.csv --out x", "not a run folder"),
        ("predict run edges.csv --out x", "--nodes"),
        ("predict run edges.csv --nodes nodes.csv --out x.xlsx", "written as .csv or .parquet"),
        ("predict run edges.csv --nodes nodes.csv --out run/predictions.csv", "would be overwritten"),
        ("predict run edges.csv --nodes nodes.csv --out nodes.csv", "would be overwritten"),
    ],
)
def test_bad_input_exits_2_with_the_remedy_and_writes_nothing(folder, fitted, line, message):
    done = headstart(folder, line)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert not (folder / "x").exists()


@pytest.mark.parametrize("name", ["model.json", "model.safetensors", "job.json"])
def test_a_damaged_run_is_named(folder, fitted, tmp_path, name):
    shutil.copytree(folder / "run", tmp_path / "run")
    (tmp_path / "run" / name).write_text("{}")
    done = headstart(folder, f"predict {tmp_path / 'run'} edges.csv --nodes nodes.csv --out x")
    assert done.returncode == 2
    assert name in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_fit_loses_no_trial(folder, tmp_path, stop):
    line = f"{FIT} --out {tmp_path} --json --trials"
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, *line.split(), "500"], cwd=folder, **pipes) as process:
        first = next(text for text in process.stderr if text.startswith("trial 1 "))
        process.send_signal(stop)
        process.communicate()
    assert (tmp_path / "summary.json").exists() == (stop == signal.SIGINT)
    kept = len(Journal(tmp_path / "search", 0).trials)

    resumed = headstart(folder, f"{line} {kept + 1}")
    trials = json.loads(resumed.stdout)["trials"]
    assert [trial["number"] for trial in trials] == list(range(1, kept + 2))
    assert f"{trials[0]['validation']:.4f}" in first
    assert resumed.stderr.count("trial ") == 1


def test_a_script_needs_no_main_guard_and_its_search_no_torch(folder):
    (folder / "script.py").write_text("""
import sys
from headstart import NodeClassifier, read_graph
print("once")
graph, loaded = read_graph("edges.csv", nodes="nodes.csv", label="topic"), []
note = lambda line, finished: line.startswith("trial") and loaded.append("torch" in sys.modules)
model = NodeClassifier(trials=1, space="gnn").fit(graph, progress=note)
print(model.summary_["trials"][0]["status"], len(model.predict()), loaded[-1])
""")
    assert (
        subprocess.check_output([sys.executable, "script.py"], cwd=folder, text=True)
        == "once\ncomplete 300 False\n"
    )


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", {"numpy"}),
        ("profile edges.csv", {"torch", "sklearn"}),
        ("recommend edges.csv", {"torch", "sklearn"}),
    ],
)
def test_light_commands_load_no_heavy_library(folder, line, unwanted):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *line.split()]
    log = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stderr
    imported = {row.rpartition("|")[2].strip() for row in log.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted


def test_a_workbook_is_clustered_and_new_rows_are_assigned(folder):
    table = pd.read_csv(folder / "nodes.csv").rename(columns={"id": "+id", "f0": "[b]f0[/]"})
    with pd.ExcelWriter(folder / "book.xlsx") as book:
        table[:3].to_excel(book, sheet_name="Notes", index=False)
        table.to_excel(book, sheet_name="Data", index=False)
    done = headstart(folder, "cluster book.xlsx --sheet data --k 3 --ignore topic --out clusters")
    for expected in (
        "300 rows, clustered on 6 columns",
        "Left out (--ignore): 'topic'",
        "[b]f0[/]",
        "Stability",
    ):
        assert expected in done.stdout
    table.to_csv(folder / "rows.csv", index=False)
    assert (
        json.loads(headstart(folder, "predict clusters rows.csv --out rows_out.csv --json").stdout)["rows"]
        == 300
    )
    written = (folder / "clusters/clusters.csv").read_text()
    assert (folder / "rows_out.csv").read_text() == written
    assert written.startswith("row,'+id,cluster,")


def test_recommend_tells_a_table_from_an_edge_list(folder):
    assert "algorithms" in json.loads(headstart(folder, "recommend nodes.csv --json").stdout)
    assert "designs" in json.loads(headstart(folder, "recommend edges.csv --json").stdout)
