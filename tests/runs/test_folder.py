"""Run folders: whose files they replace, and how damage to them shows."""

import errno
import json
import os
import shutil
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import numpy as np
import pytest

from headstart import InputError, KnowledgeGraph, load
from headstart.knowledge.records import Status
from headstart.runs.folder import FORMAT, claim, deliver, finished_summary, read_job, write_results
from headstart.runs.output import write_arrays, write_json
from headstart.search.journal import Journal
from headstart.transfer.strategy import Proposal, Trial

JOB = {"task": "clustering"}
FORMAT_2 = Path(__file__).parents[1] / "formats/2"


def save(folder, version=1, ids=("a",)):
    """Write results in which every file tells its `version`."""

    def write_model(stage):
        write_json(stage / "model.json", {"version": version})
        write_arrays(stage / "model.safetensors", {"weights": np.full(100, version, np.float32)})
        write_json(stage / "schema.json", {"version": version})
        write_json(stage / "config.json", {"version": version})

    claim(folder, JOB)
    table = {"row": np.array([1]), "id": np.array(ids, object), "cluster": np.array([version])}
    summary = {"dataset": {}, "winner": {"clusters": version}, "knowledge": {"run": "r"}, "warnings": []}

    def report(notes):
        summary["warnings"] += notes
        return summary, f"{version} · headstart</title>"

    write_results(folder, write_model, "clusters", table, report)
    return summary


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".lock"}


def zero_second_half(content):
    return content[: len(content) // 2].ljust(len(content), b"\0")


@pytest.mark.parametrize(
    "name", ["model.json", "model.safetensors", "checksums.json", "summary.json", "job.json"]
)
@pytest.mark.parametrize("content", [b"", b"{}", b"[]", b"null", zero_second_half])
def test_a_damaged_file_is_named(tmp_path, name, content):
    save(tmp_path)
    file = tmp_path / name
    file.write_bytes(content(file.read_bytes()) if callable(content) else content)
    with pytest.raises(InputError, match=f"{name} is damaged"):
        load(tmp_path)


def test_a_model_of_another_run_is_noticed(tmp_path):
    save(tmp_path / "one", 1)
    save(tmp_path / "two", 2)
    shutil.copy(tmp_path / "two/model.safetensors", tmp_path / "one")
    with pytest.raises(InputError, match="does not match its checksum"):
        load(tmp_path / "one")


def test_windows_line_ends_and_an_edited_schema_are_no_damage(tmp_path):
    summary = save(tmp_path)
    (tmp_path / "model.json").write_bytes((tmp_path / "model.json").read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / "schema.json").write_text("{}")
    assert finished_summary(tmp_path) == summary


@pytest.mark.parametrize("content", ["{}", "[]", "", '{"knowledge": 1}'])
def test_forget_names_a_damaged_summary(tmp_path, content):
    save(tmp_path)
    (tmp_path / "summary.json").write_text(content)
    with pytest.raises(InputError, match=r"summary\.json is damaged"):
        KnowledgeGraph().forget(run=tmp_path)


def test_a_model_of_format_2_is_compared_with_its_trial(tmp_path):
    run = shutil.copytree(FORMAT_2 / "graphsage/run", tmp_path / "run")
    (run / "model.safetensors").write_bytes((run / "model.safetensors").read_bytes()[:-4] + bytes(4))
    with pytest.raises(InputError, match=r"model\.safetensors is damaged"):
        load(run)


def test_a_model_of_format_2_that_ends_in_zeros_is_doubted(tmp_path):
    run = shutil.copytree(FORMAT_2 / "mixed_table/run", tmp_path / "run")
    (run / "model.safetensors").write_bytes(zero_second_half((run / "model.safetensors").read_bytes()))
    with pytest.warns(UserWarning, match="may be damaged"):
        finished_summary(run)


def test_a_folder_of_format_2_changes_its_format_only_with_its_results(tmp_path):
    run = shutil.copytree(FORMAT_2 / "array/run", tmp_path / "run")
    job = read_job(run)
    claim(run, JOB)
    assert (read_job(run), load(run).n_clusters_ > 1) == (job, True)
    summary = save(run)
    assert (read_job(run), finished_summary(run)) == (job | {"format": FORMAT}, summary)


@pytest.fixture
def search(tmp_path):
    """A journal's folder, with one finished trial."""
    trial = Trial(number=1, proposal=Proposal({"x": 1}), seed=0, status=Status.COMPLETE, score=0.5, cost=1.0)
    Journal(tmp_path, 0).commit(trial, {"weights": np.ones(100)})
    return tmp_path


@pytest.mark.parametrize("name", ["journal.json", "trials.jsonl"])
@pytest.mark.parametrize("content", [b"", b"{}\n", b"[]\n", b"7\n", b"\xff\n", bytes(300), None])
def test_a_damaged_journal_is_named(search, name, content):
    (search / name).unlink()
    if content is not None:
        (search / name).write_bytes(content)
    with pytest.raises(InputError, match=rf"damaged \({name}"):
        Journal(search, Journal.history_of(search, 0))


def test_a_power_cut_just_after_a_trials_arrays_are_written_is_no_damage(tmp_path, monkeypatch):
    journal = Journal(tmp_path, 0)
    log = tmp_path / "trials.jsonl"
    on_disk = []

    def note_log(descriptor):
        if log.exists() and os.path.samestat(os.fstat(descriptor), log.stat()):
            on_disk.append(log.read_bytes())

    monkeypatch.setattr(os, "fsync", note_log)
    trial = Trial(number=1, proposal=Proposal({"x": 1}), seed=0, status=Status.COMPLETE, score=0.5, cost=1.0)
    journal.commit(trial, {"weights": np.ones(100)})
    log.write_bytes(b"".join(on_disk[:-1]))
    assert list(Journal(tmp_path, 0).begun) == [1]


def test_a_damaged_trial_is_not_delivered(search):
    file = search / "trial-1.safetensors"
    file.write_bytes(zero_second_half(file.read_bytes()))
    journal = Journal(search, 0)
    with pytest.raises(InputError, match=r"trial-1\.safetensors is damaged"):
        journal.arrays(journal.kept[0])


def test_of_jobs_that_claim_a_folder_at_once_one_gets_it(tmp_path):
    start = Barrier(4)

    def wins(seed):
        start.wait()
        try:
            claim(tmp_path / "run", JOB | {"seed": seed})
        except InputError:
            return False
        return True

    with ThreadPoolExecutor(4) as pool:
        winners = np.flatnonzero(list(pool.map(wins, range(4))))
    assert winners.tolist() == [read_job(tmp_path / "run")["seed"]]


def test_the_users_own_files_in_a_run_folder_stay(tmp_path):
    (tmp_path / ".partial").mkdir()
    own = [tmp_path / name for name in (".partial/notes", ".lock", ".job.json.partial")]
    for file in own:
        file.write_text("mine")
    save(tmp_path)
    own.append(tmp_path / "clusters.parquet")
    own[-1].write_text("mine")
    save(tmp_path)
    assert [file.read_text() for file in own] == ["mine"] * 4


@pytest.mark.parametrize("name", ["schema.json", "config.json", "clusters.csv", "report.html"])
def test_a_result_that_the_user_has_reworked_is_kept(tmp_path, name):
    save(tmp_path)
    assert save(tmp_path, 2)["warnings"] == []
    (tmp_path / name).write_text("mine")
    (warning,) = save(tmp_path)["warnings"]
    (kept,) = tmp_path.glob("*.kept-1.*")
    assert (kept.read_text(), kept.name in warning) == ("mine", True)
    assert (tmp_path / name).read_text() != "mine"


def test_a_table_in_which_the_user_has_corrected_a_cell_is_kept(tmp_path):
    save(tmp_path)
    corrected = (tmp_path / "clusters.csv").read_text().replace("1,a,1", "1,a,7")
    (tmp_path / "clusters.csv").write_text(corrected)
    save(tmp_path)
    assert (tmp_path / "clusters.kept-1.csv").read_text() == corrected


def test_the_copy_as_typed_never_goes_stale(tmp_path):
    save(tmp_path, ids=["=formula"])
    before = (tmp_path / "clusters.parquet").read_bytes()
    save(tmp_path, ids=["plain"])
    assert (tmp_path / "clusters.parquet").read_bytes() != before


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and modes")
def test_new_results_keep_links_and_modes(tmp_path):
    run = tmp_path / "run"
    save(run, 1)
    (run / "clusters.csv").rename(tmp_path / "published.csv")
    (run / "clusters.csv").symlink_to(tmp_path / "published.csv")
    (tmp_path / "other").write_text("mine")
    (run / "model.json").unlink()
    (run / "model.json").symlink_to(tmp_path / "other")
    private = [run / "model.safetensors", run / "summary.json", tmp_path / "published.csv"]
    for file in private:
        file.chmod(0o600)
    save(run, 2)
    assert (tmp_path / "published.csv").read_text() == "row,id,cluster\n1,a,2\n"
    assert (tmp_path / "other").read_text() == "mine"
    assert {stat.S_IMODE(file.stat().st_mode) for file in private} == {0o600}


@pytest.mark.parametrize("name", ["clusters.csv", "report.html"])
def test_a_file_that_excel_holds_costs_neither_the_old_run_nor_the_new_model(tmp_path, monkeypatch, name):
    run = tmp_path / "run"
    save(run, 1)
    before = contents(run)
    replace = Path.replace

    def as_on_windows(source, target):
        if run / name in (source, target):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(InputError, match=rf"{name} cannot be written.*close it.*saved in"):
        deliver(lambda folder: save(folder, 2), run)
    assert contents(run) == before
    (refuge,) = tmp_path.glob("headstart-*")
    assert json.loads((refuge / "model.json").read_text()) == {"version": 2}
    assert finished_summary(refuge)["winner"] == {"clusters": 2}
