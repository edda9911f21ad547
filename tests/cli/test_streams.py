"""What holds for every command: its options, and what becomes of its standard output and error."""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command

from headstart import load
from headstart.cli import app, main

linux_only = pytest.mark.skipif(
    sys.platform != "linux", reason="needs a POSIX shell, /proc or any bytes in names"
)
IMPORT = "--space s --dataset task --metric error --direction min --config depth --dry-run"
SAMPLE = Path(__file__).parents[1] / "formats/2/decimal_commas"


@pytest.fixture
def status(monkeypatch, tmp_path):
    """Runs a command line in this process, and gives its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["headstart", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code

    return run


@pytest.fixture
def table(tmp_path):
    points = np.random.default_rng(0).normal(size=(40, 2)) + 9 * (np.arange(40) % 2)[:, None]
    np.savetxt(tmp_path / "t.csv", points, "%.2f", ",", header="a,b", comments="")


class FullDisk(io.StringIO):
    def write(self, text):
        raise OSError(28, "No space left on device")


def test_every_option_with_one_value_is_refused_if_repeated(status, capsys):
    options = [
        (name, option.opts[0])
        for name, command in get_command(app).commands.items()
        for option in command.params
        if option.opts[0].startswith("--") and not (option.multiple or option.is_flag)
    ]
    assert {("fit", "--nodes"), ("predict", "--out"), ("forget", "--space")} <= set(options)
    for name, option in options:
        assert status(f"{name} {option} 1 {option}=2") == 2
        assert f"{option} takes one value" in capsys.readouterr().err


def test_flags_and_lists_may_be_repeated(status):
    assert status("recommend --exclude cora --exclude pubmed --json --json --space gnn") == 0


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_missing_stream_costs_nothing(status, table, monkeypatch, stream):
    monkeypatch.setattr(sys, stream, None)
    assert status("cluster t.csv --k 2 --out run") == 0
    assert load("run").n_clusters_ == 2


def test_a_result_that_cannot_be_printed_is_an_error_and_the_model_is_kept(
    status, table, capsys, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", FullDisk())
        assert status("cluster t.csv --k 2 --out run") == 2
    assert "Standard output cannot be written: No space left" in capsys.readouterr().err
    assert load("run").n_clusters_ == 2


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_any_name_is_printed_in_any_encoding(status, monkeypatch, encoding):
    Path("runs.csv").write_text("task,depth,error\n東京,1,0.5\n", "utf-8")
    output = io.TextIOWrapper(io.BytesIO(), encoding)
    monkeypatch.setattr(sys, "stdout", output)
    assert status(f"import runs.csv {IMPORT}") == 0
    assert rb"\u6771\u4eac" in output.buffer.getvalue()


@linux_only
def test_a_file_name_in_another_encoding_ends_without_a_traceback(status, capsys):
    name = os.fsdecode(b"caf\xe9.csv")
    Path(name).write_text("task,depth,error\na,1,0.5\n")
    code = status(f"import {name} {IMPORT}")
    printed = capsys.readouterr()
    assert (code == 0 and "Would add 1 result" in printed.out) or (code == 2 and "rename" in printed.err)


@linux_only
@pytest.mark.parametrize("redirection", ["", "<&- >&- 2>&-"], ids=["no reader", "closed"])
def test_a_fit_outlives_its_streams(communities, tmp_path, redirection):
    edges, nodes, _ = communities(sizes=(20, 20))
    edges.to_csv(tmp_path / "edges.csv", index=False)
    nodes.to_csv(tmp_path / "nodes.csv", index=False)
    line = (
        f'"$0" -m headstart fit edges.csv --nodes nodes.csv --label topic --trials 1 --out run {redirection}'
    )
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as broken:
        code = subprocess.call(["sh", "-c", line, sys.executable], cwd=tmp_path, stdout=broken, stderr=broken)
    assert (code, [trial["status"] for trial in load(tmp_path / "run").summary_["trials"]]) == (
        0,
        ["complete"],
    )


@linux_only
def test_predictions_sent_to_standard_output_are_all_that_it_gets(tmp_path):
    (tmp_path / "stdout").symlink_to("/proc/self/fd/1")
    (tmp_path / "log").write_text("earlier\n")
    arguments = "predict", SAMPLE / "run", SAMPLE / "new.csv", "--out", tmp_path / "stdout"
    with (tmp_path / "log").open("a") as log:
        subprocess.run([sys.executable, "-m", "headstart", *arguments], stdout=log, check=True)
    first, header, *rows = (tmp_path / "log").read_text().splitlines()
    assert (first, header.startswith("row,cluster"), len(rows)) == ("earlier", True, 100)
    assert (tmp_path / "stdout").is_symlink()
