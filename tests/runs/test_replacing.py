"""What an output may replace, and what it leaves as it was."""

import os
import stat
import sys

import numpy as np
import pytest

from headstart import InputError, KnowledgeGraph
from headstart.runs import writing
from headstart.runs.output import check_table_path, write_table, write_text
from headstart.runs.writing import replacing

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links, pipes and modes")


def table(header):
    return {name: np.array([1]) for name in header.split(";")}


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
@pytest.mark.parametrize(
    ("header", "is_ours"),
    [
        ('id;prediction;confidence;split;p_a,b;p_"c"\nd', True),
        ("id;prediction;confidence;split", True),
        ("id;prediction;confidence;split;p_a;warning", True),
        ("row;cluster", True),
        ("row;+customer;cluster;runner_up_1;runner_up_2;warning", True),
        ("id;age;label", False),
        ("id;prediction", False),
        ("id;prediction;confidence;split;p_a;checked_by", False),
        ("row;age;income;cluster", False),
    ],
)
def test_only_earlier_predictions_are_replaced(tmp_path, name, header, is_ours):
    write_table(tmp_path / name, table(header))
    try:
        check_table_path(tmp_path / name, [])
        refusal = ""
    except InputError as error:
        refusal = str(error)
    assert ("would be overwritten" in refusal) != is_ours


@pytest.mark.parametrize("content", [b"PAR1 cut off", b"\0\xff" * 100, b"\nid,prediction,confidence,split\n"])
def test_a_file_that_is_no_table_is_kept(tmp_path, content):
    (tmp_path / "out").write_bytes(content)
    with pytest.raises(InputError, match="would be overwritten"):
        check_table_path(tmp_path / "out", [])


def test_an_empty_file_is_filled(tmp_path):
    (tmp_path / "out").touch()
    check_table_path(tmp_path / "out", [])
    write_table(tmp_path / "out", table("a"))
    assert (tmp_path / "out").read_text() == "a\n1\n"


def test_the_predictions_of_any_run_are_kept(tmp_path):
    (tmp_path / "job.json").touch()
    write_table(tmp_path / "clusters.csv", table("row;cluster"))
    with pytest.raises(InputError, match="belongs to a run"):
        check_table_path(tmp_path / "clusters.csv", [])


@pytest.mark.parametrize(
    ("name", "message"),
    [(".", "is a folder"), ("x" * 300, "cannot be written"), ("file/x", "cannot be written")],
)
def test_a_place_for_no_file_is_refused_before_the_work(tmp_path, name, message):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=message):
        check_table_path(tmp_path / name, [])


@posix_only
@pytest.mark.parametrize("exists", [True, False])
def test_a_link_stays_a_link(tmp_path, exists):
    if exists:
        (tmp_path / "real").write_text("old")
    (tmp_path / "link").symlink_to("real")
    write_text(tmp_path / "link", "new")
    assert ((tmp_path / "link").is_symlink(), (tmp_path / "real").read_text()) == (True, "new")


@posix_only
def test_a_private_file_is_private_at_every_moment(tmp_path):
    (tmp_path / "out").touch(0o600)
    with replacing(tmp_path / "out") as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600
    assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == 0o600


def test_a_read_only_file_is_kept(tmp_path):
    (tmp_path / "out").touch(0o444)
    with pytest.raises(InputError, match="read-only"):
        write_text(tmp_path / "out", "new")


@posix_only
def test_a_pipe_is_written_to_if_it_has_a_reader(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_READER_SECONDS", 0.2)
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    check_table_path(pipe, [])
    with pytest.raises(InputError, match="nothing reads"):
        write_table(pipe, table("a"))
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_table(pipe, table("a"))
        assert (reader.read(), pipe.is_fifo()) == ("a\n1\n", True)


def test_two_writers_of_one_file_do_not_mix(tmp_path):
    with replacing(tmp_path / "out") as slow:
        slow.write(b"slow, ")
        slow.flush()
        write_text(tmp_path / "out", "the quick one's longer text")
        slow.write(b"whole")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["slow, whole"]


def test_an_export_replaces_only_one_of_its_own_format(runs, tmp_path):
    knowledge = KnowledgeGraph()
    knowledge.import_results(runs[0], **runs[1])
    for name in "k.parquet", "k.dat", "k.dat":
        knowledge.export(tmp_path / name, format="parquet")
    before = (tmp_path / "k.dat").read_bytes()
    for name, message in ("k.parquet", "named as parquet"), ("k.dat", "not an earlier export as RDF"):
        with pytest.raises(InputError, match=message):
            knowledge.export(tmp_path / name, format="rdf", space="xgb")
        assert (tmp_path / name).read_bytes() == before


def test_an_atlas_replaces_only_an_atlas(runs, tmp_path):
    knowledge = KnowledgeGraph()
    knowledge.import_results(runs[0], **runs[1])
    assert [knowledge.explore(tmp_path / "atlas.html", space="xgb") for _ in range(2)] == [{"xgb": 3}] * 2
    (tmp_path / "index.html").write_text("<title>Atlas</title>")
    with pytest.raises(InputError, match="not an earlier atlas"):
        knowledge.explore(tmp_path / "index.html", space="xgb")
